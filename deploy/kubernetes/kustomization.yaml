apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
  - daemonsets.yaml
  - runtimeclass.yaml
patches:
  - path: pod.yaml
    target: {kind: DaemonSet}
images:
  # Where you pushed what build-image made. A new tag upgrades the nodes.
  - name: lazaret-installer
    newName: localhost/lazaret-installer
    newTag: local

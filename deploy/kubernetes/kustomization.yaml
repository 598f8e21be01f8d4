apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
  - agents.yaml
  - daemonsets.yaml
  - policies.yaml
  - runtimeclass.yaml
patches:
  - path: pod.yaml
    target: {kind: DaemonSet, name: lazaret-(install|remove)}
images:
  # Where you pushed what build-image made. A new tag upgrades the nodes.
  - name: lazaret-installer
    newName: localhost/lazaret-installer
    newTag: local

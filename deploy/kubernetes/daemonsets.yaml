# A node's label lazaret.io/install says which of these runs there. Removal has to be asked for: a pod that ends, as
# in an upgrade or an eviction, changes nothing. pod.yaml holds what the two share.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lazaret-install
  namespace: lazaret-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: lazaret-install}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lazaret-install}
    spec:
      nodeSelector: {lazaret.io/install: "true"}
      initContainers:
        - name: installer
          args: [install]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lazaret-remove
  namespace: lazaret-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: lazaret-remove}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lazaret-remove}
    spec:
      nodeSelector: {lazaret.io/install: "false"}
      initContainers:
        - name: installer
          args: [remove]

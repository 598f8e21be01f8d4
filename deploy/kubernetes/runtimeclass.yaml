apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: lazaret
handler: lazaret
scheduling:
  nodeSelector:
    lazaret.io/ready: "true"

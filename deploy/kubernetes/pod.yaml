# The work is an init container's, so a pod is Ready once it has succeeded, and what stays has no privilege or token.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: both
spec:
  template:
    spec:
      serviceAccountName: lazaret-installer
      automountServiceAccountToken: false
      hostPID: true # To enter the node's mount namespace.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet # So its resolv.conf tells of the cluster's DNS.
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists # The label has chosen the node.
      initContainers:
        - name: installer
          image: lazaret-installer
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: api, mountPath: /api, readOnly: true}
            - {name: policies, mountPath: /policies, readOnly: true}
      containers:
        - name: done
          image: lazaret-installer
          command: [sleep, "2147483647"]
          resources:
            requests: {cpu: 1m, memory: 4Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: policies, configMap: {name: lazaret-policies, optional: true}}
        - name: api
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 600}
              - configMap: {name: kube-root-ca.crt}

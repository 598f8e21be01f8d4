# Not a DaemonSet, which a drain would pass over. It has no `replicas`, so that applying it again keeps your number.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lazaret-manager
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: lazaret-manager}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1} # A new pod needs the node that the old one leaves.
  template:
    metadata:
      labels: {app.kubernetes.io/name: lazaret-manager}
    spec:
      nodeSelector: {lazaret.io/ready: "true"}
      automountServiceAccountToken: false
      hostPID: true # To enter the node's mount namespace.
      hostNetwork: true
      priorityClassName: system-node-critical # To win its budget back from pods that came during a restart.
      terminationGracePeriodSeconds: 50 # The pause, GRACE_SECONDS, and time to cancel what is left.
      containers:
        - name: manager
          image: lazaret-installer
          command: [/release/installer/manager] # args are further flags for lazaret serve.
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            - name: BUDGET_MIB
              valueFrom:
                resourceFieldRef: {resource: requests.memory, divisor: 1Mi}
            - {name: GRACE_SECONDS, value: "30"}
          resources:
            # The pod uses next to none of this. It holds it for the node's sandboxes, so that no other pod can request it.
            # An idle sandbox takes 2 MiB of it, and its files. The manager's --buffers, 1Gi at most, come on top.
            requests: {cpu: "1", memory: 2Gi}
          ports: # They are the node's, so the scheduler puts no two of these pods on one.
            - {name: api, containerPort: 8443}
            - {name: admin, containerPort: 8444}
          startupProbe:
            httpGet: {scheme: HTTPS, port: api, path: /healthz}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {scheme: HTTPS, port: api, path: /readyz} # It may make a sandbox, and answers within 5 s.
            periodSeconds: 5
            timeoutSeconds: 6
            failureThreshold: 2
          livenessProbe:
            exec: # On the socket: a port that callers have filled is a reason to be unready, but none to restart.
              command: [curl, --silent, --show-error, --fail, --unix-socket, /proc/1/root/run/lazaret.sock, localhost/healthz]
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 3
          lifecycle:
            preStop:
              sleep: {seconds: 5} # It serves on until every node has heard that the Service no longer leads here.
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: policies, mountPath: /policies, readOnly: true}
      volumes:
        # The manager reads the node's copy. This keeps a new node that could get none from serving the shipped policies.
        - {name: policies, configMap: {name: lazaret-policies}}
        - name: secrets
          projected:
            defaultMode: 0400
            sources:
              - secret: {name: lazaret-tls}
              - secret: {name: lazaret-tokens}

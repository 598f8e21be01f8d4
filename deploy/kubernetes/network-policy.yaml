# The second layer, for a CNI that enforces NetworkPolicies. Apply it to each namespace for agents:
#
#     kubectl apply --namespace agents --filename deploy/kubernetes/network-policy.yaml
#
# Nothing may connect to these pods but their own node, for probes. They may open TCP to public addresses, of which
# their lazaret policy then allows some. They need no DNS: the egress proxy looks names up from the node.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lazaret-agents
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  # For a Service that a policy allows, add a rule with its pods' selectors.
  egress:
    - ports: [{protocol: TCP}]
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 168.63.129.16/32, 169.254.0.0/16, 172.16.0.0/12, 192.0.0.0/24, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}

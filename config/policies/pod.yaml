# What lazaret-agent applies to a pod or a container that gets no other policy. A policy only tightens what was asked
# for: of two limits the lower wins, and the image, the volumes and the environment stay the pod's own.
version: 1

# Write to /workspace, /tmp or a volume.
readonly_root: true

# For each container.
limits:
  timeout: 1h  # From its start. A service that must stay up needs a policy with a longer one.
  memory: 2Gi
  cpus: 2
  pids: 512
  workspace: 1Gi

syscalls: default

# required refuses a pod without hostUsers: false.
userns: auto

on_escape: report

# With no rules, nothing can be reached. A Service needs its full name, and the cluster's range for Services:
#
# egress:
#   allow: ["pypi.org:443", "db.tools.svc.cluster.local:5432"]
#   trusted_ranges: [10.96.0.0/12]

# A pod picks a policy with the annotation io.lazaret.policy, and may pick only one that lists its namespace. This one
# lists none, or a pod could name it to be rid of its namespace's. In a policy of your own:
#
# kubernetes:
#   namespaces: [agents]   # Pods here may name it.
#   default_for: [agents]  # Pods here get it when they name none.

# For short jobs from the least trusted sources. Keys that are left out are as in default.yaml.
version: 1

limits:
  timeout: 1m
  memory: 256Mi
  pids: 32
  workspace: 64Mi
  output: 1Mi

# Also takes away ptrace, personality and netlink. gdb, strace, ASan's leak check, ip and ss then fail, as does
# whatever lists the network interfaces.
syscalls: strict

# Refuse to run on a kernel without it, rather than run with less.
landlock: required

# For a pod: it must have hostUsers: false. lazaret's own sandboxes always have a user namespace.
userns: required

# The first attempt ends the run, with the reason "escape". Calls that ordinary tools try are never counted as one.
on_escape: kill

# For a headless browser. Keys that are left out are as in default.yaml.
version: 1

# A browser is a dozen processes with many threads each, and keeps its frames in /dev/shm, a part of the workspace.
limits:
  memory: 2Gi
  cpus: 2
  pids: 1024
  workspace: 1Gi

# Chromium confines its renderers with user, pid and network namespaces and chroot, so those are allowed. In a user
# namespace of its own any program reaches more of the kernel, so keep this policy for browsers.
syscalls: browser

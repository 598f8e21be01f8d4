# For coding agents: a computer to install things on, and to take snapshots of. It still has no network; to open some,
# add rules to egress.allow or pass --allow. Keys that are left out are as in default.yaml. Only root can use it.
version: 1

# The whole root is copy-on-write, on disk. Nothing is written to the image, or to this machine's tools.
readonly_root: false

# As in Docker: the image's USER, or root, in its WORKDIR. Without an image they are agent and /workspace.
user: image
workdir: image
sudo: true

# What a caller of the manager may name: Docker's official images. To add a registry: "registry.example.org/evals/*".
images: ["*"]

limits:
  timeout: 30m
  lifetime: 8h
  idle: 1h
  memory: 2Gi
  cpus: 2
  pids: 1024
  disk: 2Gi  # What the root may grow by, /workspace and /tmp included. It is set aside when the sandbox is made.
  output: 64Mi

sources = files(
  'check.c',
  'config.c',
  'mount.c',
  'process.c',
  'resources.c',
  'seccomp.c',
)

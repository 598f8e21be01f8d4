sources = files(
  'check.c',
  'config.c',
  'config_write.c',
  'mount.c',
  'process.c',
  'resources.c',
  'seccomp.c',
)

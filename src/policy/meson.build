sources = files(
  'apply.c',
  'calls.c',
  'calls_allowed.c',
  'calls_denied.c',
  'egress.c',
  'egress_rules.c',
  'endpoint.c',
  'find.c',
  'images.c',
  'limits.c',
  'pool.c',
  'read.c',
  'resources.c',
  'tiers.c',
  'traits.c',
  'write.c',
  'yaml.c',
)
embed = find_program('embed')
sources += custom_target(
  input: policies + profiles,
  output: 'shipped.c',
  command: [embed, 'lz_shipped_files', '@INPUT@'],
  capture: true,
)

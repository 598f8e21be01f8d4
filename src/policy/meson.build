sources = files(
  'apply.c',
  'calls.c',
  'calls_allowed.c',
  'calls_denied.c',
  'egress.c',
  'egress_rules.c',
  'endpoint.c',
  'find.c',
  'limits.c',
  'read.c',
  'resources.c',
  'write.c',
  'yaml.c',
)
sources += custom_target(
  input: policies + profiles + api,
  output: 'shipped.c',
  command: [find_program('embed'), '@INPUT@'],
  capture: true,
)

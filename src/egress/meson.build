sources = files(
  'capture.c',
  'confine.c',
  'dialler.c',
  'flow.c',
  'hello.c',
  'http.c',
  'inspect.c',
  'names.c',
  'relay.c',
  'report.c',
  'resolver.c',
)

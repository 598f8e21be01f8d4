sources = files(
  'results.c',
  'server.c',
  'session.c',
  'tools.c',
)

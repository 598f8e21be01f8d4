sources = files(
  'admin.c',
  'call.c',
  'caller.c',
  'connection.c',
  'console.c',
  'feed.c',
  'listener.c',
  'problem.c',
  'receive.c',
  'respond.c',
  'router.c',
  'serve.c',
  'sockets.c',
  'tokens.c',
  'upgrade.c',
)
sources += custom_target(
  input: files('console/page.css', 'console/page.html', 'console/page.js') + api,
  output: 'served.c',
  command: [embed, 'lz_served_files', '@INPUT@'],
  capture: true,
)

sources = files(
  'brief_io.c',
  'http.c',
  'outcome.c',
  'output.c',
  'prompt.c',
  'stdin.c',
  'stdio.c',
  'terminal.c',
  'upgraded.c',
)

sources = files(
  'brief_io.c',
  'collector.c',
  'http.c',
  'inputs.c',
  'outcome.c',
  'output.c',
  'prompt.c',
  'stdin.c',
  'stdio.c',
  'terminal.c',
  'transfer.c',
  'upgraded.c',
)

sources = files(
  'calls.c',
  'client.c',
  'judge.c',
  'tally.c',
  'watch.c',
)

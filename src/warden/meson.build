sources = files(
  'calls.c',
  'client.c',
  'judge.c',
  'tally.c',
  'traffic.c',
  'watch.c',
)

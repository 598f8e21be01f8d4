sources = files(
  'calls.c',
  'client.c',
  'judge.c',
  'pod.c',
  'tally.c',
  'traffic.c',
  'watch.c',
)

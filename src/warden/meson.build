sources = files(
  'announce.c',
  'calls.c',
  'client.c',
  'judge.c',
  'offences.c',
  'pod.c',
  'questions.c',
  'requests.c',
  'tally.c',
  'traffic.c',
  'watch.c',
)

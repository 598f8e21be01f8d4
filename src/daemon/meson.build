sources = files(
  'approvals.c',
  'counts.c',
  'follow.c',
  'metrics.c',
  'observer.c',
  'overview.c',
)

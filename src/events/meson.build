sources = files(
  'journal.c',
  'store.c',
  'verdict.c',
)

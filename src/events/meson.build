sources = files(
  'breaker.c',
  'breaker_files.c',
  'journal.c',
  'kept.c',
  'kept_budget.c',
  'live.c',
  'question.c',
  'question_text.c',
  'recent.c',
  'session.c',
  'store.c',
  'verdict.c',
)

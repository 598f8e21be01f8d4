sources = files(
  'admit.c',
  'agent.c',
  'volumes.c',
)

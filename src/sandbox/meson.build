sources = files(
  'admit.c',
  'agent.c',
  'copy.c',
  'files.c',
  'front.c',
  'image.c',
  'layout.c',
  'lease.c',
  'owner.c',
  'terms.c',
  'tree.c',
  'volumes.c',
)

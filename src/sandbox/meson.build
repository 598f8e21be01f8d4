sources = files(
  'approval.c',
  'browsers.c',
  'lease.c',
  'network.c',
  'provide.c',
  'reach.c',
  'terms.c',
  'userns_permit.c',
)

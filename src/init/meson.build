init_sources = files(
  'cgroups.c',
  'child.c',
  'engine.c',
  'groups.c',
  'guest.c',
  'hits.c',
  'ipc.c',
  'main.c',
  'output.c',
  'process.c',
  'requests.c',
  'streams.c',
) + base_sources + protocol_sources + files_sources

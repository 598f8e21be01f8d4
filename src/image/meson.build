sources = files(
  'archives.c',
  'credentials.c',
  'digest.c',
  'download.c',
  'entries.c',
  'export.c',
  'export_tree.c',
  'jail.c',
  'manifest.c',
  'progress.c',
  'pull.c',
  'unpack.c',
)

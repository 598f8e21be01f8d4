sources = files(
  'collect.c',
  'disk.c',
  'image.c',
  'image_limit.c',
  'layers.c',
  'snapshot.c',
  'snapshot_take.c',
  'staging.c',
  'storage.c',
  'tree.c',
  'tree_copy.c',
  'tree_merge.c',
)

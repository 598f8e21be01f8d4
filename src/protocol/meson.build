sources = files(
  'connection.c',
  'messages.c',
  'reader.c',
  'sink.c',
  'source.c',
  'staging.c',
  'writer.c',
)
protocol_sources = sources

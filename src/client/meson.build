sources = files(
  'http.c',
)

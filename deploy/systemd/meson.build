configure_file(
  input: 'lazaret.service.in',
  output: 'lazaret.service',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)

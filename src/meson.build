version_header = vcs_tag(
  command: ['git', 'rev-parse', '--short=12', 'HEAD'],
  fallback: 'unknown',
  input: configure_file(
    input: 'cli/version.h.in',
    output: 'version.h.in',
    configuration: {'VERSION': meson.project_version(), 'VCS_TAG': '@VCS_TAG@'},
  ),
  output: 'version.h',
)

# One library per folder, which may call only those before it. Linking each whole, without the later ones, holds that.
below = []
libraries = [glib, yajl, seccomp, cap, apparmor, yaml, math]
foreach folder : ['base', 'oci', 'linux', 'cgroup', 'runtime', 'policy', 'events', 'warden', 'sandbox', 'cli']
  subdir(folder)
  sources += folder == 'cli' ? [version_header] : []
  library = static_library(folder, sources, include_directories: [include, '.'], dependencies: libraries, pic: false)
  executable(
    f'check-@folder@',
    link_whole: library,
    link_with: below,
    dependencies: libraries,
    link_args: '-Wl,--defsym=main=0',
    link_language: 'c',
  )
  below = [library] + below
endforeach
runtime = declare_dependency(link_with: below, include_directories: include, dependencies: libraries)

# Only lazaret-proxy links this one, as it needs libraries that cannot be static.
subdir('egress')
egress_libraries = [dependency('libcares'), dependency('libnftables'), cc.find_library('http_parser')]
egress = declare_dependency(
  link_with: static_library('egress', sources, dependencies: [runtime] + egress_libraries, pic: false),
  dependencies: [runtime] + egress_libraries,
)

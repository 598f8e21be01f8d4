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

# One library per folder. Each links only those before it, so a call in the wrong direction fails the "layers" test.
below = []
libraries = [glib, yajl, seccomp, cap, apparmor, math]
foreach folder : ['base', 'oci', 'linux', 'cgroup', 'runtime', 'cli']
  subdir(folder)
  generated = folder == 'cli' ? [version_header] : []
  below = [static_library(folder, sources, generated, include_directories: include, dependencies: libraries, pic: false)] + below
endforeach
runtime = declare_dependency(link_with: below, include_directories: include, dependencies: libraries)

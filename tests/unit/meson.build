check = dependency('check', required: false, include_type: 'system')
if not check.found()
  subdir_done()
endif

unit = executable(
  'unit',
  'base/fd.c',
  'base/file.c',
  'base/json.c',
  'base/log.c',
  'base/path.c',
  'base/process.c',
  'base/schema.c',
  'base/text.c',
  'base/writer.c',
  'cgroup/devices.c',
  'cgroup/limits.c',
  'cgroup/settings.c',
  'cgroup/systemd.c',
  'cli/flags.c',
  'linux/evaluate.c',
  'linux/passwd.c',
  'linux/program.c',
  'linux/syscall_filter.c',
  'linux/syscall_filter_cache.c',
  'main.c',
  'oci/check.c',
  'oci/config.c',
  'oci/mount.c',
  'oci/process.c',
  'oci/resources.c',
  'oci/seccomp.c',
  'runtime/state.c',
  'test.c',
  c_args: '-DALLOWED_CALLS="@0@"'.format(meson.project_source_root() / 'tests/bench/allowed-calls.txt'),
  dependencies: [runtime, check],
  link_args: ['-pie', '-Wl,--build-id'],
)
test('unit', unit, timeout: 900, env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'})

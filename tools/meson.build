reference = executable('reference', 'reference.c', dependencies: gstreamer, build_by_default: not meson.is_subproject())
with_plugin = environment({'GST_PLUGIN_PATH': meson.project_build_root() / 'plugins'})
run_target('reference',
  command: ['sh', '-c', '"$0" >"$1"', reference, meson.project_source_root() / 'docs' / 'elements.md'],
  env: with_plugin,
  depends: plugin,
)

info = executable('gpuflow-info', 'gpuflow-info.c', dependencies: [gpuflow, dependency('json-glib-1.0')], install: true,
                  install_rpath: run_path)

watch = executable('gpuflow-watch',
  files(
    'watch/address.c',
    'watch/analysis.c',
    'watch/attempt.c',
    'watch/breaker.c',
    'watch/camera.c',
    'watch/decoder.c',
    'watch/devices.c',
    'watch/feed.c',
    'watch/health.c',
    'watch/keyfile.c',
    'watch/main.c',
    'watch/output.c',
    'watch/settings.c',
    'watch/source.c',
    'watch/status.c',
    'watch/wall.c',
  ),
  c_args: [
    '-DVERSION="@0@"'.format(meson.project_version()),
    '-DPLUGIN_FOLDER="@0@"'.format(get_option('prefix') / plugin_folder),
    '-DPLUGIN_NAME="libgstgpuflow.so"',
  ],
  dependencies: [gstreamer[0], dependency('gstreamer-app-1.0'), dependency('gio-2.0'), dependency('json-glib-1.0')],
  install: true,
)

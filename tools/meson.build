reference = executable('reference', 'reference.c', dependencies: gstreamer)
with_plugin = environment({'GST_PLUGIN_PATH': meson.project_build_root() / 'plugins'})
run_target('reference',
  command: ['sh', '-c', '"$0" >"$1"', reference, meson.project_source_root() / 'docs' / 'elements.md'],
  env: with_plugin,
  depends: plugin,
)

info = executable('gpuflow-info', 'gpuflow-info.c', dependencies: [gpuflow, dependency('json-glib-1.0')], install: true)

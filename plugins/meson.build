gstreamer = [
  dependency('gstreamer-1.0', version: '>= 1.22'),
  dependency('gstreamer-base-1.0'),
  dependency('gstreamer-video-1.0'),
  dependency('gstreamer-audio-1.0'),
]

gst_cuda = dependency('gstreamer-cuda-1.0', required: get_option('cuda-memory').require(has_cuda, error_message: 'needs cuda'))
bridge = gst_cuda.found() ? files('bridge.c') : files('no-bridge.c')
analytics = dependency('gstreamer-analytics-1.0', required: false)
plugin_args = analytics.found() ? ['-DGST_GPUFLOW_HAS_ANALYTICS'] : []

plugin_folder = get_option('libdir') / 'gstreamer-1.0'
plugin_headers = include_directories('include')

subdir('recording')

# It is a library too, which the plugins of other people's operations link to.
plugin = shared_library('gstgpuflow',
  files(
    'application.c',
    'bursts.c',
    'caps.c',
    'delivery.c',
    'download.c',
    'element.c',
    'events.c',
    'formats.c',
    'import.c',
    'inlet.c',
    'line.c',
    'memory.c',
    'operand.c',
    'operation.c',
    'pace.c',
    'pairing.c',
    'plugin.c',
    'peaks.c',
    'record.c',
    'regions.c',
    'reporter.c',
    'segment.c',
    'shape.c',
    'summary.c',
    'times.c',
    'tracker.c',
    'upload.c',
  ) + bridge + recording_sources,
  include_directories: plugin_headers,
  c_args: plugin_args,
  gnu_symbol_visibility: 'hidden',
  dependencies: [gpuflow, gstreamer, analytics, gst_cuda, cuda_headers, dependency('json-glib-1.0'), recording_dependencies],
  install: true,
  install_dir: plugin_folder,
  install_rpath: run_path,
)
install_headers('include/gpuflow/gst.h', subdir: include_folder / 'gpuflow')

pkgconfig.generate(plugin,
  name: 'gpuflow-gst',
  description: 'Makes gpuflow operations into GStreamer elements',
  requires: [libgpuflow, gstreamer[0]],
  libraries: '-Wl,-rpath,${plugindir}',
  variables: {'plugindir': '${libdir}/gstreamer-1.0'},
  uninstalled_variables: {'plugindir': meson.current_build_dir()},
  install_dir: get_option('libdir') / 'pkgconfig',
)

if get_option('tests').disabled()
  subdir_done()
endif

executable('gpuflow-stopwatch',
  files(
    'stopwatch/arrays.c',
    'stopwatch/check.c',
    'stopwatch/copies.c',
    'stopwatch/feed.c',
    'stopwatch/main.c',
    'stopwatch/meter.c',
    'stopwatch/pipeline.c',
    'stopwatch/source.c',
    'stopwatch/steps.c',
    'stopwatch/usage.c',
    '../tests/support/process.c',
  ),
  objects: plugin.extract_objects('caps.c', 'formats.c'),
  include_directories: [plugin_headers, include_directories('../libgpuflow')],
  dependencies: [gpuflow, gstreamer, dependency('gstreamer-app-1.0'), dependency('json-glib-1.0')],
)

executable('bench-fir', 'fir.c', dependencies: [gstreamer, dependency('gstreamer-app-1.0'), libm])
if has_cuda
  executable('bench-arrays', 'arrays.c', dependencies: gpuflow)
  executable('bench-launch', 'launch.c', include_directories: include_directories('../libgpuflow'), dependencies: [gpuflow, cuda_headers, dependency('gmodule-no-export-2.0')])
endif

gstreamer = [
  dependency('gstreamer-1.0', version: '>= 1.22'),
  dependency('gstreamer-base-1.0'),
  dependency('gstreamer-video-1.0'),
  dependency('gstreamer-audio-1.0'),
]

plugin = shared_module('gstgpuflow',
  files(
    'caps.c',
    'delivery.c',
    'download.c',
    'element.c',
    'import.c',
    'memory.c',
    'operation.c',
    'plugin.c',
    'segment.c',
    'upload.c',
  ),
  gnu_symbol_visibility: 'hidden',
  dependencies: [gpuflow, gstreamer],
)

# They are built here to be checked and run. tests/scripts builds them again as a user would, with pkg-config alone.
examples = [
  executable('arrays', 'library/arrays.c', dependencies: gpuflow),
  executable('gain', 'application/gain.c', include_directories: plugin_headers, link_with: plugin,
             dependencies: [gpuflow, gstreamer, dependency('gstreamer-app-1.0')]),
  shared_module('gstposterize', 'operation/posterize.c', include_directories: [plugin_headers, 'operation'],
                link_with: plugin, dependencies: [gpuflow, gstreamer]),
]
if has_cuda
  examples += executable('saxpy', 'library/saxpy.c', dependencies: gpuflow)
endif

watch_tools = [needed, watch, executable('frames', 'frames.c', 'scene.c', kwargs: test_options),
               shared_module('gpus', 'gpus.c', kwargs: test_options)]
watch_tests = ['devices', 'feed', 'files', 'settings', 'mqtt']

rtsp_server = dependency('gstreamer-rtsp-server-1.0', required: false)
if rtsp_server.found()
  watch_tools += executable('camera', 'camera.c', 'scene.c', c_args: test_options['c_args'],
                            dependencies: [test_options['dependencies'], rtsp_server])
  watch_tests += ['cameras', 'manual']
endif

foreach name : watch_tests
  test('watch-' + name, find_program('.' / name), args: meson.project_build_root(), depends: watch_tools,
       protocol: 'tap', timeout: 900)
endforeach

if get_option('tests').disabled()
  subdir_done()
endif

test_options = {
  'c_args': ['-D_GNU_SOURCE', '-UG_DISABLE_ASSERT', plugin_args],
  'dependencies': [gpuflow, gstreamer, analytics, cuda_headers, dependency('gstreamer-app-1.0'),
                   dependency('gstreamer-controller-1.0'), dependency('gmodule-no-export-2.0'), dependency('json-glib-1.0'),
                   file_dependencies],
  'override_options': 'werror=false',
}
support_sources = files('support/arrange.c', 'support/cases.c', 'support/film.c', 'support/frame.c', 'support/process.c', 'support/reference.c', 'support/regions.c',
                        'support/rig.c', 'support/stills.c')
tests = ['arrays', 'background', 'batches', 'branches', 'buffers', 'conformance', 'errors', 'events', 'expressions', 'flow', 'noise', 'operands',
         'properties', 'reports', 'threads', 'tracing', 'user-kernels']
needed = [plugin, examples]

if has_cuda
  support_sources += files('support/gpu.c')
  tests += ['commands', 'devices', 'kernels']
  needed += shared_module('profiler', 'support/profiler.c', dependencies: [glib, cuda_headers])
  foreach form, flags : {'ptx': ['-ptx'], 'fatbin': ['-fatbin', '-arch=all']}
    needed += custom_target(input: 'axpy.cu', output: 'axpy.' + form, command: [nvcc, flags, '@INPUT@', '-o', '@OUTPUT@'])
  endforeach
endif

if gst_cuda.found()
  tests += 'cuda-memory'
endif

support = static_library('support', support_sources, kwargs: test_options)
tsan = static_library('tsan-shim', 'support/tsan.c', build_by_default: false, kwargs: test_options)
shim = get_option('b_sanitize') == 'thread' ? tsan : []
foreach name : tests
  test(name, executable(name, name + '.c', link_with: support, link_whole: shim, kwargs: test_options),
       env: {'G_TEST_SRCDIR': meson.current_source_dir()}, depends: needed, protocol: 'tap', timeout: 900,
       is_parallel: name != 'errors') # that one fills the GPU
endforeach

test('scripts', find_program('scripts'), args: meson.project_build_root(), depends: [needed, reference, info],
     protocol: 'tap', timeout: 900)

python_env = {'PYTHONPATH': meson.current_source_dir() / 'support', 'PYTHONDONTWRITEBYTECODE': '1'}
subdir('endurance')
subdir('faults')
subdir('fuzz')
subdir('imaging')
subdir('install')
subdir('manual')
subdir('pictures')
subdir('random')
subdir('recording')
subdir('signals')
subdir('watch')

if get_option('tests').disabled()
  subdir_done()
endif

test_dependencies = [gpuflow, gstreamer, dependency('gstreamer-app-1.0'), dependency('gstreamer-controller-1.0')]
test_args = ['-D_GNU_SOURCE', '-UG_DISABLE_ASSERT']
support = static_library('support',
  files('support/cases.c', 'support/frame.c', 'support/process.c', 'support/reference.c', 'support/rig.c'),
  c_args: test_args,
  dependencies: test_dependencies,
  override_options: 'werror=false',
)

tests = ['batches', 'branches', 'buffers', 'conformance', 'errors', 'flow', 'noise', 'properties']
if has_cuda
  tests += ['kernels']
endif

foreach name : tests
  test(name,
    executable(name, name + '.c', c_args: test_args, link_with: support, dependencies: test_dependencies,
               override_options: 'werror=false'),
    depends: plugin,
    protocol: 'tap',
    timeout: 900,
  )
endforeach

test('scripts', find_program('scripts'), args: meson.project_build_root(), depends: [plugin, reference],
     protocol: 'tap', timeout: 900)

fault_support = static_library('fault-support', 'subjects.c', kwargs: test_options)
fault_tests = ['changes', 'inputs', 'service']
old_driver = []
if has_cuda
  fault_tests += 'neighbours'
  old_driver = shared_module('old-driver', 'old-driver.c', link_args: '-Wl,-soname,libcuda.so.1',
                             include_directories: '../../libgpuflow', kwargs: test_options)
endif
foreach name : fault_tests
  test('faults-' + name, executable(name, name + '.c', link_with: [fault_support, support], kwargs: test_options),
       env: {'G_TEST_SRCDIR': meson.project_source_root() / 'tests'}, depends: [needed, old_driver], protocol: 'tap', timeout: 900)
endforeach

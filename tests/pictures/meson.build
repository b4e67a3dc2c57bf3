# The reader is internal to the library, so its tests compile it in.
writers = static_library('picture-writers', 'write.c', picture_sources, c_args: test_options['c_args'],
                         dependencies: [gpuflow, file_dependencies])
foreach name : ['formats', 'damage']
  test('picture-' + name, executable(name, name + '.c', link_with: writers, c_args: test_options['c_args'],
                                     dependencies: [gpuflow, file_dependencies]),
       protocol: 'tap', timeout: 900)
endforeach

test('imaging-scripts', find_program('scripts.py'), args: meson.project_build_root(), env: python_env, depends: needed, protocol: 'tap',
     timeout: 900)

take = static_library('take', 'take.c', 'models.c', link_with: support, kwargs: test_options)
foreach name : ['bursts', 'samples', 'streams']
  test(name, executable(name, name + '.c', link_with: take, kwargs: test_options),
       suite: 'signals', depends: needed, protocol: 'tap', timeout: 900)
endforeach

test('scripts', find_program('scripts.py'), args: meson.project_build_root(), env: python_env, suite: 'signals', depends: needed,
     protocol: 'tap', timeout: 900)

python_core = shared_module('_core',
  files(
    '../native/array.c',
    '../native/export.c',
    '../native/module.c',
    '../native/pipeline.c',
    '../native/properties.c',
    '../native/push.c',
    '../native/shape.c',
    has_cuda ? '../native/gpu.c' : '../native/no-gpu.c',
  ),
  objects: has_cuda ? libgpuflow.extract_objects('device/library.c') : [],
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPy_LIMITED_API=0x030b0000',
  include_directories: plugin_headers,
  gnu_symbol_visibility: 'hidden',
  link_with: plugin,
  # Otherwise GStreamer's libunwind comes before GCC's unwinder, and a C++ exception in a later import, such as Ray, aborts.
  link_args: '-Wl,--push-state,--no-as-needed,-lgcc_s,--pop-state',
  dependencies: [gpuflow, gstreamer[0], dependency('gstreamer-app-1.0'), dependency('gmodule-no-export-2.0'), cuda_headers,
                 python_headers.as_system()],
  install: is_wheel,
  install_dir: package_folder,
  install_rpath: '$ORIGIN/plugins:$ORIGIN/libgpuflow',
  install_tag: 'python-runtime',
)

# With these links, PYTHONPATH=build/python gives the whole package.
links = [meson.project_build_root() / 'plugins', meson.project_build_root() / 'tools']
foreach name : ['__init__.py', '_core.pyi', 'cluster', 'pipeline.py', 'programs.py', 'py.typed']
  links += meson.current_source_dir() / name
endforeach
run_command('ln', '--symbolic', '--relative', '--force', '--target-directory', meson.current_build_dir(), links, check: true)

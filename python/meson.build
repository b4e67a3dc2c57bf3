wants_python = get_option('python').disable_auto_if(meson.is_subproject())
python = import('python').find_installation(required: wants_python, pure: false, disabler: true)
python_headers = python.dependency(version: '>= 3.11', required: wants_python, disabler: true)
if not python_headers.found()
  subdir_done()
endif

is_wheel = get_option('wheel')
package_folder = python.get_install_dir() / 'gpuflow'
subdir('gpuflow')

if is_wheel
  install_subdir('gpuflow', install_dir: python.get_install_dir(), install_tag: 'python-runtime',
                 exclude_files: 'meson.build', exclude_directories: ['__pycache__', 'cluster/__pycache__'])
  # They lie as in the build folder, so they find each other as they do there. A wheel holds no links, so the library takes its soname.
  foreach copy : [[libgpuflow, 'libgpuflow', 'libgpuflow.so.' + meson.project_version().split('.')[0]],
                  [plugin, 'plugins', 'libgstgpuflow.so'],
                  [watch, 'tools', 'gpuflow-watch']]
    custom_target(input: copy[0], output: copy[2], command: [find_program('strip'), '--strip-debug', '-o', '@OUTPUT@', '@INPUT@'],
                  install: true, install_dir: package_folder / copy[1], install_tag: 'python-runtime')
  endforeach
endif

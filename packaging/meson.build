# What the system, and a project that has this one as a subproject, need to find gpuflow.
plugin_build_folder = meson.project_build_root() / 'plugins'

meson.override_dependency('gpuflow', gpuflow)
meson.override_dependency('gpuflow-gst', declare_dependency(
  link_with: plugin,
  include_directories: plugin_headers,
  dependencies: [gpuflow, gstreamer[0]],
  variables: {'plugindir': plugin_build_folder},
))
meson.add_devenv({'GST_PLUGIN_PATH': plugin_build_folder}, method: 'prepend')

# GStreamer scans only its own folder and one of the user's, so the two usual prefixes get a link there.
prefix = get_option('prefix')
system_folder = gstreamer[0].get_variable(pkgconfig: 'pluginsdir', default_value: prefix / plugin_folder)
home = import('fs').expanduser('~')
scanned_folder = {
  '/usr/local': system_folder,
  home / '.local': home / '.local/share/gstreamer-1.0/plugins',
}.get(prefix, prefix / plugin_folder)
if scanned_folder != prefix / plugin_folder
  install_symlink('libgstgpuflow.so', pointing_to: prefix / plugin_folder / 'libgstgpuflow.so', install_dir: scanned_folder,
                  install_tag: 'plugin-link')
endif

help2man = find_program('help2man', required: false, native: true)
has_man_pages = help2man.found() and meson.can_run_host_binaries()
if has_man_pages
  foreach tool : [info, watch]
    custom_target(
      input: tool.name() + '.h2m',
      output: tool.name() + '.1',
      command: [help2man, '--no-info', '--locale=C.UTF-8', '--include=@INPUT@', '--output=@OUTPUT@', '--source=gpuflow ' + meson.project_version(),
                '--version-string=' + meson.project_version(), tool],
      install: true,
      install_dir: get_option('mandir') / 'man1',
      install_tag: 'man',
    )
  endforeach
endif
summary('Man pages (help2man)', has_man_pages, bool_yn: true)

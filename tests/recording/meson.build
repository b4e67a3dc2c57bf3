feed = static_library('feed', 'feed.c', link_with: support, kwargs: test_options)
foreach name : ['clips', 'files', 'gate', 'gate-flow', 'gate-random']
  test(name, executable(name, name + '.c', link_with: feed, kwargs: test_options),
       depends: needed, protocol: 'tap', timeout: 900)
endforeach

test('record-motion', find_program('script'), args: meson.project_build_root(), depends: needed, protocol: 'tap',
     timeout: 900)

# The library's objects are linked in and exported, so the plugin runs on them and the tests can reach its insides.
endurance_options = test_options + {'objects': libgpuflow.extract_all_objects(recursive: false), 'export_dynamic': true,
                                    'include_directories': include_directories('../../libgpuflow')}
endurance_options += {'dependencies': [test_options['dependencies'], dependency('kissfft-float')]}
stream = static_library('stream', 'script.c', 'stream.c', link_with: support, kwargs: test_options)

test('failures', executable('failures', 'failures.c', 'faults.c', link_with: stream, kwargs: endurance_options),
     suite: 'endurance', depends: needed, protocol: 'tap', timeout: 900)

# A GPU tells only what all processes together hold.
test('soak', executable('soak', 'soak.c', 'usage.c', link_with: stream, kwargs: endurance_options),
     suite: 'endurance', depends: needed, protocol: 'tap', timeout: 900, is_parallel: false)

manual_options = {'suite': 'manual', 'depends': [needed, info, watch], 'protocol': 'tap', 'timeout': 900}

# tests/install, tests/python, tests/watch and tests/cluster run their own pages.
foreach page : ['README.md', 'docs/data.md', 'docs/detector.md', 'docs/imaging.md', 'docs/library.md', 'docs/programming.md',
                'docs/recording.md', 'docs/signals.md', 'docs/troubleshooting.md']
  test(page, find_program('run'), args: [meson.project_build_root(), meson.project_source_root() / page], kwargs: manual_options)
endforeach

test('messages', find_program('messages'), args: meson.project_build_root(), kwargs: manual_options)
test('links', find_program('links.py'), kwargs: manual_options)
test('blurbs', executable('blurbs', 'blurbs.c', link_with: support, kwargs: test_options), kwargs: manual_options)

test('pipelines', executable('pipelines', 'pipelines.c', 'draw.c', 'play.c', 'settings.c', link_with: support, kwargs: test_options),
     suite: 'random', depends: needed, protocol: 'tap', timeout: 900)

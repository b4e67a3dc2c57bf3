trial = static_library('trial', 'trial.c', 'model.c', 'model-colour.c', 'model-filters.c', 'model-geometry.c',
                       link_with: support, kwargs: test_options)
foreach name : ['convert', 'filters', 'fused', 'geometry', 'negotiation', 'region-metas', 'views']
  test(name, executable(name, name + '.c', link_with: trial, kwargs: test_options),
       suite: 'imaging', depends: needed, protocol: 'tap', timeout: 900)
endforeach

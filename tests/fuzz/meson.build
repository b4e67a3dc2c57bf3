# These parsers are internal, so their targets compile them in.
parsers = {
  'cache': files('../../libgpuflow/module/cache.c'),
  'caps': files('../../plugins/caps.c'),
  'control': files('../../plugins/recording/control.c', '../../plugins/recording/timeline.c'),
  'expression': [],
  'zones': files('../../libgpuflow/operations/polygons.c'),
}
fuzzers = []
foreach name, parser : parsers
  fuzzers += executable(name, name + '.c', parser, include_directories: [plugin_headers, '../../libgpuflow'],
                        link_args: '-fsanitize=fuzzer', build_by_default: false, kwargs: test_options)
endforeach
alias_target('fuzzers', fuzzers)

foreach way : ['debian', 'prefixes', 'subproject']
  test(way, find_program('.' / way), suite: 'install', protocol: 'tap', timeout: 1800)
endforeach

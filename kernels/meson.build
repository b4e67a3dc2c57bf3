# What an operation outside the tree needs to compile its formulas.
install_headers('both-precisions.h', 'real-functions.h', 'real.h', 'resize.h', 'routine.h', 'samples.h', 'signal.h', 'table.h', 'types.h', subdir: include_folder / 'kernels')

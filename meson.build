project('gpuflow', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=release', 'debug=true', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  cc.get_supported_arguments('-Wshadow', '-Wmissing-prototypes', '-Wno-unused-parameter',
                             '-Wno-missing-field-initializers', '-Wno-pass-failed', '-fopenmp-simd'),
  language: 'c',
)

# A small buffer's cost is many short calls, and small structs that GCC would clear with a slow `rep stos`.
add_project_arguments(cc.get_supported_arguments('-fno-plt', '-fno-semantic-interposition', '-mstringop-strategy=libcall'), language: 'c')
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-Bsymbolic-functions'), language: 'c')

# A formula gives the same bytes everywhere only if nothing contracts to FMA. The other two let its loop vectorise.
arithmetic_args = ['-ffp-contract=off', '-fno-trapping-math', '-fno-math-errno']

# The driver and NVRTC are opened at run time, so the build needs only the toolkit's headers.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
has_cuda = false
cuda_headers = []
if nvcc.found()
  fs = import('fs')
  cuda_root = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
  cuda_headers = declare_dependency(compile_args: ['-idirafter', cuda_root / 'include'])
  is_recent = cc.compiles('#include <cuda.h>\n#include <cufft.h>\n#include <nvrtc.h>\n#include <nvtx3/nvToolsExt.h>\n_Static_assert(CUDA_VERSION >= 12000, "");',
                          dependencies: cuda_headers, name: 'CUDA 12.0 or later, with NVRTC, cuFFT and NVTX')
  has_cuda = get_option('cuda').require(is_recent, error_message: 'needs CUDA 12.0 or later, with NVRTC, cuFFT and NVTX').allowed()
endif

root = include_directories('.')
include_folder = 'gpuflow-0'
pkgconfig = import('pkgconfig')
# Outside /usr the loader finds the library only by a run path, or after ldconfig, which Meson does not run.
run_path = get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir')

subdir('kernels')
subdir('libgpuflow')
subdir('plugins')
subdir('tools')
subdir('python')
subdir('packaging')
if not meson.is_subproject()
  subdir('examples')
  subdir('benchmarks')
  subdir('tests')
endif

summary('GPU back end', has_cuda, bool_yn: true)
summary('memory:CUDAMemory', gst_cuda.found(), bool_yn: true)

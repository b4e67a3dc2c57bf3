sources = files(
  'base/error.c',
  'base/layout.c',
  'base/parallel.c',
  'base/spin.c',
  'cpu/backend.c',
  'cpu/samples.c',
  'cpu/schedule.c',
  'cpu/strips.c',
  'cuda/source.c',
  'cuda/tape.c',
  'cuda/writer.c',
  'engine/array.c',
  'engine/batch.c',
  'engine/build.c',
  'engine/builder.c',
  'engine/chain.c',
  'engine/copy.c',
  'engine/dump.c',
  'engine/engine.c',
  'engine/engines.c',
  'engine/instructions.c',
  'engine/job.c',
  'engine/launch.c',
  'engine/plan.c',
  'engine/plans.c',
  'engine/pool.c',
  'engine/program.c',
  'engine/step.c',
  'engine/table.c',
  'engine/write.c',
  'expression/parser.c',
  'expression/vocabulary.c',
  'operations/abs.c',
  'operations/add.c',
  'operations/changedetect.c',
  'operations/expr.c',
  'operations/kernel.c',
  'operations/list.c',
  'operations/mask.c',
  'operations/multiply.c',
  'operations/threshold.c',
)
if has_cuda
  sources += files(
    'cuda/backend.c',
    'cuda/code.c',
    'device/check.c',
    'device/command.c',
    'device/context.c',
    'device/device.c',
    'device/driver.c',
    'device/event.c',
    'device/issue.c',
    'device/library.c',
    'device/memory.c',
    'device/stream.c',
    'module/cache.c',
    'module/compiler.c',
    'module/graph.c',
    'module/module.c',
  )
endif

subdir('include/gpuflow')

glib = dependency('glib-2.0', version: '>= 2.74')
libm = cc.find_library('m')
public_headers = [root, include_directories('include')]
libgpuflow = shared_library('gpuflow', sources,
  version: meson.project_version(),
  include_directories: public_headers,
  c_args: [arithmetic_args, has_cuda ? '-DGPUFLOW_CUDA_ROOT="@0@"'.format(cuda_root) : []],
  install: true,
  gnu_symbol_visibility: 'hidden',
  dependencies: [glib, dependency('gmodule-no-export-2.0'), libm, cuda_headers],
  # The engines' threads outlive whoever loaded the library.
  link_args: '-Wl,-z,nodelete',
)
gpuflow = declare_dependency(
  link_with: libgpuflow,
  include_directories: public_headers,
  compile_args: arithmetic_args,
  dependencies: [glib, libm],
)

pkgconfig.generate(libgpuflow,
  description: 'Fused, batched processing of arrays on a GPU or the CPU, and a C API to CUDA',
  subdirs: include_folder,
  requires: glib,
  libraries: libm,
  extra_cflags: arithmetic_args,
)

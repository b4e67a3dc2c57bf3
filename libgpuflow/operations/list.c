#include <gpuflow/operation.h>

#define EACH_OPERATION(X) \
  X(multiply)             \
  X(add)                  \
  X(subtract)             \
  X(abs)                  \
  X(threshold)            \
  X(expr)                 \
  X(kernel)               \
  X(changedetect)         \
  X(blur)                 \
  X(morphology)           \
  X(stats)                \
  X(convert)              \
  X(scale) X(crop) X(median) X(debayer) X(calibrate) X(average) X(colormap) X(fir) X(spectrum) X(rms)

#define DECLARE(name) extern const GpuflowOperation gpuflow_##name##_operation;
#define ADDRESS(name) &gpuflow_##name##_operation,

EACH_OPERATION(DECLARE)

const GpuflowOperation *const *gpuflow_operations(void) {
  static const GpuflowOperation *const operations[] = {EACH_OPERATION(ADDRESS) NULL};
  return operations;
}

const GpuflowOperation *gpuflow_operation_find(const char *name) {
  const GpuflowOperation *const *operation = gpuflow_operations();
  while (*operation && !g_str_equal((*operation)->name, name)) operation++;
  return *operation;
}

#include <gpuflow/operation.h>

#define EACH_OPERATION(X) \
  X(multiply)             \
  X(add)                  \
  X(subtract)             \
  X(abs)                  \
  X(threshold)            \
  X(changedetect)

#define DECLARE(name) extern const GpuflowOperation gpuflow_##name##_operation;
#define ADDRESS(name) &gpuflow_##name##_operation,

EACH_OPERATION(DECLARE)

const GpuflowOperation *const *gpuflow_operations(void) {
  static const GpuflowOperation *const operations[] = {EACH_OPERATION(ADDRESS) NULL};
  return operations;
}

/* The fused passes are one module. Each phase is one of its own, so that the cache has it for every plan, and
 * the cores can share the compiling. */
#include "cuda/kernels.h"

#include "base/parallel.h"
#include "cuda/fft.h"
#include "cuda/source.h"
#include "device/handles.h"

typedef struct {
  GpuflowDevice *device;
  const GpuflowPlan *plan;
  GArray *kernels;
  atomic_bool ran_compiler;
  _Atomic(GError *) error; /* the first */
} Build;

/* Takes the sources. */
static GpuflowModule *compile(GpuflowDevice *device, GArray *sources, gboolean *ran_compiler,
                              GError **error) {
  GpuflowModule *module = gpuflow_module_compile(device, &g_array_index(sources, GpuflowSource, 0),
                                                 sources->len, ran_compiler, error);
  g_array_unref(sources);
  return module;
}

GpuflowKernel *gpuflow_user_kernel_new(GpuflowDevice *device, const char *source, const char *function,
                                       gboolean *ran_compiler, GError **error) {
  g_autoptr(GpuflowModule) module =
      compile(device, gpuflow_user_kernel_sources(source, function), ran_compiler, error);
  return module ? gpuflow_kernel_new_unchecked(module, function, error) : NULL;
}

static gboolean load(GpuflowPlanKernel *kernel, GpuflowModule *module, GError **error) {
  g_autofree char *name = kernel->kind == GPUFLOW_KERNEL_PHASE   ? g_strdup_printf("phase%u", kernel->phase)
                          : kernel->kind == GPUFLOW_KERNEL_FUSED ? g_strdup_printf("pass%u", kernel->pass)
                                                                 : g_strdup("copy_table");
  return module && (kernel->kernel = gpuflow_kernel_new_unchecked(module, name, error));
}

static void build_fused(const Build *build, gboolean *ran_compiler, GError **error) {
  g_autoptr(GpuflowModule) module =
      compile(build->device, gpuflow_plan_write_source(build->plan), ran_compiler, error);
  for (guint i = 0; i < build->kernels->len; i++) {
    GpuflowPlanKernel *kernel = &g_array_index(build->kernels, GpuflowPlanKernel, i);
    if (kernel->kind <= GPUFLOW_KERNEL_FUSED && !load(kernel, module, error)) return;
  }
}

static void build_one(gpointer data, guint index) {
  Build *build = data;
  GpuflowPlanKernel *kernel = &g_array_index(build->kernels, GpuflowPlanKernel, index);
  const GpuflowPass *pass = gpuflow_plan_pass(build->plan, kernel->pass);
  g_autoptr(GpuflowModule) module = NULL;
  gboolean ran_compiler = FALSE;
  GError *error = NULL;
  switch (kernel->kind) {
  case GPUFLOW_KERNEL_TABLE_COPY: build_fused(build, &ran_compiler, &error); break;
  case GPUFLOW_KERNEL_FUSED: break;
  case GPUFLOW_KERNEL_USERS:
    kernel->kernel =
        gpuflow_user_kernel_new(build->device, pass->source, pass->function, &ran_compiler, &error);
    break;
  case GPUFLOW_KERNEL_PHASE:
    module = compile(build->device, gpuflow_routine_sources(pass, kernel->phase, kernel->phase + 1),
                     &ran_compiler, &error);
    load(kernel, module, &error);
    break;
  case GPUFLOW_KERNEL_FFT: gpuflow_fft_open(&error); break;
  }
  if (ran_compiler) build->ran_compiler = TRUE;
  if (error && !atomic_compare_exchange_strong(&build->error, &(GError *){NULL}, error)) g_error_free(error);
}

static void clear_kernel(gpointer data) {
  g_clear_pointer(&((GpuflowPlanKernel *)data)->kernel, gpuflow_kernel_unref);
}

static GpuflowPlanKernel describe(const GpuflowPass *pass, guint index, guint phase) {
  if (pass->source) return (GpuflowPlanKernel){GPUFLOW_KERNEL_USERS, .pass = index};
  if (pass->phases)
    return (GpuflowPlanKernel){
        gpuflow_pass_phase(pass, phase)->source ? GPUFLOW_KERNEL_PHASE : GPUFLOW_KERNEL_FFT, .pass = index,
        phase};
  return (GpuflowPlanKernel){GPUFLOW_KERNEL_FUSED, .pass = index, .lanes = gpuflow_pass_lanes(pass),
                             gpuflow_pass_accumulates(pass),
                             gpuflow_instructions_tally_channels(pass->instructions)};
}

GArray *gpuflow_kernels_new(GpuflowDevice *device, const GpuflowPlan *plan, gboolean *ran_compiler,
                            GError **error) {
  g_autoptr(GArray) kernels = g_array_new(FALSE, FALSE, sizeof(GpuflowPlanKernel));
  g_array_set_clear_func(kernels, clear_kernel);
  g_array_append_vals(kernels, &(GpuflowPlanKernel){GPUFLOW_KERNEL_TABLE_COPY}, 1);
  for (guint i = 0; i < plan->passes->len; i++)
    for (guint j = 0; j < gpuflow_pass_count_kernels(gpuflow_plan_pass(plan, i)); j++)
      g_array_append_vals(kernels, (GpuflowPlanKernel[]){describe(gpuflow_plan_pass(plan, i), i, j)}, 1);
  Build build = {device, plan, kernels};
  gpuflow_parallel_for(kernels->len, plan->has_routine ? G_MAXUINT : 1, build_one, &build);
  *ran_compiler = build.ran_compiler;
  if (build.error) g_propagate_error(error, build.error);
  return build.error ? NULL : g_steal_pointer(&kernels);
}

#include <elf.h>
#include <string.h>

#include "base/file.h"
#include "device/handles.h"

enum { MAX_CACHED_KERNELS = 256 };

struct GpuflowModule {
  GpuflowDevice *device;
  CUmodule handle;
};

/* The driver is not told an image's size, and would read past the end of one that was cut short. */
static gboolean is_whole(const guint8 *image, gsize size) {
  struct {
    guint32 magic;
    guint16 version, header_size;
    guint64 size;
  } fatbin = {0};
  Elf64_Ehdr elf = {0};
  memcpy(&fatbin, image, MIN(size, sizeof fatbin));
  memcpy(&elf, image, MIN(size, sizeof elf));
  if (fatbin.magic == 0xba55ed50)
    return size >= sizeof fatbin && fatbin.size <= size && fatbin.header_size <= size - fatbin.size;
  if (memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0) return TRUE;
  return size >= sizeof elf && elf.e_shoff <= size &&
         (gsize)elf.e_shnum * elf.e_shentsize <= size - elf.e_shoff && elf.e_phoff <= size &&
         (gsize)elf.e_phnum * elf.e_phentsize <= size - elf.e_phoff;
}

GpuflowModule *gpuflow_module_new(GpuflowDevice *device, gconstpointer image, gsize size, GError **error) {
  if (!size || !is_whole(image, size)) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The module's image is cut short, at %zu bytes",
                size);
    return NULL;
  }
  /* PTX must end with a zero, and must not start with the mark that some editors put there. */
  gsize skip = size > 3 && memcmp(image, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  g_autoptr(GString) copy = g_string_new_len((const char *)image + skip, (gssize)(size - skip));
  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, GSIZE_TO_POINTER(sizeof log - 1)};
  GpuflowModule module = {device, NULL};
  g_autoptr(GError) failure = NULL;
  if (GPUFLOW_CUDA_CREATE(device, &failure, cuModuleLoadDataEx, &module.handle, copy->str, 2, options,
                          values))
    return g_atomic_rc_box_dup(sizeof module, &module);
  g_autofree char *text = g_utf8_make_valid(log, -1);
  g_set_error(error, GPUFLOW_ERROR, failure->code, "%s%s%s", failure->message, *text ? "\n" : "", text);
  return NULL;
}

GpuflowModule *gpuflow_module_new_from_file(GpuflowDevice *device, const char *path, GError **error) {
  g_autofree char *image = NULL;
  gsize size;
  if (!gpuflow_read_file(path, &image, &size, error)) return NULL;
  GpuflowModule *module = gpuflow_module_new(device, image, size, error);
  if (!module) g_prefix_error(error, "%s: ", path);
  return module;
}

GpuflowModule *gpuflow_module_compile(GpuflowDevice *device, const GpuflowSource *sources, guint n_sources,
                                      gboolean *ran_compiler, GError **error) {
  g_autoptr(GBytes) image = gpuflow_compile(sources, n_sources, device->capability, ran_compiler, error);
  return image ? gpuflow_module_new(device, g_bytes_get_data(image, NULL), g_bytes_get_size(image), error)
               : NULL;
}

static void clear_module(gpointer data) {
  GpuflowModule *module = data;
  GPUFLOW_CUDA_DESTROY(module->device, cuModuleUnload, module->handle);
}

GpuflowModule *gpuflow_module_ref(GpuflowModule *module) { return g_atomic_rc_box_acquire(module); }

void gpuflow_module_unref(GpuflowModule *module) { g_atomic_rc_box_release_full(module, clear_module); }

static gboolean describe(GpuflowKernel *kernel, GError **error) {
  int shared;
  if (!GPUFLOW_CUDA(error, cuFuncGetAttribute, &kernel->max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                    kernel->handle) ||
      !GPUFLOW_CUDA(error, cuFuncGetAttribute, &kernel->static_shared_bytes,
                    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel->handle) ||
      !GPUFLOW_CUDA(error, cuFuncGetAttribute, &shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    kernel->handle))
    return FALSE;
  kernel->allowed_shared_bytes = shared;
  return TRUE;
}

static void list_parameters(GpuflowKernel *kernel) {
  kernel->parameter_sizes = g_array_new(FALSE, FALSE, sizeof(gsize));
  for (size_t i = 0, offset, size;
       gpuflow_driver.cuFuncGetParamInfo(kernel->handle, i, &offset, &size) == CUDA_SUCCESS; i++)
    g_array_append_val(kernel->parameter_sizes, size);
}

GpuflowKernel *gpuflow_kernel_new_unchecked(GpuflowModule *module, const char *name, GError **error) {
  g_auto(GpuflowScope) scope = gpuflow_device_enter(module->device, error);
  if (!scope) return NULL;
  g_autoptr(GpuflowKernel) kernel = g_atomic_rc_box_new0(GpuflowKernel);
  kernel->device = module->device;
  kernel->module = gpuflow_module_ref(module);
  kernel->name = g_strdup(name);
  CUresult result = gpuflow_driver.cuModuleGetFunction(&kernel->handle, module->handle, name);
  if (result == CUDA_ERROR_NOT_FOUND) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "There is no kernel \"%s\": is it declared extern \"C\" __global__?", name);
    return NULL;
  }
  return gpuflow_driver_check(result, "cuModuleGetFunction", error) && describe(kernel, error)
             ? g_steal_pointer(&kernel)
             : NULL;
}

GpuflowKernel *gpuflow_kernel_new(GpuflowModule *module, const char *name, GError **error) {
  g_auto(GpuflowScope) scope = gpuflow_device_enter(module->device, error);
  GpuflowKernel *kernel = scope ? gpuflow_kernel_new_unchecked(module, name, error) : NULL;
  if (kernel && gpuflow_driver.cuFuncGetParamInfo) list_parameters(kernel);
  return kernel;
}

GpuflowKernel *gpuflow_kernel_compile(GpuflowDevice *device, const char *source, const char *name,
                                      GError **error) {
  g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(name), name, source);
  g_mutex_lock(&device->lock);
  GpuflowKernel *kernel = device->kernels ? g_hash_table_lookup(device->kernels, key) : NULL;
  if (kernel) gpuflow_kernel_ref(kernel);
  g_mutex_unlock(&device->lock);
  if (kernel) return kernel;

  g_autoptr(GpuflowModule) module =
      gpuflow_module_compile(device, &(GpuflowSource){"source.cu", source}, 1, NULL, error);
  kernel = module ? gpuflow_kernel_new(module, name, error) : NULL;
  if (!kernel) return NULL;
  g_autoptr(GHashTable) full = NULL; /* freed after the lock, which its kernels will want */
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (device->kernels && g_hash_table_size(device->kernels) >= MAX_CACHED_KERNELS)
    full = g_steal_pointer(&device->kernels);
  if (!device->kernels)
    device->kernels =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)gpuflow_kernel_unref);
  if (!g_hash_table_contains(device->kernels, key))
    g_hash_table_insert(device->kernels, g_steal_pointer(&key), gpuflow_kernel_ref(kernel));
  return kernel;
}

static void clear_kernel(gpointer data) {
  GpuflowKernel *kernel = data;
  g_clear_pointer(&kernel->parameter_sizes, g_array_unref);
  g_free(kernel->name);
  gpuflow_module_unref(kernel->module);
}

GpuflowKernel *gpuflow_kernel_ref(GpuflowKernel *kernel) { return g_atomic_rc_box_acquire(kernel); }

void gpuflow_kernel_unref(GpuflowKernel *kernel) { g_atomic_rc_box_release_full(kernel, clear_kernel); }

const char *gpuflow_kernel_get_name(GpuflowKernel *kernel) { return kernel->name; }

gpointer gpuflow_kernel_get_handle(GpuflowKernel *kernel) { return kernel->handle; }

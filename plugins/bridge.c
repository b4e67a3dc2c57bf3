#include "bridge.h"

#include "import.h"

#define GST_USE_UNSTABLE_API
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

/* gpuflow's formats that the allocator of GStreamer 1.22 knows. It aborts on any other. */
#define FORMATS                                                                                           \
  "{NV12, NV21, I420, YV12, Y42B, Y444, YUY2, UYVY, P010_10LE, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, RGB, " \
  "BGR, RGBP}"

GstCaps *gst_gpuflow_bridge_new_caps(void) {
  return gst_caps_from_string(GST_VIDEO_CAPS_MAKE_WITH_FEATURES(GST_GPUFLOW_CUDA_FEATURE, FORMATS));
}

/* The chain's CUcontext; NULL on the CPU. */
static gpointer handle_of(GpuflowChain *chain) {
  GpuflowDevice *device = gpuflow_chain_get_gpu(chain);
  return device ? gpuflow_device_get_context(device, NULL) : NULL;
}

/* nvcodec compares contexts as objects, so all the chains on a GPU share one while anybody holds it. The
 * caller owns a reference. */
static GstCudaContext *get_context(GpuflowChain *chain) {
  static GMutex lock;
  static GHashTable *contexts;
  gpointer handle = handle_of(chain);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  /* In 1.22 that returns to a second caller before the first has loaded the functions. */
  if (!handle || !gst_cuda_load_library()) return NULL;
  if (!contexts) contexts = g_hash_table_new(NULL, NULL);
  GWeakRef *known = g_hash_table_lookup(contexts, handle);
  if (!known) g_hash_table_insert(contexts, handle, known = g_new0(GWeakRef, 1));
  GstCudaContext *context = g_weak_ref_get(known);
  if (context) return context;
  gst_cuda_memory_init_once();
  context =
      gst_cuda_context_new_wrapped(handle, (CUdevice)gpuflow_device_get_index(gpuflow_chain_get_gpu(chain)));
  g_weak_ref_set(known, context);
  return context;
}

GstContext *gst_gpuflow_bridge_new_context(GpuflowChain *chain) {
  g_autoptr(GstObject) context = (GstObject *)get_context(chain);
  return context ? gst_context_new_cuda_context((GstCudaContext *)context) : NULL;
}

GstBufferPool *gst_gpuflow_bridge_new_pool(GpuflowChain *chain, GstCaps *caps, guint *size, GError **error) {
  g_autoptr(GstObject) context = (GstObject *)get_context(chain);
  if (!context) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
                GST_GPUFLOW_CUDA_FEATURE " needs a GPU, and this chain is on %s",
                gpuflow_chain_get_device(chain));
    return NULL;
  }
  g_autoptr(GstBufferPool) pool = gst_cuda_buffer_pool_new((GstCudaContext *)context);
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, 0, 0, 0);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config(pool, config)) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY,
                        "GStreamer could not allocate a frame of CUDA memory");
    return NULL;
  }
  g_autoptr(GstStructure) taken = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_get_params(taken, NULL, size, NULL, NULL);
  return g_steal_pointer(&pool);
}

static gboolean is_cuda(GstMemory *memory) { return gst_memory_is_type(memory, GST_CUDA_MEMORY_TYPE_NAME); }

static gboolean is_local(GstMemory *memory, GpuflowChain *chain) {
  return gst_cuda_context_get_handle(GST_CUDA_MEMORY_CAST(memory)->context) == handle_of(chain);
}

/* Before 1.24, an element finishes its work before it pushes. What counts is the version that runs, not that
 * of the headers. */
__attribute__((weak)) void gst_cuda_memory_sync(GstCudaMemory *memory);

static void wait_for_writer(GstMemory *memory) {
  if (!gst_cuda_memory_sync) return;
  GstMapInfo map; /* this starts the upload of anything that the host has written */
  if (gst_memory_map(memory, &map, GST_MAP_READ | GST_MAP_CUDA)) gst_memory_unmap(memory, &map);
  gst_cuda_memory_sync(GST_CUDA_MEMORY_CAST(memory));
}

GstMapFlags gst_gpuflow_bridge_reach(GstMemory *memory, GpuflowChain *chain) {
  if (!is_cuda(memory) || !is_local(memory, chain)) return 0;
  wait_for_writer(memory);
  return GST_MAP_CUDA;
}

static gboolean pool_fits(GstBufferPool *pool, GpuflowChain *chain, GstCaps *caps) {
  g_autoptr(GstStructure) config = gst_buffer_pool_get_config(pool);
  GstCaps *theirs;
  gst_buffer_pool_config_get_params(config, &theirs, NULL, NULL, NULL);
  return gst_cuda_context_get_handle(GST_CUDA_BUFFER_POOL(pool)->context) == handle_of(chain) &&
         gst_caps_is_equal(caps, theirs);
}

/* Maps a new buffer of the pool for kernels to write. The frame holds the only reference to it. */
static gboolean new_frame(GstVideoFrame *frame, GpuflowChain *chain, GstCaps *caps, GstBufferPool **pool,
                          GError **error) {
  if (*pool && !pool_fits(*pool, chain, caps)) gst_gpuflow_bridge_clear_pool(pool);
  if (!*pool && !(*pool = gst_gpuflow_bridge_new_pool(chain, caps, NULL, error))) return FALSE;
  g_autoptr(GstBuffer) buffer = NULL;
  GstVideoInfo info;
  if (gst_video_info_from_caps(&info, caps) && gst_buffer_pool_set_active(*pool, TRUE) &&
      gst_buffer_pool_acquire_buffer(*pool, &buffer, NULL) == GST_FLOW_OK &&
      gst_video_frame_map(frame, &info, buffer, GST_MAP_WRITE | GST_MAP_CUDA)) {
    wait_for_writer(gst_buffer_peek_memory(buffer, 0));
    return TRUE;
  }
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY,
                      "GStreamer could not allocate a frame of CUDA memory");
  return FALSE;
}

/* Unmaps the frame, and gives its buffer if it `is_written`. */
static GstBuffer *finish_frame(GstVideoFrame *frame, gboolean is_written, GstBuffer *like) {
  GstBuffer *buffer = is_written ? gst_buffer_ref(frame->buffer) : NULL;
  gst_video_frame_unmap(frame);
  if (buffer) gst_gpuflow_buffer_copy_metadata(buffer, like, NULL);
  return buffer;
}

static gboolean copy_frame(const GstVideoFrame *to, const GstVideoFrame *from, GpuflowChain *chain,
                           GError **error) {
  g_autoptr(GpuflowStream) stream = gpuflow_stream_new(gpuflow_chain_get_gpu(chain), error);
  gboolean ok = stream != NULL;
  for (guint i = 0; ok && i < GST_VIDEO_FRAME_N_PLANES(to); i++) {
    gint component[GST_VIDEO_MAX_COMPONENTS];
    gst_video_format_info_component(to->info.finfo, i, component);
    gsize rows = GST_VIDEO_FRAME_COMP_HEIGHT(to, component[0]),
          theirs = GST_VIDEO_FRAME_PLANE_STRIDE(from, i), ours = GST_VIDEO_FRAME_PLANE_STRIDE(to, i);
    ok = gpuflow_stream_run(stream,
                            GPUFLOW_COPY(.to = {GPUFLOW_SPAN(to->data[i], ours * rows), ours},
                                         .from = {GPUFLOW_SPAN(from->data[i], theirs * rows), theirs},
                                         .width = MIN(ours, theirs), .height = rows),
                            error);
  }
  return stream && gpuflow_stream_wait(stream, ok ? error : NULL) && ok;
}

gboolean gst_gpuflow_bridge_adopt(GstBuffer **buffer, GpuflowChain *chain, GstPad *sink, GstBufferPool **pool,
                                  GError **error) {
  GstMemory *memory = gst_buffer_n_memory(*buffer) == 1 ? gst_buffer_peek_memory(*buffer, 0) : NULL;
  /* The host reads anything else through a plain map. */
  if (!memory || !is_cuda(memory) || !handle_of(chain) || is_local(memory, chain) ||
      gst_buffer_get_video_crop_meta(*buffer))
    return TRUE;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(sink);
  GstVideoFrame to, from;
  if (!caps || !gst_gpuflow_caps_are_cuda(caps, 0)) return TRUE;
  if (!new_frame(&to, chain, caps, pool, error)) return FALSE;
  wait_for_writer(memory);
  gboolean is_mapped = gst_video_frame_map(&from, &to.info, *buffer, GST_MAP_READ | GST_MAP_CUDA);
  GstBuffer *copy = finish_frame(&to, is_mapped && copy_frame(&to, &from, chain, error), *buffer);
  if (is_mapped) gst_video_frame_unmap(&from);
  if (copy) gst_mini_object_take((GstMiniObject **)buffer, GST_MINI_OBJECT(copy));
  return copy || !is_mapped;
}

GstBuffer *gst_gpuflow_bridge_export(GpuflowArray *array, GstBuffer *like, GstCaps *caps,
                                     GstBufferPool **pool, GError **error) {
  GstVideoFrame frame;
  if (!new_frame(&frame, gpuflow_array_get_chain(array), caps, pool, error)) {
    gpuflow_array_unref(array);
    return NULL;
  }
  GpuflowView view = {GPUFLOW_PLACE_DEVICE};
  for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(&frame); i++)
    view.data[i] = frame.data[i], view.pitch[i] = GST_VIDEO_FRAME_PLANE_STRIDE(&frame, i);
  return finish_frame(&frame, gpuflow_array_write(array, &view, error), like);
}

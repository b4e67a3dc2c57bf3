#include <gst/video/video.h>
#include <stdatomic.h>

#include "bridge.h"
#include "element.h"
#include "memory.h"

typedef struct {
  GstGpuflowElement parent;
  /* Under the object lock. */
  char *device;
  GpuflowSettings settings;

  atomic_bool needs_chain; /* the device has changed */
  gboolean has_warned;     /* of falling back to the CPU */
  _Atomic guint64 n_buffers;
  GstBufferPool *adopted; /* for copies of frames from another CUDA context */
} GstGpuUpload;

typedef GstGpuflowElementClass GstGpuUploadClass;

G_DEFINE_TYPE(GstGpuUpload, gst_gpuflow_upload, gst_gpuflow_element_get_type())

enum { DEVICE = 1, BATCH_SIZE, GRAPH, FUSE, STATS };

static gboolean update_chain(GstGpuUpload *self, GError **error) {
  if (!self->needs_chain) return TRUE;
  GST_OBJECT_LOCK(self);
  g_autofree char *device = g_strdup(self->device);
  self->needs_chain = FALSE;
  GST_OBJECT_UNLOCK(self);
  GpuflowChain *chain = gpuflow_chain_new(device, error);
  if (!chain) {
    self->needs_chain = TRUE;
    return FALSE;
  }
  gst_gpuflow_element_set_chain(&self->parent, chain);
  self->n_buffers = 0;
  GST_OBJECT_LOCK(self);
  gpuflow_chain_configure(chain, &self->settings);
  GST_OBJECT_UNLOCK(self);

  const char *reason = gpuflow_chain_get_fallback_reason(chain);
  if (reason && !self->has_warned)
    GST_ELEMENT_WARNING(self, RESOURCE, NOT_FOUND, ("Running on the CPU. %s", reason),
                        ("Set device=cpu, or GPUFLOW_DEVICE=cpu, to choose the CPU and see no warning"));
  self->has_warned |= reason != NULL;
  return TRUE;
}

static gboolean receive(GstGpuflowElement *element, GstBuffer **buffer, GError **error) {
  GstGpuUpload *self = (GstGpuUpload *)element;
  if (!update_chain(self, error)) return FALSE;
  self->n_buffers++;
  return element->inlet.info.is_audio ||
         gst_gpuflow_bridge_adopt(buffer, element->chain, element->sink, &self->adopted, error);
}

/* An encoder downstream asks before this element has left NULL. The caller owns the context, which may be
 * NULL. */
static GstContext *new_context(GstGpuUpload *self) {
  GST_OBJECT_LOCK(self);
  g_autofree char *device = g_strdup(self->device);
  GST_OBJECT_UNLOCK(self);
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(device, NULL);
  return chain ? gst_gpuflow_bridge_new_context(chain) : NULL;
}

static gboolean give_context(GstGpuflowElement *self, GstQuery *query) {
  const char *type;
  gst_query_parse_context_type(query, &type);
  g_autoptr(GstContext) context =
      g_str_equal(type, "gst.cuda.context") ? new_context((GstGpuUpload *)self) : NULL;
  if (context) gst_query_set_context(query, context);
  return context != NULL;
}

/* The pipeline keeps it for a decoder that starts before it is linked, as decodebin's do. */
static void announce_context(GstGpuUpload *self) {
  GstContext *context = gst_gpuflow_bridge_new_context(self->parent.chain);
  if (context)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_have_context(GST_OBJECT(self), context));
}

static gboolean propose_cuda_pool(GstGpuflowElement *self, GstQuery *query, GstCaps *caps, guint size) {
  g_autoptr(GstBufferPool) pool = gst_gpuflow_bridge_new_pool(self->chain, caps, &size, NULL);
  gst_query_add_allocation_pool(query, pool, size, GST_GPUFLOW_MIN_IN_FLIGHT, 0);
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

/* A GstBufferPool that fails to start never frees the buffers that it had got by then. */
static gboolean start_pool(GstBufferPool *pool) {
  GstBufferPoolClass *parent = g_type_class_peek_parent(G_OBJECT_GET_CLASS(pool));
  if (parent->start(pool)) return TRUE;
  parent->stop(pool);
  return FALSE;
}

static void init_pool_class(gpointer klass, gpointer unused) {
  ((GstBufferPoolClass *)klass)->start = start_pool;
}

static gpointer register_pool(gpointer is_video) {
  GType parent = is_video ? GST_TYPE_VIDEO_BUFFER_POOL : GST_TYPE_BUFFER_POOL;
  return GSIZE_TO_POINTER(g_type_register_static_simple(
      parent, is_video ? "GstGpuflowVideoPool" : "GstGpuflowPool", sizeof(GstVideoBufferPoolClass),
      init_pool_class, sizeof(GstVideoBufferPool), NULL, 0));
}

static GstBufferPool *new_pool(gboolean is_video) {
  static GOnce types[2] = {G_ONCE_INIT, G_ONCE_INIT};
  GType type = GPOINTER_TO_SIZE(g_once(&types[is_video], register_pool, is_video ? types : NULL));
  return gst_object_ref_sink(g_object_new(type, NULL));
}

static gboolean propose_allocation(GstGpuflowElement *self, GstQuery *query) {
  GstCaps *caps;
  gboolean needs_pool;
  GstGpuflowInfo info;
  gst_query_parse_allocation(query, &caps, &needs_pool);
  if (!caps || !gst_caps_is_fixed(caps) || !self->chain || !gst_gpuflow_info_from_caps(&info, caps, NULL))
    return FALSE;
  if (gst_gpuflow_caps_are_cuda(caps, 0)) return propose_cuda_pool(self, query, caps, info.size);
  gboolean on_host = !gst_caps_features_contains(gst_caps_get_features(caps, 0), GST_GPUFLOW_CAPS_FEATURE);
  gboolean is_video = gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw");
  g_autoptr(GstAllocator) allocator = gst_gpuflow_allocator_new(GST_ELEMENT(self), self->chain, on_host);
  gst_query_add_allocation_param(query, allocator, NULL);
  if (is_video && on_host) gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  if (info.is_audio) return TRUE; /* whose buffers have no set size */

  g_autoptr(GstBufferPool) pool = NULL;
  if (needs_pool) {
    pool = new_pool(is_video);
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, caps, info.size, GST_GPUFLOW_MIN_IN_FLIGHT, 0);
    gst_buffer_pool_config_set_allocator(config, allocator, NULL);
    if (!gst_buffer_pool_set_config(pool, config)) return FALSE;
  }
  gst_query_add_allocation_pool(query, pool, info.size, GST_GPUFLOW_MIN_IN_FLIGHT, 0);
  return TRUE;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  GstGpuUpload *self = (GstGpuUpload *)element;
  g_autoptr(GError) error = NULL;
  if (change == GST_STATE_CHANGE_NULL_TO_READY) self->has_warned = FALSE;
  if (change == GST_STATE_CHANGE_NULL_TO_READY || change == GST_STATE_CHANGE_READY_TO_PAUSED) {
    gst_gpuflow_start_tracing();
    self->needs_chain = TRUE;
    if (!update_chain(self, &error)) {
      gst_gpuflow_post_error(element, error);
      return GST_STATE_CHANGE_FAILURE;
    }
  }
  if (change == GST_STATE_CHANGE_NULL_TO_READY) announce_context(self);
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_gpuflow_upload_parent_class)->change_state(element, change);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_gpuflow_bridge_clear_pool(&self->adopted);
    g_autoptr(GstStructure) stats = NULL;
    g_object_get(self, "stats", &stats, NULL);
    GST_INFO_OBJECT(self, "%" GST_PTR_FORMAT, stats);
  }
  return result;
}

/* With the object lock held. */
static GstStructure *get_stats(GstGpuUpload *self) {
  GpuflowChain *chain = self->parent.chain;
  GpuflowStats stats = chain ? gpuflow_chain_get_stats(chain) : (GpuflowStats){0};
  // clang-format off
  return gst_structure_new("application/x-gpuflow-stats",
      "device", G_TYPE_STRING, chain ? gpuflow_chain_get_device(chain) : "",
      "buffers", G_TYPE_UINT64, (guint64)self->n_buffers,
      "launches", G_TYPE_UINT64, stats.launches,
      "kernels", G_TYPE_UINT64, stats.kernels,
      "graph-replays", G_TYPE_UINT64, stats.graph_replays,
      "compiles", G_TYPE_UINT64, stats.compiles,
      "bytes-uploaded", G_TYPE_UINT64, stats.bytes_uploaded,
      "bytes-downloaded", G_TYPE_UINT64, stats.bytes_downloaded, NULL);
  // clang-format on
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstGpuUpload *self = (GstGpuUpload *)object;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
  switch (id) {
  case DEVICE: g_value_set_string(value, self->device); break;
  case BATCH_SIZE: g_value_set_uint(value, self->settings.batch_size); break;
  case GRAPH: g_value_set_boolean(value, self->settings.graph); break;
  case FUSE: g_value_set_boolean(value, self->settings.fuse); break;
  default: g_value_take_boxed(value, get_stats(self)); break;
  }
}

static void set_device(GstGpuUpload *self, const char *device) {
  if (!device) device = gpuflow_default_device();
  if (g_strcmp0(device, self->device) == 0) return;
  g_free(self->device);
  self->device = g_strdup(device);
  self->needs_chain = TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstGpuUpload *self = (GstGpuUpload *)object;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
  switch (id) {
  case DEVICE: set_device(self, g_value_get_string(value)); break;
  case BATCH_SIZE: self->settings.batch_size = g_value_get_uint(value); break;
  case GRAPH: self->settings.graph = g_value_get_boolean(value); break;
  default: self->settings.fuse = g_value_get_boolean(value); break;
  }
  if (self->parent.chain) gpuflow_chain_configure(self->parent.chain, &self->settings);
}

static void finalize(GObject *object) {
  g_free(((GstGpuUpload *)object)->device);
  G_OBJECT_CLASS(gst_gpuflow_upload_parent_class)->finalize(object);
}

static void gst_gpuflow_upload_class_init(GstGpuUploadClass *klass) {
  GObjectClass *object = G_OBJECT_CLASS(klass);
  object->get_property = get_property;
  object->set_property = set_property;
  object->finalize = finalize;
  klass->parent.change_state = change_state;
  klass->starts_chain = TRUE;
  klass->receive = receive;
  klass->give_context = give_context;
  klass->propose_allocation = propose_allocation;
  gst_gpuflow_element_class_describe(klass, "gpuflow upload",
                                     "Starts a chain of gpuflow elements on a GPU or the CPU");

  gst_element_class_add_static_metadata(
      &klass->parent, GST_GPUFLOW_METADATA_DETAILS,
      "Its settings hold for the elements after it. It takes host memory, and offers upstream a pool of "
      "pinned memory, which a GPU reads with no staging copy. It takes `memory:GpuflowMemory` and "
      "[`memory:CUDAMemory`](data.md#cuda-memory) too, and copies those only from another device or "
      "context. A GPU that is named but can't be had is an error.");

  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
  GParamSpec *specs[] = {
      [DEVICE] =
          g_param_spec_string("device", "Device",
                              "`auto` (the first GPU, or else the CPU with a warning), `cpu`, `cuda:N` or a "
                              "PCI bus id. The environment variable GPUFLOW_DEVICE sets the default",
                              "auto", flags),
      [BATCH_SIZE] = g_param_spec_uint(
          "batch-size", "Batch size",
          "The most buffers of this stream in one launch; 0 leaves it to the engine", 0, G_MAXUINT, 0, flags),
      [GRAPH] = g_param_spec_boolean("graph", "Graph", "Replay the kernels as a CUDA graph", TRUE, flags),
      [FUSE] =
          g_param_spec_boolean("fuse", "Fuse", "Join the steps into as few kernels as can be", TRUE, flags),
      [STATS] =
          g_param_spec_boxed("stats", "Statistics",
                             "Since the last start: `device`, `buffers`, `launches` (batches), `kernels`, "
                             "`graph-replays`, `compiles`, `bytes-uploaded` and `bytes-downloaded`. The last "
                             "four stay 0 on the CPU",
                             GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS),
  };
  for (guint i = 1; i < G_N_ELEMENTS(specs); i++) g_object_class_install_property(object, i, specs[i]);
}

static void gst_gpuflow_upload_init(GstGpuUpload *self) {
  self->settings = (GpuflowSettings){.graph = TRUE, .fuse = TRUE};
  set_device(self, NULL);
}

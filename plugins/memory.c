#include "memory.h"

#include <string.h>

typedef struct {
  GstMemory parent;
  GMutex lock;
  guint n_maps;
  GpuflowArray *array;
  GpuflowArray *on_host; /* the same samples, once they have been mapped */
  GpuflowBlock *block;   /* in place of both, once it has been written */
  guint8 *data;
  GpuflowPlace place;
} Memory;

typedef struct {
  GstAllocator parent;
  GpuflowChain *chain; /* NULL in those that only label arrays */
  GWeakRef element;
} GstGpuflowAllocator;

typedef GstAllocatorClass GstGpuflowAllocatorClass;

GType gst_gpuflow_allocator_get_type(void);
G_DEFINE_TYPE(GstGpuflowAllocator, gst_gpuflow_allocator, GST_TYPE_ALLOCATOR)

static const char device_type[] = "GpuflowMemory", host_type[] = "GpuflowHostMemory";

static Memory *new_memory(GstAllocator *allocator, GstMemory *parent, GstMemoryFlags flags, gsize max_size,
                          gsize offset, gsize size) {
  Memory *memory = g_new(Memory, 1);
  *memory = (Memory){0};
  gst_memory_init(&memory->parent, flags, allocator, parent, max_size, 0, offset, size);
  g_mutex_init(&memory->lock);
  return memory;
}

static void clear_memory(Memory *memory) {
  g_clear_pointer(&memory->array, gpuflow_array_unref);
  g_clear_pointer(&memory->on_host, gpuflow_array_unref);
  g_clear_pointer(&memory->block, gpuflow_block_unref);
  memory->data = NULL;
}

static void free_memory(GstAllocator *allocator, GstMemory *base) {
  clear_memory((Memory *)base);
  g_mutex_clear(&((Memory *)base)->lock);
  g_free(base);
}

static void set_block(Memory *memory, GpuflowBlock *block) {
  clear_memory(memory);
  if (!block) return;
  memory->block = block;
  memory->data = gpuflow_block_get_data(block);
  memory->place = gpuflow_block_get_place(block);
}

static gboolean fetch(Memory *memory, gboolean to_write, GError **error) {
  if (!memory->array) return TRUE;
  if (to_write) {
    GpuflowArray *array = gpuflow_array_ref(memory->on_host ? memory->on_host : memory->array);
    clear_memory(memory);
    set_block(memory, gpuflow_array_into_block(array, error));
    return memory->block != NULL;
  }
  GpuflowView view;
  if (!memory->on_host) memory->on_host = gpuflow_array_to_host(gpuflow_array_ref(memory->array), error);
  if (!memory->on_host || !gpuflow_array_wait(memory->on_host, &view, error)) return FALSE;
  memory->data = view.data[0];
  memory->place = view.place;
  return TRUE;
}

static gpointer map_memory(GstMemory *base, gsize max_size, GstMapFlags flags) {
  Memory *memory = (Memory *)base;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
  g_autoptr(GError) error = NULL;
  if (!fetch(memory, (flags & GST_MAP_WRITE) != 0, &error)) GST_ERROR("could not map: %s", error->message);
  if (memory->data) memory->n_maps++;
  return memory->data;
}

static void unmap_memory(GstMemory *base) {
  Memory *memory = (Memory *)base;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
  memory->n_maps--;
}

static Memory *part_of(Memory *memory, GstMemory *parent, gssize offset, gssize size) {
  const GstMemory *base = &memory->parent;
  Memory *part = new_memory(base->allocator, parent, parent ? GST_MEMORY_FLAG_READONLY : 0, base->maxsize,
                            base->offset + offset, size == -1 ? base->size - offset : (gsize)size);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
  part->array = memory->array ? gpuflow_array_ref(memory->array) : NULL;
  part->block = memory->block ? gpuflow_block_ref(memory->block) : NULL;
  part->data = memory->block ? memory->data : NULL;
  part->place = memory->place;
  return part;
}

static GstMemory *share_memory(GstMemory *base, gssize offset, gssize size) {
  return &part_of((Memory *)base, base->parent ? base->parent : base, offset, size)->parent;
}

/* An array never changes, so a copy can share it. But a caller who copies may be freeing a pool's buffer. */
static GstMemory *copy_memory(GstMemory *base, gssize offset, gssize size) {
  Memory *part = part_of((Memory *)base, NULL, offset, size);
  if (part->array && (part->array = gpuflow_array_to_keep(part->array, NULL))) return &part->parent;
  GstMemory *copy = part->data ? gst_allocator_alloc(base->allocator, part->parent.size, NULL) : NULL;
  GstMapInfo map;
  if (copy && gst_memory_map(copy, &map, GST_MAP_WRITE)) {
    memcpy(map.data, part->data + part->parent.offset, map.size);
    gst_memory_unmap(copy, &map);
  }
  gst_memory_unref(&part->parent);
  return copy;
}

static GstMemory *allocate(GstAllocator *base, gsize size, GstAllocationParams *params) {
  GstGpuflowAllocator *allocator = (GstGpuflowAllocator *)base;
  if (!allocator->chain) return gst_allocator_alloc(NULL, size, params);
  gsize max_size = params->prefix + size + params->padding;
  gsize slack = params->align < GPUFLOW_BLOCK_ALIGNMENT ? 0 : params->align;
  g_autoptr(GError) error = NULL;
  GpuflowBlock *block = gpuflow_block_new(allocator->chain, max_size + slack, &error);
  if (!block) {
    g_autoptr(GstElement) element = g_weak_ref_get(&allocator->element);
    if (element) gst_gpuflow_post_error(element, error);
    return NULL;
  }
  Memory *memory = new_memory(base, NULL, params->flags, max_size, params->prefix, size);
  set_block(memory, block);
  memory->data += -(guintptr)memory->data & slack;
  memory->parent.align |= params->align;
  memset(memory->data, 0, params->prefix);
  memset(memory->data + params->prefix + size, 0, params->padding);
  return &memory->parent;
}

static void finalize(GObject *object) {
  GstGpuflowAllocator *allocator = (GstGpuflowAllocator *)object;
  g_clear_pointer(&allocator->chain, gpuflow_chain_unref);
  g_weak_ref_clear(&allocator->element);
  G_OBJECT_CLASS(gst_gpuflow_allocator_parent_class)->finalize(object);
}

static void gst_gpuflow_allocator_class_init(GstGpuflowAllocatorClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
  klass->alloc = allocate;
  klass->free = free_memory;
}

static void gst_gpuflow_allocator_init(GstGpuflowAllocator *allocator) {
  allocator->parent.mem_map = map_memory;
  allocator->parent.mem_unmap = unmap_memory;
  allocator->parent.mem_share = share_memory;
  allocator->parent.mem_copy = copy_memory;
}

GstAllocator *gst_gpuflow_allocator_new(GstElement *element, GpuflowChain *chain, gboolean on_host) {
  GstGpuflowAllocator *allocator = gst_object_ref_sink(g_object_new(gst_gpuflow_allocator_get_type(), NULL));
  allocator->parent.mem_type = on_host ? host_type : device_type;
  allocator->chain = chain ? gpuflow_chain_ref(chain) : NULL;
  g_weak_ref_init(&allocator->element, element);
  return &allocator->parent;
}

static gpointer new_label(gpointer on_host) {
  GstAllocator *allocator = gst_gpuflow_allocator_new(NULL, NULL, on_host != NULL);
  GST_OBJECT_FLAG_SET(allocator, GST_OBJECT_FLAG_MAY_BE_LEAKED);
  return allocator;
}

static Memory *as_ours(GstMemory *memory) {
  return memory->allocator && memory->allocator->mem_map == map_memory ? (Memory *)memory : NULL;
}

static Memory *whole_memory(GstBuffer *buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return NULL;
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  return memory->size == memory->maxsize ? as_ours(memory) : NULL;
}

static gboolean has_array_of(const Memory *memory, const GpuflowLayout *layout) {
  return memory->array && gpuflow_layout_equal(gpuflow_array_get_layout(memory->array), layout);
}

GpuflowArray *gst_gpuflow_buffer_get_array(GstBuffer *buffer, const GpuflowLayout *layout) {
  Memory *memory = whole_memory(buffer);
  if (!memory) return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
  return has_array_of(memory, layout) ? gpuflow_array_ref(memory->array) : NULL;
}

GpuflowArray *gst_gpuflow_buffer_steal_array(GstBuffer *buffer, const GpuflowLayout *layout) {
  Memory *memory = whole_memory(buffer);
  if (!memory || buffer->pool || memory->parent.parent || !gst_buffer_is_writable(buffer) ||
      GST_MINI_OBJECT_REFCOUNT_VALUE(memory) != 1 || !has_array_of(memory, layout))
    return NULL;
  GpuflowArray *array = g_steal_pointer(&memory->array);
  clear_memory(memory);
  return array;
}

GpuflowJob *gst_gpuflow_buffer_get_idle_job(GstBuffer *buffer) {
  const Memory *memory = whole_memory(buffer);
  return memory && memory->array && gpuflow_array_is_empty(memory->array)
             ? gpuflow_array_get_job(memory->array)
             : NULL;
}

void gst_gpuflow_buffer_set_array(GstBuffer *buffer, GpuflowArray *array, gboolean on_host) {
  static GOnce labels[2] = {G_ONCE_INIT, G_ONCE_INIT};
  GstAllocator *allocator = g_once(&labels[on_host], new_label, on_host ? labels : NULL);
  GpuflowGeometry geometry;
  gpuflow_layout_measure(gpuflow_array_get_layout(array), &geometry);
  if (gst_buffer_n_memory(buffer) == 0)
    gst_buffer_append_memory(buffer,
                             &new_memory(allocator, NULL, 0, geometry.size, 0, geometry.size)->parent);
  Memory *memory = (Memory *)gst_buffer_peek_memory(buffer, 0);
  if (memory->parent.allocator != allocator)
    gst_object_replace((GstObject **)&memory->parent.allocator, GST_OBJECT(allocator));
  memory->parent.size = memory->parent.maxsize = geometry.size;
  memory->array = array;
}

gboolean gst_gpuflow_buffer_settle(GstBuffer *buffer, const GpuflowLayout *layout, GError **error) {
  Memory *memory = buffer->pool ? whole_memory(buffer) : NULL;
  GpuflowChain *chain = memory ? ((GstGpuflowAllocator *)memory->parent.allocator)->chain : NULL;
  if (!chain || memory->parent.allocator->mem_type != device_type) return TRUE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  if (!memory->block || memory->n_maps || memory->parent.size != geometry.size) return TRUE;

  GpuflowView view = gpuflow_view_packed(layout, memory->place, memory->data);
  GpuflowLoan loan = {.release = (GDestroyNotify)gpuflow_block_unref,
                      .owner = gpuflow_block_ref(memory->block)};
  g_autoptr(GpuflowArray) array =
      gpuflow_array_to_device(gpuflow_array_wrap(chain, layout, &view, &loan, error), error);
  if (!array || !gpuflow_array_wait(array, &view, error)) return FALSE;
  if (view.place != GPUFLOW_PLACE_DEVICE) return TRUE;
  clear_memory(memory);
  memory->array = g_steal_pointer(&array);
  return TRUE;
}

GpuflowPlace gst_gpuflow_memory_get_place(GstMemory *memory) {
  return as_ours(memory) ? ((Memory *)memory)->place : GPUFLOW_PLACE_HOST;
}

gboolean gst_gpuflow_memory_stays_put(GstMemory *memory) {
  return gst_memory_is_type(memory, GST_ALLOCATOR_SYSMEM) || gst_memory_is_type(memory, host_type);
}

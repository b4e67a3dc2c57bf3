#include "source.h"

#include <gst/base/gstpushsrc.h>

#include "feed.h"
#include "meter.h"

enum { MEMORY = 1, FRAMES, PERIOD };

/* A sleep can end this much too late. */
#define SLEEP_ERROR GST_MSECOND

typedef struct {
  GstPushSrc parent;
  const char *memory;
  guint frames, period_us;
  Format format;
  GPtrArray *ring;
  guint64 count;
  guint start; /* in the ring */
  GstClockTime due;
} FreeSrc;
typedef GstPushSrcClass FreeSrcClass;
G_DEFINE_TYPE(FreeSrc, free_src, GST_TYPE_PUSH_SRC)

static gboolean set_caps(GstBaseSrc *base, GstCaps *caps) {
  ((FreeSrc *)base)->start = g_random_int();
  return format_from_caps(&((FreeSrc *)base)->format, caps, ((FreeSrc *)base)->frames, NULL);
}

static gboolean decide_allocation(GstBaseSrc *base, GstQuery *query) {
  FreeSrc *self = (FreeSrc *)base;
  GstCaps *caps;
  gst_query_parse_allocation(query, &caps, NULL);

  if (!g_str_equal(self->memory, "pool") && !self->ring)
    self->ring = ring_get(caps, self->frames, self->memory);
  while (self->ring && gst_query_get_n_allocation_pools(query))
    gst_query_remove_nth_allocation_pool(query, 0);
  return GST_BASE_SRC_CLASS(free_src_parent_class)->decide_allocation(base, query);
}

static GstFlowReturn take_from_pool(FreeSrc *self, GstBuffer **buffer) {
  g_autoptr(GstBufferPool) pool = gst_base_src_get_buffer_pool(GST_BASE_SRC(self));
  const GstFlowReturn flow = pool ? gst_buffer_pool_acquire_buffer(pool, buffer, NULL) : GST_FLOW_ERROR;
  if (flow != GST_FLOW_OK) return flow;
  GstMiniObject *memory = GST_MINI_OBJECT(gst_buffer_peek_memory(*buffer, 0));
  const GQuark filled = g_quark_from_static_string("filled");
  GstMapInfo map;
  MUST(gst_buffer_map(*buffer, &map, GST_MAP_WRITE));
  if (!gst_mini_object_get_qdata(memory, filled)) format_fill(&self->format, map.data);
  gst_buffer_unmap(*buffer, &map);
  gst_mini_object_set_qdata(memory, filled, self, NULL);
  return flow;
}

static GstClockTime await_turn(FreeSrc *self) {
  GstClockTime now = gst_util_get_timestamp();
  self->due = MAX(self->due + self->period_us * GST_USECOND, now);
  if (self->due > now + SLEEP_ERROR) g_usleep((self->due - now - SLEEP_ERROR) / GST_USECOND);
  while (now < self->due) now = gst_util_get_timestamp();
  return now;
}

static GstFlowReturn create(GstPushSrc *base, GstBuffer **buffer) {
  FreeSrc *self = (FreeSrc *)base;
  GstFlowReturn flow = GST_FLOW_OK;
  if (self->ring)
    *buffer = gst_buffer_copy(self->ring->pdata[(self->start + self->count) % self->ring->len]);
  else if ((flow = take_from_pool(self, buffer)) != GST_FLOW_OK)
    return flow;
  GST_BUFFER_PTS(*buffer) = self->count++ * self->format.duration;
  GST_BUFFER_DURATION(*buffer) = self->format.duration;
  GST_BUFFER_OFFSET_END(*buffer) = self->period_us ? await_turn(self) : GST_BUFFER_OFFSET_NONE;
  meter_count_sent(self->format.size);
  return flow;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  FreeSrc *self = (FreeSrc *)object;
  if (id == MEMORY) self->memory = g_intern_string(g_value_get_string(value));
  if (id == FRAMES) self->frames = g_value_get_uint(value);
  if (id == PERIOD) self->period_us = g_value_get_uint(value);
}

static void finalize(GObject *object) {
  g_clear_pointer(&((FreeSrc *)object)->ring, g_ptr_array_unref);
  G_OBJECT_CLASS(free_src_parent_class)->finalize(object);
}

static void free_src_class_init(FreeSrcClass *klass) {
  GObjectClass *object = G_OBJECT_CLASS(klass);
  const GParamFlags flags = G_PARAM_WRITABLE | G_PARAM_CONSTRUCT;
  g_autoptr(GstCaps) caps =
      gst_caps_from_string("video/x-raw(ANY); video/x-bayer(ANY); audio/x-raw(ANY); other/tensors(ANY)");
  object->set_property = set_property;
  object->finalize = finalize;
  g_object_class_install_property(object, MEMORY, g_param_spec_string("memory", NULL, NULL, "pool", flags));
  g_object_class_install_property(object, FRAMES,
                                  g_param_spec_uint("frames", NULL, NULL, 0, G_MAXUINT, 0, flags));
  g_object_class_install_property(object, PERIOD,
                                  g_param_spec_uint("period-us", NULL, NULL, 0, G_MAXUINT, 0, flags));
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Free source", "Source",
                                        "Sends noise at no cost", GST_GPUFLOW_AUTHOR);
  gst_element_class_add_pad_template(GST_ELEMENT_CLASS(klass),
                                     gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  GST_BASE_SRC_CLASS(klass)->set_caps = set_caps;
  GST_BASE_SRC_CLASS(klass)->decide_allocation = decide_allocation;
  klass->create = create;
}

static void free_src_init(FreeSrc *self) { gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME); }

#include "headers.h"

#include <gst/base/base.h>

enum { VIDEO_SET, SEQUENCE_SET, PICTURE_SET, N_KINDS, SLICE, DELIMITER, OTHER };

/* As many picture sets as H.264 can number. */
#define MAX_SETS 256

void gst_gpuflow_headers_clear(GstGpuflowHeaders *headers) {
  for (gint kind = 0; kind < N_KINDS; kind++) g_clear_pointer(&headers->sets[kind], g_ptr_array_unref);
  headers->codec = GST_GPUFLOW_NO_HEADERS;
}

void gst_gpuflow_headers_set_caps(GstGpuflowHeaders *headers, const GstCaps *caps) {
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  gboolean is_byte_stream =
      g_strcmp0(gst_structure_get_string(structure, "stream-format"), "byte-stream") == 0;
  guint codec = !is_byte_stream                                     ? GST_GPUFLOW_NO_HEADERS
                : gst_structure_has_name(structure, "video/x-h264") ? GST_GPUFLOW_H264
                : gst_structure_has_name(structure, "video/x-h265") ? GST_GPUFLOW_H265
                                                                    : GST_GPUFLOW_NO_HEADERS;
  if (codec != headers->codec) gst_gpuflow_headers_clear(headers);
  headers->codec = codec;
}

/* From the first byte of a NAL unit: table 7-1 of either standard. */
static gint get_kind(const GstGpuflowHeaders *headers, guint8 byte) {
  if (headers->codec == GST_GPUFLOW_H264) {
    gint type = byte & 31;
    return type <= 5   ? SLICE
           : type == 7 ? SEQUENCE_SET
           : type == 8 ? PICTURE_SET
           : type == 9 ? DELIMITER
                       : OTHER;
  }
  gint type = byte >> 1 & 63;
  return type < 32 ? SLICE : type <= 34 ? type - 32 : type == 35 ? DELIMITER : OTHER;
}

/* The offset of the next start code that a byte follows, or else the size. */
static gsize find_unit(const GstMapInfo *map, gsize from) {
  GstByteReader reader = GST_BYTE_READER_INIT(map->data, map->size);
  if (from + 4 > map->size) return map->size;
  guint offset = gst_byte_reader_masked_scan_uint32(&reader, 0xffffff00, 0x100, from, map->size - from);
  return offset == G_MAXUINT ? map->size : offset;
}

/* Sets are kept in the order last seen, so a decoder ends up with the newest of each number. */
static void keep(GstGpuflowHeaders *headers, gint kind, const guint8 *data, gsize size) {
  if (!headers->sets[kind])
    headers->sets[kind] = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  GPtrArray *sets = headers->sets[kind];
  while (data[size - 1] == 0) size--;
  GBytes *set = g_bytes_new(data, size);
  guint index = 0;
  if (g_ptr_array_find_with_equal_func(sets, set, g_bytes_equal, &index) || sets->len == MAX_SETS)
    g_ptr_array_remove_index(sets, index);
  g_ptr_array_add(sets, set);
}

/* A delimiter, which ends at `at`, has to stay first. */
static GstBuffer *insert_sets(const GstGpuflowHeaders *headers, GstBuffer *buffer, const GstMapInfo *map,
                              gsize at) {
  GByteArray *bytes = g_byte_array_append(g_byte_array_new(), map->data, at);
  for (gint kind = 0; kind < N_KINDS; kind++) {
    for (guint i = 0; headers->sets[kind] && i < headers->sets[kind]->len; i++) {
      GBytes *set = headers->sets[kind]->pdata[i];
      g_byte_array_append(bytes, (const guint8[]){0}, 1);
      g_byte_array_append(bytes, g_bytes_get_data(set, NULL), g_bytes_get_size(set));
    }
  }
  g_byte_array_append(bytes, map->data + at, map->size - at);
  g_autoptr(GBytes) whole = g_byte_array_free_to_bytes(bytes);
  GstBuffer *result = gst_buffer_new_wrapped_bytes(whole);
  gst_buffer_copy_into(result, buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  return result;
}

GstBuffer *gst_gpuflow_headers_pass(GstGpuflowHeaders *headers, GstBuffer *buffer, gboolean begins) {
  GstMapInfo map;
  if (!headers->codec || !gst_buffer_map(buffer, &map, GST_MAP_READ)) return buffer;
  gsize insert_at = 0;
  gboolean has_sequence_set = FALSE;
  for (gsize at = find_unit(&map, 0), next; at < map.size; at = next) {
    gint kind = get_kind(headers, map.data[at + 3]);
    if (kind == SLICE) break;
    next = find_unit(&map, at + 4);
    if (kind < N_KINDS) keep(headers, kind, map.data + at, next - at);
    if (kind == DELIMITER) insert_at = next;
    has_sequence_set |= kind == SEQUENCE_SET;
  }
  gboolean lacks_sets = begins && !has_sequence_set && headers->sets[SEQUENCE_SET];
  GstBuffer *result = lacks_sets ? insert_sets(headers, buffer, &map, insert_at) : buffer;
  gst_buffer_unmap(buffer, &map);
  if (lacks_sets) gst_buffer_unref(buffer);
  return result;
}

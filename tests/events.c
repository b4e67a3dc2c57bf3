/* gpuchangedetect's regions against a flood fill, and the events that come of them. */
#include <gst/video/video.h>
#include <json-glib/json-glib.h>
#include <math.h>

#ifdef GST_GPUFLOW_HAS_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "support/regions.h"
#include "support/rig.h"

/* Against a first frame of zeros, each frame is its own mask. */
#define DETECT "gpuchangedetect name=detect method=average rate=0 threshold=100"

static const Format gray = {VIDEO, "GRAY8"};

static void fill(Frame *frame, int left, int top, int width, int height) {
  for (int y = top; y < MIN(top + height, frame->height); y++)
    for (int x = left; x < MIN(left + width, frame->width); x++)
      frame->planes[0].samples[y * frame->width + x] = 255;
}

static GstStructure *pop_report(Rig *rig) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_ELEMENT);
  return message ? gst_structure_copy(gst_message_get_structure(message)) : NULL;
}

static char *describe_region(const Region *region) {
  return g_strdup_printf("region, x=(int)%d, y=(int)%d, width=(int)%d, height=(int)%d;", region->left,
                         region->top, region->right - region->left + 1, region->bottom - region->top + 1);
}

static void expect_update(Rig *rig, const Regions *found, guint zone) {
  g_autoptr(GstStructure) report = pop_report(rig);
  while (!g_str_equal(gst_structure_get_string(report, "event"), "update"))
    gst_structure_take(&report, pop_report(rig));
  const GValue *list = gst_structure_get_value(report, "regions");
  guint n_listed = 0;
  double changed = 0;
  for (guint i = 0; i < found->regions->len; i++) {
    const Region *region = &g_array_index(found->regions, Region, i);
    changed += region->in_zone[zone];
    if (i >= 64 || !region->in_zone[zone]) continue;
    g_assert_cmpuint(n_listed, <, gst_value_array_get_size(list));
    g_autofree char *ours = describe_region(region);
    g_autofree char *theirs =
        gst_structure_to_string(gst_value_get_structure(gst_value_array_get_value(list, n_listed++)));
    g_assert_cmpstr(theirs, ==, ours);
  }
  g_assert_cmpuint(gst_value_array_get_size(list), ==, n_listed);
  g_assert_cmpfloat(g_value_get_double(gst_structure_get_value(report, "fraction")), ==,
                    changed / MAX(found->watched[zone], 1));
}

static void expect_metas(GstBuffer *buffer, const Regions *found) {
  g_assert_cmpuint(gst_buffer_get_n_meta(buffer, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), ==,
                   MIN(found->regions->len, 64));
  for (guint i = 0; i < MIN(found->regions->len, 64); i++) {
    const GstVideoRegionOfInterestMeta *meta =
        gst_buffer_get_video_region_of_interest_meta_id(buffer, (gint)i);
    Region region = {(int)meta->x, (int)meta->y, (int)(meta->x + meta->w - 1), (int)(meta->y + meta->h - 1)};
    g_autofree char *theirs = describe_region(&region),
                    *ours = describe_region(&g_array_index(found->regions, Region, i));
    g_assert_cmpstr(theirs, ==, ours);
    g_assert_cmpstr(g_quark_to_string(meta->roi_type), ==, "motion");
#ifdef GST_GPUFLOW_HAS_ANALYTICS
    GstAnalyticsODMtd object;
    gint x, y, width, height;
    g_assert_true(
        gst_analytics_relation_meta_get_od_mtd(gst_buffer_get_analytics_relation_meta(buffer), i, &object));
    gst_analytics_od_mtd_get_location(&object, &x, &y, &width, &height, NULL);
    g_assert_cmpmem(((gint[]){x, y, width, height}), 16, ((guint[]){meta->x, meta->y, meta->w, meta->h}), 16);
#endif
  }
}

static char *random_polygons(GRand *random, int count) {
  if (!count) return NULL;
  GString *text = g_string_new("polygons");
  for (int i = 0; i < count; i++) {
    g_string_append_printf(text, ",p%d=", i);
    for (int j = 0, n = 2 * g_rand_int_range(random, 3, 8); j < n; j++)
      g_string_append_printf(text, "%c0.%09d", j ? ',' : '<', g_rand_int_range(random, 0, 1000000000));
    g_string_append_c(text, '>');
  }
  return g_string_free(text, FALSE);
}

/* Noise near a share of 0.4 makes the most tangled regions. */
static Frame *random_mask(GRand *random, int width, int height) {
  static const double shares[] = {0, 0.02, 0.2, 0.4, 0.45, 0.9, 1};
  const double share = shares[g_rand_int_range(random, 0, G_N_ELEMENTS(shares))];
  Frame *frame = frame_new(&gray, width, height);
  for (int i = 0; i < width * height; i++)
    frame->planes[0].samples[i] = g_rand_double(random) < share ? 255 : 0;
  for (int count = g_rand_int_range(random, 0, 6); count; count--)
    fill(frame, g_rand_int_range(random, 0, width), g_rand_int_range(random, 0, height),
         g_rand_int_range(random, 1, width / 2 + 2), g_rand_int_range(random, 1, height / 2 + 2));
  return frame;
}

static void check_random(gpointer seed, gpointer unused) {
  enum { COUNT = 7 };
  const guint number = *(guint *)seed;
  g_autoptr(GRand) random = g_rand_new_with_seed(number);
  const int width = number ? g_rand_int_range(random, 1, 200) : 1920,
            height = number ? g_rand_int_range(random, 1, 90) : 1080;
  const double min_area = number % 3 ? 0 : 0.0011;
  g_autofree char *zones = random_polygons(random, number == 1 ? 32 : number % 2 * (int)(number % 5)),
                  *ignore = random_polygons(random, number / 4 % 3);
  g_autoptr(Rig) rig =
      rig_new("gpuupload graph=%u ! " DETECT " report=all ! gpudownload ! SINK name=sink", number % 7 != 6);
  g_object_set(rig_element(rig, "detect"), "zones", zones, "ignore", ignore, "min-area", min_area, NULL);
  g_autoptr(GPtrArray) masks = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
  for (guint i = 0; i < COUNT; i++)
    g_ptr_array_add(masks, i ? random_mask(random, width, height) : frame_new(&gray, width, height));
  for (guint i = 0; i < COUNT; i++) rig_push(rig, masks->pdata[i]);
  for (guint i = 0; i < COUNT; i++) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    g_autoptr(Regions) found = regions_find(masks->pdata[i], zones, ignore, min_area);
    ASSERT_FRAME(masks->pdata[i], gst_sample_get_buffer(sample));
    expect_metas(gst_sample_get_buffer(sample), found);
    for (guint zone = 0; zone < found->n_zones; zone++) expect_update(rig, found, zone);
  }
}

static void test_regions(void) {
  guint seeds[60];
  for (guint i = 0; i < G_N_ELEMENTS(seeds); i++) seeds[i] = i;
  run_side_by_side(check_random, seeds, sizeof *seeds, G_N_ELEMENTS(seeds), NULL);
}

/* A frame of 100x100 for each letter, ten a second: `l` and `r` have a square of 20 pixels on the left or the
 * right, `b` both, `s` one of 16, and `m` many of 9. `<` turns the clock back. */
static void play(Rig *rig, const char *story, gboolean has_times) {
  for (GstClockTime time = 0; *story; story++) {
    if (*story == '<') {
      time = 0;
      continue;
    }
    g_autoptr(Frame) frame = frame_new(&gray, 100, 100);
    if (*story == 'l' || *story == 'b') fill(frame, 10, 30, 4, 5);
    if (*story == 'r' || *story == 'b') fill(frame, 70, 60, 5, 4);
    if (*story == 's') fill(frame, 10, 30, 4, 4);
    for (int i = 0; *story == 'm' && i < 20; i++) fill(frame, 5 * i, 50, 3, 3);
    GstCaps *caps = frame_caps(frame);
    gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, 10, 1, NULL);
    g_assert_true(rig_set_caps(rig, caps));
    GstBuffer *buffer = frame_to_buffer(frame);
    GST_BUFFER_PTS(buffer) = time;
    time += 100 * GST_MSECOND;
    if (!has_times && rig->has_segment) GST_BUFFER_PTS(buffer) = GST_CLOCK_TIME_NONE;
    g_assert_cmpint(
        has_times || !rig->has_segment ? rig_push_buffer(rig, buffer) : gst_pad_push(rig->src, buffer), ==,
        GST_FLOW_OK);
  }
  rig_end(rig);
}

/* Each line as "EVENT ZONE TIME@WHEN", with the times in frames. */
static char *read_events(Rig *rig) {
  GString *text = g_string_new(NULL);
  for (GstSample *sample; (sample = rig_pull(rig, "sink")); gst_sample_unref(sample)) {
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    g_autofree char *line = g_malloc0(gst_buffer_get_size(buffer) + 1);
    gst_buffer_extract(buffer, 0, line, gst_buffer_get_size(buffer));
    g_autoptr(JsonNode) node = json_from_string(line, NULL);
    JsonObject *object = json_node_get_object(node);
    g_autoptr(GstStructure) report = pop_report(rig);
    g_assert_cmpstr(gst_structure_get_name(report), ==, "gpuchangedetect");
    g_assert_cmpstr(gst_structure_get_string(report, "event"), ==,
                    json_object_get_string_member(object, "event"));
    g_string_append_printf(text, "%s%s%s %g@%d, ", json_object_get_string_member(object, "event"),
                           json_object_has_member(object, "zone") ? " " : "",
                           json_object_get_string_member_with_default(object, "zone", ""),
                           10 * json_object_get_double_member(object, "time"),
                           (int)(GST_BUFFER_PTS(buffer) / (100 * GST_MSECOND)));
  }
  g_assert_null(pop_report(rig));
  return g_string_free(text, FALSE);
}

static void test_stories(void) {
  static const struct {
    const char *settings, *story, *events;
  } cases[] = {
      {"", "..ll.l............", "start 2@2, end 5@15, "},
      {"hold=0.3", ".l..l...l", "start 1@1, end 4@7, start 8@8, end 8@8, "},
      {"hold=0", ".ll.", "start 1@1, end 2@3, "},
      {"", ".ssmm.", ""},
      {"trigger=0.0016", ".ss", "start 1@1, end 2@2, "},
      {"min-area=0.0009", ".sm", "start 2@2, end 2@2, "},
      {"zones=zones ignore=<>", ".l", "start 1@1, end 1@1, "},
      {"trigger=0", "..s", "start 2@2, end 2@2, "},
      {"report=none", ".ll", ""},
      {"report=all hold=0.1", ".l.", "update 0@0, start 1@1, update 1@1, update 2@2, end 1@2, "},
      {"output=input", ".l", "start 1@1, end 1@1, "},
      {"output=overlay", ".l", "start 1@1, end 1@1, "},
      {"output=overlay report=none", ".l", ""},
      {"hold=0.3", "....l.<....", "start 4@4, end 4@1, "},
      {"ignore=<0,0,0.5,0,0.5,1,0,1>", ".llr", "start 3@3, end 3@3, "},
      {"ignore=\"ignore,a=<0,0,0.5,0,0.5,1,0,1>\"", ".llr", "start 3@3, end 3@3, "},
      {"hold=0.2 zones=\"zones,left=<0,0,0.5,0,0.5,1,0,1>,right=<0.5,0,1,0,1,1,0.5,1>\"", ".sbr...",
       "start left 1@1, start right 2@2, end left 2@4, end right 3@5, "},
      {"zones=\"zones, a\\\"%s\\\\=(double)< (int)0, 0, 1, 0, 1, 1, 0, 1 >;\"", ".l",
       "start a\"%s\\ 1@1, end a\"%s\\ 1@1, "},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    for (gboolean has_times = strchr(cases[i].story, '<') != NULL; has_times <= TRUE; has_times++) {
      g_autoptr(Rig) rig =
          rig_new("gpuupload ! " DETECT " %s ! gpuevents ! SINK name=sink", cases[i].settings);
      play(rig, cases[i].story, has_times);
      g_autofree char *events = read_events(rig);
      g_assert_cmpstr(events, ==, cases[i].events);
    }
  }
}

static char *pull_line(Rig *rig) {
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  if (!sample) return NULL;
  char *line = g_malloc0(1024);
  gst_buffer_extract(gst_sample_get_buffer(sample), 0, line, 1023);
  return line;
}

static void test_lines_and_flush(void) {
  g_autoptr(Rig) rig = rig_new("gpuupload ! " DETECT " trigger=0 min-area=0 ! gpuevents ! SINK name=sink");
  g_autoptr(Frame) frame = frame_new(&gray, 8, 8);
  rig_push(rig, frame);
  fill(frame, 1, 2, 4, 2);
  GstBuffer *buffer = frame_to_buffer(frame);
  GST_BUFFER_PTS(buffer) = 35920 * GST_MSECOND;
  rig_push_buffer(rig, buffer);
  g_autofree char *line = pull_line(rig);
  g_assert_cmpstr(
      line, ==,
      "{\"element\":\"detect\",\"event\":\"start\",\"time\":35.92,\"hold\":1.0,\"fraction\":0.125,"
      "\"regions\":[{\"x\":1,\"y\":2,\"width\":4,\"height\":2}]}\n");
  rig_flush(rig);
  rig_push(rig, frame);
  rig_end(rig);
  g_autofree char *end = pull_line(rig);
  g_assert_cmpstr(end, ==, "{\"element\":\"detect\",\"event\":\"end\",\"time\":35.92}\n");
  g_assert_null(pull_line(rig));
}

static void test_output_changes_live(void) {
  static const char *const outputs[] = {"mask", "input", "overlay", "mask"};
  g_autoptr(Rig) rig = rig_new_steps("gpuabs ! " DETECT " ! gpuabs");
  g_autoptr(GPtrArray) expected = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
  for (guint i = 0; i < G_N_ELEMENTS(outputs); i++) {
    g_autoptr(Frame) frame = frame_new(&(Format){VIDEO, "NV12"}, 40, 30), mask = frame_new(&gray, 40, 30);
    fill(frame, 3, 5, 7 * (int)i, 9);
    fill(mask, 3, 5, 7 * (int)i, 9);
    g_autoptr(Regions) found = regions_find(mask, NULL, NULL, 0);
    g_ptr_array_add(expected, i == 2 ? regions_paint(found, mask, frame) : frame_copy(i == 1 ? frame : mask));
    gst_util_set_object_arg(G_OBJECT(rig_element(rig, "detect")), "output", outputs[i]);
    rig_push(rig, frame);
  }
  for (guint i = 0; i < expected->len; i++) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    g_autoptr(GstCaps) caps = frame_caps(expected->pdata[i]);
    ASSERT_FRAME(expected->pdata[i], gst_sample_get_buffer(sample));
    g_assert_true(gst_caps_is_equal(gst_sample_get_caps(sample), caps));
  }
}

/* Only luma goes up, and the frame that leaves is the one that came. */
static void test_input_stays_on_the_host(void) {
  g_autoptr(Rig) rig = rig_new_steps(DETECT " output=input");
  g_autoptr(Frame) frame = frame_new(&(Format){VIDEO, "NV12"}, 1280, 720);
  for (guint i = 0; i < 2; i++) {
    fill(frame, 0, 0, 100 * (int)i, 100);
    rig_push(rig, frame);
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    ASSERT_FRAME(frame, gst_sample_get_buffer(sample));
    g_assert_cmpuint(
        gst_buffer_get_n_meta(gst_sample_get_buffer(sample), GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), ==,
        i);
  }
  g_assert_cmpuint(rig_stat(rig, "bytes-downloaded"), ==, 0);
  g_assert_cmpuint(rig_stat(rig, "bytes-uploaded"), ==, on_gpu() ? 2 * 1280 * 720 : 0);
}

static void test_bad_settings(void) {
  static const char *const cases[][3] = {
      {"zones", "zones,door=<0,0,320,0,320,240>", "Polygon 1 of \"zones\"*fractions of the frame*"},
      {"zones", "zones,a=<0,0,1,0,1,1>,b=<0,0,1,0,1>", "Polygon 2 of \"zones\"*three corners*"},
      {"zones", "zones,a=<0,0,1,0,1,1>,a=<0,0,1,0,1,1>", "*name of an earlier one"},
      {"zones", "<0,0,1,0,1,1>", "*needs a name*"},
      {"zones", "zones,a=<0,0,1,0,1,nan>", "*outside 0 to 1*"},
      {"zones", "zones,a=<0,0,1,0,1,1", "*is not written as*"},
      {"ignore", "0,0,1,0,1,1", "Polygon 1 of \"ignore\" is not written as*"},
      {"ignore", "left", "Polygon 1 of \"ignore\" is not written as*"},
      {"ignore", "<0,0,1,0,1,one>", "*not a number"},
      {"invalid", "zero", "\"invalid\" must be a number*zero*"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new_steps(DETECT);
    g_object_set(rig_element(rig, "detect"), cases[i][0], cases[i][1], NULL);
    gst_element_set_state(rig->pipeline, GST_STATE_READY);
    g_assert_cmpint(gst_element_set_state(rig->pipeline, GST_STATE_PLAYING), ==, GST_STATE_CHANGE_FAILURE);
    rig_expect_error(rig, cases[i][2]);
  }
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/events/regions", test_regions);
  g_test_add_func("/events/stories", test_stories);
  g_test_add_func("/events/lines-and-flush", test_lines_and_flush);
  g_test_add_func("/events/output-changes-live", test_output_changes_live);
  g_test_add_func("/events/input-stays-on-the-host", test_input_stays_on_the_host);
  g_test_add_func("/events/bad-settings", test_bad_settings);
  return g_test_run();
}

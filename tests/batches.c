/* What shares a launch. Jobs are deferred until all are queued, so that the batches are known. */
#include <gpuflow/gpuflow.h>

#include "support/rig.h"

typedef struct {
  GpuflowChain *chain;
  GpuflowStep *steps[3];
  guint n_steps;
} Stream;

static void add_step(Stream *stream, const char *name, const char *parameter, double value) {
  stream->steps[stream->n_steps] = gpuflow_step_new(gpuflow_operation_find(name));
  g_assert_true(gpuflow_step_set(stream->steps[stream->n_steps++], parameter, &value, 1, NULL));
}

static void clear_stream(Stream *stream) {
  for (guint i = 0; i < stream->n_steps; i++) gpuflow_step_free(stream->steps[i]);
  gpuflow_chain_unref(stream->chain);
}

static GpuflowArray *submit_view(Stream *stream, const GpuflowLayout *layout, const GpuflowView *view,
                                 const GpuflowLoan *loan) {
  GpuflowArray *array = gpuflow_array_wrap(stream->chain, layout, view, loan, NULL);
  for (guint i = 0; i < stream->n_steps; i++)
    array = gpuflow_step_record(stream->steps[i], array, NULL, NULL);
  array = gpuflow_array_to_host(array, NULL);
  gpuflow_job_defer(gpuflow_array_get_job(array));
  return array;
}

static GpuflowArray *submit_frame(Stream *stream, const Frame *frame) {
  GpuflowLayout layout = format_is_signal(&frame->format)
                             ? gpuflow_layout_signal(GPUFLOW_S16, frame->width, frame->n_planes,
                                                     frame->format.family == PLANAR_AUDIO)
                             : gpuflow_layout_image(GPUFLOW_S16, frame->width, frame->height, 1, FALSE);
  g_autoptr(GstBuffer) buffer = frame_to_buffer(frame);
  gpointer data;
  gsize size;
  gst_buffer_extract_dup(buffer, 0, G_MAXSIZE, &data, &size);
  const GpuflowView view = gpuflow_view_packed(&layout, GPUFLOW_PLACE_HOST, data);
  return submit_view(stream, &layout, &view, &(GpuflowLoan){g_free, data, FALSE});
}

static void expect(GpuflowArray *array, Frame *expected) {
  GpuflowView view;
  GpuflowGeometry geometry;
  g_assert_true(gpuflow_array_wait(array, &view, NULL));
  gpuflow_layout_measure(gpuflow_array_get_layout(array), &geometry);
  g_autoptr(GstBuffer) buffer = frame_to_buffer(expected); /* for its meta */
  g_assert_cmpuint(gst_buffer_fill(buffer, 0, view.data[0], geometry.size), ==, geometry.size);
  ASSERT_FRAME(expected, buffer);
  gpuflow_array_unref(array);
  frame_free(expected);
}

enum { N_STREAMS = 12, N_BUFFERS = 9 };

static const char *const methods[] = {"auto", "adjacent", "previous", "average"};

/* Streams of different sizes and settings. With `varies`, each buffer of a signal has a length of its own.
 * Returns the most launches that any stream was in. */
static guint64 run_streams(Format format, guint method, gboolean varies, gboolean reports,
                           const GpuflowSettings *settings) {
  g_autoptr(GRand) random = g_rand_new_with_seed(method);
  Stream streams[N_STREAMS] = {0};
  Reference *references[N_STREAMS];
  for (guint i = 0; i < N_STREAMS; i++) {
    streams[i].chain = gpuflow_chain_new(NULL, NULL);
    gpuflow_chain_configure(streams[i].chain, settings);
    add_step(&streams[i], "multiply", "factor", i + 1);
    add_step(&streams[i], "changedetect", "threshold", 10 * i);
    g_assert_true(gpuflow_step_set(streams[i].steps[1], "method", &(double){method}, 1, NULL));
    g_assert_true(gpuflow_step_set_text(streams[i].steps[1], "report", reports ? "events" : "none", NULL));
    g_autofree char *text = g_strdup_printf("gpumultiply factor=%u ! gpuchangedetect method=%s threshold=%u",
                                            i + 1, methods[method], 10 * i);
    references[i] = reference_new(text);
  }

  GpuflowArray *results[N_BUFFERS * N_STREAMS];
  Frame *expected[G_N_ELEMENTS(results)];
  for (guint n = 0; n < G_N_ELEMENTS(results); n++) {
    guint i = n % N_STREAMS;
    gboolean is_signal = format_is_signal(&format);
    if (is_signal) format.channels = 2 + (int)(i * i);
    int width = varies ? g_rand_int_range(random, 1, 1 + (1 << n % 8)) : 5 + 9 * (int)i;
    g_autoptr(Frame) frame = frame_new_random(&format, width, is_signal ? 1 : 2 + (int)i, NULL, random);
    expected[n] = reference_run(references[i], frame);
    results[n] = submit_frame(&streams[i], frame);
  }
  for (guint n = 0; n < G_N_ELEMENTS(results); n++) expect(results[n], expected[n]);

  guint64 launches = 0;
  for (guint i = 0; i < N_STREAMS; i++) {
    launches = MAX(launches, gpuflow_chain_get_stats(streams[i].chain).launches);
    clear_stream(&streams[i]);
    reference_free(references[i]);
  }
  return launches;
}

static void test_mixed(void) {
  static const Format formats[] = {{TENSOR_PIXELS, "int16", 1}, {AUDIO, "S16LE"}, {PLANAR_AUDIO, "S16LE"}};
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    for (guint method = 1; method < G_N_ELEMENTS(methods); method++) {
      for (guint bits = 0; bits < 4; bits++) {
        GpuflowSettings settings = {.graph = bits & 1, .fuse = bits >> 1};
        g_assert_cmpuint(run_streams(formats[i], method, FALSE, FALSE, &settings), ==, 1);
        /* Regions are a routine, which takes four buffers of each stream at a time. */
        g_assert_cmpuint(run_streams(formats[i], method, FALSE, TRUE, &settings), ==, i == 0 ? 3 : 1);
        settings.batch_size = 4;
        g_assert_cmpuint(run_streams(formats[i], method, FALSE, FALSE, &settings), ==, 3);
      }
    }
  }
}

static void test_lengths_vary(void) {
  const GpuflowSettings settings = {.graph = TRUE, .fuse = TRUE};
  for (Family family = AUDIO; family <= PLANAR_AUDIO; family++) {
    g_assert_cmpuint(run_streams((Format){family, "S16LE"}, 1, TRUE, FALSE, &settings), ==, 1);
    for (guint method = 2; method < G_N_ELEMENTS(methods); method++)
      g_assert_cmpuint(run_streams((Format){family, "S16LE"}, method, TRUE, FALSE, &settings), >, 1);
  }
}

/* Where a step with state is in two plans, the jobs of one must not overtake those of the other. */
static void test_plans_alternate(void) {
  Stream stream = {gpuflow_chain_new(NULL, NULL)};
  add_step(&stream, "changedetect", "threshold", 20);
  g_assert_true(gpuflow_step_set_text(stream.steps[0], "method", "average", NULL));
  add_step(&stream, "multiply", "factor", 1);
  g_autoptr(Clip) clip =
      clip_new(&(Format){TENSOR_PIXELS, "int16", 1}, 8, 3, 20, "gpuchangedetect method=average threshold=20");
  GpuflowArray *results[20];
  for (guint i = 0; i < 20; i++) {
    stream.n_steps = i % 3 ? 2 : 1;
    results[i] = submit_frame(&stream, clip->inputs->pdata[i]);
  }
  for (guint i = 0; i < 20; i++) expect(results[i], frame_copy(clip->outputs->pdata[i]));
  clear_stream(&stream);
}

typedef struct {
  GAsyncQueue *has_stopped, *may_go;
} Barrier;

static void stop_at(gpointer data) {
  const Barrier *barrier = data;
  g_autoptr(GAsyncQueue) may_go = g_async_queue_ref(barrier->may_go);
  g_async_queue_push(barrier->has_stopped, data);
  g_async_queue_pop(may_go);
}

/* A long launch is kept from ending. Another stream's small buffers pass it, and its own stream's wait. */
static void test_overtaking(void) {
  enum { LONG = 1 << 20, SHORT = 50 };
  const Format format = {AUDIO, "S16LE", 1};
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  Stream streams[2] = {0};
  Reference *references[2];
  for (guint i = 0; i < 2; i++) {
    streams[i].chain = gpuflow_chain_new(NULL, NULL);
    add_step(&streams[i], "changedetect", "threshold", 9000);
    references[i] = reference_new("gpuchangedetect threshold=9000");
  }
  g_autoptr(Frame) large = frame_new_random(&format, LONG, 1, NULL, random),
                   small = frame_new_random(&format, SHORT, 1, NULL, random);
  g_autoptr(GstBuffer) samples = frame_to_buffer(large);
  g_autoptr(GpuflowBlock) block = gpuflow_block_new(streams->chain, 2 * LONG, NULL);
  gst_buffer_extract(samples, 0, gpuflow_block_get_data(block), 2 * LONG);
  const GpuflowLayout layout = gpuflow_layout_signal(GPUFLOW_S16, LONG, 1, FALSE);
  const GpuflowView view = gpuflow_view_of_block(&layout, block);
  g_autoptr(GAsyncQueue) has_stopped = g_async_queue_new(), may_go = g_async_queue_new();
  Barrier barrier = {has_stopped, may_go};
  GpuflowArray *first = submit_view(streams, &layout, &view, &(GpuflowLoan){stop_at, &barrier});
  g_async_queue_pop(has_stopped);

  GpuflowArray *second = submit_frame(streams, small);
  for (guint i = 0; i < 8; i++) expect(submit_frame(&streams[1], small), reference_run(references[1], small));
  g_assert_false(gpuflow_job_is_done(gpuflow_array_get_job(second)));
  g_async_queue_push(may_go, &barrier);
  expect(first, reference_run(references[0], large));
  expect(second, reference_run(references[0], small));
  for (guint i = 0; i < 2; i++) clear_stream(&streams[i]), reference_free(references[i]);
}

static void test_long_chain(void) {
  g_autoptr(GString) steps = g_string_new("gpuabs");
  for (guint i = 0; i < 20; i++) g_string_append(steps, " ! gpuadd value=7 ! gpumultiply factor=0.97");
  g_autoptr(Clip) clip = clip_new(&(Format){AUDIO, "S16LE", 2}, 50, 1, 5, steps->str);
  g_autoptr(Rig) rig = rig_new_steps(steps->str);
  rig_push_clip(rig, clip);
  rig_expect_clip(rig, "sink", clip);
  g_assert_cmpuint(rig_stat(rig, "kernels"), ==, 3 * rig_stat(rig, "launches"));
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/batches/mixed", test_mixed);
  g_test_add_func("/batches/lengths-vary", test_lengths_vary);
  g_test_add_func("/batches/plans-alternate", test_plans_alternate);
  g_test_add_func("/batches/overtaking", test_overtaking);
  g_test_add_func("/batches/long-chain", test_long_chain);
  return g_test_run();
}

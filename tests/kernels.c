/* NVRTC needs no GPU, so the generated kernels are compiled everywhere: each format's, for one architecture
 * after another. The cache on disk is tried here too. */
#include <glib/gstdio.h>
#include <gpuflow/module.h>
#include <string.h>

#include "support/cases.h"
#include "support/process.h"
#include "support/rig.h"
#include "support/stills.h"

/* Turing to Blackwell, and one that no NVRTC knows yet. */
static const guint capabilities[] = {75, 80, 86, 89, 90, 100, 120, 250};

static char *scratch;

static void list_files(const char *root, const char *folder, GPtrArray *names) {
  g_autofree char *path = g_build_filename(root, folder, NULL);
  g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
  if (!dir) g_ptr_array_insert(names, g_str_equal(folder, "plan.cu") ? 0 : -1, g_strdup(folder));
  for (const char *name; dir && (name = g_dir_read_name(dir));) {
    g_autofree char *inner = g_build_filename(folder, name, NULL);
    if (!g_str_has_prefix(inner, "pass")) list_files(root, inner, names);
  }
}

static void compile_plan(gpointer folder, gpointer count) {
  g_autofree char *root = folder;
  g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free),
                       texts = g_ptr_array_new_with_free_func(g_free);
  list_files(root, "", names);
  g_autofree GpuflowSource *sources = g_new(GpuflowSource, names->len);
  for (guint i = 0; i < names->len; i++) {
    g_autofree char *path = g_build_filename(root, names->pdata[i], NULL);
    char *text;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_ptr_array_add(texts, text);
    sources[i] = (GpuflowSource){names->pdata[i], text};
  }
  g_autoptr(GError) error = NULL;
  guint capability = capabilities[g_atomic_int_add((gint *)count, 1) % G_N_ELEMENTS(capabilities)];
  g_autoptr(GBytes) image = gpuflow_compile(sources, names->len, capability, NULL, &error);
  g_assert_no_error(error);
  const char *kernel = strstr(sources[0].text, "each_place") ? "phase0" : "copy_table";
  g_assert_nonnull(memmem(g_bytes_get_data(image, NULL), g_bytes_get_size(image), kernel, strlen(kernel)));
}

/* Many plans have the same routine, which is compiled once. */
static void add_routines(GThreadPool *pool, const char *plan, GHashTable *known) {
  g_autoptr(GDir) dir = g_dir_open(plan, 0, NULL);
  for (const char *name; (name = g_dir_read_name(dir));) {
    g_autofree char *path = g_build_filename(plan, name, "plan.cu", NULL);
    char *text;
    if (g_file_get_contents(path, &text, NULL, NULL) && g_hash_table_add(known, text))
      g_thread_pool_push(pool, g_path_get_dirname(path), NULL);
  }
}

static void run_imaging_cases(void) {
  for (const ImagingCase *one = imaging_cases; one->steps; one++) {
    for (const Format *format = one->formats; format->name; format++) {
      g_autoptr(Frame) frame = frame_new(format, 37, format_is_signal(format) ? 1 : 11);
      g_autoptr(Stills) stills = stills_new(one->steps, frame);
      g_autoptr(Rig) rig = rig_new("gpuupload device=cpu ! %s ! gpudownload ! SINK name=sink", stills->steps);
      rig_push(rig, frame);
      g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    }
  }
}

static void run_signal_cases(void) {
  g_autoptr(Frame) frame = frame_new(&(Format){AUDIO, "S24LE", 2}, 200, 1),
                   narrow = frame_new(&(Format){AUDIO, "U8", 2}, 200, 1);
  for (guint i = 0; signal_cases[i]; i++) {
    g_autoptr(Rig) rig = rig_new("gpuupload device=cpu ! %s ! gpudownload ! SINK name=sink", signal_cases[i]);
    rig_push(rig, i % 2 ? frame : narrow);
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  }
}

static void test_generated(void) {
  g_autofree char *plans = g_build_filename(scratch, "plans", NULL);
  g_setenv("GPUFLOW_DUMP_PLANS", plans, TRUE);
  guint n_cases = g_strv_length((char **)all_cases), n_formats = all_formats()->len;
  for (guint i = 0; i < n_formats; i++) {
    const Format *format = &g_array_index(all_formats(), Format, i);
    guint chosen = i % n_cases;
    while (!case_takes(all_cases[chosen], format)) chosen = (chosen + 1) % n_cases;
    g_autofree char *both = g_strdup_printf("gpumultiply factor=2 ! %s", all_cases[chosen]);
    g_autofree char *steps = case_for_format(both, format);
    g_autoptr(Rig) rig = rig_new("gpuupload device=cpu ! %s ! gpudownload ! SINK name=sink", steps);
    g_autoptr(Clip) clip = clip_new(format, 9, format_is_signal(format) ? 1 : 3, 1, steps);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
  }
  g_autoptr(GString) long_one = g_string_new("sin(y)");
  for (guint i = 0; i < 200; i++) g_string_append(long_one, "+x*3");
  for (guint i = 0; i < 2; i++) {
    g_autoptr(Rig) rig = rig_new(
        "videotestsrc num-buffers=1 ! video/x-raw,format=NV12 ! gpuupload device=cpu ! gpuexpr name=two "
        "expression=%s ! "
        "gpudownload ! SINK name=sink  videotestsrc ! video/x-raw,format=GRAY16_LE ! gpuupload device=cpu ! "
        "two.operand",
        i ? long_one->str : "round(pow(x,y))%(x>>row&~y)");
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  }
  run_imaging_cases();
  run_signal_cases();
  g_unsetenv("GPUFLOW_DUMP_PLANS");

  gint count = 0;
  GThreadPool *pool = g_thread_pool_new(compile_plan, &count, (gint)g_get_num_processors(), TRUE, NULL);
  g_autoptr(GDir) dir = g_dir_open(plans, 0, NULL);
  g_autoptr(GHashTable) routines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (const char *name; (name = g_dir_read_name(dir));) {
    char *plan = g_build_filename(plans, name, NULL);
    add_routines(pool, plan, routines);
    g_thread_pool_push(pool, plan, NULL);
  }
  g_assert_cmpuint(g_hash_table_size(routines), >=, 2);
  g_thread_pool_free(pool, FALSE, TRUE);
  g_assert_cmpint(count, >, n_formats / 2);
}

static gboolean compiles_anew(const char *text, GBytes **image) {
  gboolean ran_compiler;
  g_autoptr(GError) error = NULL;
  g_autoptr(GBytes) result = gpuflow_compile(&(GpuflowSource){"test.cu", text}, 1, 80, &ran_compiler, &error);
  g_assert_no_error(error);
  if (*image)
    g_assert_true(g_bytes_equal(*image, result));
  else
    *image = g_bytes_ref(result);
  return ran_compiler;
}

static void damage_entries(const char *folder, gboolean truncates) {
  g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
  for (const char *name; (name = g_dir_read_name(dir));) {
    g_autofree char *path = g_build_filename(folder, name, NULL), *entry = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(path, &entry, &size, NULL));
    if (!truncates) entry[size / 2] ^= 1;
    g_assert_true(g_file_set_contents(path, entry, (gssize)(truncates ? size / 2 : size), NULL));
  }
}

static void test_cache(void) {
  const char *text = "extern \"C\" __global__ void one(int *x) { *x = 1; }";
  g_autofree char *folder = g_build_filename(scratch, "gpuflow", "kernels", NULL),
                  *aside = g_strconcat(folder, "~", NULL);
  g_autoptr(GBytes) image = NULL;
  g_assert_true(compiles_anew(text, &image));
  g_assert_false(compiles_anew(text, &image));
  for (gboolean truncates = FALSE; truncates <= TRUE; truncates++) {
    damage_entries(folder, truncates);
    g_assert_true(compiles_anew(text, &image));
    g_assert_false(compiles_anew(text, &image));
  }
  /* A file where the folder should be stops even root from writing. */
  g_assert_cmpint(g_rename(folder, aside), ==, 0);
  g_assert_true(g_file_set_contents(folder, "", 0, NULL));
  g_assert_true(compiles_anew(text, &image));
  g_assert_true(compiles_anew(text, &image));
  g_assert_cmpint(g_unlink(folder), ==, 0);
}

static void test_log(void) {
  g_autoptr(GError) error = NULL;
  g_assert_null(
      gpuflow_compile(&(GpuflowSource){"bad.cu", "\n__global__ void f() { oops; }"}, 1, 80, NULL, &error));
  g_assert_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_COMPILE);
  g_assert_true(g_pattern_match_simple("*bad.cu(2)*oops*", error->message));
}

int main(int argc, char **argv) {
  scratch = make_scratch_folder();
  g_setenv("XDG_CACHE_HOME", scratch, TRUE);
  rig_init(&argc, &argv);
  g_test_add_func("/kernels/cache", test_cache);
  g_test_add_func("/kernels/log", test_log);
  g_test_add_func("/kernels/generated", test_generated);
  int status = g_test_run();
  remove_scratch_folder(scratch);
  g_free(scratch);
  return status;
}

#include <string.h>

#include "operations/letters.h"

enum { SOURCE, LOCATION, FUNCTION, FIRST_LETTER };

static const GpuflowParameter parameters[] = {
    {"source", "The kernel's CUDA C", GPUFLOW_PARAMETER_TEXT},
    {"location", "A file that holds the kernel's CUDA C, in place of `source`", GPUFLOW_PARAMETER_FILE},
    {"function", "The kernel's name", GPUFLOW_PARAMETER_TEXT, .initial_text = "process"},
    GPUFLOW_LETTERS,
};

static char *read_source(GpuflowBuilder *builder, GError **error) {
  const char *source = gpuflow_builder_text(builder, SOURCE), *path = gpuflow_builder_text(builder, LOCATION);
  if (!source == !path) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                        "A kernel needs one of \"source\" and \"location\"");
    return NULL;
  }
  if (source) return g_strdup(source);
  GBytes *file = gpuflow_builder_file(builder, LOCATION, error);
  if (!file) return NULL;
  gsize size;
  const char *bytes = g_bytes_get_data(file, &size);
  if (size && memchr(bytes, 0, size)) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "\"%s\" is not text, or is UTF-16: save it as UTF-8", path);
    return NULL;
  }
  GString *text = g_string_new_len(bytes, (gssize)size);
  g_string_replace(text, "\r\n", "\n", 0);
  g_string_replace(text, "\r", "\n", 0);
  return g_string_free(text, FALSE);
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  g_autofree char *source = read_source(builder, error);
  if (!source) return FALSE;
  const char *function = gpuflow_builder_text(builder, FUNCTION);
  if (!function ||
      !g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*$", function, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0)) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "\"%s\" is not the name of a function",
                function ? function : "");
    return FALSE;
  }
  double numbers[4];
  for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
    numbers[i] = gpuflow_builder_number(builder, FIRST_LETTER + i);
  gpuflow_builder_kernel(builder, source, function, numbers);
  return TRUE;
}

const GpuflowOperation gpuflow_kernel_operation = {
    .name = "kernel",
    .summary = "Runs a user's CUDA C kernel",
    .details =
        "[Programming](programming.md#kernels) has the calling convention. It is compiled at the start, is "
        "batched but not fused, and needs a GPU.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .build = build,
};

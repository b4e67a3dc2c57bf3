#include "settings.h"

enum { MAX_INTEGER = 40 };

/* By the parameter's name. No expression has a transcendental function, since a GPU's may differ. */
static const struct {
  const char *name, *values;
} texts[] = {
    {"expression",
     "x*a+b clamp((x-c)*a,0,255) x>a?x/b:sqrt(x) (x^column)+row*d-channel max(x,y)-a*y x%7+(y<b)"},
    {"invalid", "0 255 nan"},
    {"zones", "z,a=<0.0,0.0,0.9,0.1,0.5,1.0> z,a=<0.0,0.0,0.5,0.0,0.5,1.0>,b=<0.3,0.2,1.0,0.0,1.0,1.0>"},
    {"ignore", "<0.4,0.0,0.6,0.0,0.5,0.8>"},
    {"dark", "DARK"},
    {"flat", "FLAT"},
};

const Format *draw_format(GRand *random) {
  return &g_array_index(all_formats(), Format, g_rand_int_range(random, 0, (int)all_formats()->len));
}

static char *draw_text(GRand *random, const char *name) {
  for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
    if (!g_str_equal(texts[i].name, name)) continue;
    g_auto(GStrv) values = g_strsplit(texts[i].values, " ", 0);
    return g_strdup(values[g_rand_int_range(random, 0, (int)g_strv_length(values))]);
  }
  return NULL;
}

static char *draw_number(GRand *random, const GpuflowParameter *parameter) {
  static const double numbers[] = {-40, -1,  -0.3, 0, 0.01, 0.1, 0.25, 0.5, 0.9,
                                   1,   1.5, 2,    3, 7.5,  20,  100,  900, 2500};
  const double number = parameter->kind == GPUFLOW_PARAMETER_INTEGER
                            ? g_rand_int_range(random, 0, ONE_IN(random, 3) ? MAX_INTEGER : 8)
                            : PICK(random, numbers);
  return g_strdup_printf("%g", CLAMP(number, parameter->minimum, parameter->maximum));
}

char *draw_value(GRand *random, const GpuflowParameter *parameter, const Frame *input) {
  switch (parameter->kind) {
  case GPUFLOW_PARAMETER_NUMBER:
  case GPUFLOW_PARAMETER_INTEGER: return draw_number(random, parameter);
  case GPUFLOW_PARAMETER_FLAG: return g_strdup(g_rand_boolean(random) ? "true" : "false");
  case GPUFLOW_PARAMETER_CHOICE: {
    int count = 0;
    while (parameter->choices[count].name) count++;
    return g_strdup(parameter->choices[g_rand_int_range(random, 0, count)].name);
  }
  case GPUFLOW_PARAMETER_NUMBERS: {
    GString *list = g_string_new(NULL);
    for (int i = ONE_IN(random, 3) ? g_rand_int_range(random, 1, 10) : input->n_channels; i > 0; i--) {
      g_autofree char *number = draw_number(random, parameter);
      g_string_append_printf(list, "%c%s", list->len ? ',' : '<', number);
    }
    return g_string_free(g_string_append_c(list, '>'), FALSE);
  }
  default: return draw_text(random, parameter->name);
  }
}

char *draw_element(GRand *random, const GpuflowOperation *operation, const Frame *input) {
  static const char *const tensors[] = {"GRAY_F32", "RGB_F32", "RGBP_F32"};
  GString *text = g_string_new("gpu");
  g_string_append(text, operation->name);
  for (guint i = 0; i < operation->n_parameters; i++) {
    const GpuflowParameter *parameter = &operation->parameters[i];
    const gboolean is_too_large =
        parameter->kind == GPUFLOW_PARAMETER_INTEGER && parameter->initial > MAX_INTEGER;
    g_autofree char *value = is_too_large || !ONE_IN(random, 3) ? draw_value(random, parameter, input) : NULL;
    if (value)
      g_string_append_printf(text, parameter->kind == GPUFLOW_PARAMETER_FILE ? " %s=%s" : " %s=\"%s\"",
                             parameter->name, value);
  }
  if (operation->takes_format && !ONE_IN(random, 4))
    g_string_append_printf(text, " format=%s",
                           ONE_IN(random, 5) ? PICK(random, tensors) : draw_format(random)->name);
  return g_string_free(text, FALSE);
}

#include "expression/parser.h"
#include "operations/letters.h"

enum { EXPRESSION, FIRST_LETTER };

static const GpuflowParameter parameters[] = {
    {"expression", "What each sample becomes, as in clamp((x - 100) * a, 0, 255)", GPUFLOW_PARAMETER_TEXT,
     .initial_text = "x"},
    GPUFLOW_LETTERS,
};

typedef struct {
  GpuflowValue value;
  gboolean is_constant;
} Entry;

static gboolean uses(const GArray *terms, GpuflowVariable variable) {
  for (guint i = 0; i < terms->len; i++)
    if (g_array_index(terms, GpuflowTerm, i).variable == (gint)variable) return TRUE;
  return FALSE;
}

static GpuflowValue channel_number(GpuflowBuilder *builder, guint component) {
  guint count = gpuflow_builder_layout(builder)->channels;
  g_autofree double *numbers = g_new(double, count);
  for (guint i = 0; i < count; i++) numbers[i] = i;
  return gpuflow_builder_constant(builder, component, 0, numbers);
}

static Entry variable(GpuflowBuilder *builder, guint component, GpuflowVariable which) {
  switch (which) {
  case GPUFLOW_X: return (Entry){gpuflow_builder_input(builder, component)};
  case GPUFLOW_Y: return (Entry){gpuflow_builder_operand(builder, component, FALSE)};
  case GPUFLOW_ROW_NUMBER:
  case GPUFLOW_COLUMN_NUMBER:
    return (Entry){gpuflow_builder_coordinate(builder, component, which == GPUFLOW_ROW_NUMBER)};
  case GPUFLOW_CHANNEL_NUMBER: return (Entry){channel_number(builder, component)};
  default: {
    double number = gpuflow_builder_number(builder, FIRST_LETTER + which - GPUFLOW_A);
    return (Entry){gpuflow_builder_uniform(builder, component, number), TRUE};
  }
  }
}

static Entry apply(GpuflowBuilder *builder, const GpuflowWord *word, const Entry *inputs, gboolean rounds) {
  GpuflowCall call = {word->formula, .rounds = rounds};
  for (guint i = 0; i < word->formula->n_inputs; i++) call.inputs[i] = inputs[i].value;
  /* The CPU takes a constant as one number only in the last place. */
  if (word->mirrored && inputs[0].is_constant)
    call = (GpuflowCall){word->mirrored, {inputs[1].value, inputs[0].value}, .rounds = rounds};
  return (Entry){gpuflow_builder_apply(builder, &call)};
}

static GpuflowValue evaluate(GpuflowBuilder *builder, guint component, const GArray *terms) {
  Entry variables[GPUFLOW_N_VARIABLES] = {0};
  for (GpuflowVariable i = 0; i < GPUFLOW_N_VARIABLES; i++)
    if (uses(terms, i)) variables[i] = variable(builder, component, i);
  g_autofree Entry *stack = g_new0(Entry, terms->len);
  guint depth = 0;
  for (guint i = 0; i < terms->len; i++, depth++) {
    const GpuflowTerm *term = &g_array_index(terms, GpuflowTerm, i);
    if (term->word) {
      depth -= term->word->formula->n_inputs;
      stack[depth] = apply(builder, term->word, &stack[depth], i + 1 == terms->len);
    } else {
      stack[depth] = term->variable >= 0
                         ? variables[term->variable]
                         : (Entry){gpuflow_builder_uniform(builder, component, term->number), TRUE};
    }
  }
  return terms->len > 1 || uses(terms, GPUFLOW_X) ? stack[0].value
                                                  : apply(builder, &gpuflow_identity, stack, TRUE).value;
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  const char *text = gpuflow_builder_text(builder, EXPRESSION);
  g_autoptr(GArray) terms =
      gpuflow_expression_parse(text ? text : "", gpuflow_builder_operand_layout(builder) != NULL, error);
  if (!terms) return FALSE;
  /* A float would stop counting a signal's frames after a few minutes. */
  if (format->kind == GPUFLOW_SIGNAL && uses(terms, GPUFLOW_COLUMN_NUMBER)) gpuflow_builder_widen(builder);
  for (guint i = 0; i < format->n_components; i++)
    if (format->components[i].role != GPUFLOW_ROLE_ALPHA)
      gpuflow_builder_output(builder, i, evaluate(builder, i, terms));
  return TRUE;
}

const GpuflowOperation gpuflow_expr_operation = {
    .name = "expr",
    .summary = "Computes each sample from an expression",
    .details =
        "[Programming](programming.md#expressions) has the language. It fuses like any other step, and runs "
        "on the CPU too.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .takes_operand = TRUE,
    .build = build,
};

#include "expression/parser.h"

#include <string.h>

typedef struct {
  const char *text, *at;
  gboolean has_operand;
  guint depth;
  GArray *terms;
  GError **error;
} Parser;

static gboolean parse_choice(Parser *parser);

/* What comes before `at` is all ASCII, or it would have been refused. */
G_GNUC_PRINTF(3, 4) static gboolean refuse(Parser *parser, const char *at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *problem = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  guint line = 1;
  const char *line_start = parser->text;
  for (const char *c = parser->text; c < at; c++)
    if (*c == '\n') line++, line_start = c + 1;
  g_autofree char *where = line > 1 ? g_strdup_printf("line %u, ", line) : g_strdup("");
  g_set_error(parser->error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "In the expression, at %scolumn %td: %s",
              where, at - line_start + 1, problem);
  return FALSE;
}

static gboolean expected(Parser *parser, const char *what) {
  if (!*parser->at) return refuse(parser, parser->at, "expected %s, but it ends there", what);
  gunichar found = g_utf8_get_char_validated(parser->at, -1);
  if (g_ascii_isgraph(*parser->at))
    return refuse(parser, parser->at, "expected %s, not \"%c\"", what, *parser->at);
  if (found > 0x10ffff)
    return refuse(parser, parser->at, "expected %s, not the byte 0x%02x", what, (guchar)*parser->at);
  return refuse(parser, parser->at, "expected %s, not the character U+%04X", what, found);
}

static gboolean looks_at(Parser *parser, const char *text) {
  while (g_ascii_isspace(*parser->at)) parser->at++;
  return strncmp(parser->at, text, strlen(text)) == 0;
}

static gboolean take(Parser *parser, const char *text) {
  if (!looks_at(parser, text)) return FALSE;
  parser->at += strlen(text);
  return TRUE;
}

static const GpuflowWord *next_operator(Parser *parser, const GpuflowWord *words) {
  while (words->text && !looks_at(parser, words->text)) words++;
  return words->text ? words : NULL;
}

static gboolean emit(Parser *parser, GpuflowTerm term) {
  g_array_append_val(parser->terms, term);
  return TRUE;
}

/* Parses something one level further in. */
static gboolean nested(Parser *parser, gboolean (*parse)(Parser *)) {
  if (parser->depth == GPUFLOW_MAX_EXPRESSION_DEPTH) {
    refuse(parser, parser->at, "it is nested past the limit of %d levels", GPUFLOW_MAX_EXPRESSION_DEPTH);
    if (parser->error) (*parser->error)->code = GPUFLOW_ERROR_LIMIT;
    return FALSE;
  }
  parser->depth++;
  gboolean ok = parse(parser);
  parser->depth--;
  return ok;
}

static gboolean parse_call(Parser *parser, const GpuflowWord *function, const char *start) {
  if (!take(parser, "(")) return expected(parser, "\"(\"");
  guint count = 0, needed = function->formula->n_inputs;
  do {
    if (!nested(parser, parse_choice)) return FALSE;
    count++;
  } while (take(parser, ","));
  if (!take(parser, ")")) return expected(parser, "\",\" or \")\"");
  if (count != needed)
    return refuse(parser, start, "%s takes %u argument%s, not %u", function->text, needed,
                  needed > 1 ? "s" : "", count);
  return emit(parser, (GpuflowTerm){function, -1});
}

static gboolean parse_name(Parser *parser) {
  const char *start = parser->at;
  while (g_ascii_isalnum(*parser->at) || *parser->at == '_') parser->at++;
  g_autofree char *name = g_strndup(start, MIN(parser->at - start, 40));
  if (g_str_equal(name, "pi")) return emit(parser, (GpuflowTerm){NULL, -1, G_PI});
  if (g_str_equal(name, gpuflow_variables[GPUFLOW_Y]) && !parser->has_operand)
    return refuse(parser, start, "\"y\" is the operand, and there is none");
  for (gint i = 0; i < GPUFLOW_N_VARIABLES; i++)
    if (g_str_equal(name, gpuflow_variables[i])) return emit(parser, (GpuflowTerm){NULL, i});
  for (const GpuflowWord *function = gpuflow_functions; function->text; function++)
    if (g_str_equal(name, function->text)) return parse_call(parser, function, start);
  return refuse(parser, start, "\"%s\" is not a known name", name);
}

static gboolean parse_number(Parser *parser) {
  char *end;
  double number = g_ascii_strtod(parser->at, &end);
  if (end == parser->at) return expected(parser, "a value");
  parser->at = end + (*end == 'f' || *end == 'F');
  return emit(parser, (GpuflowTerm){NULL, -1, number});
}

static gboolean parse_value(Parser *parser) {
  const GpuflowWord *word = next_operator(parser, gpuflow_unary_operators);
  if (word)
    return take(parser, word->text) && nested(parser, parse_value) && emit(parser, (GpuflowTerm){word, -1});
  if (take(parser, "("))
    return nested(parser, parse_choice) && (take(parser, ")") || expected(parser, "an operator or \")\""));
  if (g_ascii_isalpha(*parser->at) || *parser->at == '_') return parse_name(parser);
  return g_ascii_isdigit(*parser->at) || *parser->at == '.' ? parse_number(parser)
                                                            : expected(parser, "a value");
}

/* Values joined by operators that bind tighter than `precedence`. */
static gboolean parse_operators(Parser *parser, guint precedence) {
  if (!parse_value(parser)) return FALSE;
  for (const GpuflowWord *word;
       (word = next_operator(parser, gpuflow_binary_operators)) && word->precedence > precedence;)
    if (!take(parser, word->text) || !parse_operators(parser, word->precedence) ||
        !emit(parser, (GpuflowTerm){word, -1}))
      return FALSE;
  return TRUE;
}

static gboolean parse_choice(Parser *parser) {
  if (!parse_operators(parser, 0)) return FALSE;
  if (!take(parser, "?")) return TRUE;
  return nested(parser, parse_choice) && (take(parser, ":") || expected(parser, "an operator or \":\"")) &&
         nested(parser, parse_choice) && emit(parser, (GpuflowTerm){&gpuflow_choice, -1});
}

GArray *gpuflow_expression_parse(const char *text, gboolean has_operand, GError **error) {
  if (strlen(text) > GPUFLOW_MAX_EXPRESSION_BYTES) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT,
                "The expression has %zu bytes, past the limit of 64 KiB", strlen(text));
    return NULL;
  }
  g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(GpuflowTerm));
  Parser parser = {text, text, has_operand, 0, terms, error};
  return parse_choice(&parser) && (!*parser.at || expected(&parser, "an operator")) ? g_steal_pointer(&terms)
                                                                                    : NULL;
}

#include "cuda/writer.h"

enum { MIN_LENGTH = 200 };

static gboolean is_plain(const GpuflowInstruction *instruction, const GpuflowInstruction *first) {
  return (instruction->opcode == GPUFLOW_APPLY || instruction->opcode == GPUFLOW_CONSTANT) &&
         !instruction->woven && !instruction->rounds && !instruction->optional && !instruction->remembers &&
         instruction->wide == first->wide && instruction->x_shift == first->x_shift &&
         instruction->y_shift == first->y_shift;
}

/* Each entry is: which formula, or 0 for a constant; the result's register; the first constant; the inputs'
 * registers. */
static void write_table(GpuflowWriter *writer, const GpuflowValue *values, guint count,
                        const guint *registers, GPtrArray *formulas) {
  gpuflow_write_line(writer, "static const uint32_t tape[][%d] = {", 3 + GPUFLOW_MAX_INPUTS);
  for (guint i = 0; i < count; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(writer->pass->instructions, values[i]);
    guint index = formulas->len, from[GPUFLOW_MAX_INPUTS] = {0};
    if (!g_ptr_array_find(formulas, instruction->formula, &index))
      g_ptr_array_add(formulas, (gpointer)instruction->formula);
    for (guint j = 0; j < instruction->n_inputs; j++) from[j] = registers[instruction->inputs[j]];
    gpuflow_write_line(writer, "{%u, %u, %u, %u, %u, %u, %u},", index, registers[values[i]],
                       instruction->constant, from[0], from[1], from[2], from[3]);
  }
  gpuflow_write_line(writer, "};");
}

static void write_loop(GpuflowWriter *writer, GpuflowInstruction model, const GPtrArray *formulas) {
  const char *type = gpuflow_real_type(&model), *suffix = gpuflow_real_suffix(&model);
  gpuflow_write_line(writer, "_Pragma(\"unroll 1\") for (const auto &entry : tape) {");
  gpuflow_write_line(
      writer,
      "const GpuflowConstant *constants = (const GpuflowConstant *)((const char *)&task + %zu) + entry[2];",
      writer->pass->constants_offset);
  gpuflow_write_line(writer, "%s x[] = {r[entry[3]], r[entry[4]], r[entry[5]], r[entry[6]]}, k[4];", type);
  gpuflow_write_line(writer, "switch (entry[0]) {");
  gpuflow_write_line(writer, "case 0: r[entry[1]] = constants->%s; break;", suffix);
  for (guint i = 1; i < formulas->len; i++) {
    model.formula = formulas->pdata[i];
    g_autofree char *function = gpuflow_write_function(writer, &model);
    gpuflow_write_line(writer, "case %u:", i);
    for (guint j = 0; j < model.formula->n_constants; j++)
      gpuflow_write_line(writer, "  k[%u] = constants[%u].%s;", j, j, suffix);
    gpuflow_write_line(writer, "  r[entry[1]] = %s(x, k, nullptr, 0);", function);
    gpuflow_write_line(writer, "  break;");
  }
  gpuflow_write_line(writer, "}");
  gpuflow_write_line(writer, "}");
}

guint gpuflow_write_tape(GpuflowWriter *writer, const GpuflowValue *values, guint count) {
  const GArray *instructions = writer->pass->instructions;
  const GpuflowInstruction *first = gpuflow_instruction_at(instructions, values[0]);
  guint length = 0;
  /* The run must leave no instruction out, or the registers that those use would be reckoned wrongly. */
  while (length < count && values[length] == values[0] + length &&
         is_plain(gpuflow_instruction_at(instructions, values[length]), first))
    length++;
  if (length < MIN_LENGTH) return 0;

  const guint start = values[0], end = start + length, lanes = writer->lanes >> first->x_shift;
  g_autofree guint *registers = g_new(guint, instructions->len);
  g_autofree gboolean *crosses = g_new0(gboolean, instructions->len); /* into the run, or out of it */
  guint n_registers = gpuflow_instructions_allocate(instructions, registers);
  for (guint i = start; i < instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(instructions, i);
    for (guint j = 0; j < instruction->n_inputs; j++) {
      GpuflowValue input = instruction->inputs[j];
      crosses[input] |= i < end ? input < start : input >= start;
    }
  }

  for (guint i = start; i < end; i++)
    if (crosses[i]) gpuflow_write_line(writer, "Lanes<%s, %u> v%u;", gpuflow_real_type(first), lanes, i);
  gpuflow_write_line(writer, "_Pragma(\"unroll 1\") for (int i = 0; i < %u; i++) {", lanes);
  g_autoptr(GPtrArray) formulas = g_ptr_array_new();
  g_ptr_array_add(formulas, NULL);
  write_table(writer, values, length, registers, formulas);
  gpuflow_write_line(writer, "%s r[%u];", gpuflow_real_type(first), n_registers);
  for (guint i = 0; i < end; i++) {
    if (i == start) write_loop(writer, *first, formulas);
    if (crosses[i] && i < start) gpuflow_write_line(writer, "r[%u] = v%u[i];", registers[i], i);
    if (crosses[i] && i >= start) gpuflow_write_line(writer, "v%u[i] = r[%u];", i, registers[i]);
  }
  gpuflow_write_line(writer, "}");
  return length;
}

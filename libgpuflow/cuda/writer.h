/* Writing the CUDA C of one pass. It only names instructions and links their values: all that they do is in
 * kernels/. */
#pragma once

#include "engine/plan.h"

typedef struct {
  GString *code;
  GPtrArray *files; /* the texts of the formulas in use */
  const GpuflowPass *pass;
  guint lanes;
  int depth;
} GpuflowWriter;

/* Indents by the braces so far. */
G_GNUC_PRINTF(2, 3) void gpuflow_write_line(GpuflowWriter *writer, const char *format, ...);

/* The name of the formula's function. The caller owns the string. */
char *gpuflow_write_function(GpuflowWriter *writer, const GpuflowInstruction *apply);

/* `values` are GpuflowValues, in order. */
void gpuflow_write_instructions(GpuflowWriter *writer, const GArray *values);

/* For the instructions that read other places than a lane's own. */
void gpuflow_write_gather(GpuflowWriter *writer, GpuflowValue value);

/* Declares a tally: one that is kept from tile to tile, or one for a single tile. */
void gpuflow_write_tally(GpuflowWriter *writer, GpuflowValue value, gboolean is_kept);

void gpuflow_write_kernel(GpuflowWriter *writer, guint index);

/* If `values` start with a very long run of plain arithmetic, writes that as a table and a loop over it,
 * which compiles in no time where straight code would take minutes. Returns how many it wrote. */
guint gpuflow_write_tape(GpuflowWriter *writer, const GpuflowValue *values, guint count);

static inline const char *gpuflow_real_type(const GpuflowInstruction *instruction) {
  return instruction->wide ? "double" : "float";
}

static inline const char *gpuflow_real_suffix(const GpuflowInstruction *instruction) {
  return instruction->wide ? "f64" : "f32";
}

static inline const GpuflowInstruction *instruction_at(const GpuflowWriter *writer, GpuflowValue value) {
  return gpuflow_instruction_at(writer->pass->instructions, value);
}

static inline guint lanes_of(const GpuflowWriter *writer, const GpuflowInstruction *instruction) {
  return writer->lanes >> instruction->x_shift;
}

/* A vertically subsampled value exists on the even rows only. */
static inline const char *on_its_rows(const GpuflowInstruction *instruction) {
  return instruction->y_shift ? "if (tile.row % 2 == 0) " : "";
}

/* The bytes that `lanes` pixels take in a port's plane. */
static inline guint tile_bytes(const GpuflowPassPort *port, guint lanes) {
  const GpuflowComponent *component = gpuflow_port_component(port, 0);
  return (lanes >> component->x_shift) * component->step;
}

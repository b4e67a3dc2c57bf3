/* Runs a pass's instructions on strips. kernels/skeleton/ does the same for a GPU's tiles. */
#include <string.h>

#include "base/numbers.h"
#include "cpu/machine.h"
#include "cpu/mark.h"
#include "cpu/samples.h"

static void load(const Machine *machine, GpuflowValue index, Span span, void *out) {
  const GpuflowInstruction *instruction = instruction_of(machine, index);
  const GpuflowType type = gpuflow_pass_port(machine->schedule->pass, instruction->port)->format.type;
  const GpuflowComponent *component = &machine->schedule->instructions[index].component;
  const GpuflowPort *port = port_of(machine, instruction);
  const guint8 *cells = port->data + span.row * port->pitch + span.column * component->step;
  (gpuflow_lane_is_whole(instruction->lane) ? gpuflow_cpu_load_whole : gpuflow_cpu_load)(
      type, component->offset, component->step, cells, span.count, out);
}

/* `span` is in the operand's places, which the instruction's shifts have made fewer than the task's. */
static void pick(const Machine *machine, const GpuflowInstruction *instruction, Span span, void *out) {
  GpuflowType type = gpuflow_pass_port(machine->schedule->pass, instruction->port)->format.type;
  const GpuflowPort *port = port_of(machine, instruction);
  const GpuflowTask *task = machine->task;
  const guint8 *at =
      gpuflow_port_find(port, task, span.column << instruction->x_shift, span.row << instruction->y_shift);
  const gint64 size = gpuflow_type_size(type), channels = task->distance;
  const gint64 next_frame = (port->step << instruction->x_shift) - (channels - 1) * port->channel_step;
  const gint64 next_channel = port->channel_step;
  guint8 *samples = temporary(machine);
  for (gint64 i = 0, channel = span.column % channels; i < span.count; i++) {
    gpuflow_cpu_copy_sample(samples + i * size, at, size);
    channel = channel + 1 < channels ? channel + 1 : 0;
    at += channel ? next_channel : next_frame;
  }
  gpuflow_cpu_load(type, 0, size, samples, span.count, out);
}

static void coordinate(const Machine *machine, const GpuflowInstruction *instruction, Span span, void *out) {
  const GpuflowTask *task = machine->task;
  double *numbers = instruction->wide ? out : temporary(machine);
  if (instruction->opcode == GPUFLOW_ROW) {
    gpuflow_cpu_fill(TRUE, &(double){gpuflow_task_y(task, span.row << instruction->y_shift)}, span.count,
                     numbers);
  } else {
    gint64 position = constants_of(machine)[instruction->constant].integer;
    const gint64 column = span.column << instruction->x_shift;
    gpuflow_cpu_number(position + gpuflow_task_x(task, column), (int)(column % task->distance),
                       1 << instruction->x_shift, (int)task->distance, span.count, numbers);
  }
  if (!instruction->wide) gpuflow_cpu_cast(FALSE, numbers, span.count, out);
}

static void store(const Machine *machine, GpuflowValue index, Span span, gboolean ends_row) {
  const GpuflowInstruction *instruction = instruction_of(machine, index);
  const GpuflowScheduled *scheduled = &machine->schedule->instructions[index];
  const GpuflowPassPort *use = gpuflow_pass_port(machine->schedule->pass, instruction->port);
  const GpuflowPort *port = port_of(machine, instruction);
  const GpuflowComponent *first = &scheduled->component;
  const guint n_strips = gpuflow_cpu_count_samples(use->format.type, first->step);
  int count = (int)gpuflow_shift_up(span.count, first->x_shift);
  guint8 *cells = port->data + span.row * port->pitch + (span.column >> first->x_shift) * first->step;
  const void *strips[GPUFLOW_MAX_INPUTS] = {0};
  for (guint i = 0; i < instruction->n_inputs; i++)
    strips[scheduled->places[i]] = machine->values[instruction->inputs[i]].data;

  if (instruction->n_inputs > n_strips) {
    /* Packed 4:2:2: each cell has a luma sample and, by turns, a U or a V. An odd row ends with a spare luma.
     */
    guint chroma = !first->offset;
    gpuflow_cpu_zip(strips[chroma], strips[chroma + 2], (count + 1) / 2, temporary(machine));
    strips[chroma] = temporary(machine);
    gpuflow_cpu_store(use->format.type, strips, 2, count, cells);
    if (count % 2) {
      const void *last[2] = {&(float){0}, &(float){0}};
      last[chroma] = (const float *)temporary(machine) + count;
      gpuflow_cpu_store(use->format.type, last, 2, 1, cells + (gsize)count * first->step);
    }
  } else if (gpuflow_lane_is_whole(instruction->lane)) {
    gpuflow_cpu_store_whole(use->format.type, strips, n_strips, count, cells);
  } else {
    gpuflow_cpu_store(use->format.type, strips, n_strips, count, cells);
  }
  const guint32 rows = gpuflow_shift_up(machine->task->rows, instruction->y_shift);
  const gboolean has_spare_row = use->format.interlaced && instruction->y_shift;
  const guint32 row = machine->cut->is_flat ? rows - 1 : span.row;
  if (ends_row) gpuflow_port_pad(port, row, !has_spare_row && row + 1 == rows);
  if (has_spare_row && span.row < rows && gpuflow_task_repeats_row(machine->task, port, span.row))
    store(machine, index, (Span){span.column, rows, span.count}, ends_row);
}

static Value constant(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GpuflowInstruction *instruction = instruction_of(machine, index);
  const GpuflowConstant *constants = constants_of(machine) + instruction->constant;
  const GpuflowTask *task = machine->task;
  const guint8 *number = (const guint8 *)constants;
  gsize size = lane_size(instruction);
  if (instruction->woven && constants[1].integer) {
    number = (const guint8 *)linked(machine, constants[1].integer) +
             gpuflow_task_channel(task, 0, span.row) * size;
    if (task->across > 1) {
      /* One turn through the channels, then doubled until the strip is full. */
      gsize period = task->across * size, start = span.column % task->across * size,
            total = span.count * size;
      gsize head = MIN(period - start, total), done = MIN(period, total);
      memcpy(out, number + start, head);
      memcpy(out + head, number, done - head);
      for (; done < total; done *= 2) memcpy(out + done, out, MIN(done, total - done));
      return (Value){out, FALSE};
    }
  }
  if (!machine->schedule->instructions[index].needs_strip) return (Value){number, TRUE};
  gpuflow_cpu_fill(instruction->wide, number, span.count, out);
  return (Value){out, FALSE};
}

static Value is_first(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GpuflowInstruction *instruction = instruction_of(machine, index);
  static const GpuflowConstant zero = {0}, ones[] = {{.f32 = 1}, {.f64 = 1}};
  const GpuflowTask *task = machine->task;
  int count = task->continues ? 0 : (int)CLAMP(task->distance - span.column, 0, span.count);
  if (!count && !machine->schedule->instructions[index].needs_strip) return (Value){&zero, TRUE};
  memset(out, 0, span.count * lane_size(instruction));
  gpuflow_cpu_fill(instruction->wide, &ones[instruction->wide], count, out);
  return (Value){out, FALSE};
}

static inline int count_places(const GpuflowInstruction *instruction, const Span *whole) {
  return (whole->count + instruction->x_shift) >> instruction->x_shift;
}

G_GNUC_NO_INLINE static void apply_with_state(const Machine *machine, const GpuflowInstruction *instruction,
                                              const Span *whole, GpuflowStrip *strip) {
  const GpuflowMemo *memo = memo_of(machine, instruction);
  const GpuflowType type = instruction->memo_type;
  const gboolean is_packed = !gpuflow_type_is_float(type);
  guint8 *state = memo->data + (whole->row >> instruction->y_shift) * memo->pitch +
                  (whole->column >> instruction->x_shift) * gpuflow_type_size(type);
  strip->age = (double)memo->age;
  strip->state = is_packed ? temporary(machine) : state;
  if (is_packed) gpuflow_cpu_load(type, 0, gpuflow_type_size(type), state, strip->count, strip->state);
  instruction->formula->loops[instruction->lane](strip);
  if (is_packed) gpuflow_cpu_store(type, (const void *[]){strip->state}, 1, strip->count, state);
}

static void apply(const Machine *machine, const GpuflowInstruction *instruction, const Span *whole,
                  void *out) {
  const GpuflowConstant *constants = constants_of(machine);
  const Value *values = machine->values;
  const GpuflowValue *inputs = instruction->inputs; /* those that it lacks are 0 */
  GpuflowStrip strip = {
      .count = count_places(instruction, whole),
      .inputs = {values[inputs[0]].data, values[inputs[1]].data, values[inputs[2]].data,
                 values[inputs[3]].data},
      .last_is_uniform = values[inputs[instruction->n_inputs - 1]].is_uniform,
      .constants = constants + instruction->constant,
      .rounds = instruction->rounds,
      .low = instruction->low,
      .high = instruction->high,
      .output = out,
  };
  if (instruction->optional && constants[gpuflow_instruction_skip_flag(instruction)].integer) {
    if (out != strip.inputs[0]) memcpy(out, strip.inputs[0], strip.count * lane_size(instruction));
  } else if (instruction->remembers) {
    apply_with_state(machine, instruction, whole, &strip);
  } else {
    instruction->formula->loops[instruction->lane](&strip);
  }
}

static void cast(const Machine *machine, const GpuflowInstruction *instruction, int count, void *out) {
  const GpuflowInstruction *source = instruction_of(machine, instruction->inputs[0]);
  const void *const *from = &machine->values[instruction->inputs[0]].data;
  if (gpuflow_lane_is_whole(source->lane))
    gpuflow_cpu_load(gpuflow_lane_type(source->lane), 0, lane_size(source), *from, count, out);
  else if (gpuflow_lane_is_whole(instruction->lane))
    gpuflow_cpu_store(gpuflow_lane_type(instruction->lane), from, 1, count, out);
  else
    gpuflow_cpu_cast(instruction->wide, *from, count, out);
}

static Value parity(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GpuflowInstruction *instruction = instruction_of(machine, index);
  const gint64 first =
      instruction->component + (instruction->opcode == GPUFLOW_ROW_PARITY ? span.row : span.column);
  const gsize size = lane_size(instruction), total = span.count * size;
  for (gsize i = 0; i < 2; i++) {
    const gint64 bit = (first + (instruction->opcode == GPUFLOW_COLUMN_PARITY ? (gint64)i : 0)) % 2;
    memcpy(out + i * size, instruction->wide ? (void *)&(double){(double)bit} : (void *)&(float){(float)bit},
           size);
  }
  if (instruction->opcode == GPUFLOW_ROW_PARITY && !machine->schedule->instructions[index].needs_strip)
    return (Value){out, TRUE};
  for (gsize done = 2 * size; done < total; done *= 2) memcpy(out + done, out, MIN(done, total - done));
  return (Value){out, FALSE};
}

static const void *kept(const Machine *machine, const GpuflowInstruction *instruction, Span span,
                        guint8 *out) {
  const GpuflowMemo *memo = memo_of(machine, instruction);
  const GpuflowType type = instruction->memo_type;
  guint8 *at = memo->data + span.row * memo->pitch + span.column * gpuflow_type_size(type);
  if (instruction->opcode == GPUFLOW_TABLE) return at;
  const gint64 turn = instruction->sums ? machine->task->rows * memo->pitch : 0;
  if (memo->age && !(turn && memo->first_turn))
    gpuflow_cpu_load(type, 0, gpuflow_type_size(type), at + turn, span.count, out);
  else
    memset(out, 0, span.count * lane_size(instruction));
  gpuflow_cpu_store(type, &machine->values[instruction->inputs[0]].data, 1, span.count, at);
  if (turn && memo->first_turn)
    gpuflow_cpu_sum_back(instruction->wide, at, turn, (memo->data - memo->first_turn) / turn, span.count,
                         temporary(machine));
  return out;
}

/* Those that gpuflow_machine_run() leaves, which would slow its way in and out. */
G_GNUC_NO_INLINE static Value run_other(Machine *machine, GpuflowValue index, const Span *whole,
                                        guint8 *out) {
  const GpuflowInstruction *instruction = instruction_of(machine, index);
  const Span span = {whole->column >> instruction->x_shift, whole->row >> instruction->y_shift,
                     count_places(instruction, whole)};
  Value value = {out, FALSE};
  switch ((GpuflowOpcode)instruction->opcode) {
  case GPUFLOW_LOAD: load(machine, index, span, out); break;
  case GPUFLOW_PICK: pick(machine, instruction, span, out); break;
  case GPUFLOW_COLUMN:
  case GPUFLOW_ROW: coordinate(machine, instruction, span, out); break;
  case GPUFLOW_STORE:
    store(machine, index, span, whole->column + whole->count == machine->cut->columns);
    break;
  case GPUFLOW_CONSTANT: value = constant(machine, index, span, out); break;
  case GPUFLOW_IS_FIRST: value = is_first(machine, index, span, out); break;
  case GPUFLOW_BEFORE: gpuflow_machine_before(machine, index, span, out); break;
  case GPUFLOW_WINDOW: gpuflow_machine_window(machine, index, span, out); break;
  case GPUFLOW_AROUND: gpuflow_machine_around(machine, index, span, out); break;
  case GPUFLOW_RESAMPLE: gpuflow_machine_resample(machine, index, span, out); break;
  case GPUFLOW_RESIZE: gpuflow_machine_resize(machine, instruction, span, out); break;
  case GPUFLOW_COLUMN_PARITY:
  case GPUFLOW_ROW_PARITY: value = parity(machine, index, span, out); break;
  case GPUFLOW_TABLE:
  case GPUFLOW_EARLIER: value.data = kept(machine, instruction, span, out); break;
  case GPUFLOW_FIGURE:
    gpuflow_cpu_fill(FALSE, (const float *)port_of(machine, instruction)->data + instruction->component,
                     span.count, out);
    break;
  case GPUFLOW_PATCH:
    gpuflow_cpu_patch(instruction->wide, machine->values[instruction->inputs[0]].data,
                      machine->values[instruction->inputs[1]].data,
                      machine->values[instruction->inputs[2]].data,
                      (const float *)port_of(machine, instruction)->data, span.count, out);
    break;
  case GPUFLOW_TALLY: gpuflow_machine_tally(machine, index, span); break;
  case GPUFLOW_MARK:
    gpuflow_cpu_mark(instruction->wide, machine->values[instruction->inputs[0]].data, span.count,
                     gpuflow_mark_key(machine->task, span.column, span.row), machine->task->rows,
                     machine->tasks, constants_of(machine) + instruction->constant);
    break;
  case GPUFLOW_NEAR:
  case GPUFLOW_APPLY:
  case GPUFLOW_CAST: break;
  }
  return value;
}

void gpuflow_machine_run(Machine *machine, GpuflowValue index, const Span *whole, guint8 *out) {
  const GpuflowInstruction *instruction = instruction_of(machine, index);
  if (whole->row & instruction->y_shift) return;
  if (!out) out = register_at(machine, machine->schedule->instructions[index].reg);
  Value *value = &machine->values[index];
  *value = (Value){out, FALSE};
  if (instruction->opcode == GPUFLOW_APPLY)
    apply(machine, instruction, whole, out);
  else if (instruction->opcode == GPUFLOW_CAST)
    cast(machine, instruction, count_places(instruction, whole), out);
  else if (instruction->opcode == GPUFLOW_NEAR)
    value->data =
        ((const guint8 *const *)machine->values[instruction->inputs[0]].data)[instruction->near.row] +
        instruction->near.column * lane_size(instruction);
  else
    *value = run_other(machine, index, whole, out);
}

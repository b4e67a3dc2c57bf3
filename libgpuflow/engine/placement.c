/* The call of `build` that crops and scales. */
#include <math.h>

#include "base/numbers.h"
#include "engine/builder.h"

enum { MOST_UNROLLED = 4 };

/* The step is rounded up, so that a place which lies on a sample's edge is not found just before it. */
static GpuflowAxis new_axis(guint32 size, GpuflowRange from, GpuflowRange to, GpuflowSampling sampling) {
  const guint32 n_from = from.count, n_to = to.count;
  if (sampling == GPUFLOW_BLOCKS) sampling = GPUFLOW_AREA;
  if (n_from == n_to) sampling = GPUFLOW_NEAREST;
  GpuflowAxis axis = {(gint64)from.first << 32,
                      (gint64)gpuflow_divide_up((guint64)n_from << 32, n_to),
                      (gint32)size,
                      (gint32)to.first,
                      (gint32)n_to,
                      sampling,
                      1,
                      1};
  if (sampling != GPUFLOW_AREA) axis.start += (axis.step + 1) / 2;
  if (sampling == GPUFLOW_BILINEAR) axis.start -= G_GINT64_CONSTANT(1) << 31, axis.most_taps = 2;
  if (sampling == GPUFLOW_AREA)
    axis.scale = (float)((double)n_to / n_from),
    axis.most_taps = (gint32)(n_from / n_to) + (n_from % n_to ? 2 : 0);
  if (sampling == GPUFLOW_AREA && n_from % n_to == 0) axis.sampling = GPUFLOW_BLOCKS;
  return axis;
}

static GpuflowRange subsample(GpuflowRange range, guint shift) {
  return (GpuflowRange){range.first >> shift, gpuflow_shift_up(range.count, shift)};
}

/* The rows of one field, counted within it. */
static GpuflowRange in_field(GpuflowRange range, guint field) {
  const guint32 first = (range.first + 1 - field) / 2;
  return (GpuflowRange){first, (range.first + range.count + 1 - field) / 2 - first};
}

static gboolean scales_by_fields(GpuflowBuilder *builder, guint y_shift) {
  const GpuflowPlacement *placement = &builder->program->placement;
  return placement->from_y.count != placement->to_y.count && gpuflow_builder_has_fields(builder) &&
         builder->program->input.format.weave != GPUFLOW_WEAVE_STACKED &&
         gpuflow_shift_up(MIN(placement->from_y.count, placement->to_y.count), y_shift) >= 2;
}

static gboolean fits(GpuflowRange range, guint64 size) {
  return range.count && (guint64)range.first + range.count <= size;
}

/* Whether the result is a part of the input's own planes, which a pass then loads as it would any array. */
static gboolean is_part(const GpuflowProgram *program) {
  const GpuflowPlacement *placement = &program->placement;
  const GpuflowFormat *format = &program->input.format;
  gboolean splits_pair =
      placement->from_x.first % 2 && format->components[1].x_shift && format->components[1].plane == 0;
  return placement->from_x.count == placement->width && placement->to_x.count == placement->width &&
         placement->from_y.count == placement->height && placement->to_y.count == placement->height &&
         !splits_pair && format->weave != GPUFLOW_WEAVE_STACKED;
}

static double black(const GpuflowFormat *format, guint component) {
  GpuflowRole role = format->components[component].role;
  if (role == GPUFLOW_ROLE_ALPHA) return gpuflow_format_highest(format);
  return role == GPUFLOW_ROLE_CHROMA ? ldexp(128, format->depth - 8)
         : format->limited_range     ? ldexp(16, format->depth - 8)
                                     : 0;
}

static guint32 add_resizing(GpuflowBuilder *builder, const GpuflowComponent *component,
                            GpuflowSampling across, GpuflowSampling down) {
  GpuflowProgram *program = builder->program;
  const GpuflowPlacement *placement = &program->placement;
  const guint x_shift = component->x_shift, y_shift = component->y_shift;
  const guint32 rows = gpuflow_shift_up(program->input.height, y_shift);
  const GpuflowRange from = subsample(placement->from_y, y_shift), to = subsample(placement->to_y, y_shift);
  GpuflowResizing resizing = {
      new_axis(gpuflow_shift_up(program->input.width, x_shift), subsample(placement->from_x, x_shift),
               subsample(placement->to_x, x_shift), across),
      {new_axis(rows, from, to, down)}};
  for (guint i = 0; i < 2 && scales_by_fields(builder, y_shift); i++)
    resizing.down[i] = new_axis((rows + 1 - i) / 2, in_field(from, i), in_field(to, i), down);
  for (guint i = 0; i < program->input.format.n_components; i++)
    resizing.borders[i] = gpuflow_builder_real(builder, black(&program->input.format, i));
  guint32 first = program->constants->len;
  g_array_append_vals(program->constants, &resizing, sizeof resizing / sizeof(GpuflowConstant));
  return first;
}

void gpuflow_builder_place(GpuflowBuilder *builder, const GpuflowPlacement *placement, GpuflowSampling across,
                           GpuflowSampling down) {
  GpuflowProgram *program = builder->program;
  const GpuflowFormat *format = &program->input.format;
  gboolean is_sound =
      format->kind == GPUFLOW_IMAGE && format->weave != GPUFLOW_WEAVE_INTERLEAVED && !builder->stage &&
      !program->has_operand && program->instructions->len == format->n_components &&
      fits(placement->from_x, program->input.width) && fits(placement->from_y, program->input.height) &&
      fits(placement->to_x, placement->width) && fits(placement->to_y, placement->height);
  if (!gpuflow_builder_require(builder, is_sound, "placed a picture where it can't be, or after other calls"))
    return;
  program->placement = *placement;
  program->output.width = placement->width;
  program->output.height = placement->height;
  for (guint i = 0; format->weave == GPUFLOW_WEAVE_MOSAIC && i < 4; i++)
    program->output.format.mosaic[i] =
        format->mosaic[i ^ (placement->from_x.first % 2 + placement->from_y.first % 2 * 2)];
  if ((program->is_part = is_part(program))) return;

  program->reach = 1;
  gboolean blends = across != GPUFLOW_NEAREST || down != GPUFLOW_NEAREST;
  for (guint i = 0, constant = 0; i < format->n_components; i++) {
    const GpuflowComponent *component = &format->components[i];
    if (i == 0 || component->x_shift != component[-1].x_shift)
      constant = add_resizing(builder, component, across, down);
    GpuflowInstruction instruction = gpuflow_instruction_load(format, i);
    instruction.opcode = GPUFLOW_RESIZE;
    instruction.constant = constant;
    const GpuflowAxis *axes =
        (const GpuflowAxis *)&g_array_index(program->constants, GpuflowConstant, constant);
    instruction.by_fields = scales_by_fields(builder, component->y_shift);
    for (guint j = 0; j < (instruction.by_fields ? 1 : 2); j++) {
      instruction.axes[j].sampling = axes[j].sampling;
      instruction.axes[j].taps = axes[j].most_taps <= MOST_UNROLLED ? axes[j].most_taps : 0;
    }
    GpuflowValue value = gpuflow_builder_append(builder, &instruction);
    gpuflow_builder_output(builder, i, blends ? gpuflow_builder_round(builder, value) : value);
  }
}

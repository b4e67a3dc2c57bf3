#include "operations/background.h"

#include <float.h>

#define GPUFLOW_ROUTINE "kernels/routines/background.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(background_find_origin)
GPUFLOW_DEFINE_PHASE(background_read_bytes)
GPUFLOW_DEFINE_PHASE(background_read)
GPUFLOW_DEFINE_PHASE(background_survey)
GPUFLOW_DEFINE_PHASE(background_add_surveys)
GPUFLOW_DEFINE_PHASE(background_judge)
GPUFLOW_DEFINE_PHASE(background_vote)
GPUFLOW_DEFINE_PHASE(background_summarise)
GPUFLOW_DEFINE_PHASE(background_fit)
GPUFLOW_DEFINE_PHASE(background_compare)
GPUFLOW_DEFINE_PHASE(background_score)
GPUFLOW_DEFINE_PHASE(background_smooth_far)
GPUFLOW_DEFINE_PHASE(background_smooth)
GPUFLOW_DEFINE_PHASE(background_fill)
GPUFLOW_DEFINE_PHASE(background_smooth_near)
GPUFLOW_DEFINE_PHASE(background_trace)
GPUFLOW_DEFINE_PHASE(background_learn)
GPUFLOW_DEFINE_PHASE(background_draw)

/* Margins included. It keeps grids near 320x240 to 480x360, the sizes that the model's distances suit. */
enum { MOST_CELLS = 200000 };

static void describe_samples(const GpuflowFormat *format, Settings *s) {
  gboolean is_yuv = format->components[0].role == GPUFLOW_ROLE_LUMA;
  for (guint i = 0; i < format->n_components && s->n_components < 3; i++) {
    const GpuflowComponent *c = &format->components[i];
    if (c->role != GPUFLOW_ROLE_ALPHA)
      s->components[s->n_components++] = (Component){c->plane, c->offset, c->step, c->x_shift, c->y_shift};
  }
  s->type = format->type;
  s->is_rgb = !is_yuv && s->n_components == 3;
  if (format->type == GPUFLOW_U8 || is_yuv) s->video_level = ldexpf(1, format->depth - 8);
  s->is_lit = s->video_level > 0 || (s->is_rgb && gpuflow_format_lowest(format) == 0);
  s->least_level = gpuflow_type_is_float(format->type) ? 1e-30F : 0.25F;
  s->black = format->limited_range ? 16 * s->video_level : 0;
  s->grey = is_yuv ? 128 * s->video_level : 0;
}

static void lay_out_cells(Settings *s, int cell) {
  s->cell_width = MIN(cell, s->width);
  s->cell_height = MIN(cell, s->height);
  s->columns = s->width / s->cell_width;
  s->rows = s->height / s->cell_height;
  s->pitch = (s->columns + 3 * MARGIN - 1) / MARGIN * MARGIN;
  s->block_columns = (s->columns + BLOCK - 1) / BLOCK;
  s->block_rows = (s->rows + BLOCK - 1) / BLOCK;
}

static void choose_cells(Settings *s, const GpuflowFormat *format) {
  int step = format->weave == GPUFLOW_WEAVE_MOSAIC ? 2 : 1; /* whole Bayer patterns average to grey */
  for (int cell = step; cell <= GPUFLOW_MAX_CELL_SIZE; cell += step) {
    lay_out_cells(s, cell);
    if ((gint64)s->pitch * s->rows <= MOST_CELLS) break;
    if (cell >= 4) step = 2;
  }
}

static void add_phases(GpuflowBuilder *builder, const Settings *s) {
  gboolean is_plain = s->type == GPUFLOW_U8 && isnan(s->invalid);
  if (gpuflow_type_is_wide(s->type))
    gpuflow_builder_phase(builder, &background_find_origin_phase, (GpuflowGrid){1, 1});
  gpuflow_builder_phase(builder, is_plain ? &background_read_bytes_phase : &background_read_phase,
                        (GpuflowGrid){s->columns, s->rows});
  gpuflow_builder_phase(builder, &background_survey_phase,
                        (GpuflowGrid){TILES_ACROSS * TILE_SIDE, TILES_DOWN * TILE_SIDE});
  gpuflow_builder_phase(builder, &background_add_surveys_phase, (GpuflowGrid){SURVEY_NUMBERS, 1});
  gpuflow_builder_phase(builder, &background_judge_phase, (GpuflowGrid){TILES, 1});
  gpuflow_builder_phase(builder, &background_vote_phase,
                        (GpuflowGrid){TILES_ACROSS * TILE_SIDE, TILES_DOWN * TILE_SIDE});
  gpuflow_builder_phase(builder, &background_summarise_phase, (GpuflowGrid){HISTOGRAMS, 1});
  gpuflow_builder_phase(builder, &background_fit_phase, (GpuflowGrid){TILES, 3});
  gpuflow_builder_phase(builder, &background_compare_phase, (GpuflowGrid){s->columns, s->rows});
  gpuflow_builder_phase(builder, &background_score_phase, (GpuflowGrid){s->columns, s->rows});
  gpuflow_builder_phase(builder, &background_smooth_far_phase, (GpuflowGrid){s->columns, s->rows});
  gpuflow_builder_phase(builder, &background_smooth_phase, (GpuflowGrid){s->columns, s->rows});
  gpuflow_builder_phase(builder, &background_fill_phase, (GpuflowGrid){s->columns, s->rows});
  gpuflow_builder_phase(builder, &background_smooth_near_phase, (GpuflowGrid){s->columns, s->rows});
  gpuflow_builder_phase(
      builder, &background_trace_phase,
      (GpuflowGrid){(s->columns + SEAM_STEP - 1) / SEAM_STEP, (s->rows + SEAM_STEP - 1) / SEAM_STEP});
  gpuflow_builder_phase(builder, &background_learn_phase, (GpuflowGrid){s->columns, s->rows});
  gpuflow_builder_phase(builder, &background_draw_phase, (GpuflowGrid){s->columns, s->height});
}

void gpuflow_build_background(GpuflowBuilder *builder, double threshold, double invalid, guint cell) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  GpuflowLayout mask = gpuflow_layout_mask(layout);
  Settings s = {
      .invalid = invalid, .threshold = MIN(threshold, FLT_MAX), .width = mask.width, .height = mask.height};
  describe_samples(&layout->format, &s);
  if (cell)
    lay_out_cells(&s, cell);
  else
    choose_cells(&s, &layout->format);

  add_phases(builder, &s);
  gsize planes = sizeof(float) * PLANES * s.pitch * s.rows,
        blocks = sizeof(Block) * s.block_columns * s.block_rows;
  gpuflow_builder_routine(builder, &(GpuflowRoutine){.settings = &s,
                                                     .settings_size = sizeof s,
                                                     .memory_size = SCENE_BYTES + planes + blocks,
                                                     .warm_up = WARM_UP});
}

/* Teaches the model what is background, and decides when something that covers it should take its place. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_LEARN_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_LEARN_H

#include "kernels/routines/background-ghosts.h"
#include "kernels/routines/background-state.h"

/* Frames for which something may cover the model before it is part of the scene: about a minute. */
#define PATIENCE 1500.0F
/* The share of the way that noise, jitter and unrest move with each frame, once the scene is known. */
#define NOISE_RATE 0.025F
/* Covered cells learn noise this much more slowly, so that a lasting rise gets through in the end. */
#define COVERED_PACE 0.02F
/* At first they learn faster, since what covers them may be noise that is not yet known. */
#define FIRST_COVERED_PACE 0.3F
/* A verdict that flips in this share of the frames is not following traffic, which flips it twice for each
 * pass. */
#define RESTLESS 0.15F
/* Levels beyond the noise within which a cell has kept its colour. */
#define STILL 6.0F
/* A mean vote further than this from zero decides between ghost and object. */
#define DECISIVE 0.1F
/* A rival needs a few frames, and then a share of those for which the model was seen: a small one if the
 * outline says that the model holds a ghost, a clear majority if it says nothing, and far more for an object.
 */
#define RIVAL_FRAMES 5.0F
#define GHOST_SHARE 0.1F
#define UNDECIDED_SHARE 2.0F
#define OBJECT_SHARE 40.0F

/* Keeps a number that fades toward zero from becoming denormal, which is slow on some processors. */
GPUFLOW_INLINE float flushed(float x, float unit) { return (x + unit) - unit; }

/* Marks the cells that may teach the model: those clear of any change, those whose verdict keeps flipping, as
 * on water or a screen, and those that have been covered for too long. */
GPUFLOW_INLINE void find_open_cells(const GpuflowWork *work, int y, int first, int end) {
  const float *valid = row_of(work, VALID, y), *verdict = row_of(work, VERDICT, y),
              *above = row_of(work, VERDICT, y - 2), *below = row_of(work, VERDICT, y + 2);
  float *open = row_of(work, OPEN, y), *hidden = row_of(work, HIDDEN, y), *unrest = row_of(work, UNREST, y),
        *was_changed = row_of(work, WAS_CHANGED, y);
  const float rate = most(1 / (float)(scene_of(work)->light.calm + 8), NOISE_RATE);
  GPUFLOW_EACH_COLUMN(x) {
    const float near = most(most(verdict[x], most(verdict[x - 2], verdict[x + 2])), most(above[x], below[x]));
    const float is_changed = verdict[x] > 0 ? 1 : 0, counts = valid[x];
    unrest[x] = flushed(unrest[x] + rate * (fabs(is_changed - was_changed[x]) - unrest[x]), 1);
    was_changed[x] = is_changed;
    hidden[x] = most(hidden[x] + counts * (near > 0 ? 1 : -4), 0);
    open[x] = most(most(unrest[x] - RESTLESS, hidden[x] - PATIENCE), -near) > 0 ? counts : 0;
  }
}

/* Tracks the median step from one frame to the next. Unlike the noise it is learnt under cover too, since
 * what passes by, or stands still, hardly moves a median. So foliage can't stay in the mask for want of
 * lessons. */
GPUFLOW_INLINE void learn_jitter(const GpuflowWork *work, int y, int first, int end) {
  const float *frame = row_of(work, FRAME_Y, y), *valid = row_of(work, VALID, y),
              *seen = row_of(work, SEEN, y);
  float *last = row_of(work, LAST_Y, y), *jitter = row_of(work, JITTER, y);
  const float level = scale_of(work).level, pace = most(4 / (float)(scene_of(work)->light.calm + 4),
                                                        NOISE_RATE); /* it can double at first */
  const float up = 1 + pace, down = 1 / (1 + pace);
  GPUFLOW_EACH_COLUMN(x) {
    const float step = fabs(frame[x] - last[x]), old = most(jitter[x], level / 2);
    const float next = within(step, old * down, old * up);
    jitter[x] = old + least(valid[x], seen[x]) * (next - old);
    last[x] = (1 - valid[x]) * last[x] + valid[x] * frame[x];
  }
}

/* Each lesson is capped, so that the fringe of an object teaches little. */
GPUFLOW_INLINE float next_noise(float noise, float distance, float rate, float slack, float level) {
  return flushed(noise + rate * (least(distance, 3 * noise + most(slack, 2) * level) - noise), level);
}

GPUFLOW_INLINE void learn_background(const GpuflowWork *work, int y, int first, int end) {
  const Scene *scene = scene_of(work);
  const Scale scale = scale_of(work);
  const float level = scale.level, light_rate = scene->light.rate, calm = (float)scene->light.calm;
  const float tint_u = scene->curve[FOR_U].shift * level, tint_v = scene->curve[FOR_V].shift * level;
  const float noise_rate = most(1 / (calm + 1), NOISE_RATE),
              covered_rate = noise_rate * most(FIRST_COVERED_PACE * (1 - calm / WARM_UP), COVERED_PACE);
  const Colours frame = colours_of(work, FRAME_Y, y), model = colours_of(work, MODEL_Y, y);
  const float *valid = row_of(work, VALID, y), *open = row_of(work, OPEN, y), *shift = row_of(work, SHIFT, y),
              *residual = row_of(work, RESIDUAL, y), *texture = row_of(work, TEXTURE, y),
              *seen = row_of(work, SEEN, y);
  const float *area = row_of(work, AREA, y), *slack = row_of(work, SLACK, y);
  float *noise_area = row_of(work, NOISE_AREA, y), *noise_y = row_of(work, NOISE_Y, y),
        *noise_uv = row_of(work, NOISE_UV, y), *noise_texture = row_of(work, NOISE_TEXTURE, y);
  GPUFLOW_EACH_COLUMN(x) {
    const float tint = tint_at(model.y[x], &scale), shift_u = tint * tint_u, shift_v = tint * tint_v;
    const float du = frame.u[x] - model.u[x] - shift_u, dv = frame.v[x] - model.v[x] - shift_v;
    const float pace = least(valid[x], seen[x]) * most(open[x] * noise_rate, covered_rate);
    noise_y[x] = next_noise(noise_y[x], fabs(residual[x]) * level, pace, slack[x], level);
    noise_area[x] = next_noise(noise_area[x], area[x] * level, pace, slack[x], level);
    noise_uv[x] = next_noise(noise_uv[x], fabs(du) + fabs(dv), pace, slack[x], level);
    noise_texture[x] = next_noise(noise_texture[x], texture[x] * level, pace, slack[x], level);

    /* Covered cells follow the light too, to be right when they are uncovered. */
    const float rate = open[x] * most(1 / (seen[x] + 1), light_rate);
    model.y[x] = flushed(model.y[x] + (light_rate * shift[x] + rate * residual[x]) * level, level);
    model.u[x] = flushed(model.u[x] + (light_rate * shift_u + rate * du), level);
    model.v[x] = flushed(model.v[x] + (light_rate * shift_v + rate * dv), level);
  }
}

/* Counts the frames for which a covered cell has kept one colour. The count outlasts a passer-by. */
GPUFLOW_INLINE void learn_rival(const GpuflowWork *work, int y, int first, int end) {
  const float level = scale_of(work).level;
  const Colours frame = colours_of(work, FRAME_Y, y), rival = colours_of(work, RIVAL_Y, y);
  const float *valid = row_of(work, VALID, y), *open = row_of(work, OPEN, y), *slack = row_of(work, SLACK, y),
              *residual = row_of(work, RESIDUAL, y), *noise_y = row_of(work, NOISE_Y, y),
              *noise_uv = row_of(work, NOISE_UV, y);
  float *rival_seen = row_of(work, RIVAL_SEEN, y), *still = row_of(work, STILL_FOR, y);
  GPUFLOW_EACH_COLUMN(x) {
    const float noise = least(noise_y[x] + noise_uv[x], fabs(residual[x]) * level / 4);
    const float distance =
        fabs(frame.y[x] - rival.y[x]) + fabs(frame.u[x] - rival.u[x]) + fabs(frame.v[x] - rival.v[x]);
    const float stays = distance < (STILL + 8 * slack[x]) * level + noise ? 1 : 0;
    const float last = rival_seen[x];
    const float run = (1 - open[x]) * most(stays * (last + 1), 0.75F * last - 1);
    const float rate = valid[x] * most(stays / 4, run > 0 ? 0 : 1);
    rival.y[x] = flushed(rival.y[x] + rate * (frame.y[x] - rival.y[x]), level);
    rival.u[x] = flushed(rival.u[x] + rate * (frame.u[x] - rival.u[x]), level);
    rival.v[x] = flushed(rival.v[x] + rate * (frame.v[x] - rival.v[x]), level);
    rival_seen[x] = last + valid[x] * (run - last);
    still[x] = valid[x] * stays * run;
  }
}

/* Puts the frame in the model's place where the rival has lasted long enough, or the model is still empty. */
GPUFLOW_INLINE void replace_model(const GpuflowWork *work, int y, int first, int end) {
  const Light light = scene_of(work)->light;
  const float unlit = (1 - light.rate) * scale_of(work).level;
  /* What has stood still since the light jumped came with the light, or moved while it was out. */
  const float longest = light.blind == 1 ? RIVAL_FRAMES : PATIENCE;
  const Colours frame = colours_of(work, FRAME_Y, y), model = colours_of(work, MODEL_Y, y);
  const float *valid = row_of(work, VALID, y), *open = row_of(work, OPEN, y), *shift = row_of(work, SHIFT, y),
              *ghost = row_of(work, GHOST, y), *still = row_of(work, STILL_FOR, y);
  float *seen = row_of(work, SEEN, y), *rival_seen = row_of(work, RIVAL_SEEN, y),
        *hidden = row_of(work, HIDDEN, y);
  GPUFLOW_EACH_COLUMN(x) {
    const float trust = seen[x], vote = ghost[x];
    const float needed = least(RIVAL_FRAMES + trust * (vote > DECISIVE    ? GHOST_SHARE
                                                       : vote > -DECISIVE ? UNDECIDED_SHARE
                                                                          : OBJECT_SHARE),
                               longest);
    const float takes = valid[x] * (still[x] >= least(needed, trust * PATIENCE) ? 1 : 0), keeps = 1 - takes;
    model.y[x] = keeps * model.y[x] + takes * (frame.y[x] - unlit * shift[x]);
    model.u[x] = keeps * model.u[x] + takes * frame.u[x];
    model.v[x] = keeps * model.v[x] + takes * frame.v[x];
    seen[x] = keeps * least(trust + open[x], PATIENCE) + takes * most(still[x], 1);
    rival_seen[x] *= keeps;
    hidden[x] *= keeps;
  }
}

GPUFLOW_PHASE(background_learn) {
  if (scene_of(work)->light.jumped) return;
  find_open_cells(work, y, first, end);
  learn_jitter(work, y, first, end);
  learn_background(work, y, first, end);
  learn_rival(work, y, first, end);
  spread_votes(work, y, first, end);
  replace_model(work, y, first, end);
}

#endif

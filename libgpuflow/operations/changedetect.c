#include <float.h>
#include <gpuflow/step.h>

#include "engine/builder.h"
#include "operations/background.h"
#include "operations/energy.h"
#include "operations/images.h"
#include "operations/regions.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/changedetect.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(from_adjacent, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(from_previous, 1, 0, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(from_average, 1, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(from_valid_adjacent, 3, 2, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(from_valid_previous, 1, 2, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(from_valid_average, 1, 2, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(unless_hole, 2, 1, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(above_noise, 1, 3, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(exceeds, 1, 2, GPUFLOW_STATELESS)

typedef enum { AUTO, ADJACENT, PREVIOUS, AVERAGE, BACKGROUND, ENERGY } Method;

static const GpuflowChoice methods[] = {
    [AUTO] = {"auto", "`background` for images, `adjacent` for signals"},
    [ADJACENT] = {"adjacent", "The sample before it: on its left in an image, in its channel in a signal"},
    [PREVIOUS] = {"previous", "The same place in the previous buffer"},
    [AVERAGE] = {"average", "A running mean of the same place"},
    [BACKGROUND] = {"background",
                    "A model of the scene that copes with noise, foliage, shadows, shake and changing light"},
    [ENERGY] = {"energy",
                "A signal's quiet level: its power over `short-window` against that over `long-window`"},
    {0},
};

typedef enum { MASK, INPUT, OVERLAY } Output;

static const GpuflowChoice outputs[] = {
    [MASK] = {"mask", "What has changed"},
    [INPUT] = {"input", "The input, unchanged"},
    [OVERLAY] = {"overlay", "The input, with changes tinted and regions boxed"},
    {0},
};

typedef enum { EVENTS, ALL, NONE } Report;

static const GpuflowChoice reports[] = {
    [EVENTS] = {"events", "The `start` and the `end` of each event"},
    [ALL] = {"all", "Those, and an `update` for every buffer"},
    [NONE] = {"none", "Nothing, which spares the search for regions"},
    {0},
};

enum {
  METHOD,
  THRESHOLD,
  RATE,
  CELL_SIZE,
  INVALID,
  OUTPUT,
  REPORT,
  TRIGGER,
  HOLD,
  MIN_AREA,
  ZONES,
  IGNORE,
  SHORT_WINDOW,
  LONG_WINDOW,
  LONGEST_BURST,
  COMPLEX
};

static const GpuflowParameter parameters[] = {
    [METHOD] = {"method", "What each sample is compared with", GPUFLOW_PARAMETER_CHOICE, .choices = methods},
    [THRESHOLD] =
        {"threshold",
         "A sample has changed when it differs by more than this, in its own units, or for `energy` as a "
         "ratio. Below 0, it is 0 for "
         "`adjacent`, 4 for `energy`, and for the other methods a level that follows the measured noise",
         GPUFLOW_PARAMETER_NUMBER, -1, DBL_MAX, -1},
    [RATE] = {"rate", "The share of the way that the mean of `average` moves toward each buffer",
              GPUFLOW_PARAMETER_NUMBER, 0, 1, 0.05},
    [CELL_SIZE] =
        {"cell-size",
         "The pixels a side that `background` takes as one. 0 picks it by the image's size: 4 for 1080p",
         GPUFLOW_PARAMETER_INTEGER, 0, GPUFLOW_MAX_CELL_SIZE, 0},
    [INVALID] = {"invalid", "A number, or `nan`, that marks a hole: such samples neither count nor teach",
                 GPUFLOW_PARAMETER_TEXT},
    [OUTPUT] = {"output", "What it gives", GPUFLOW_PARAMETER_CHOICE, .choices = outputs,
                .shapes_result = TRUE},
    [REPORT] = {"report", "What it reports", GPUFLOW_PARAMETER_CHOICE, .choices = reports},
    [TRIGGER] =
        {"trigger",
         "The share of an image's watched pixels that must change to start an event, or to keep it going",
         GPUFLOW_PARAMETER_NUMBER, 0, 1, 0.002},
    [HOLD] = {"hold", "The seconds of quiet that end an event", GPUFLOW_PARAMETER_NUMBER, 0, 86400, 1},
    [MIN_AREA] =
        {"min-area",
         "Regions under this share of the frame are neither reported nor counted; the mask keeps them",
         GPUFLOW_PARAMETER_NUMBER, 0, 1, 0.001},
    [ZONES] = {"zones",
               "Polygons that each have their own events, in fractions of the frame: "
               "`zones,door=<0,0,0.5,0,0.5,1>`",
               GPUFLOW_PARAMETER_TEXT},
    [IGNORE] = {"ignore", "Polygons that are not watched, written as in `zones` or with no names",
                GPUFLOW_PARAMETER_TEXT},
    [SHORT_WINDOW] = {"short-window", "The samples whose power `energy` tests", GPUFLOW_PARAMETER_INTEGER, 1,
                      GPUFLOW_MAX_WINDOW, 512},
    [LONG_WINDOW] = {"long-window",
                     "The last quiet samples, which `energy` compares with. It moves by a quarter of "
                     "`short-window` at a time",
                     GPUFLOW_PARAMETER_INTEGER, 2, GPUFLOW_MAX_WINDOW, 8192},
    [LONGEST_BURST] =
        {"longest-burst",
         "The seconds after which `energy` takes an unbroken burst for the new quiet level; 0 for never",
         GPUFLOW_PARAMETER_NUMBER, 0, 1e9, 300},
    [COMPLEX] = {"complex", "Have `energy` take each pair of channels as I and Q", GPUFLOW_PARAMETER_FLAG, 0,
                 1},
};

typedef struct {
  Method method;
  gboolean has_holes;
  double hole;
} Detector;

static gboolean has_text(GpuflowBuilder *builder, guint parameter) {
  const char *text = gpuflow_builder_text(builder, parameter);
  return text && *text;
}

static gboolean read_detector(GpuflowBuilder *builder, Detector *detector, GError **error) {
  gboolean is_image = gpuflow_builder_layout(builder)->format.kind == GPUFLOW_IMAGE;
  Method method = (Method)gpuflow_builder_number(builder, METHOD);
  if (method == AUTO) method = is_image ? BACKGROUND : ADJACENT;
  *detector = (Detector){method};
  if (!is_image && gpuflow_builder_number(builder, OUTPUT) == OVERLAY)
    return GPUFLOW_REFUSE(error, "An overlay needs images, and the stream is a signal");
  if (!is_image && (has_text(builder, ZONES) || has_text(builder, IGNORE)))
    return GPUFLOW_REFUSE(error, "\"zones\" and \"ignore\" need images, and the stream is a signal");
  if (!is_image && method == BACKGROUND)
    return GPUFLOW_REFUSE(
        error,
        "The method `background` needs images, and the stream is a signal: use `energy` or `adjacent`");
  if (is_image && method == ENERGY && !builder->is_trial)
    return GPUFLOW_REFUSE(error,
                          "The method `energy` needs a signal, and the stream is images: use `background`");
  return gpuflow_read_hole(builder, INVALID, &detector->hole, &detector->has_holes, error);
}

static GpuflowValue distance(GpuflowBuilder *builder, const Detector *detector, GpuflowValue x) {
  static const GpuflowFormula *const formulas[][2] = {
      [ADJACENT] = {&from_adjacent_formula, &from_valid_adjacent_formula},
      [PREVIOUS] = {&from_previous_formula, &from_valid_previous_formula},
      [AVERAGE] = {&from_average_formula, &from_valid_average_formula},
  };
  GpuflowCall call = {formulas[detector->method][detector->has_holes],
                      {x},
                      .constants = {gpuflow_builder_number(builder, RATE), detector->hole}};
  if (detector->method == PREVIOUS) call.state_type = GPUFLOW_STATE_SAMPLE;
  if (detector->method == ADJACENT) {
    call.inputs[1] = gpuflow_builder_before(builder, x);
    call.inputs[2] = gpuflow_builder_is_first(builder);
  }
  return gpuflow_builder_apply(builder, &call);
}

static GpuflowCall noise_filter(const GpuflowFormat *format, GpuflowValue distance) {
  double range = gpuflow_format_highest(format) - gpuflow_format_lowest(format), least = 0, hidden = 0;
  /* Coded video stands perfectly still between keyframes and then jumps by a few levels, so its measured
   * noise says too little. */
  if (format->kind == GPUFLOW_IMAGE && (format->depth == 8 || format->type == GPUFLOW_U10_HIGH))
    least = ldexp(12.0, format->depth - 8);
  else if (!gpuflow_type_is_float(format->type))
    least = 2, hidden = 0.5;
  return (GpuflowCall){
      &above_noise_formula, {distance}, .constants = {least, range / 4, hidden}, .optional = TRUE};
}

static GpuflowValue changes(GpuflowBuilder *builder, const Detector *detector, guint component) {
  const Method method = detector->method;
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  double threshold = gpuflow_builder_number(builder, THRESHOLD);
  GpuflowValue value = distance(builder, detector, gpuflow_builder_input(builder, component));
  if (method != ADJACENT) {
    GpuflowCall noise = noise_filter(format, value);
    noise.skipped = threshold >= 0;
    value = gpuflow_builder_apply(builder, &noise);
  }
  if (method != AVERAGE && !gpuflow_type_is_float(format->type)) threshold = floor(threshold);
  GpuflowCall call = {
      &exceeds_formula, {value}, .constants = {MAX(threshold, 0), gpuflow_builder_true(builder)}};
  return gpuflow_builder_apply(builder, &call);
}

static GpuflowValue without_holes(GpuflowBuilder *builder, const Detector *detector, guint component) {
  GpuflowCall call = {
      &unless_hole_formula,
      {gpuflow_builder_input(builder, component), gpuflow_builder_operand(builder, component, TRUE)},
      {detector->hole}};
  return gpuflow_builder_apply(builder, &call);
}

static void join_masks(GpuflowBuilder *builder, const Detector *detector,
                       GpuflowValue (*mask_of)(GpuflowBuilder *, const Detector *, guint)) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  GpuflowValue masks[GPUFLOW_MAX_COMPONENTS];
  guint count = 0;
  for (guint i = 0; i < format->n_components; i++) {
    GpuflowRole role = format->components[i].role;
    if (role == GPUFLOW_ROLE_VALUE || role == GPUFLOW_ROLE_LUMA)
      masks[count++] = mask_of(builder, detector, i);
  }
  gpuflow_builder_output_mask(builder, masks, count);
}

static gboolean find_bursts(GpuflowBuilder *builder, const Detector *detector, GError **error) {
  const double threshold = gpuflow_builder_number(builder, THRESHOLD);
  const GpuflowEnergy energy = {(guint)gpuflow_builder_number(builder, SHORT_WINDOW),
                                (guint)gpuflow_builder_number(builder, LONG_WINDOW),
                                gpuflow_builder_number(builder, COMPLEX) != 0,
                                detector->has_holes,
                                threshold < 0 ? 4 : threshold,
                                gpuflow_builder_number(builder, LONGEST_BURST),
                                detector->hole};
  gpuflow_builder_then(builder, GPUFLOW_THEN_RESULT);
  return gpuflow_check_signal(builder, energy.is_complex, error) &&
         gpuflow_build_energy(builder, &energy, error);
}

static gboolean watch_signal(GpuflowBuilder *builder, const Detector *detector, GError **error) {
  const Report report = (Report)gpuflow_builder_number(builder, REPORT);
  const guint stage = gpuflow_builder_stage(builder), masking = detector->method == ENERGY;
  if (stage < masking) return find_bursts(builder, detector, error);
  if (stage > masking) return TRUE;
  const GpuflowValue mask = masking ? gpuflow_build_as_step_input(builder) : changes(builder, detector, 0);
  gpuflow_builder_output(builder, 0, mask);
  if (report != NONE)
    gpuflow_builder_mark(builder, mask, gpuflow_builder_number(builder, HOLD), report == ALL);
  if (gpuflow_builder_number(builder, OUTPUT) == INPUT) gpuflow_builder_then(builder, GPUFLOW_THEN_INPUT);
  return TRUE;
}

typedef enum { DETECT, CLEAR_HOLES, FIND_REGIONS, SHOW_INPUT } Stage;

static gboolean build(GpuflowBuilder *builder, GError **error) {
  Detector detector;
  if (!read_detector(builder, &detector, error)) return FALSE;
  const Output output = (Output)gpuflow_builder_number(builder, OUTPUT);
  const Report report = (Report)gpuflow_builder_number(builder, REPORT);
  if ((output == INPUT && report == NONE) || (detector.method == ENERGY && builder->is_trial)) return TRUE;
  if (gpuflow_builder_layout(builder)->format.kind == GPUFLOW_SIGNAL)
    return watch_signal(builder, &detector, error);

  Stage stages[4] = {DETECT};
  guint n_stages = 1, index = gpuflow_builder_stage(builder);
  if (detector.has_holes && detector.method == BACKGROUND) stages[n_stages++] = CLEAR_HOLES;
  if (report != NONE || output == OVERLAY) stages[n_stages++] = FIND_REGIONS;
  if (output != MASK) stages[n_stages++] = SHOW_INPUT;
  if (index + 1 < n_stages)
    gpuflow_builder_then(builder,
                         stages[index + 1] == FIND_REGIONS ? GPUFLOW_THEN_RESULT : GPUFLOW_THEN_INPUT);

  if (stages[index] == DETECT && detector.method == BACKGROUND)
    gpuflow_build_background(builder, gpuflow_builder_number(builder, THRESHOLD), detector.hole,
                             (guint)gpuflow_builder_number(builder, CELL_SIZE));
  else if (stages[index] == DETECT)
    join_masks(builder, &detector, changes);
  if (stages[index] == CLEAR_HOLES) join_masks(builder, &detector, without_holes);
  if (stages[index] == SHOW_INPUT && output == OVERLAY) gpuflow_build_overlay(builder);
  if (stages[index] != FIND_REGIONS) return TRUE;
  const GpuflowWatch watch = {gpuflow_builder_text(builder, ZONES),
                              gpuflow_builder_text(builder, IGNORE),
                              gpuflow_builder_number(builder, MIN_AREA),
                              gpuflow_builder_number(builder, TRIGGER),
                              gpuflow_builder_number(builder, HOLD),
                              report != NONE,
                              report == ALL,
                              output == OVERLAY};
  return gpuflow_build_regions(builder, &watch, error);
}

static GpuflowResult choose_result(GpuflowStep *step) {
  g_autoptr(GArray) output = gpuflow_step_get(step, parameters[OUTPUT].name);
  return g_array_index(output, double, 0) == MASK ? GPUFLOW_RESULT_MASK : GPUFLOW_RESULT_SAME;
}

const GpuflowOperation gpuflow_changedetect_operation = {
    .name = "changedetect",
    .summary = "Finds the samples that have changed, and reports events",
    .details =
        "[The detector](detector.md) describes `background`, and [Signals](signals.md#bursts) `energy`. Each "
        "other method reads luma alone from YUV, "
        "and from RGB takes a change in any colour. The first sample "
        "(`adjacent`) "
        "or buffer (`previous`, `average`) is unchanged. After that NaN always differs, and never enters the "
        "mean. `adjacent` follows a signal across buffers.\n\n"
        "Their automatic threshold is six times each place's mean deviation over the last 256 buffers or so, "
        "and "
        "wider while few have been seen. It is at least 12 of 255 levels for 8-bit images and P010, and 2 "
        "for "
        "other integers. A place that flickers steadily is learnt as noise.\n\n"
        "`previous` and `average` compare places in a buffer, so on a signal they suit buffers of one "
        "length, "
        "such as sweeps. A buffer longer than any before it restarts them.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .choose_result = choose_result,
    .reports = GPUFLOW_REPORTS_CHANGES,
    .build = build,
};

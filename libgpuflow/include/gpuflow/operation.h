/* Operations. Each is a constant descriptor, from which come its element, its reference page and its tests.
 */
#pragma once

#include <gpuflow/formula.h>
#include <gpuflow/layout.h>

#include "kernels/resize.h"

G_BEGIN_DECLS

typedef enum {
  GPUFLOW_PARAMETER_NUMBER,
  GPUFLOW_PARAMETER_INTEGER, /* a number that is whole, and fits an int */
  GPUFLOW_PARAMETER_FLAG,    /* 0 or 1 */
  GPUFLOW_PARAMETER_NUMBERS, /* a list, empty by default; most have one for each channel */
  GPUFLOW_PARAMETER_CHOICE,  /* an index into `choices`; the first by default */
  GPUFLOW_PARAMETER_TEXT,
  GPUFLOW_PARAMETER_FILE, /* a path; the file is read once for each start */
} GpuflowParameterKind;

typedef struct {
  const char *name, *description;
} GpuflowChoice;

typedef struct {
  const char *name, *description;
  GpuflowParameterKind kind;
  double minimum, maximum, initial;
  const GpuflowChoice *choices; /* ends with an entry that has no name */
  const char *initial_text;
  gboolean shapes_result; /* the result's size or format depends on it */
} GpuflowParameter;

typedef enum {
  GPUFLOW_RESULT_SAME,      /* the input's layout */
  GPUFLOW_RESULT_MASK,      /* gpuflow_layout_mask() of it */
  GPUFLOW_RESULT_RESIZED,   /* its format, in the size that `build` gives it */
  GPUFLOW_RESULT_CONVERTED, /* its size, in the format that `build` gives it */
  GPUFLOW_RESULT_DERIVED,   /* a signal's, in whatever layout and at whatever pace `build` gives it */
} GpuflowResult;

typedef struct {
  guint32 first, count;
} GpuflowRange;

/* A rectangle of the input, and where it goes in a result of `width` by `height`. */
typedef struct {
  GpuflowRange from_x, from_y, to_x, to_y;
  guint32 width, height;
} GpuflowPlacement;

typedef enum {
  GPUFLOW_REPORTS_NOTHING,
  GPUFLOW_REPORTS_SUMMARIES, /* from tallies; its element has the property `interval` */
  GPUFLOW_REPORTS_CHANGES,   /* from which its element makes events */
  GPUFLOW_REPORTS_PEAKS,
} GpuflowReports;

typedef struct GpuflowBuilder GpuflowBuilder;
typedef struct GpuflowStep GpuflowStep;

typedef struct {
  const char *name;    /* "multiply" makes the element gpumultiply */
  const char *summary; /* one line */
  const char *details; /* for the reference page, in Markdown */
  const GpuflowParameter *parameters;
  guint n_parameters;
  GpuflowResult result;
  GpuflowResult (*choose_result)(GpuflowStep *step); /* in place of `result`, if parameters decide it */
  gboolean takes_operand; /* a second array, sample by sample, if the user gives one */
  gboolean takes_format;  /* it heeds the format of gpuflow_step_want(), and its element has the property
                             `format` */
  gboolean negotiates;    /* its element wants the format or the size that downstream takes */
  gboolean gives_parts;   /* its element sends each result of its pace in a buffer of its own */
  GpuflowReports reports;
  /* Says, with the calls below, how the result follows from the input. It runs for each new layout and after
   * each change of a parameter. Numbers should go into constants only: other calls make another kernel. */
  gboolean (*build)(GpuflowBuilder *builder, GError **error);
} GpuflowOperation;

/* gpuflow's own operations, ending with NULL. */
GPUFLOW_API const GpuflowOperation *const *gpuflow_operations(void);

/* By its name, such as "multiply"; or NULL. */
GPUFLOW_API const GpuflowOperation *gpuflow_operation_find(const char *name);

/* ---- For `build`. The builder, and what it returns, are valid during that call only. A call that breaks the
 * rules below fails the build with an error. ---- */

/* A number at each place of the array, not yet computed. */
typedef guint32 GpuflowValue;

typedef enum {
  GPUFLOW_STATE_REAL,   /* a float, or a double where the arithmetic is */
  GPUFLOW_STATE_SAMPLE, /* a sample of the input's type, which may be smaller */
} GpuflowStateType;

typedef struct {
  const GpuflowFormula *formula;
  GpuflowValue inputs[GPUFLOW_MAX_INPUTS]; /* all of one size */
  double constants[GPUFLOW_MAX_CONSTANTS];
  gboolean rounds;             /* to the result's type: nearest, ties to even, saturating */
  GpuflowStateType state_type; /* if the formula has state */
  gboolean optional;           /* whether `skipped` can ever be true. Changing `skipped` compiles nothing. */
  gboolean skipped;            /* give the first input, and forget the state */
} GpuflowCall;

enum { GPUFLOW_MAX_RADIUS = 15 };

/* Folds a square of neighbours into one value: each column from the top down, then those from left to right.
 */
typedef struct {
  /* From GPUFLOW_DEFINE_FOLD. x: the fold so far, the next value and, with `weights`, its weight. */
  const GpuflowFormula *formula;
  guint radius;          /* 1 to GPUFLOW_MAX_RADIUS */
  double start;          /* the fold of nothing */
  const double *weights; /* 2 * radius + 1, for both directions; or NULL. Changing them compiles nothing. */
} GpuflowWindow;

/* A step may have stages. `build` runs once for each, and this says for which, from 0. */
GPUFLOW_API guint gpuflow_builder_stage(GpuflowBuilder *builder);

typedef enum {
  GPUFLOW_THEN_RESULT, /* the next stage's input is this one's result */
  GPUFLOW_THEN_INPUT,  /* it is the step's input again, and this one's result, a mask or figures, is its
                          operand */
} GpuflowThen;

/* Adds a stage after this one. It is for a step with no operand. */
GPUFLOW_API void gpuflow_builder_then(GpuflowBuilder *builder, GpuflowThen then);

GPUFLOW_API const GpuflowLayout *gpuflow_builder_layout(GpuflowBuilder *builder);

/* NULL if there is no operand. */
GPUFLOW_API const GpuflowLayout *gpuflow_builder_operand_layout(GpuflowBuilder *builder);

/* What gpuflow_step_set_fields() was given. */
GPUFLOW_API gboolean gpuflow_builder_has_fields(GpuflowBuilder *builder);

/* What gpuflow_step_want() was given; or NULL. */
GPUFLOW_API const GpuflowLayout *gpuflow_builder_wanted(GpuflowBuilder *builder);

/* Gives the result the format and the channels of `like`. Each of its components must then be set. It must
 * come before any call that gives a value. */
GPUFLOW_API void gpuflow_builder_convert(GpuflowBuilder *builder, const GpuflowLayout *like);

/* A whole operation: crops and scales. Around the picture the result is black. Each field is scaled by
 * itself. */
GPUFLOW_API void gpuflow_builder_place(GpuflowBuilder *builder, const GpuflowPlacement *placement,
                                       GpuflowSampling across, GpuflowSampling down);

/* Has the arithmetic done in double, as it is anyway if the input's or the operand's type is wide. It must
 * come before any call that gives a value. */
GPUFLOW_API void gpuflow_builder_widen(GpuflowBuilder *builder);

/* The value of a number, an integer or a choice, by its index in the descriptor. */
GPUFLOW_API double gpuflow_builder_number(GpuflowBuilder *builder, guint parameter);

/* Gives one number for each channel from a list parameter, or NULL if the list is empty. Fails, with FALSE,
 * on any other length. */
GPUFLOW_API gboolean gpuflow_builder_numbers(GpuflowBuilder *builder, guint parameter, const double **numbers,
                                             GError **error);

/* A list of any length. */
GPUFLOW_API const double *gpuflow_builder_list(GpuflowBuilder *builder, guint parameter, guint *count);

/* A text, or a file's path; NULL if it is not set. */
GPUFLOW_API const char *gpuflow_builder_text(GpuflowBuilder *builder, guint parameter);

/* The contents of a file whose path is set. */
GPUFLOW_API GBytes *gpuflow_builder_file(GpuflowBuilder *builder, guint parameter, GError **error);

GPUFLOW_API GpuflowValue gpuflow_builder_input(GpuflowBuilder *builder, guint component);

/* The operand's samples at the places of the input's `component`: from the same channel, or from its first if
 * it has only one or if `from_first`. */
GPUFLOW_API GpuflowValue gpuflow_builder_operand(GpuflowBuilder *builder, guint component,
                                                 gboolean from_first);

/* The column, or the row, of each place of `component`, in full-size pixels. A signal's column is its frame's
 * number since the stream began, and its row is 0. */
GPUFLOW_API GpuflowValue gpuflow_builder_coordinate(GpuflowBuilder *builder, guint component,
                                                    gboolean is_row);

/* A constant of the size of `component`: each channel's entry of `by_channel`, or `number` if that is NULL.
 */
GPUFLOW_API GpuflowValue gpuflow_builder_constant(GpuflowBuilder *builder, guint component, double number,
                                                  const double *by_channel);

/* The same, for a number that is never a list. */
GPUFLOW_API GpuflowValue gpuflow_builder_uniform(GpuflowBuilder *builder, guint component, double number);

/* The value at the place before: to the left in an image, and in a signal the channel's previous sample,
 * across buffers too. Where there is none, the value itself. `value` is full-size, and comes from no state
 * and no neighbour. */
GPUFLOW_API GpuflowValue gpuflow_builder_before(GpuflowBuilder *builder, GpuflowValue value);

/* The fold of the square around each place of an image, in the value's own resolution; edges repeat. `value`
 * comes from no state and no neighbour: for that, use another stage. */
GPUFLOW_API GpuflowValue gpuflow_builder_window(GpuflowBuilder *builder, GpuflowValue value,
                                                const GpuflowWindow *window);

/* The same square, of radius 1 or 2, to take single neighbours from. With `mirrors` the image is reflected
 * about its outermost samples, which keeps a Bayer pattern. */
GPUFLOW_API GpuflowValue gpuflow_builder_around(GpuflowBuilder *builder, GpuflowValue value, guint radius,
                                                gboolean mirrors);
GPUFLOW_API GpuflowValue gpuflow_builder_near(GpuflowBuilder *builder, GpuflowValue square, int right,
                                              int down);

/* 0 and 1 by turns, from one column or row to the next, starting with `first`. */
GPUFLOW_API GpuflowValue gpuflow_builder_parity(GpuflowBuilder *builder, gboolean is_row, guint first);

/* The value, subsampled by these shifts in place of its own: repeated, or the mean of two or four, from the
 * same field if `by_fields`. It has the limits of a window's. */
GPUFLOW_API GpuflowValue gpuflow_builder_resample(GpuflowBuilder *builder, GpuflowValue value, guint x_shift,
                                                  guint y_shift, gboolean by_fields);

/* A number for each place of an image, row after row. They are copied, and go to the device once. Returns 0
 * if it fails. */
GPUFLOW_API GpuflowValue gpuflow_builder_table(GpuflowBuilder *builder, const float *numbers, GError **error);

/* The input's component `count` frames ago; at first, 0. From then on a formula's `age` keeps its remainder
 * by `count`. */
GPUFLOW_API GpuflowValue gpuflow_builder_earlier(GpuflowBuilder *builder, guint component, guint count);

/* For a sliding sum that never subtracts. Frames come in rounds of `count`, and this is the sum of those from
 * the round before that are fewer than `count` frames ago. The input must be floats. `age` is as above. */
GPUFLOW_API GpuflowValue gpuflow_builder_last_round(GpuflowBuilder *builder, guint component, guint count);

/* One of the figures of the routine in the stage before, at every place. */
GPUFLOW_API GpuflowValue gpuflow_builder_figure(GpuflowBuilder *builder, guint index);

/* `value`, but where `gap` is NaN the figure whose number `index` holds, which must exist. */
GPUFLOW_API GpuflowValue gpuflow_builder_patch(GpuflowBuilder *builder, GpuflowValue value, GpuflowValue gap,
                                               GpuflowValue index);

/* The value, rounded to the result's type. */
GPUFLOW_API GpuflowValue gpuflow_builder_round(GpuflowBuilder *builder, GpuflowValue value);

/* Adds a summary of the value to the step's report: one for each channel that the value holds. Its histogram
 * has `n_bins` equal bins, 0 to 65,536, from `low` to `high`. */
GPUFLOW_API void gpuflow_builder_tally(GpuflowBuilder *builder, GpuflowValue value, guint n_bins, double low,
                                       double high);

/* Makes the step's report the places where a signal's value is not 0, closely enough to tell each gap of
 * `hold` seconds. */
GPUFLOW_API void gpuflow_builder_mark(GpuflowBuilder *builder, GpuflowValue value, double hold,
                                      gboolean wants_updates);

/* 1 at the places that have none before them, else 0. */
GPUFLOW_API GpuflowValue gpuflow_builder_is_first(GpuflowBuilder *builder);

GPUFLOW_API GpuflowValue gpuflow_builder_apply(GpuflowBuilder *builder, const GpuflowCall *call);

/* Sets a component of the result, to values that its type can hold. A component that is not set is the
 * input's. */
GPUFLOW_API void gpuflow_builder_output(GpuflowBuilder *builder, guint component, GpuflowValue value);

/* Sets a component of the result to one number. */
GPUFLOW_API void gpuflow_builder_fill(GpuflowBuilder *builder, guint component, double number);

/* A whole point operation: sets each component but alpha to the call's result, with that component as its
 * first input. */
GPUFLOW_API void gpuflow_builder_map(GpuflowBuilder *builder, const GpuflowCall *call);

/* Makes the whole step a CUDA kernel, as docs/programming.md describes it, with four numbers for it to read.
 * `function` must be an identifier.
 */
GPUFLOW_API void gpuflow_builder_kernel(GpuflowBuilder *builder, const char *source, const char *function,
                                        const double numbers[4]);

/* Rows that lie one after another, as many as a stream's frames make at `pace`. */
typedef struct {
  gsize row_size;
  guint64 history; /* the earlier rows that can be read, and written. Before the stream they are zeros */
  GpuflowPace pace;
} GpuflowTape;

/* Makes the whole stage a routine, as kernels/routine.h describes it. */
typedef struct {
  gconstpointer settings; /* copied. Changing them compiles nothing */
  gsize settings_size;
  gsize memory_size; /* a new size restarts the routine */
  gsize report_size;
  gboolean keeps_report; /* it is for the phases alone, and the step has none */
  guint warm_up;         /* the buffers that it needs before its result can be trusted */
  gboolean passes_on;    /* its result is its input, and not a mask that it writes */
  guint n_figures;       /* or its result is this many floats */

  /* A stream's buffers take turns, unless this is set. Then each phase runs on all those of a launch before
   * the next does, and what a buffer needs for itself goes on tapes. New tapes restart the routine. */
  gboolean runs_at_once;
  GpuflowTape tapes[GPUFLOW_MAX_TAPES];
  GBytes *table; /* may be NULL; the routine takes a reference */

  guint64 memory_kind; /* any number: a new one restarts the routine too */

  /* In place of a mask, it may give a layout of its own, if that has channels: for a signal, frame by frame.
   * With a `pace` it gives one such for each that the frames make, end to end or one below the other. */
  GpuflowLayout result;
  GpuflowPace pace;
  gsize report_each; /* the report has this many more bytes for each */
} GpuflowRoutine;

GPUFLOW_API void gpuflow_builder_routine(GpuflowBuilder *builder, const GpuflowRoutine *routine);

/* A phase's grid: `columns` by `rows`, and `times` more rows for each `per` things that its frames make at
 * `pace`, rounded up. */
typedef struct {
  guint columns, rows;
  guint64 times, per; /* a `per` of 0 is 1 */
  GpuflowPace pace;
  gboolean spans_launch; /* it runs once for all of a stream's buffers in a launch, so it may not use ports */
} GpuflowGrid;

/* Adds the routine's next phase. */
GPUFLOW_API void gpuflow_builder_phase(GpuflowBuilder *builder, const GpuflowPhase *phase, GpuflowGrid grid);

/* Makes the result a mask: the union of `masks`, each 0 or
 * gpuflow_builder_true(). */
GPUFLOW_API void gpuflow_builder_output_mask(GpuflowBuilder *builder, const GpuflowValue *masks,
                                             guint n_masks);

/* What a mask holds where it is true: 255 for an image, 1 for a signal. */
GPUFLOW_API double gpuflow_builder_true(GpuflowBuilder *builder);

G_END_DECLS

#include <gpuflow/step.h>
#include <string.h>

#include "engine/chain.h"
#include "engine/engine.h"

struct GpuflowStep {
  const GpuflowOperation *operation;
  GMutex lock;
  GpuflowSetting *settings; /* under the lock */
  GpuflowLayout wanted;     /* likewise; with no channels if nothing is */
  atomic_bool is_stale;     /* they have changed since `program` was built */

  /* The recording thread's own. */
  GpuflowProgram *program;
  GpuflowReport *report; /* of the last array, until it is taken */
  GpuflowEngine *engine; /* that holds the program's state */
  gint64 position;       /* the frames of a signal so far */
  gboolean has_fields;
};

static gboolean refuse_to_build(GpuflowBuilder *builder, GError **error) {
  g_set_error_literal(
      error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
      "The step's operation was not found: an operation has its element's name without \"gpu\"");
  return FALSE;
}

static gboolean is_text(const GpuflowParameter *parameter) {
  return parameter->kind >= GPUFLOW_PARAMETER_TEXT;
}

GpuflowStep *gpuflow_step_new(const GpuflowOperation *operation) {
  static const GpuflowOperation unknown = {"an unknown operation", .takes_operand = TRUE,
                                           .build = refuse_to_build};
  if (!operation) operation = &unknown;
  GpuflowStep *step = g_new0(GpuflowStep, 1);
  step->operation = operation;
  g_mutex_init(&step->lock);
  step->settings = g_new(GpuflowSetting, operation->n_parameters);
  for (guint i = 0; i < operation->n_parameters; i++) {
    const GpuflowParameter *parameter = &operation->parameters[i];
    step->settings[i] =
        (GpuflowSetting){g_array_new(FALSE, FALSE, sizeof(double)), g_strdup(parameter->initial_text)};
    if (!is_text(parameter) && parameter->kind != GPUFLOW_PARAMETER_NUMBERS)
      g_array_append_val(step->settings[i].numbers, parameter->initial);
  }
  return step;
}

void gpuflow_step_free(GpuflowStep *step) {
  for (guint i = 0; i < step->operation->n_parameters; i++) {
    g_array_unref(step->settings[i].numbers);
    g_free(step->settings[i].text);
    g_bytes_unref(step->settings[i].file);
  }
  g_free(step->settings);
  gpuflow_step_restart(step);
  g_mutex_clear(&step->lock);
  g_free(step);
}

static const GpuflowParameter *find_parameter(const GpuflowOperation *operation, const char *name) {
  for (guint i = 0; i < operation->n_parameters; i++)
    if (g_str_equal(operation->parameters[i].name, name)) return &operation->parameters[i];
  return NULL;
}

static GpuflowSetting *setting_of(GpuflowStep *step, const GpuflowParameter *parameter) {
  return &step->settings[parameter - step->operation->parameters];
}

static gboolean refuse(GpuflowStep *step, const char *name, const char *problem, GError **error) {
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The parameter \"%s\" of %s %s", name,
              step->operation->name, problem);
  return FALSE;
}

static gboolean is_allowed(const GpuflowParameter *parameter, double number) {
  if (parameter->kind != GPUFLOW_PARAMETER_CHOICE)
    return number >= parameter->minimum && number <= parameter->maximum;
  for (guint i = 0; parameter->choices[i].name; i++)
    if (number == i) return TRUE;
  return FALSE;
}

gboolean gpuflow_step_set(GpuflowStep *step, const char *name, const double *numbers, guint count,
                          GError **error) {
  const GpuflowParameter *parameter = find_parameter(step->operation, name);
  if (!parameter || is_text(parameter))
    return refuse(step, name, parameter ? "takes text" : "does not exist", error);
  if (parameter->kind != GPUFLOW_PARAMETER_NUMBERS && count != 1)
    return refuse(step, name, "takes one number", error);
  for (guint i = 0; i < count; i++)
    if (!is_allowed(parameter, numbers[i])) return refuse(step, name, "is out of range", error);
  if ((parameter->kind == GPUFLOW_PARAMETER_INTEGER || parameter->kind == GPUFLOW_PARAMETER_FLAG) &&
      numbers[0] != (int)numbers[0])
    return refuse(step, name, "takes a whole number", error);

  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  GArray *values = setting_of(step, parameter)->numbers;
  if (values->len == count && (!count || memcmp(values->data, numbers, count * sizeof *numbers) == 0))
    return TRUE;
  g_array_append_vals(g_array_set_size(values, 0), numbers, count);
  step->is_stale = TRUE;
  return TRUE;
}

GArray *gpuflow_step_get(GpuflowStep *step, const char *name) {
  const GpuflowParameter *parameter = find_parameter(step->operation, name);
  if (!parameter) return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  const GArray *values = setting_of(step, parameter)->numbers;
  return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(double)), values->data, values->len);
}

gboolean gpuflow_step_set_text(GpuflowStep *step, const char *name, const char *text, GError **error) {
  const GpuflowParameter *parameter = find_parameter(step->operation, name);
  if (parameter && parameter->kind == GPUFLOW_PARAMETER_CHOICE) {
    guint i = 0;
    while (parameter->choices[i].name && g_strcmp0(parameter->choices[i].name, text) != 0) i++;
    return gpuflow_step_set(step, name, &(double){i}, 1, error);
  }
  if (!parameter || !is_text(parameter))
    return refuse(step, name, parameter ? "takes numbers" : "does not exist", error);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  GpuflowSetting *setting = setting_of(step, parameter);
  g_free(setting->text);
  setting->text = g_strdup(text);
  g_clear_pointer(&setting->file, g_bytes_unref);
  step->is_stale = TRUE;
  return TRUE;
}

char *gpuflow_step_get_text(GpuflowStep *step, const char *name) {
  const GpuflowParameter *parameter = find_parameter(step->operation, name);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  return parameter ? g_strdup(setting_of(step, parameter)->text) : NULL;
}

void gpuflow_step_want(GpuflowStep *step, const GpuflowLayout *result) {
  const GpuflowLayout wanted = result ? *result : (GpuflowLayout){0};
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  if (!gpuflow_layout_equal(&wanted, &step->wanted)) step->is_stale = TRUE;
  step->wanted = wanted;
}

void gpuflow_step_set_fields(GpuflowStep *step, gboolean has_fields) {
  if (!has_fields == !step->has_fields) return;
  step->has_fields = has_fields;
  if (step->program && step->program->heeds_fields) step->is_stale = TRUE;
}

gboolean gpuflow_step_get_placement(GpuflowStep *step, GpuflowPlacement *placement) {
  if (!step->program || !step->program->placement.width || step->program->changes_nothing) return FALSE;
  *placement = step->program->placement;
  return TRUE;
}

GpuflowResult gpuflow_step_get_result(GpuflowStep *step) {
  return step->operation->choose_result ? step->operation->choose_result(step) : step->operation->result;
}

gboolean gpuflow_step_check(GpuflowStep *step, GpuflowChain *chain, gboolean has_operand, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  gboolean has_text = FALSE;
  for (guint i = 0; i < step->operation->n_parameters; i++) {
    has_text |= is_text(&step->operation->parameters[i]);
    g_clear_pointer(&step->settings[i].file, g_bytes_unref);
  }
  if (!has_text) return TRUE;
  step->is_stale = TRUE;
  GpuflowLayout layout = gpuflow_layout_image(GPUFLOW_F32, 1, 1, 1, FALSE);
  g_autoptr(GpuflowProgram) program =
      gpuflow_program_build(&(GpuflowOrder){step->operation, step->settings, .is_trial = TRUE}, &layout,
                            has_operand ? &layout : NULL, error);
  if (!program || !program->source || !chain) return program != NULL;
  return chain->engine->backend->check_kernel(chain->engine->backend, program, error);
}

static gboolean update_program(GpuflowStep *step, const GpuflowLayout *input, const GpuflowLayout *operand,
                               GError **error) {
  GpuflowProgram *old = step->program;
  if (old && !step->is_stale && gpuflow_program_takes(old, input, operand)) return TRUE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  const GpuflowOrder order = {step->operation, step->settings, step->wanted.channels ? &step->wanted : NULL,
                              step->has_fields};
  GpuflowProgram *program = gpuflow_program_build(&order, input, operand, error);
  if (!program) return FALSE;
  if (!gpuflow_program_inherit(program, old)) step->position = 0;
  g_clear_pointer(&step->program, gpuflow_program_unref);
  step->program = program;
  step->is_stale = FALSE;
  return TRUE;
}

static gboolean is_paced(const GpuflowProgram *program) { return program->routine.pace.every != 0; }

gboolean gpuflow_step_get_timing(GpuflowStep *step, GpuflowTiming *timing) {
  if (!step->program || !is_paced(step->program)) return FALSE;
  GpuflowPace pace = {1, 1};
  double bytes = 0;
  for (const GpuflowProgram *stage = step->program; stage; stage = stage->next) {
    const GpuflowPace *own = &stage->routine.pace;
    for (const GpuflowTape *tape = stage->routine.tapes; tape < stage->routine.tapes + GPUFLOW_MAX_TAPES;
         tape++)
      bytes += (double)tape->row_size / (double)(MAX(tape->pace.every, 1) * pace.every);
    if (own->every) pace = (GpuflowPace){pace.first + (own->first - 1) * pace.every, pace.every * own->every};
    GpuflowGeometry geometry;
    gpuflow_layout_measure(&stage->output, &geometry);
    bytes += (double)geometry.size / (double)pace.every;
  }
  const gint64 position = step->program->state->position;
  *timing = (GpuflowTiming){pace, gpuflow_pace_count(pace, position) * pace.every - position, bytes};
  return TRUE;
}

gboolean gpuflow_step_prepare(GpuflowStep *step, const GpuflowLayout *input, GpuflowLayout *output,
                              GError **error) {
  if (!gpuflow_layout_check(input, error) || !update_program(step, input, NULL, error)) return FALSE;
  const GpuflowProgram *last = step->program;
  while (last->next) last = last->next;
  *output = gpuflow_program_result(
      last, is_paced(step->program) || input->format.kind == GPUFLOW_IMAGE ? 1 : (gint64)input->width);
  return TRUE;
}

GpuflowArray *gpuflow_step_record(GpuflowStep *step, GpuflowArray *input, GpuflowArray *operand,
                                  GError **error) {
  if (!input || gpuflow_array_is_empty(input)) return input;
  GpuflowEngine *engine = input->chain->engine;
  if (step->engine && step->engine != engine) gpuflow_step_restart(step);
  step->engine = engine;
  GpuflowNode node = {0};
  if (!update_program(step, &input->layout, operand ? &operand->layout : NULL, error) ||
      (operand &&
       !(node.operand = gpuflow_array_to_operand(gpuflow_array_ref(operand), input->chain, error)))) {
    gpuflow_array_unref(input);
    return NULL;
  }
  node.position = step->position;
  node.frames = 1;
  if (input->layout.format.kind == GPUFLOW_SIGNAL)
    step->position += node.frames = (gint64)input->layout.width;
  GpuflowProgram *program = node.program = step->program;
  g_clear_pointer(&step->report, gpuflow_report_free);
  if (program->changes_nothing && !program->next) {
    g_clear_pointer(&node.operand, gpuflow_array_unref);
    return input;
  }
  GpuflowArray *result = gpuflow_job_record(input, &node, &step->report);
  gboolean is_learning = program->routine.warm_up && program->state->n_recorded < program->routine.warm_up;
  if (is_learning) program->state->n_recorded++;
  if (step->report) step->report->is_learning = is_learning;
  return result;
}

GpuflowReport *gpuflow_step_take_report(GpuflowStep *step) { return g_steal_pointer(&step->report); }

void gpuflow_step_restart(GpuflowStep *step) {
  g_clear_pointer(&step->program, gpuflow_program_unref);
  g_clear_pointer(&step->report, gpuflow_report_free);
}

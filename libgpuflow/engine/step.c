#include <gpuflow/step.h>
#include <math.h>
#include <string.h>

#include "engine/chain.h"
#include "engine/job.h"

struct GpuflowStep {
  const GpuflowOperation *operation;
  GMutex lock;
  GArray **values;      /* under the lock */
  atomic_bool is_stale; /* they have changed since `program` was built */

  /* The recording thread's own. */
  GpuflowProgram *program;
  GpuflowEngine *engine; /* that holds the program's state */
};

GpuflowStep *gpuflow_step_new(const GpuflowOperation *operation) {
  GpuflowStep *step = g_new0(GpuflowStep, 1);
  step->operation = operation;
  g_mutex_init(&step->lock);
  step->values = g_new(GArray *, operation->n_parameters);
  for (guint i = 0; i < operation->n_parameters; i++) {
    const GpuflowParameter *parameter = &operation->parameters[i];
    step->values[i] = g_array_new(FALSE, FALSE, sizeof(double));
    if (parameter->kind != GPUFLOW_PARAMETER_NUMBERS) g_array_append_val(step->values[i], parameter->initial);
  }
  return step;
}

void gpuflow_step_free(GpuflowStep *step) {
  for (guint i = 0; i < step->operation->n_parameters; i++) g_array_unref(step->values[i]);
  g_free(step->values);
  g_clear_pointer(&step->program, gpuflow_program_unref);
  g_mutex_clear(&step->lock);
  g_free(step);
}

static const GpuflowParameter *find_parameter(const GpuflowOperation *operation, const char *name) {
  for (guint i = 0; i < operation->n_parameters; i++)
    if (g_str_equal(operation->parameters[i].name, name)) return &operation->parameters[i];
  return NULL;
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
  const char *problem = parameter ? NULL : "does not exist";
  if (parameter && parameter->kind != GPUFLOW_PARAMETER_NUMBERS && count != 1) problem = "takes one number";
  for (guint i = 0; !problem && i < count; i++)
    if (!is_allowed(parameter, numbers[i])) problem = "is out of range";
  if (problem) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The parameter \"%s\" of %s %s", name,
                step->operation->name, problem);
    return FALSE;
  }

  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  GArray *values = step->values[parameter - step->operation->parameters];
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
  const GArray *values = step->values[parameter - step->operation->parameters];
  return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(double)), values->data, values->len);
}

static gboolean update_program(GpuflowStep *step, const GpuflowLayout *input, GError **error) {
  if (step->program && !step->is_stale && gpuflow_program_takes(step->program, input)) return TRUE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&step->lock);
  GpuflowProgram *program = gpuflow_program_build(step->operation, step->values, input, error);
  if (!program) return FALSE;
  gpuflow_program_inherit(program, step->program);
  g_clear_pointer(&step->program, gpuflow_program_unref);
  step->program = program;
  step->is_stale = FALSE;
  return TRUE;
}

gboolean gpuflow_step_prepare(GpuflowStep *step, const GpuflowLayout *input, GpuflowLayout *output,
                              GError **error) {
  if (!gpuflow_layout_check(input, error) || !update_program(step, input, error)) return FALSE;
  *output = gpuflow_program_result(step->program, input);
  return TRUE;
}

static GpuflowProgram *get_program(GpuflowStep *step, GpuflowArray *input, GError **error) {
  GpuflowEngine *engine = input->chain->engine;
  if (step->engine && step->engine != engine) g_clear_pointer(&step->program, gpuflow_program_unref);
  step->engine = engine;
  return update_program(step, &input->layout, error) ? gpuflow_program_ref(step->program) : NULL;
}

GpuflowArray *gpuflow_step_record(GpuflowStep *step, GpuflowArray *input, GError **error) {
  GpuflowProgram *program = get_program(step, input, error);
  if (!program) {
    gpuflow_array_unref(input);
    return NULL;
  }
  if (!program->changes_nothing) return gpuflow_job_record(input, program);
  gpuflow_program_unref(program);
  return input;
}

void gpuflow_step_restart(GpuflowStep *step) { g_clear_pointer(&step->program, gpuflow_program_unref); }

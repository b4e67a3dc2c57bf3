/* Two steps on plain C arrays, fused and in place, on a GPU or else the CPU. Prints "0 0 1 0 1".
 *
 *   cc arrays.c $(pkg-config --cflags --libs gpuflow)
 */
#include <gpuflow/gpuflow.h>

static gboolean run(GError **error) {
  guint32 counts[] = {2, 4, 4, 8, 1};
  const float gains[] = {2, 1, 1.5F, 0.75F, 9};
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, error);
  if (!chain) return FALSE;
  g_autoptr(GpuflowStep) multiply = gpuflow_step_new(gpuflow_operation_find("multiply"));
  g_autoptr(GpuflowStep) detect = gpuflow_step_new(gpuflow_operation_find("changedetect"));
  g_autoptr(GpuflowArray) operand =
      gpuflow_array_wrap_vector(chain, GPUFLOW_F32, 5, GPUFLOW_PLACE_HOST, gains, error);
  if (!operand) return FALSE;

  GpuflowArray *array = gpuflow_array_wrap_vector(chain, GPUFLOW_U32, 5, GPUFLOW_PLACE_HOST, counts, error);
  array = gpuflow_step_record(multiply, array, operand, error);
  array = gpuflow_step_record(detect, array, NULL, error);
  if (!gpuflow_array_write(array, &(GpuflowView){GPUFLOW_PLACE_HOST, {(guint8 *)counts}}, error))
    return FALSE;
  g_print("%u %u %u %u %u\n", counts[0], counts[1], counts[2], counts[3], counts[4]);
  return TRUE;
}

int main(void) {
  g_autoptr(GError) error = NULL;
  if (!run(&error)) g_printerr("%s\n", error->message);
  return error != NULL;
}

/* Any text is an expression that runs, or is refused with a message. */
#include <gpuflow/gpuflow.h>

#include "target.h"

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size) {
  static const guint8 samples[96] = {0, 1, 2, 127, 128, 200, 255, 255, 255, 127};
  if (!size) return 0;
  g_autofree char *text = g_strndup((const char *)data + 1, size - 1);
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new("cpu", NULL);
  g_autoptr(GpuflowStep) step = gpuflow_step_new(gpuflow_operation_find("expr"));
  gpuflow_step_set_text(step, "expression", text, NULL);

  GpuflowType type = (data[0] & 15) % (GPUFLOW_F64 + 1);
  GpuflowLayout layout =
      data[0] & 16 ? gpuflow_layout_signal(type, 4, 3, FALSE) : gpuflow_layout_image(type, 2, 2, 3, FALSE);
  GpuflowView view = gpuflow_view_packed(&layout, GPUFLOW_PLACE_HOST, samples);
  g_autoptr(GpuflowArray) input = gpuflow_array_wrap(chain, &layout, &view, NULL, NULL);
  g_autoptr(GError) error = NULL;
  g_autoptr(GpuflowArray) result =
      gpuflow_step_record(step, gpuflow_array_ref(input), data[0] & 32 ? input : NULL, &error);
  if (result)
    g_assert(gpuflow_array_wait(result, &view, NULL));
  else
    assert_message(error, "*he expression*");
  return 0;
}

/* The element gpuposterize, as a plugin of its own. In this folder:
 *
 *   cc -O3 -shared -fPIC -I. posterize.c -o libgstposterize.so $(pkg-config --cflags --libs gpuflow-gst)
 */
#include <gpuflow/gst.h>

#define GPUFLOW_ARITHMETIC "posterize.h"
#include <gpuflow/define-formula.h>

/* It reads one value and one constant. */
GPUFLOW_DEFINE_FORMULA(posterize, 1, 1, GPUFLOW_STATELESS)

enum { STEP };

static const GpuflowParameter parameters[] = {
    [STEP] = {"step", "The height of a level", GPUFLOW_PARAMETER_NUMBER, .minimum = 1e-6, .maximum = 1e9,
              .initial = 32},
};

static gboolean build(GpuflowBuilder *builder, GError **error) {
  GpuflowCall call = {&posterize_formula, .constants = {gpuflow_builder_number(builder, STEP)},
                      .rounds = TRUE};
  gpuflow_builder_map(builder, &call);
  return TRUE;
}

static const GpuflowOperation posterize = {
    .name = "posterize",
    .summary = "Rounds each sample down to a multiple of a step",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .build = build,
};

static gboolean init(GstPlugin *plugin) { return gst_gpuflow_operation_register(plugin, &posterize); }

#define PACKAGE "posterize"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, posterize, "An example operation", init, "1.0",
                  "MIT/X11", PACKAGE, PACKAGE)

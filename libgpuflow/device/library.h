/* NVIDIA's libraries are opened on first use, so that gpuflow loads on a machine that has none. */
#pragma once

#include <gmodule.h>

/* For a list of functions given as X(name). A name is expanded first, since cuda.h maps many to a versioned
 * one. */
#define GPUFLOW_FUNCTION_FIELD(name) __typeof__(name) *name;
#define GPUFLOW_FUNCTION_NAME(name) G_STRINGIFY(name),

/* Fills `functions`, a struct of GPUFLOW_FUNCTION_FIELDs, from `names`, which ends with NULL. The library
 * stays open. `what` and `remedy` go into the error. */
GModule *gpuflow_library_open(const char *file, const char *const *names, gpointer functions,
                              const char *what, const char *remedy, GError **error);

/* The same for one of the CUDA toolkit's, which NVIDIA's installers leave off the loader's path. `helper`,
 * which may be NULL, is one that it opens by name. */
gboolean gpuflow_library_open_in_toolkit(const char *file, const char *helper, const char *const *names,
                                         gpointer functions, const char *what, GError **error);

/* What the process holds while its streams are at rest. */
#pragma once

#include <glib.h>

typedef enum { HEAP, DEVICE_MEMORY, RESIDENT, THREADS, DESCRIPTORS, N_RESOURCES } Resource;

extern const char *const resource_names[N_RESOURCES];

typedef struct {
  gint64 of[N_RESOURCES];
} Usage;

/* Call this first. It starts the program again with no caches of small blocks or of stacks, which count as in
 * use. */
void usage_init(char **argv);

/* Has the engine give back its idle memory first and, if no pipeline is left, its plans and tables. */
Usage usage_measure(void);

/* Random values for an operation's parameters. They are in range, but the step may yet refuse them. */
#pragma once

#include <gpuflow/operation.h>

#include "../support/frame.h"

#define ONE_IN(random, n) (g_rand_int_range(random, 0, n) == 0)
#define PICK(random, array) (array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))]

const Format *draw_format(GRand *random);

/* As gst_util_set_object_arg() takes it, for a step on frames like `input`. NULL for an unknown text. */
char *draw_value(GRand *random, const GpuflowParameter *parameter, const Frame *input);

/* The element and some settings, as stills_new() takes them. */
char *draw_element(GRand *random, const GpuflowOperation *operation, const Frame *input);

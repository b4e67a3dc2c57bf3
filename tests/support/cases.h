/* The settings that each operation is tried with. */
#pragma once

#include "frame.h"

/* Ends with NULL. */
extern const char *const all_cases[];

gboolean case_takes(const char *steps, const Format *format);

/* The case with each LIST replaced by a number for each channel of `format`. The caller owns the string. */
char *case_for_format(const char *steps, const Format *format);

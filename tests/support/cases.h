/* The settings that each operation is tried with. */
#pragma once

#include "frame.h"

/* Ends with NULL. */
extern const char *const all_cases[];

/* The elements that change a picture's size or format, or that may be a level out, which imaging/ checks.
 * DARK and FLAT stand for files: see stills.h. Each case takes frames of 37x11. */
typedef struct {
  const char *steps;
  Format formats[4]; /* up to one with no name */
} ImagingCase;

/* Ends with no steps. */
extern const ImagingCase imaging_cases[];

/* The elements that remember a signal's samples, which signals/ checks. Ends with NULL. */
extern const char *const signal_cases[];

gboolean case_takes(const char *steps, const Format *format);

/* The case with each LIST replaced by a number for each channel of `format`. The caller owns the string. */
char *case_for_format(const char *steps, const Format *format);

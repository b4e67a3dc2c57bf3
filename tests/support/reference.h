/* What the elements should give, worked out sample by sample from their reference page, in the plainest way.
 */
#pragma once

#include "frame.h"

/* An element and its properties, all as strings. The caller owns it. */
GstStructure *parse_step(const char *step);

typedef struct Reference Reference;

/* `steps` is as in gst-launch: "gpumultiply factor=2 ! gpuabs". It knows no automatic threshold that is not
 * 0. */
Reference *reference_new(const char *steps);
void reference_free(Reference *reference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reference, reference_free)

/* The result for the stream's next frame, which the caller owns. */
Frame *reference_run(Reference *reference, const Frame *input);

void reference_set(Reference *reference, guint step, const char *property, double value);

/* For the next runs. The frame stays the caller's. */
void reference_set_operand(Reference *reference, guint step, const Frame *operand);

#define EXPRESSION_OF_LETTERS "clamp((x-b)*a,c,d)"
#define EXPRESSION_OF_PLACES "x>50?column+3*row:7*channel"
#define EXPRESSION_OF_OPERAND "x/2-y"

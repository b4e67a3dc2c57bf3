/* How gpuflow's layouts look as tensors, and back. */
#pragma once

#include "core.h"
#include "dlpack.h"

enum { MAX_RANK = 3, NO_AXIS = -1 };

typedef struct {
  guint8 *data;
  int rank;
  int row_axis;                               /* whose stride is the pitch */
  int64_t sizes[MAX_RANK], strides[MAX_RANK]; /* the strides are in bytes */
} Shape;

/* numpy's name for the type. */
const char *type_name(GpuflowType type);

/* Has no bits if DLPack lacks the type. */
DlType type_to_dlpack(GpuflowType type);
gboolean type_from_dlpack(DlType theirs, GpuflowType *type);

guint count_planes(const GpuflowLayout *layout);

/* Of one plane, or of ALL_PLANES. Those fail unless they are alike, and lie at even steps. */
gboolean shape_find(Shape *shape, const GpuflowLayout *layout, const GpuflowView *view, gint plane);

/* Makes that plane or those planes of `view`, which is packed so far, be the tensor's. Raises ValueError if
 * the tensor does not fit. Axes of size 1 are ignored. */
gboolean shape_follow(const DlTensor *tensor, const GpuflowLayout *layout, GpuflowView *view, gint plane);

PyObject *new_tuple(const int64_t *sizes, int rank);

/* The part of DLPack's binary interface, version 1.0, that gpuflow uses. Debian 12's header is older, and
 * can't say that a tensor is read-only. */
#pragma once

#include <stdint.h>

#define DL_CAPSULE "dltensor_versioned"
#define DL_OLD_CAPSULE "dltensor"

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3 };
enum { DL_INT, DL_UINT, DL_FLOAT };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

typedef struct {
  int32_t type, index;
} DlDevice;

typedef struct {
  uint8_t code, bits;
  uint16_t lanes;
} DlType;

typedef struct {
  void *data;
  DlDevice device;
  int32_t rank;
  DlType type;
  int64_t *sizes, *strides; /* in samples; no strides means packed */
  uint64_t byte_offset;
} DlTensor;

typedef struct DlManaged {
  uint32_t major, minor;
  void *context;
  void (*release)(struct DlManaged *self);
  uint64_t flags;
  DlTensor tensor;
} DlManaged;

typedef struct DlOldManaged {
  DlTensor tensor;
  void *context;
  void (*release)(struct DlOldManaged *self);
} DlOldManaged;

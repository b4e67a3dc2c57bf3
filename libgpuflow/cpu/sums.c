#include "cpu/sums.h"

#include <gpuflow/toolchain.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "cpu/samples.h"
#include "cpu/schedule.h"

static GpuflowTally tally_of(guint64 count, guint64 nonzero, double least, double greatest, double sum,
                             double squares) {
  return (GpuflowTally){count, nonzero, gpuflow_rank(-least), gpuflow_rank(greatest), sum, squares};
}

G_STATIC_ASSERT(GPUFLOW_STRIP_LANES <= G_MAXINT16);

/* The sums are written in the forms that have instructions of their own: of distances between bytes, and of
 * products of signed shorts. */
GPUFLOW_VECTORISED static GpuflowTally add_up_bytes(const uint8_t *strip, int count) {
  const uint8_t first = strip[0];
  uint8_t least = first, greatest = first, below_lowest = G_MAXUINT8; /* the last is of those above 0 */
  for (int i = 0; i < count; i++) {
    const uint8_t x = strip[i], below = x - 1;
    least = MIN(least, x), greatest = MAX(greatest, x), below_lowest = MIN(below_lowest, below);
  }
  int sum = least * count;
  for (int i = 0; least < greatest && i < count; i++) sum += abs(strip[i] - least);
  /* A mask has one value besides 0, so its sum tells the rest. */
  if (greatest <= below_lowest + 1)
    return tally_of(count, sum / MAX(greatest, 1), least, greatest, sum, sum * greatest);
  int squares = 0;
  uint16_t nonzero = 0;
  for (int i = 0; i < count; i++) {
    const int16_t centred = (int16_t)(strip[i] - 128);
    squares += centred * centred, nonzero += (uint16_t)(centred != -128);
  }
  return tally_of(count, nonzero, least, greatest, sum, squares + 256 * sum - 128 * 128 * count);
}

GPUFLOW_VECTORISED static GpuflowTally add_up_shorts(const uint16_t *strip, int count) {
  uint16_t least = strip[0], greatest = strip[0], nonzero = 0;
  uint32_t sum = 0;
  uint64_t squares = 0;
  for (int i = 0; i < count; i++) {
    const uint16_t x = strip[i];
    nonzero += MIN(x, 1), sum += x, squares += (uint32_t)x * x;
    least = MIN(least, x), greatest = MAX(greatest, x);
  }
  return tally_of(count, nonzero, least, greatest, sum, (double)squares);
}

/* Every array has room for doubles, but for the last two. */
typedef struct {
  double *sum, *squares;
  void *least, *greatest;
  int *numbers, *nonzero;
} Arrays;

static Arrays arrays_of(const GpuflowSums *sums) {
  const gsize n = gpuflow_round_up(sums->width, 16);
  double *start = (double *)sums->memory;
  return (Arrays){
      start, start + n, start + 2 * n, start + 3 * n, (int *)(start + 4 * n), (int *)(start + 4 * n) + n};
}

#define PRAGMA(words) _Pragma(#words)

/* `at` is empty for one set of sums, or indexes them. */
#define ADD_SAMPLE(real, x, at)                                                            \
  const real number = x == x ? x : 0;                                                      \
  numbers at += x == x, nonzero at += number != 0;                                         \
  least at = x < least at ? x : least at, greatest at = x > greatest at ? x : greatest at; \
  sum at += number, squares at += (double)number * number

#define DEFINE_LOOPS(real)                                                                         \
  GPUFLOW_VECTORISED static GpuflowTally add_up_##real(const real *strip, int count) {             \
    int numbers = 0, nonzero = 0;                                                                  \
    real least = INFINITY, greatest = -INFINITY;                                                   \
    double sum = 0, squares = 0;                                                                   \
    PRAGMA(omp simd reduction(+ : numbers, nonzero, sum, squares) reduction(min : least)           \
               reduction(max : greatest))                                                          \
    for (int i = 0; i < count; i++) {                                                              \
      const real x = strip[i];                                                                     \
      ADD_SAMPLE(real, x, );                                                                       \
    }                                                                                              \
    return tally_of(numbers, nonzero, least, greatest, sum, squares);                              \
  }                                                                                                \
  GPUFLOW_VECTORISED static void wind_##real(const GpuflowSums *sums, int lane, const real *strip, \
                                             int count) {                                          \
    const Arrays arrays = arrays_of(sums);                                                         \
    double *sum = arrays.sum, *squares = arrays.squares;                                           \
    real *least = arrays.least, *greatest = arrays.greatest;                                       \
    int *numbers = arrays.numbers, *nonzero = arrays.nonzero;                                      \
    for (gssize n; count > 0; strip += n, count -= n, lane = 0) {                                  \
      n = MIN(count, sums->width - lane);                                                          \
      GPUFLOW_INDEPENDENT_LANES for (gssize i = 0; i < n; i++) {                                   \
        const real x = strip[i];                                                                   \
        ADD_SAMPLE(real, x, [lane + i]);                                                           \
      }                                                                                            \
    }                                                                                              \
  }

DEFINE_LOOPS(float)
DEFINE_LOOPS(double)

GpuflowTally gpuflow_cpu_add_up(GpuflowLane lane, const void *strip, int count) {
  if (lane == GPUFLOW_BYTES) return add_up_bytes(strip, count);
  if (lane == GPUFLOW_SHORTS) return add_up_shorts(strip, count);
  return lane == GPUFLOW_DOUBLES ? add_up_double(strip, count) : add_up_float(strip, count);
}

void gpuflow_sums_reset(const GpuflowSums *sums) {
  const Arrays arrays = arrays_of(sums);
  memset(sums->memory, 0, gpuflow_round_up(sums->width, 16) * GPUFLOW_SUMS_SIZE);
  gpuflow_cpu_fill(sums->wide, sums->wide ? (void *)&(double){INFINITY} : &(float){INFINITY}, sums->width,
                   arrays.least);
  gpuflow_cpu_fill(sums->wide, sums->wide ? (void *)&(double){-INFINITY} : &(float){-INFINITY}, sums->width,
                   arrays.greatest);
}

void gpuflow_sums_add(const GpuflowSums *sums, int first_lane, const void *strip, int count) {
  sums->wide ? wind_double(sums, first_lane, strip, count) : wind_float(sums, first_lane, strip, count);
}

GPUFLOW_INLINE double number_at(GpuflowLane lane, const void *strip, int index) {
  if (lane == GPUFLOW_SHORTS) return ((const uint16_t *)strip)[index];
  return lane == GPUFLOW_DOUBLES ? ((const double *)strip)[index] : ((const float *)strip)[index];
}

GpuflowTally gpuflow_sums_total(const GpuflowSums *sums, int first, int period) {
  const Arrays arrays = arrays_of(sums);
  guint64 numbers = 0, nonzero = 0;
  double least = INFINITY, greatest = -INFINITY, sum = 0, squares = 0;
  for (int i = first; i < sums->width; i += period) {
    numbers += arrays.numbers[i], nonzero += arrays.nonzero[i];
    sum += arrays.sum[i], squares += arrays.squares[i];
    least = MIN(least, number_at(sums->wide, arrays.least, i));
    greatest = MAX(greatest, number_at(sums->wide, arrays.greatest, i));
  }
  return tally_of(numbers, nonzero, least, greatest, sum, squares);
}

GPUFLOW_INLINE void find_bins_of(GpuflowLane lane, const void *strip, int count,
                                 const GpuflowConstant *constants, int *restrict bins) {
  for (int i = 0; i < count; i++) {
    const double x = number_at(lane, strip, i);
    bins[i] = gpuflow_tally_bin(constants, x == x ? x : 0) | (x == x ? 0 : -1);
  }
}

GPUFLOW_VECTORISED static void find_bins(GpuflowLane lane, const void *strip, int count,
                                         const GpuflowConstant *restrict constants, int *restrict bins) {
  if (lane == GPUFLOW_SHORTS) find_bins_of(GPUFLOW_SHORTS, strip, count, constants, bins);
  if (lane == GPUFLOW_FLOATS) find_bins_of(GPUFLOW_FLOATS, strip, count, constants, bins);
  if (lane == GPUFLOW_DOUBLES) find_bins_of(GPUFLOW_DOUBLES, strip, count, constants, bins);
}

void gpuflow_cpu_find_bins(GpuflowLane lane, const void *strip, int count, const GpuflowConstant *constants,
                           int *bins) {
  find_bins(lane, strip, count, constants, bins);
}

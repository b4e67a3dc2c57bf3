// How a CUDA thread moves its tile, a few neighbouring pixels of one row, between memory and registers.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_TILE_CUH)
#define GPUFLOW_KERNELS_TILE_CUH

#include "kernels/samples.h"
#include "kernels/table.h"

// What is known of a tile when the kernel is compiled.
enum Fit {
  UNKNOWN,
  WHOLE,  // it is aligned, and inside the row
  RAGGED, // it starts inside an image's row, and is not likely to be whole
};

struct Tile {
  int64_t column;
  uint32_t row;
  const char *tasks; // what links in the table count from
  uint32_t peers;    // for the thread's own tile: a bit for each thread of its warp that has one
  Fit fit;
  uint32_t
      ahead; // the columns to a tile that the thread will want soon, if too few are at work to hide that wait
};

// One value at each place of a tile.
template <class T, int N>
struct Lanes {
  T lane[N];
  __device__ T &operator[](int i) { return lane[i]; }
  __device__ const T &operator[](int i) const { return lane[i]; }
};

// The bytes that a tile has in one plane.
template <int BYTES>
struct alignas(BYTES % 16 == 0  ? 16
               : BYTES % 8 == 0 ? 8
                                : 4) Words {
  uint32_t word[BYTES / 4];
};

template <int BYTES>
GPUFLOW_INLINE bool is_whole(const GpuflowPort &port, const uint8_t *at, int64_t offset) {
  return __builtin_expect(
      offset >= 0 && offset + BYTES <= port.row_bytes && (uint64_t)at % alignof(Words<BYTES>) == 0, 1);
}

// Through the cache, which then serves a gather's second read of it, even from the host's memory.
template <int BYTES>
GPUFLOW_INLINE Words<BYTES> read_only(const Words<BYTES> *at) {
  Words<BYTES> words;
#pragma unroll
  for (int i = 0; i < BYTES / alignof(Words<BYTES>); i++) {
    if constexpr (BYTES % 16 == 0)
      ((uint4 *)&words)[i] = __ldg((const uint4 *)at + i);
    else if constexpr (BYTES % 8 == 0)
      ((uint2 *)&words)[i] = __ldg((const uint2 *)at + i);
    else
      words.word[i] = __ldg(at->word + i);
  }
  return words;
}

// The words that hold the bytes, and one more, become the bytes.
template <int BYTES>
GPUFLOW_INLINE Words<BYTES> shifted(const uint32_t (&aligned)[BYTES / 4 + 1], int skew) {
  Words<BYTES> words;
#pragma unroll
  for (int i = 0; i < BYTES / 4; i++) words.word[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * skew);
  return words;
}

// `offset` may be unaligned and may reach past either end of the row; bytes out there are arbitrary. No word
// is read unless it holds a byte of the row.
template <int BYTES>
GPUFLOW_INLINE Words<BYTES> load(const GpuflowPort &port, uint32_t row, int64_t offset, Fit fit) {
  const uint8_t *start = port.data + row * port.pitch, *at = start + offset;
  uint32_t aligned[BYTES / 4 + 1];
  if (fit == RAGGED) {
    const uint32_t skew = (uint64_t)start % 4, last = (skew + (uint32_t)port.row_bytes - 1) / 4;
#pragma unroll
    for (int i = 0; i <= BYTES / 4; i++)
      aligned[i] = __ldg((const uint32_t *)(start - skew) + min((uint32_t)offset / 4 + i, last));
    return shifted<BYTES>(aligned, skew);
  }
  if (fit == WHOLE || is_whole<BYTES>(port, at, offset)) return read_only((const Words<BYTES> *)at);

  const int skew = (uint64_t)at % 4;
  const int first = (int)max(-offset, 0LL) + skew,
            end = (int)min(port.row_bytes - offset, (int64_t)BYTES) + skew;
#pragma unroll
  for (int i = 0; i <= BYTES / 4; i++)
    aligned[i] = 4 * i + 4 > first && 4 * i < end ? __ldg((const uint32_t *)(at - skew) + i) : 0;
  return shifted<BYTES>(aligned, skew);
}

GPUFLOW_INLINE void prefetch(const GpuflowPort &port, uint32_t row, int64_t offset) {
  if (offset < port.row_bytes)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(port.data + row * port.pitch + offset));
}

// Up to three.
GPUFLOW_INLINE void store_bytes(uint8_t *at, uint32_t word, int count) {
#pragma unroll
  for (int i = 0; i < 3; i++)
    if (i < count) at[i] = word >> 8 * i;
}

template <int BYTES>
GPUFLOW_INLINE void store(const GpuflowPort &port, uint32_t row, bool is_last_row, int64_t offset,
                          const Words<BYTES> &words, Fit fit) {
  uint8_t *at = port.data + row * port.pitch + offset;
  __builtin_assume(__isGlobal(at));
  if (fit == WHOLE || is_whole<BYTES>(port, at, offset)) {
    *(Words<BYTES> *)at = words;
  } else {
    const int end = (int)min(port.row_bytes - offset, (int64_t)BYTES), head = -(uint64_t)at % 4;
    store_bytes(at, words.word[0], min(head, end));
    uint32_t tail = 0;
#pragma unroll
    for (int i = 0; i < BYTES / 4; i++) {
      const uint32_t word = __funnelshift_r(words.word[i], words.word[min(i + 1, BYTES / 4 - 1)], 8 * head);
      if (head + 4 * i + 4 <= end) ((uint32_t *)(at + head))[i] = word;
      if (head + 4 * i <= end) tail = word;
    }
    if (end > head) store_bytes(at + end - (end - head) % 4, tail, (end - head) % 4);
  }
  if (offset + BYTES >= port.row_bytes) gpuflow_port_pad(&port, row, is_last_row);
}

// What gpuflow_decode_f32() gives, with one instruction to pick the bytes where the compiler would spend
// three.
template <GpuflowType TYPE>
GPUFLOW_INLINE float unsigned_to_float(uint32_t word, int at) {
  const int low = TYPE == GPUFLOW_U16_BE ? at + 1 : at, high = TYPE == GPUFLOW_U8    ? 4
                                                               : TYPE == GPUFLOW_U16 ? at + 1
                                                                                     : at;
  return __uint_as_float(__byte_perm(word, 0x4b000000, 0x7400 | high << 4 | low)) - 8388608.0F;
}

// Takes one component out of a plane's bytes: its first sample is at OFFSET, the next STEP further on.
template <class T, GpuflowType TYPE, int OFFSET, int STEP, int BYTES>
GPUFLOW_INLINE Lanes<T, BYTES / STEP> unpack(const Words<BYTES> &words) {
  Lanes<T, BYTES / STEP> values;
#pragma unroll
  for (int i = 0; i < BYTES / STEP; i++) {
    const int at = OFFSET + i * STEP, last = (at + gpuflow_type_size(TYPE) - 1) / 4;
    if (sizeof(T) == 4 && (TYPE == GPUFLOW_U8 || TYPE == GPUFLOW_U16 || TYPE == GPUFLOW_U16_BE))
      values[i] = unsigned_to_float<TYPE>(words.word[at / 4], at % 4);
    else if (sizeof(T) == 4)
      values[i] = gpuflow_decode_f32(words.word[at / 4] >> at % 4 * 8, TYPE);
    else
      values[i] =
          gpuflow_decode_f64(((uint64_t)words.word[last] << 32 | words.word[at / 4]) >> at % 4 * 8, TYPE);
  }
  return values;
}

// The reverse, into words that start as zeros.
template <GpuflowType TYPE, int OFFSET, int STEP, class T, int BYTES>
GPUFLOW_INLINE void pack(Words<BYTES> &words, const Lanes<T, BYTES / STEP> &values) {
#pragma unroll
  for (int i = 0; i < BYTES / STEP; i++) {
    const int at = OFFSET + i * STEP, last = (at + gpuflow_type_size(TYPE) - 1) / 4;
    const uint64_t bits =
        sizeof(T) == 4 ? gpuflow_encode_f32(values[i], TYPE) : gpuflow_encode_f64(values[i], TYPE);
    words.word[at / 4] |= (uint32_t)(bits << at % 4 * 8);
    if (last != at / 4) words.word[last] |= (uint32_t)(bits << at % 4 * 8 >> 32);
  }
}

// A packed 4:2:2 row of odd width has room for one luma sample too many.
template <class T, int N>
GPUFLOW_INLINE Lanes<T, N> zero_past_end(Lanes<T, N> values, const GpuflowTask &task, Tile tile) {
#pragma unroll
  for (int i = 1; i < N; i += 2)
    if (tile.column + i == task.columns) values[i] = 0;
  return values;
}

// State has aligned rows that hold a whole number of tiles, so it needs none of the checks above.
template <class T, GpuflowType TYPE, int SIZE, int N>
GPUFLOW_INLINE Lanes<T, N> recall(const GpuflowMemo &memo, uint32_t row, int64_t column) {
  Words<N * SIZE> words = {};
  if (memo.age) words = *(const Words<N * SIZE> *)(memo.data + row * memo.pitch + column * SIZE);
  return unpack<T, TYPE, 0, SIZE>(words);
}

template <GpuflowType TYPE, int SIZE, class T, int N>
GPUFLOW_INLINE void remember(const GpuflowMemo &memo, uint32_t row, int64_t column, int64_t columns,
                             Lanes<T, N> values) {
  if (!memo.data) return;
  if (column + N > columns) { // a longer buffer's places lie past this one's end
    const Lanes<T, N> old = recall<T, TYPE, SIZE, N>(memo, row, column);
#pragma unroll
    for (int i = 0; i < N; i++)
      if (column + i >= columns) values[i] = old[i];
  }
  Words<N * SIZE> words = {};
  pack<TYPE, 0, SIZE, T>(words, values);
  *(Words<N * SIZE> *)(memo.data + row * memo.pitch + column * SIZE) = words;
}

template <GpuflowType TYPE, int SIZE, class T, int N>
GPUFLOW_INLINE Lanes<T, N> exchange(const GpuflowMemo &memo, uint32_t row, int64_t column,
                                    const Lanes<T, N> &values) {
  Words<N * SIZE> *at = (Words<N * SIZE> *)(memo.data + row * memo.pitch + column * SIZE), old = {},
                  fresh = {};
  __builtin_assume(__isGlobal(at));
  pack<TYPE, 0, SIZE, T>(fresh, values);
  if (memo.age) old = *at;
  // A store to a line whose load is still on its way makes the kernel three times slower. This changes no
  // byte, since an age is never negative, but the compiler can't know that, so the store waits for the load.
#pragma unroll
  for (int i = 0; i < N * SIZE / 4; i++)
    fresh.word[i] = __byte_perm(fresh.word[i], old.word[i], 0x3210 + (memo.age < 0));
  if (memo.data) *at = fresh;
  return unpack<T, TYPE, 0, SIZE>(old);
}

// Keeps the frame, and at the end of a round turns each frame kept into its sum with the later ones.
template <GpuflowType TYPE, int SIZE, class T, int N>
GPUFLOW_INLINE Lanes<T, N> last_round(const GpuflowMemo &memo, uint32_t rows, uint32_t row, int64_t column,
                                      const Lanes<T, N> &values) {
  const int64_t turn = rows * memo.pitch, offset = row * memo.pitch + column * SIZE;
  const auto get = [&](const uint8_t *at) {
    return unpack<T, TYPE, 0, SIZE>(*(const Words<N * SIZE> *)(at + offset));
  };
  const auto put = [&](uint8_t *at, const Lanes<T, N> &lanes) {
    Words<N * SIZE> words = {};
    pack<TYPE, 0, SIZE, T>(words, lanes);
    *(Words<N * SIZE> *)(at + offset) = words;
  };
  const Lanes<T, N> rest = memo.age && !memo.first_turn ? get(memo.data + turn) : Lanes<T, N>{};
  put(memo.data, values);
  if (!memo.first_turn) return rest;
  double sums[N];
#pragma unroll
  for (int i = 0; i < N; i++) sums[i] = values[i];
  for (uint8_t *at = memo.data - turn; at > memo.first_turn; at -= turn) {
    Lanes<T, N> kept = get(at);
#pragma unroll
    for (int i = 0; i < N; i++) kept[i] = (T)(sums[i] += kept[i]);
    put(at, kept);
  }
  return rest;
}

#endif

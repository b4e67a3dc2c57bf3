/* Finds a mask's 8-connected regions.
 *
 * The mask is packed into bits, and taken in words of 32 columns by two rows. Neighbouring columns of a word
 * that have a bit in either row are connected, so each such run is one node. Nodes that touch are joined into
 * trees, whose root is the lowest of them whatever the order of the joins. */

enum { MOST_REGIONS = 64, MOST_ZONES = 32, RUNS_IN_WORD = 16, MARK_TINT = 128, MARK_BOX = 255 };

typedef struct {
  double x, y;
} Corner;

typedef struct {
  uint32_t first, count; /* of its corners */
  uint32_t name;         /* the host's: a zone's name, from the start of the settings, */
  uint32_t watched;      /* and its pixels that are not ignored */
} Polygon;

/* The zones' polygons follow, then the ignored ones, then all their corners. */
typedef struct {
  int32_t width, height, words, bands;
  uint32_t min_area, n_zones, n_ignored, line_width;
  uint32_t watched, wants_updates; /* the host's, as is the rest */
  double trigger, hold;
} Settings;

typedef struct {
  uint32_t upper, lower;
} Word;

/* Inclusive. A root's are those of its whole region, once that has been measured. */
typedef struct {
  uint32_t left, top, right, bottom, area, zones;
} Extent;

typedef struct {
  uint32_t parent;
  Extent extent;
} Node;

typedef struct {
  uint64_t largest[MOST_REGIONS]; /* in order: an area, and below it the complement of its root; or 0 */
  Extent regions[MOST_REGIONS];
  uint32_t changed[MOST_ZONES];
} Findings;

#ifdef __CUDACC__
#define count_bits(bits) __popc(bits)
#define lowest_bit(bits) (__ffs(bits) - 1)
#else
#define count_bits(bits) __builtin_popcount(bits)
#define lowest_bit(bits) __builtin_ctz(bits)
#endif

GPUFLOW_INLINE const Settings *settings_of(const GpuflowWork *work) {
  return (const Settings *)work->settings;
}

GPUFLOW_INLINE uint32_t count_words(const Settings *settings) {
  return (uint32_t)settings->words * settings->bands;
}

GPUFLOW_INLINE Word *word_at(const GpuflowWork *work, uint32_t index) { return (Word *)work->memory + index; }

/* Most words have one run or none, so first runs lie together. */
GPUFLOW_INLINE Node *node_at(const GpuflowWork *work, uint32_t node) {
  const uint32_t n_words = count_words(settings_of(work));
  return (Node *)word_at(work, n_words) + (node % RUNS_IN_WORD * n_words + node / RUNS_IN_WORD);
}

GPUFLOW_INLINE uint32_t first_run(uint32_t bits) { return bits & ~(bits + (bits & (0 - bits))); }

/* The node that a column of a word, which has a bit there, is in. */
GPUFLOW_INLINE uint32_t node_of(uint32_t index, Word word, int column) {
  const uint32_t bits = word.upper | word.lower;
  return index * RUNS_IN_WORD + count_bits(bits & ~(bits << 1) & ((2U << column) - 1)) - 1;
}

/* The pixels of a row's word whose centres are inside a polygon, by the even-odd rule. */
GPUFLOW_INLINE uint32_t bits_inside(const Settings *settings, uint32_t index, int word, int row) {
  const Polygon *polygons = (const Polygon *)(settings + 1);
  const Corner *corners =
      (const Corner *)(polygons + settings->n_zones + settings->n_ignored) + polygons[index].first;
  const double y = row + 0.5;
  uint32_t bits = 0;
  for (uint32_t i = 0, j = polygons[index].count - 1; i < polygons[index].count; j = i++) {
    if ((corners[i].y <= y) == (corners[j].y <= y)) continue;
    /* From the upper end, so that two zones that share an edge share out its pixels. */
    const Corner a = corners[corners[i].y <= y ? i : j], b = corners[corners[i].y <= y ? j : i];
    const double from = ceil(a.x + (y - a.y) * (b.x - a.x) / (b.y - a.y) - 0.5) - 32.0 * word;
    bits ^= from <= 0 ? ~0U : from < 32 ? ~0U << (int)from : 0;
  }
  return bits;
}

GPUFLOW_INLINE uint32_t bits_watched(const Settings *settings, int word, int row) {
  uint32_t bits = settings->n_zones ? 0 : ~0U;
  for (uint32_t i = 0; i < settings->n_zones; i++) bits |= bits_inside(settings, i, word, row);
  for (uint32_t i = 0; i < settings->n_ignored; i++)
    bits &= ~bits_inside(settings, settings->n_zones + i, word, row);
  const uint32_t left = settings->width - 32 * word;
  return left < 32 ? bits & ~(~0U << left) : bits;
}

/* A mask's rows are padded to four bytes, with zeros. */
GPUFLOW_INLINE uint32_t read_bits(const GpuflowWork *work, int word, int row) {
  const Settings *settings = settings_of(work);
  if (row >= settings->height) return 0;
  const uint32_t *fours = (const uint32_t *)(work->inputs[0].data + row * work->inputs[0].pitch) + 8 * word;
  const int count = (settings->width + 3) / 4 - 8 * word;
  uint32_t bits = 0, any = 0, read[8];
  if (count >= 8)
    for (int i = 0; i < 8; i++) any |= read[i] = fours[i];
  else
    for (int i = 0; i < 8; i++) any |= read[i] = i < count ? fours[i] : 0;
  if (!any) return 0;
  for (int i = 0; i < 8; i++) bits |= (read[i] & 0x01010101) * 0x10204080 >> 28 << 4 * i;
  return bits & bits_watched(settings, word, row);
}

GPUFLOW_PHASE(pack) {
  for (int x = first; x < end; x++) {
    const uint32_t index = y * settings_of(work)->words + x;
    const Word word = {read_bits(work, x, 2 * y), read_bits(work, x, 2 * y + 1)};
    *word_at(work, index) = word;
    for (uint32_t bits = word.upper | word.lower, node = index * RUNS_IN_WORD; bits; node++) {
      const uint32_t run = first_run(bits), left = 32 * x + lowest_bit(run), top = 2 * y;
      const Node alone = {
          node,
          {left, top + !(word.upper & run), left + count_bits(run) - 1, top + !!(word.lower & run),
           (uint32_t)(count_bits(word.upper & run) + count_bits(word.lower & run)), 0}};
      *node_at(work, node) = alone;
      bits ^= run;
    }
  }
}

/* It halves the path as it goes. */
GPUFLOW_INLINE uint32_t find_root(const GpuflowWork *work, uint32_t node) {
  uint32_t parent = gpuflow_atomic_read(&node_at(work, node)->parent);
  while (parent != node) {
    const uint32_t above = gpuflow_atomic_read(&node_at(work, parent)->parent);
    if (above != parent) gpuflow_atomic_min(&node_at(work, node)->parent, above);
    node = parent, parent = above;
  }
  return node;
}

/* If the higher root gets another parent meanwhile, that is joined in its place. */
GPUFLOW_INLINE void join_nodes(const GpuflowWork *work, uint32_t a, uint32_t b) {
  while ((a = find_root(work, a)) != (b = find_root(work, b))) {
    const uint32_t low = a < b ? a : b, high = a < b ? b : a;
    a = low, b = gpuflow_atomic_min(&node_at(work, high)->parent, low);
    if (b == high) return;
  }
}

GPUFLOW_PHASE(join) {
  const int words = settings_of(work)->words;
  for (int x = first; x < end; x++) {
    const uint32_t index = y * words + x, up = index - words, ours = index * RUNS_IN_WORD;
    const Word word = *word_at(work, index), none = {0, 0};
    if (!(word.upper | word.lower)) continue;
    const Word left = x ? *word_at(work, index - 1) : none, above = y ? *word_at(work, up) : none;
    const Word above_left = x && y ? *word_at(work, up - 1) : none;
    const Word above_right = y && x + 1 < words ? *word_at(work, up + 1) : none;
    /* A join that the neighbours' own joins imply is left out, which inside a large region is half of them.
     */
    const bool is_implied = (word.upper & above.lower & 1) && (left.upper & above_left.lower) >> 31;
    if (((word.upper | word.lower) & 1) && (left.upper | left.lower) >> 31 && !is_implied)
      join_nodes(work, ours, node_of(index - 1, left, 31));
    if ((word.upper & 1) && above_left.lower >> 31 && !(above.lower & 1))
      join_nodes(work, ours, node_of(up - 1, above_left, 31));
    if (word.upper >> 31 && (above_right.lower & 1) && !(above.lower >> 31))
      join_nodes(work, node_of(index, word, 31), (up + 1) * RUNS_IN_WORD);
    for (uint32_t bits = word.upper | word.lower, node = ours; bits; bits ^= first_run(bits), node++) {
      const uint32_t top = word.upper & first_run(bits);
      for (uint32_t touched = (top | top << 1 | top >> 1) & above.lower; touched;
           touched ^= first_run(touched))
        join_nodes(work, node, node_of(up, above, lowest_bit(touched)));
    }
  }
}

GPUFLOW_PHASE(measure) {
  for (int x = first; x < end; x++) {
    const uint32_t index = y * settings_of(work)->words + x;
    const Word word = *word_at(work, index);
    for (uint32_t bits = word.upper | word.lower, node = index * RUNS_IN_WORD; bits;
         bits ^= first_run(bits), node++) {
      const uint32_t root = find_root(work, node);
      if (root == node) continue;
      gpuflow_atomic_min(&node_at(work, node)->parent, root);
      const Extent part = node_at(work, node)->extent;
      Extent *whole = &node_at(work, root)->extent;
      gpuflow_atomic_add(&whole->area, part.area);
      if (part.left < gpuflow_atomic_read(&whole->left)) gpuflow_atomic_min(&whole->left, part.left);
      if (part.top < gpuflow_atomic_read(&whole->top)) gpuflow_atomic_min(&whole->top, part.top);
      if (part.right > gpuflow_atomic_read(&whole->right)) gpuflow_atomic_max(&whole->right, part.right);
      if (part.bottom > gpuflow_atomic_read(&whole->bottom)) gpuflow_atomic_max(&whole->bottom, part.bottom);
    }
  }
}

/* Each place keeps the greater key and hands the lesser down, which sorts them whatever the order of arrival.
 */
GPUFLOW_INLINE void enter_largest(Findings *findings, uint64_t key) {
  if (key < gpuflow_atomic_read(&findings->largest[MOST_REGIONS - 1])) return;
  for (int i = 0; key && i < MOST_REGIONS; i++) {
    if (key < gpuflow_atomic_read(&findings->largest[i])) continue;
    const uint64_t old = gpuflow_atomic_max(&findings->largest[i], key);
    if (old < key) key = old;
  }
}

GPUFLOW_PHASE(count) {
  const Settings *settings = settings_of(work);
  Findings *findings = (Findings *)work->report;
  for (int x = first; x < end; x++) {
    const uint32_t index = y * settings->words + x;
    const Word word = *word_at(work, index);
    for (uint32_t bits = word.upper | word.lower, node = index * RUNS_IN_WORD; bits;
         bits ^= first_run(bits), node++) {
      const uint32_t root = node_at(work, node)->parent;
      Extent *whole = &node_at(work, root)->extent;
      if (whole->area < settings->min_area) continue;
      if (root == node) enter_largest(findings, (uint64_t)whole->area << 32 | ~root);
      if (root == node && !settings->n_zones) gpuflow_atomic_add(&findings->changed[0], whole->area);
      for (uint32_t zone = 0; zone < settings->n_zones; zone++) {
        const uint32_t area =
            count_bits(word.upper & first_run(bits) & bits_inside(settings, zone, x, 2 * y)) +
            count_bits(word.lower & first_run(bits) & bits_inside(settings, zone, x, 2 * y + 1));
        if (!area) continue;
        gpuflow_atomic_add(&findings->changed[zone], area);
        if (!(gpuflow_atomic_read(&whole->zones) >> zone & 1)) gpuflow_atomic_or(&whole->zones, 1U << zone);
      }
    }
  }
}

GPUFLOW_PHASE(list) {
  Findings *findings = (Findings *)work->report;
  for (int i = first; i < end; i++)
    if (findings->largest[i]) findings->regions[i] = node_at(work, ~(uint32_t)findings->largest[i])->extent;
}

/* The last two phases draw the marks for an overlay. This one takes four pixels a place. */
GPUFLOW_PHASE(tint) {
  const Word *words = word_at(work, y / 2 * settings_of(work)->words);
  uint32_t *fours = (uint32_t *)(work->outputs[0].data + y * work->outputs[0].pitch);
  for (int x = first; x < end; x++) {
    const uint32_t bits = (y % 2 ? words[x / 8].lower : words[x / 8].upper) >> x % 8 * 4 & 15;
    fours[x] = (bits * 0x00204081 & 0x01010101) * MARK_TINT;
  }
}

/* A row for each region, whose sides the columns share out. */
GPUFLOW_PHASE(box) {
  const Extent box = ((const Findings *)work->report)->regions[y];
  const GpuflowPort marks = work->outputs[0];
  const uint32_t width = box.right - box.left + 1, height = box.bottom - box.top + 1;
  for (uint32_t line = 0; box.area && line < settings_of(work)->line_width; line++) {
    for (uint32_t i = first; line < height && i < (uint32_t)end && i < width; i++)
      marks.data[(box.top + line) * marks.pitch + box.left + i] =
          marks.data[(box.bottom - line) * marks.pitch + box.left + i] = MARK_BOX;
    for (uint32_t i = first; line < width && i < (uint32_t)end && i < height; i++)
      marks.data[(box.top + i) * marks.pitch + box.left + line] =
          marks.data[(box.top + i) * marks.pitch + box.right - line] = MARK_BOX;
  }
}

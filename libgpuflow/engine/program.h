/* A program is what a step does to one layout with one set of parameters. It never changes, so recording a
 * step is taking a reference to it. Its instructions say which kernel is needed; its constants go into the
 * launch's table. */
#pragma once

#include <gpuflow/block.h>
#include <gpuflow/operation.h>

#include "base/spin.h"

typedef enum {
  GPUFLOW_LOAD,     /* a component of an array */
  GPUFLOW_PICK,     /* the same, sample by sample, from an operand that is arranged another way */
  GPUFLOW_FIGURE,   /* the float of an operand that `component` says, at every place */
  GPUFLOW_PATCH,    /* its first input; or where its second is NaN, the operand's float that its third says */
  GPUFLOW_RESIZE,   /* a component of the pass's input, which has another size; see kernels/resize.h */
  GPUFLOW_STORE,    /* a plane of an array; its inputs are the plane's components, in their order */
  GPUFLOW_CONSTANT, /* followed in the constants, if `woven`, by a link to a list by channel */
  GPUFLOW_IS_FIRST,
  GPUFLOW_COLUMN, /* its constant is the frames before this buffer */
  GPUFLOW_ROW,
  GPUFLOW_COLUMN_PARITY, /* `component` is the first column's */
  GPUFLOW_ROW_PARITY,
  GPUFLOW_TABLE,   /* a state that the program fills, and nothing changes */
  GPUFLOW_EARLIER, /* swaps its input with one of `period` states, which take turns */
  GPUFLOW_AROUND,  /* has no value, but for the next one to read */
  GPUFLOW_NEAR,
  GPUFLOW_RESAMPLE,
  GPUFLOW_BEFORE,
  GPUFLOW_WINDOW, /* its constants are the weights, if its formula takes them */
  GPUFLOW_TALLY,  /* has no value; its constants are as kernels/tally.h says */
  GPUFLOW_MARK,   /* likewise, with kernels/mark.h */
  GPUFLOW_CAST,   /* between float and double */
  GPUFLOW_APPLY,  /* followed in the constants, if `optional`, by whether it is skipped */
} GpuflowOpcode;

/* Its value is known by its index. It is hashed as bytes, so it has no padding. */
typedef struct {
  const GpuflowFormula *formula;
  union {
    double low;   /* with `high`, what it rounds into, if it `rounds` */
    double start; /* of a window */
  };
  double high;
  GpuflowValue inputs[GPUFLOW_MAX_INPUTS];
  guint32 constant; /* the index of its first */
  union {
    guint32 memo; /* the index of its state, if it `remembers` */
    struct {
      guint8 sampling, taps; /* the most, or 0 for many */
    } axes[2];               /* of a resize: across, and down */
  };
  union {
    guint32 port; /* in a pass, the plane that it loads or stores */
    struct {
      guint16 column, row;
    } near; /* from the square's corner */
  };
  guint8 opcode, n_inputs;
  union {
    guint8 component;
    guint8 radius;   /* of a window */
    guint8 is_small; /* of a tally: a float holds the sum of a tile's squares exactly */
  };
  union {
    guint8 wide; /* double, not float */
    guint8 lane; /* GpuflowLane, in the CPU's own copy */
  };
  guint8 x_shift, y_shift;
  guint8 rounds, woven, remembers;
  union {
    guint8 optional;
    guint8 mirrors;   /* of a square */
    guint8 by_fields; /* of a resampling or a resize */
    guint8 sums;      /* of an earlier frame: see gpuflow_builder_last_round() */
  };
  union {
    guint8 memo_type;   /* GpuflowType */
    guint8 sample_type; /* of a window, a square or a tally: a GpuflowType that holds its input */
  };
  guint8 from_operand;
} GpuflowInstruction;

G_STATIC_ASSERT(sizeof(GpuflowInstruction) == 64);

typedef struct {
  GpuflowBlock *block;
  GpuflowBlock *spare; /* for a signal's last frame: a launch reads `block` and writes this */
  guint64 columns;     /* that `block` has room for */
  gint64 age;
} GpuflowStateMemo;

typedef struct {
  GpuflowBlock *block;
  guint8 *next, *end; /* where the next row goes, and where the room ends */
} GpuflowStateTape;

/* What a step remembers. Its programs share it, and only the thread that launches touches it. */
typedef struct {
  guint64 batch;          /* the last batch that looked at it */
  guint64 launch;         /* the number of the last launch that took it, and did not overtake */
  gboolean is_closed;     /* an earlier job is left out of that batch, so no later one may go in */
  struct GpuflowJob *job; /* the last one that went in */
  gint64 frames;          /* of all those that did */
  guint n_recorded;       /* up to the warm-up; this and the next are the recording thread's */
  gint64 position;        /* the frames so far, of a routine that runs at once */
  GpuflowStateTape tapes[GPUFLOW_MAX_TAPES];
  guint n_memos;
  GpuflowStateMemo memos[];
} GpuflowState;

typedef struct {
  guint32 constant; /* the link to it */
  guint32 offset;   /* in `list_data` */
} GpuflowList;

/* Those of one instruction: some copies for each channel of its grid. */
typedef struct {
  guint32 constant; /* the link to them */
  guint32 count, n_copies, n_bins;
  gsize offset; /* among the program's */
} GpuflowTallies;

enum { GPUFLOW_DIGEST_SIZE = 20 };

typedef struct GpuflowProgram {
  GPUFLOW_APART;
  const char *name; /* the operation's */
  gboolean has_operand;
  GpuflowLayout input, operand, output; /* a signal's width is that of the first array only */
  GArray *instructions;                 /* starts with a load of each component */
  GpuflowValue outputs[GPUFLOW_MAX_COMPONENTS];
  guint8 digest[GPUFLOW_DIGEST_SIZE]; /* of all the above but sizes */
  gboolean changes_nothing, keeps_places;
  gboolean heeds_fields;       /* it would be another for a frame with fields, or without */
  guint reach;                 /* how far away the neighbours are that it reads; 0 for a point step */
  struct GpuflowProgram *next; /* the step's next stage, or NULL */
  gboolean from_input;     /* it takes the step's input, and any operand is the result of the stage before */
  char *source, *function; /* of a user's kernel, which takes the place of instructions, */
  GPtrArray *phases;       /* as do those of a routine; or NULL */
  GpuflowRoutine routine;  /* its settings are in `list_data` */
  GArray *grids;           /* GpuflowGrid, of each phase */

  GpuflowPlacement placement; /* zeros unless it crops or scales, and then it starts a pass */
  gboolean is_part;           /* its loads find the crop in the input's planes */
  GPtrArray *tables;          /* GBytes, by memo, with NULL for the others; or NULL */
  guint period;               /* of its earlier frames; or 0 */

  GArray *constants; /* GpuflowConstant */
  gint position;     /* the constant that gets a signal's position, or -1 */
  GArray *lists;     /* GpuflowList */
  GByteArray *list_data;
  GArray *tallies; /* GpuflowTallies */
  gsize tallies_size;
  gsize report_each;     /* its tallies have this many more bytes */
  guint64 report_frames; /* for each so many frames of its input, or part of them */
  guint64 skipped_memos; /* a bit for each */
  guint n_memos;
  GpuflowState *state; /* NULL if there are no memos */

  guint64 batch;       /* for the thread that launches: the last batch that holds the lists, */
  gsize lists_offset;  /* and where */
  GpuflowBlock *table; /* the routine's, once it is on the device */
} GpuflowProgram;

/* What a parameter is set to. */
typedef struct {
  GArray *numbers; /* doubles */
  char *text;
  GBytes *file; /* once it has been read */
} GpuflowSetting;

/* What a program is built from. */
typedef struct {
  const GpuflowOperation *operation;
  GpuflowSetting *settings;    /* one for each of its parameters */
  const GpuflowLayout *wanted; /* may be NULL */
  gboolean has_fields;
  gboolean is_trial; /* the layout only stands in for the real one */
} GpuflowOrder;

/* `operand` may be NULL. The program has no state yet. */
GpuflowProgram *gpuflow_program_build(const GpuflowOrder *order, const GpuflowLayout *input,
                                      const GpuflowLayout *operand, GError **error);

/* Fails, with both layouts, unless the operand has a sample for each of the input's. */
gboolean gpuflow_operand_check(const GpuflowLayout *input, const GpuflowLayout *operand, GError **error);

/* Whether one sample of the operand serves all the channels at its place. */
static inline gboolean gpuflow_operand_is_single(const GpuflowLayout *operand) {
  return operand->channels == 1 || operand->format.weave == GPUFLOW_WEAVE_MOSAIC;
}

/* Gives `program` the state of `earlier` if that fits it, else a new one. `earlier` may be NULL. Returns
 * whether it was for the same stream: one of the same layout. */
gboolean gpuflow_program_inherit(GpuflowProgram *program, const GpuflowProgram *earlier);

/* `operand` may be NULL. */
gboolean gpuflow_program_takes(const GpuflowProgram *program, const GpuflowLayout *input,
                               const GpuflowLayout *operand);

/* The layout of so many of the stage's results: frames of a signal, images, or what its pace counts. */
GpuflowLayout gpuflow_program_result(const GpuflowProgram *program, gint64 count);

GpuflowProgram *gpuflow_program_new(const GpuflowLayout *input);
GpuflowProgram *gpuflow_program_ref(GpuflowProgram *program);
void gpuflow_program_unref(GpuflowProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowProgram, gpuflow_program_unref)

static inline GpuflowInstruction *gpuflow_instruction_at(const GArray *instructions, GpuflowValue value) {
  return &g_array_index(instructions, GpuflowInstruction, value);
}

static inline GpuflowValue gpuflow_instruction_append(GArray *instructions,
                                                      const GpuflowInstruction *instruction) {
  g_array_append_vals(instructions, instruction, 1);
  return instructions->len - 1;
}

/* Marks all that the marked instructions are computed from. */
void gpuflow_instructions_mark_inputs(const GArray *instructions, gboolean *is_marked);

/* The values that `value` is computed from, in order, ending with itself. The caller owns the array. */
GArray *gpuflow_instructions_slice(const GArray *instructions, GpuflowValue value);

/* Whether any is a tally of woven channels. */
gboolean gpuflow_instructions_tally_channels(const GArray *instructions);

/* Gives each value a register, reusing those whose values are dead, and returns how many that takes. */
guint gpuflow_instructions_allocate(const GArray *instructions, guint *registers);

/* The instruction that loads a component of `format`. */
GpuflowInstruction gpuflow_instruction_load(const GpuflowFormat *format, guint component);

/* Whether it is a pass of its own, with no instructions. */
static inline gboolean gpuflow_program_is_opaque(const GpuflowProgram *program) {
  return program && (program->source || program->phases);
}

/* Whether it has no value, but adds to the report. */
static inline gboolean gpuflow_instruction_reports(const GpuflowInstruction *instruction) {
  return instruction->opcode == GPUFLOW_TALLY || instruction->opcode == GPUFLOW_MARK;
}

/* Whether it computes its input again at other places. */
static inline gboolean gpuflow_instruction_gathers(const GpuflowInstruction *instruction) {
  return instruction->opcode == GPUFLOW_BEFORE || instruction->opcode == GPUFLOW_WINDOW ||
         instruction->opcode == GPUFLOW_AROUND || instruction->opcode == GPUFLOW_RESAMPLE;
}

/* The index of the constant that says whether an optional instruction is skipped. */
static inline guint gpuflow_instruction_skip_flag(const GpuflowInstruction *instruction) {
  return instruction->constant + instruction->formula->n_constants;
}

/* A program is what a step does to one layout with one set of parameters. It never changes, so recording a
 * step is taking a reference to it. Its instructions say which kernel is needed; its constants go into the
 * launch's table. */
#pragma once

#include <gpuflow/block.h>
#include <gpuflow/operation.h>

#include "base/spin.h"

typedef enum {
  GPUFLOW_LOAD,     /* a component of an array */
  GPUFLOW_STORE,    /* a plane of an array; its inputs are the plane's components, in their order */
  GPUFLOW_CONSTANT, /* followed in the constants, if `woven`, by a link to a list by channel */
  GPUFLOW_IS_FIRST,
  GPUFLOW_BEFORE,
  GPUFLOW_CAST,  /* between float and double */
  GPUFLOW_APPLY, /* followed in the constants, if `optional`, by whether it is skipped */
} GpuflowOpcode;

/* Its value is known by its index. It is hashed as bytes, so it has no padding. */
typedef struct {
  const GpuflowFormula *formula;
  double low, high; /* what it rounds into, if it `rounds` */
  GpuflowValue inputs[GPUFLOW_MAX_INPUTS];
  guint32 constant; /* the index of its first */
  guint32 memo;     /* the index of its state, if it `remembers` */
  guint32 port;     /* in a pass, the plane that it loads or stores */
  guint8 opcode, n_inputs, component;
  guint8 wide; /* double, not float */
  guint8 x_shift, y_shift;
  guint8 rounds, optional, woven, remembers;
  guint8 memo_type; /* GpuflowType */
  guint8 unused;
} GpuflowInstruction;

G_STATIC_ASSERT(sizeof(GpuflowInstruction) == 64);

typedef struct {
  GpuflowBlock *block;
  GpuflowBlock *spare; /* for a signal's last frame: a launch reads `block` and writes this */
  guint64 columns;     /* that `block` has room for */
  gint64 age;
} GpuflowStateMemo;

/* What a step remembers. Its programs share it, and only the thread that launches touches it. */
typedef struct {
  guint64 batch;          /* the last batch that looked at it */
  gboolean is_closed;     /* an earlier job is left out of that batch, so no later one may go in */
  struct GpuflowJob *job; /* the last one that went in */
  guint n_memos;
  GpuflowStateMemo memos[];
} GpuflowState;

typedef struct {
  guint32 constant; /* the link to it */
  guint32 offset;   /* in `list_data` */
} GpuflowList;

enum { GPUFLOW_DIGEST_SIZE = 16 };

typedef struct {
  GPUFLOW_APART;
  GpuflowLayout input, output; /* a signal's width is that of the first array only */
  GArray *instructions;        /* starts with a load of each component */
  GpuflowValue outputs[GPUFLOW_MAX_COMPONENTS];
  guint8 digest[GPUFLOW_DIGEST_SIZE]; /* of all the above but sizes */
  gboolean changes_nothing, gathers, keeps_places;

  GArray *constants; /* GpuflowConstant */
  GArray *lists;     /* GpuflowList */
  GByteArray *list_data;
  guint64 skipped_memos; /* a bit for each */
  guint n_memos;
  GpuflowState *state; /* NULL if there are no memos */

  guint64 batch;      /* for the thread that launches: the last batch that holds the lists, */
  gsize lists_offset; /* and where */
} GpuflowProgram;

/* `values` has a GArray of doubles for each of the operation's parameters. The program has no state yet. */
GpuflowProgram *gpuflow_program_build(const GpuflowOperation *operation, GArray *const *values,
                                      const GpuflowLayout *input, GError **error);

/* Gives `program` the state of `earlier` if that fits it, else a new one. `earlier` may be NULL. */
void gpuflow_program_inherit(GpuflowProgram *program, const GpuflowProgram *earlier);

gboolean gpuflow_program_takes(const GpuflowProgram *program, const GpuflowLayout *input);

/* The layout of the result for an input that the program takes. */
GpuflowLayout gpuflow_program_result(const GpuflowProgram *program, const GpuflowLayout *input);

GpuflowProgram *gpuflow_program_new(const GpuflowLayout *input, const GpuflowLayout *output);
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

/* The instruction that loads a component of `format`. */
GpuflowInstruction gpuflow_instruction_load(const GpuflowFormat *format, guint component);

/* The index of the constant that says whether an optional instruction is skipped. */
static inline guint gpuflow_instruction_skip_flag(const GpuflowInstruction *instruction) {
  return instruction->constant + instruction->formula->n_constants;
}

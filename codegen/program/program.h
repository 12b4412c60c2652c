/* From an optimised graph to C. */
#ifndef PROGRAM_PROGRAM_H
#define PROGRAM_PROGRAM_H

#include <stdio.h>

#include "c/unit.h"
#include "ir/interface.h"
#include "isa/targets.h"
#include "kernel/plan.h"

/* Where this macro is defined, the source includes nothing: the JIT's prelude stands in. */
#define NO_INCLUDES_MACRO "ONNXC_NO_INCLUDES"

typedef struct Emitter Emitter;

/* What uniform_entry times. */
typedef enum { TIME_NOTHING, TIME_WHOLE, TIME_LAYERS } Timing;

typedef struct {
    const Target *target;
    const char *prefix;      /* a C identifier */
    const char *header_name; /* as the source includes it */
    const char *model_name;  /* for comments */
    const Goal *step_goals;  /* where a budget gives some layers another goal; else NULL */
    Identity identity;
    bool io_in_arena;
    Placement placement;
} ProgramSettings;

/* A size that crosses the entry points: an input's symbol, or an axis of an output that varies. */
typedef struct {
    const char *name; /* of its field in PREFIX_dims */
    const Symbol *symbol;
    int output, axis;
    bool is_in_state; /* the field is PREFIX_state's instead */
    bool is_repeat;   /* an axis of a state's output, which has the field of its input's symbol */
} DimField;

/* One call of a kernel. Layers count from 1, and those of a node's bodies follow the node's own. */
typedef struct {
    const Node *node;
    const KernelPlan *plan;
    int step;             /* the node's position in its graph */
    int depth;            /* how many layers it lies within */
    int inner_count;      /* how many lie within it */
    int64_t weight_bytes; /* of the constants that it, or one within it, is the first to use */
} Layer;

typedef LIST(Layer) Layers;

typedef struct {
    Interface interface;
    ProgramSettings settings;
    LIST(DimField) dim_fields;
    Layers layers;
    int64_t arena_bytes, weight_bytes, state_bytes;
    int64_t io_bytes; /* of the buffers that the caller provides */
    MemoryPlan *plan; /* of the main graph */
    Emitter *emitter;
} Program;

/* Selects the kernels and plans the memory. No C is printed until one of the functions below needs
 * it. */
Program *plan_program(Interface interface, ProgramSettings settings);
const char *program_header(const Program *program);
/* Appends the source to `out`. If `stream` is not NULL, the text moves on to it as it grows. */
void write_source(const Program *program, Text *out, FILE *stream);
/* The weights' own file, in C or binary, where the placement asks for one. */
void write_weights_file(const Program *program, FILE *stream);
/* A guess at the machine code's size on a 32-bit core, with what it takes from libraries. */
int64_t estimate_code_bytes(const Program *program);
/* Whether an input or an output is kept between calls. */
bool is_state(const Program *program, bool is_input, int index);

/* C for `int onnxc_entry(void **buffers, int32_t *dims)`, which calls the model on its inputs'
 * buffers and then its outputs', with a size for each DimField. One more entry of `dims`, if not 0,
 * has the model keep its own state, which starts reset, and ignore those inputs. It needs only the
 * header. With timing, one more buffer holds a Meter. For a streamed model, the one after that
 * holds a byte that says whether the stream has begun, and then its state. */
const char *uniform_entry(const Program *program, Timing timing);
/* The macro that turns the profiling hooks on, as TIME_LAYERS needs. */
const char *profile_macro(const Program *program);
/* The first of the user's functions that it calls, or NULL. */
const char *first_custom_function(const Program *program);

typedef struct {
    uint64_t (*clock)(void);
    uint64_t *ticks; /* of the whole call, and then of each layer */
} Meter;

/* One run that a test bench makes. */
typedef struct {
    const Tensor **tensors; /* the inputs, and then the expected outputs; NULL is not checked */
    const int32_t *dims;    /* as for uniform_entry */
} Trial;

/* Writes a `main` that runs the trials. `rtols` and `atols` have one for each output. */
void write_testbench(const Program *program, const Trial *trials, int count, const double *rtols,
                     const double *atols, FILE *stream);

/* The model's name, with a suffix for any part but the elements. */
const char *port_name(Arena *arena, const Port *port);
#endif

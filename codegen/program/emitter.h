/* The state of one program's emission; for program/ alone. */
#ifndef PROGRAM_EMITTER_H
#define PROGRAM_EMITTER_H

#include "kernel/calls.h"
#include "program/program.h"

/* An input or an output of the main graph. */
typedef struct EntryPort {
    const char *name;
    const Port *port;
    const Value *value;
    bool is_input;
    int index;                       /* among the graph's inputs, or its outputs */
    const struct EntryPort *partner; /* the other half of a state; NULL for an argument */
} EntryPort;

struct Emitter {
    Module *module;
    Arena *arena;
    Program *program;
    Unit *unit;
    const GraphPlan *main;
    const char **symbol_fields; /* by symbol index */
    LIST(EntryPort) ports;      /* the inputs, and then the outputs */
    const char **state_fields;  /* in step with the graph's states */
    ElemType string_type;       /* TYPE_NONE unless a port or a kernel has strings */
    bool draws_at_random;

    /* Set by `emitted` */
    int64_t weights_file_bytes;
    uint32_t weights_id;
    const char *preamble, *code; /* what comes before the weights, and after */
    const char *header;
};

/* source.c */
/* The program's emitter, once its C has been printed. */
const Emitter *emitted(const Program *program);
/* The definitions from the runtime that `code` needs. */
const char *runtime_text(const Emitter *e, const char *code);

/* placement.c */
/* Of the arena's start, and of a binary weights file. */
int64_t placed_alignment(const Emitter *e);
const char *arena_attributes(const Emitter *e, const Bank *bank);
/* The name of a weight array, which may have to be seen from another file. */
const char *placed_name(const Emitter *e, const char *name);
/* Sets the arrays' offsets in a binary file, its size and its identity. Needs e->code. */
void lay_out_weights_file(Emitter *e);
/* The ox_ names that write_weights mentions. */
const char *weights_needs(const Emitter *e);
/* Defines the weights, or declares them where they are in another file. */
void write_weights(const Emitter *e, Text *out, FILE *stream);
/* For the header, if the weights are in a C file of their own. */
void declare_shared_arrays(const Emitter *e, Text *out);
void declare_weights_file(const Emitter *e, Text *out);
const Tensor *weights_image(const Emitter *e);
/* Renders codegen/program/NAME, with ${prefix} and ${PREFIX} set. */
void render_part(const Emitter *e, Templater *t, const char *name, Text *out);

/* layers.c */
/* Numbers the kernels, and names and counts their constants. */
void list_layers(Emitter *e);
/* Whether any layer reads, computes or writes this type. */
bool has_layer_of(const Program *program, ElemType type);
void define_hooks(const Emitter *e, Text *out);
void declare_hooks(const Emitter *e, Text *out);

/* state.c */
/* Pairs the states' ports, and names their fields. */
void name_states(Emitter *e);
int64_t measure_state(const Emitter *e);
/* Whether any next state is computed in the arena. */
bool copies_state(const Emitter *e);
/* The statements that start and end a call. */
void load_state(const Emitter *e, Text *out);
void store_state(const Emitter *e, Text *out);
void declare_state(const Emitter *e, Text *out);
void define_reset(const Emitter *e, const char *signature, Text *out);
bool state_starts_as_zeros(const Emitter *e);

/* entry_points.c */
/* A list with an item for each bank, whose suffix goes between `before` and `after`. */
const char *for_each_bank(const Emitter *e, const char *before, const char *after);
void declare_entry_points(const Emitter *e, Text *out);
void define_entry_points(const Emitter *e, const char *calls, Text *out);
/* The position of an argument's port among the inputs, or the outputs, that are not states. */
int argument_index(const Emitter *e, const EntryPort *p);

static inline bool has_state(const Emitter *e)
{
    return e->program->interface.graph->states.count > 0 || e->program->interface.stream_kind;
}

static inline bool has_banks(const Emitter *e)
{
    return e->program->settings.placement.banks.count > 0;
}

static inline bool has_binary_weights(const Emitter *e)
{
    return e->program->settings.placement.weights_file == WEIGHTS_IN_BINARY;
}

static inline bool uses_sizes(const Emitter *e)
{
    return e->main->reads_sizes || e->program->dim_fields.count;
}

/* Whether the entry points take a PREFIX_dims. */
bool takes_dims(const Emitter *e);

/* adapter.c */
/* Defines a function like uniform_entry's. `weights` is a binary file's address, or NULL. */
void write_adapter(const Emitter *e, const char *signature, const char *weights, Timing timing,
                   Text *out);

/* identity.c */
void describe_identity(const Emitter *e, Text *out);

/* header.c */
const char *banner(const Emitter *e);
const char *header_text(Emitter *e);
/* The macros that give each port's shape, scale and keys. */
void describe_ports(const Emitter *e, Text *out);
/* Makes ox_string the header's string type, if there is one. */
void define_string_type(const Emitter *e, Text *out);
/* The name by which the header and the entry points know a type. */
const char *public_type(const Emitter *e, ElemType type);

#endif

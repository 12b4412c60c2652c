/* The state of one program's emission; for emit/ alone. */
#ifndef EMIT_EMITTER_H
#define EMIT_EMITTER_H

#include "kernel/writer.h"
#include "program/program.h"

typedef struct Array {
    const char *name;
    const Tensor *tensor;
    bool is_aligned, is_in_rows;
    int64_t offset;           /* in a binary weights file */
    struct Array *same_bytes; /* an earlier one that differs only in type */
} Array;

typedef struct {
    const char *name;
    Text comment;
    const char *definition; /* from its parameter list on */
    bool can_fail;
    int calls;
} Function;

/* An input or an output of the main graph. */
typedef struct EntryPort {
    const char *name;
    const Port *port;
    const Value *value;
    bool is_input;
    int index;                       /* among the graph's inputs, or its outputs */
    const struct EntryPort *partner; /* the other half of a state; NULL for an argument */
} EntryPort;

/* A symbol that the state keeps, since each call changes it. */
typedef struct {
    const Symbol *symbol;
    Dim next;
} StateSize;

struct Emitter {
    Module *module;
    Arena *arena;
    Program *program;
    const char *macro_prefix;
    Table taken_names, name_counters;
    const char **symbol_fields, **symbol_code; /* by symbol index */
    LIST(EntryPort) ports;                     /* the inputs, and then the outputs */
    LIST(StateSize) state_sizes;
    LIST(const char *) prototypes; /* of the user's functions */
    Table prototypes_by_function;
    ElemType string_type; /* TYPE_NONE unless a port or a kernel has strings */
    bool draws_at_random;

    LIST(Array *) arrays;
    Table arrays_by_content;
    LIST(Function *) functions; /* each after those that it calls */
    Table functions_by_text;
    Text helpers; /* functions that kernels share */
    Table helpers_by_text;

    Layers *layers;         /* where those of the graph being emitted go */
    const char *layer_base; /* the macro that their numbers count from; NULL in the main graph */
    int64_t weights_file_bytes;
    uint32_t weights_id;

    const char *preamble, *code; /* what comes before the weights, and after */
};

typedef LIST(const char *) Strings;

/* names.c */
const char *unique_name(Emitter *e, const char *wanted);
/* `stem` with the next number for it. */
const char *numbered_name(Emitter *e, const char *stem);
/* A name from the model, safe as a parameter, or with `keeps_case` as a field. */
const char *safe_identifier(Arena *arena, const char *name, bool keeps_case);
const char *upper_case(Arena *arena, const char *name);
/* Text from the model, safe inside a comment. */
const char *comment_text(Arena *arena, const char *text);
/* `opening` and then `items` with commas between, broken at column 100, and then `closing`. */
void write_list(Text *out, const char *opening, const char *const *items, int count,
                const char *closing);

/* weights.c */
/* The name of an array with these contents. Equal contents are stored once. */
const char *add_array(Emitter *e, const Tensor *t, const char *wanted_name, bool is_aligned);
/* Goes before a file's arrays, if any is in rows: newer compilers warn of those. */
void allow_rows(Text *out);
/* Defines an array. `storage` and `attributes` go before it. */
void write_array(const Array *array, const char *storage, const char *attributes, Text *out,
                 FILE *stream);
/* As in "const float name[4]". */
const char *array_declaration(Arena *arena, const Array *array);
/* Defines an array that is none of the model's weights. Returns an expression for its elements. */
const char *write_data(const Tensor *t, const char *name, const char *attributes, Text *out,
                       FILE *stream);

/* placement.c */
/* Of the arena's start, and of a binary weights file. */
int64_t placed_alignment(const Emitter *e);
const char *arena_attributes(const Emitter *e);
/* The name of a weight array, which may have to be seen from another file. */
const char *placed_name(const Emitter *e, const char *name);
/* Sets the arrays' offsets in a binary file, its size and its identity. Needs e->code. */
void lay_out_weights_file(Emitter *e);
/* The ox_ names that write_weights mentions. */
const char *weights_needs(const Emitter *e);
/* Defines the weights, or declares them where they are in another file. */
void write_weights(const Emitter *e, Text *out, FILE *stream);
void declare_weights_file(const Emitter *e, Text *out);
const Tensor *weights_image(const Emitter *e);
/* Renders codegen/program/NAME, with ${prefix} and ${PREFIX} set. */
void render_part(const Emitter *e, Templater *t, const char *name, Text *out);

/* runtime.c */
/* The definitions from runtime_stub/ that `code` needs. */
const char *runtime_for(const Emitter *e, const char *code);
bool needs_libm(const char *code);

/* calls.c */
/* The statements that run a graph. They use `memory`, `sizes`, and the ports' names. */
typedef struct {
    Plan *plan;
    Text statements;
    bool can_fail;
} GraphCode;

GraphCode emit_graph(Emitter *e, Graph *g, bool io_in_arena, const char *const *input_names,
                     const char *const *output_names);
/* The same for a plan that the caller has begun. Only ports outside the arena need names. */
GraphCode emit_plan(Emitter *e, Plan *plan, const char *const *input_names,
                    const char *const *output_names);
/* The two halves of emit_plan, for a node that runs its body's steps in an order of its own. */
typedef struct Caller Caller;
const Caller *write_kernels(Emitter *e, Plan *plan, const char *const *input_names,
                            const char *const *output_names);
/* Returns whether the call can fail. */
bool call_kernel(const Caller *caller, int step, Text *out);
/* Adds a function, unless one with the same definition exists. */
Function *add_function(Emitter *e, const char *stem, const char *definition, bool can_fail);
/* A statement that calls the function, and passes on a failure through `status`. */
void write_call(Text *out, const Function *function, const char *const *arguments, int count);
const char *status_macro(const Emitter *e, Status status);

/* layers.c */
/* The number of the next layer, as a C expression. */
const char *next_layer_number(const Emitter *e);
/* Adds a layer, and after it those that lie within it. */
void add_layer(Emitter *e, Layer layer, const Layers *inner);
void define_profiling_hooks(const Emitter *e, Text *out);
void declare_profiling_hooks(const Emitter *e, Text *out);

/* custom_calls.c */
extern const KernelRow custom_call_kernel;

/* state.c */
/* Pairs the ports that the settings name, and finds the sizes that change from call to call. */
void find_states(Emitter *e);
const StateSize *state_size(const Emitter *e, const Symbol *symbol);
/* The statements that start and end a call. */
void load_state(const Emitter *e, Text *out);
void store_state(const Emitter *e, Text *out);
void declare_state(const Emitter *e, Text *out);
void define_reset(const Emitter *e, Text *out);
bool state_starts_as_zeros(const Emitter *e);

/* entry_points.c */
void declare_entry_points(const Emitter *e, Text *out);
void define_entry_points(const Emitter *e, const GraphCode *code, Text *out);
/* The position of an argument's port among the inputs, or the outputs, that are not states. */
int argument_index(const Emitter *e, const EntryPort *p);

static inline bool has_state(const Emitter *e)
{
    return e->program->settings.states.count > 0;
}

static inline bool has_binary_weights(const Emitter *e)
{
    return e->program->settings.placement.weights_file == WEIGHTS_IN_BINARY;
}

/* Whether the entry points take a PREFIX_dims. */
bool takes_dims(const Emitter *e);

/* adapter.c */
/* Defines a function like uniform_entry's. `weights` is a binary file's address, or NULL. */
void write_adapter(const Emitter *e, const char *signature, const char *weights, Timing timing,
                   Text *out);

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

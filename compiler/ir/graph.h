/* The core: graphs of primitives. build.h makes them, and says what each primitive computes. */
#ifndef IR_GRAPH_H
#define IR_GRAPH_H

#include "ir/attributes.h"

typedef enum {
    PRIM_INPUT,
    PRIM_CONSTANT,
    PRIM_IOTA,
    PRIM_DIMENSION,
    PRIM_SIZE,
    PRIM_VIEW,
    PRIM_PAD,
    PRIM_CONCAT,
    PRIM_GATHER,
    PRIM_SCATTER,
    PRIM_MAP,
    PRIM_LOOKUP, /* table[x as uint8], for 8-bit x */
    PRIM_RESCALE,
    PRIM_REDUCE,
    PRIM_CUMULATE,
    PRIM_MATMUL,
    PRIM_CONV,
    PRIM_POOL,
    PRIM_RESAMPLE,
    PRIM_SOFTMAX,
    PRIM_NORMALIZE,
    PRIM_ATTENTION,
    PRIM_IF,
    PRIM_LOOP,
    PRIM_FUSED_ROWS,
    PRIM_CHECK,
    PRIM_CALL,
    PRIM_COUNT,
} Prim;

/* A float sum of more terms than this could drift if they were added one after another. */
enum { LONGEST_PLAIN_SUM = 8192 };

/* The operands of matmul and conv. The bias has one element per output channel, or is NULL.
 *
 * A quantised one has two more, and sums (x - zero) * (w - weight zero) into int32 or int64, which
 * the bias has too. Padding adds nothing. A conv's weights are constant int8, with an int32 zero
 * point for each filter or NULL; a matmul's have one zero point. */
enum { IN_DATA, IN_WEIGHTS, IN_BIAS, IN_ZERO, IN_WEIGHT_ZEROS, QUANTIZED_OPERANDS };

typedef struct Module Module;
typedef struct Graph Graph;
typedef struct Node Node;
typedef struct Attention Attention;

typedef struct Value {
    ElemType type;
    Shape shape;
    Node *node;
    int id;           /* unique in the module */
    const char *name; /* of the ONNX tensor that it is, if any */
    int uses;         /* kept up to date while a pass runs; see rewrite.h */
    struct Value *replacement;
    bool reads_input; /* directly or not, as it was built; rewrites don't update this */
    uint8_t mark;     /* for a pass's own use */
} Value;

typedef LIST(Value *) Values;

struct Node {
    Prim prim;
    Graph *graph;
    Value **in, **out; /* an absent operand is NULL */
    int in_count, out_count;
    LIST(const Origin *) origins;

    /* A map's body, or another primitive's epilogue. Its operands are in[expr_start] onward, and
     * have the output's shape. */
    const Expr *expr;
    int expr_start;

    int64_t repeats;  /* in a row fusion's body, the rows that it makes one by one; else 0 */
    Graph *bodies[2]; /* if: then and else; loop, fused_rows: the body */
    union {
        const Tensor *tensor;       /* constant; input: a sample of it, or NULL */
        const Dim *elements;        /* dimension */
        const Access *access;       /* view */
        const Padding *padding;     /* pad */
        int axis;                   /* concat, gather, resample */
        Combination combine;        /* scatter, reduce, cumulate */
        const Rescaling *rescaling; /* rescale */
        int64_t input_block; /* matmul: if not 0, it may round this many inputs to int8 at a time */
        Convolution conv;    /* conv */
        Pooling pool;        /* pool */
        Normalization normalization; /* softmax, normalize */
        const Attention *attention;  /* attention */
        const Looping *loop;         /* loop */
        const RowFusion *fusion;     /* fused_rows */
        Requirement requirement;     /* check, size */
        const Routine *routine;      /* call */
    };
};

/* An output of the main graph that the next call takes as an input. */
typedef struct {
    int input, output;
    const Tensor *start; /* repeated to fill it at a reset; NULL for zeros */
    /* The output is cut from a concat whose other parts only add to the input, so that the concat
     * may lie where the input does. */
    bool grows_in_place;
} State;

/* A size that is kept between calls, such as a cache's length. A reset gives it its least. */
typedef struct {
    const Symbol *symbol;
    Dim next;
    bool is_internal; /* no port of the model's has it */
} Counter;

struct Graph {
    Module *module;
    Values inputs, outputs;
    LIST(State) states;
    LIST(Counter) counters;
    LIST(Node *) nodes; /* each after the nodes that it reads */
};

/* Turns values that depend on constants alone into tensors. The driver supplies it. */
typedef struct {
    void (*run)(void *data, const Values *values, const Tensor **results);
    void *data;
} Evaluator;

/* Why a branch can't run at the given sizes. */
typedef struct {
    const Origin *origin;
    const char *message; /* NULL while it fits */
} Misfit;

struct Module {
    Context *context;
    Arena *arena;
    DimPool dims;
    Graph *main;
    Graph *building; /* where new nodes go */
    int value_count;
    Evaluator evaluator;
    Misfit *misfit; /* while a branch is being built that may never be taken; else NULL */
    struct {
        int count;
        int64_t bytes_before, bytes_after;
    } stored_weights; /* what --store-weights has done */
};

Module *new_module(Context *context);
Graph *new_graph(Module *m);

static inline Module *module_of(const Value *v)
{
    return v->node->graph->module;
}

/* Appends a node without outputs to the graph being built. */
Node *add_node(Module *m, Prim prim, Value *const *in, int in_count);
Value *add_output(Node *n, ElemType type, Shape shape);
/* Appends a copy of `n` that reads `in`. Its outputs start with the same types and shapes. */
Node *clone_node(Module *m, const Node *n, Value *const *in, int in_count);
/* Records that `n` now does the work of `absorbed` too. */
void inherit_origins(Node *n, const Node *absorbed);

/* For a table whose keys are values. An entry that is not there is NULL. */
void *entry_for(const Table *table, const Value *v);
void set_entry(Table *table, const Value *v, const void *entry);
/* The counter that keeps the symbol, or NULL. */
const Counter *counter_of(const Graph *g, const Symbol *symbol);

const char *prim_name(Prim prim);
/* v's node if it is that primitive, else NULL. */
Node *produced_by(const Value *v, Prim prim);
static inline bool is_quantized_product(const Node *n)
{
    return (n->prim == PRIM_CONV || n->prim == PRIM_MATMUL) && n->expr_start > IN_ZERO;
}

/* The value whose memory v reads, behind any views. */
Value *storage_of(const Value *v);
/* Whether the node must run even if nothing reads it: it checks something, or sets a symbol. */
bool has_effects(const Node *n);
/* Whether the outputs could differ between runs on the same operands. */
bool depends_on_run_time(const Node *n);
/* What the primitive computes before its epilogue. */
ElemType result_type(const Node *n);
/* Fails if such a tensor has more elements than generated code can index or count. */
void require_storable(const Module *m, ElemType type, Shape shape);
int64_t most_bytes(const Value *v);
/* The most elements that v takes from memory, which is fewer than it has if it is broadcast. */
int64_t stored_elements(const Value *v);
/* The taps of one window; at most INT32_MAX. */
int64_t window_size(const Window *window);
/* Multiply-accumulates at the upper bounds; for a loop, of one iteration. */
int64_t node_macs(const Node *n);
/* A rough count of the steps that a node without bodies takes. */
double node_work(const Node *n);

/* How an epilogue's operand is laid out against the output. Fusion allows only the first three. */
typedef enum { SPREAD_SCALAR, SPREAD_CHANNELS, SPREAD_DENSE, SPREAD_OTHER } Spread;

Spread spread_of(const Value *v);
/* Whether an operand of the node's epilogue varies by channel alone. */
bool reads_channels(const Node *n);

/* Makes the outer values that `bodies` read into further inputs of each, appending them to
 * `captured`. Constants are copied in instead. */
void close_bodies(Graph **bodies, int count, Values *captured);
/* A closed graph that computes `values` by copies of the nodes they need. A value for which
 * `is_boundary` holds becomes an input, and is appended to `boundary`. */
Graph *extract_graph(Module *m, const Values *values, bool (*is_boundary)(const Value *),
                     Values *boundary);

/* Everything that sets the node apart from another of its primitive, but for operands. */
const char *attributes_text(const Node *n);
const char *graph_text(const Graph *g);
/* Fails if the graph breaks an invariant. */
void verify_graph(const Graph *g);

#endif

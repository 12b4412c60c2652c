/* Where each value of one graph lives. A step is a node's position in the graph.
 *
 * new_memory_plan decides which values share a buffer. The select stage then says which buffers
 * each step touches, since only a kernel knows, and assign_offsets packs them into the arena. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "ir/graph.h"

typedef enum { HOME_ARENA, HOME_INPUT, HOME_OUTPUT, HOME_CONSTANT } Home;

typedef struct Buffer Buffer;
typedef struct MemoryPlan MemoryPlan;

/* How many bytes before an input an output must start, to share its memory. */
typedef struct {
    int64_t bytes;
    bool is_exact; /* any earlier is unsafe too */
} Lead;

/* It applies only if the input dies at the output's step. */
typedef struct {
    const Buffer *input;
    Lead lead;
} Overlap;

struct Buffer {
    int id; /* its position in the plan */
    Home home;
    int index;          /* which input or output */
    const Value *value; /* that fills it; NULL for scratch */
    int64_t bytes;
    MemoryPlan *bodies[2]; /* whose arenas this scratch holds, one at a time */
    double cycles;         /* of the kernels that touch it */
    bool is_used;
    bool is_passed;  /* to some kernel */
    int first, last; /* steps */
    LIST(Overlap) overlaps;
    int64_t offset; /* in the arena */
};

typedef struct {
    Buffer *buffer;
    Dim offset; /* in elements */
} Place;

typedef struct {
    const Buffer *buffer;
    int step;
    bool writes;
} Touch;

typedef struct {
    const BankOption *option; /* NULL for an arena in one piece */
    const char *suffix;       /* of its names in C */
    int64_t start, bytes;     /* among the arena's offsets, and in use */
} Bank;

struct MemoryPlan {
    Graph *graph;
    LIST(Touch) touches;
    Table places, needed;
    LIST(Buffer *) buffers;
    LIST(Bank) banks;
    int64_t arena_bytes; /* the end of the last buffer */
};

/* Reorders the nodes, those of bodies too, where that lowers the peak of live memory. */
void schedule(Graph *g, bool io_in_arena);

/* Adds a copy for each output that can't be computed in place. */
MemoryPlan *new_memory_plan(Graph *g, bool io_in_arena);
/* Whether v is a view that is just a pointer into its source. */
bool is_alias(const Value *v);
Place place_of(MemoryPlan *plan, const Value *v);
/* A value is needed if anything reads its own storage. A view that is read only through its strides
 * is not. */
void mark_needed(MemoryPlan *plan, const Value *v);
bool is_needed(const MemoryPlan *plan, const Value *v);
Buffer *add_scratch(MemoryPlan *plan, int64_t bytes);
void touch_buffer(MemoryPlan *plan, Buffer *buffer, int step, bool writes);
void allow_overlap(MemoryPlan *plan, Place output, ElemType output_type, Place input,
                   ElemType input_type, Lead lead);

/* banks.c. Add any before the offsets are assigned; after that there is at least one. */
void add_banks(MemoryPlan *plan, const BankOptions *options, int alignment);
void measure_banks(MemoryPlan *plan, int alignment);
const Bank *bank_at(const MemoryPlan *plan, int64_t offset);
/* The last bank takes whatever is left, and this is by how much that is too much. */
int64_t bank_excess(const MemoryPlan *plan);

/* Sets each arena buffer's offset, and arena_bytes, for the bodies' plans too. */
void assign_offsets(MemoryPlan *plan, int alignment);
/* Replays the touches, and fails if any reads what another has overwritten. */
void verify_plan(const MemoryPlan *plan);
const char *plan_text(const MemoryPlan *plan);

#endif

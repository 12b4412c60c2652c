/* What the parts of streaming share.
 *
 * A signal is a tensor whose frames only move along as time passes, so that each is computed once.
 * Frames are numbered as in the model's own tensor: in the latest window, or from the start of an
 * endless signal. A call's fresh frames are the `rate` before `end`; for an endless signal, that is
 * the first call, and negative frames lie before the start. */
#ifndef STREAM_SIGNALS_H
#define STREAM_SIGNALS_H

#include "ir/build.h"
#include "ir/interface.h"
#include "ir/known.h"

/* The frames before `edge` repeat later ones: those beyond it in reverse, or else the edge itself.
 * Those come too late to be stored in their place, so each reader looks them up. */
typedef struct {
    int64_t edge; /* 0 if there are none */
    bool reflects;
} Mirror;

typedef struct {
    int axis; /* time is this axis, or its last factor if others merge into it */
    int64_t outer, length, inner;     /* the tensor's elements, as three axes with time between */
    int64_t rate;                     /* frames for each hop */
    int64_t end;                      /* follows the fresh frames */
    int64_t steady_first, steady_end; /* the frames that no padding touches */
    Mirror mirror;
} Signal;

/* Frame o of a result reads frames (o * step + low) / unit to (o * step + high) / unit of an
 * operand. `unit` is 1, except where a view cuts frames apart. */
typedef struct {
    int64_t step, low, high, unit;
    int64_t taps;       /* of a window, spread evenly from low to high; else 0 */
    const Tensor *fill; /* what it reads before the start, if it reads there */
} Reach;

/* Frames first + i * stride + k * dilation, for each i below `count` and then k below `taps`. */
typedef struct {
    int64_t first, count, stride, taps, dilation;
    const Tensor *fill;
    bool is_raw; /* the reader passes a mirror on, and looks nothing up */
} Frames;

/* How a node makes a few frames of its result from a few of each operand that is a signal. */
typedef struct {
    int axis;                  /* of the result */
    int64_t length;            /* of the result, in frames */
    Reach *reaches;            /* for each operand */
    int64_t first_fresh, rate; /* the frames that the call makes */
    Mirror mirror;             /* of the result */
    const int *batch_axes;     /* of each output of a loop that has time as its batch; else NULL */
    bool carries;              /* it hands a value from frame to frame */
} Locality;

/* The past frames of a signal, which a state keeps. */
typedef struct {
    const Tensor *fill; /* stands in for the frames before the start; NULL if none is read */
    int64_t oldest, frames_read;
    Value *frames; /* [frames, outer, inner], with the fresh ones; NULL until it is built */
    int64_t slots; /* of a ring; 0 if the frames lie in order */
    Dim head;      /* the ring's slot for the first fresh frame */
} History;

/* What is known of one value of the model's graph, and what stands for it in the streamed one. */
typedef struct {
    const Signal *signal;     /* or NULL */
    const Locality *locality; /* of its node, if it is a signal and no input */
    const char *obstacle; /* why its node is not streamed; empty if an earlier one is to blame */
    bool follows_time;    /* it depends on a streamed input */
    bool varies;          /* it depends on anything but constants */
    bool wants_fresh, wants_whole;
    LIST(History) histories;
    Value *fresh, *whole;
} Track;

/* A state whose first contents are still to be evaluated. */
typedef struct {
    int state;
    Value *frames; /* in the model's graph */
    int64_t rate, first_slot;
} Start;

typedef struct {
    Module *m;
    Interface *interface;
    Graph *model;   /* as it was */
    int node_count; /* of the model; what histories start with is built after these */
    bool is_endless;
    int64_t hops;   /* in the length that an endless signal was compiled at */
    Track *tracks;  /* by the values' ids */
    int64_t misfit; /* the hops would suit the first stride that they don't, if this much longer */
    Dim age;        /* the calls so far, until every signal has started */
    Dim iteration;  /* of the loop whose body is being followed; else 0 */
    LIST(Start) starts;
    Values next_states; /* of those that streaming adds, in their order */
} Streamer;

static inline Track *track_of(const Streamer *s, const Value *v)
{
    return &s->tracks[v->id];
}

static inline const Signal *signal_of(const Streamer *s, const Value *v)
{
    return v ? track_of(s, v)->signal : NULL;
}

static inline int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static inline Frames frame_run(int64_t first, int64_t count, const Tensor *fill)
{
    return (Frames){first, count, .stride = 1, .taps = 1, .dilation = 1, .fill = fill};
}

static inline int64_t frames_span(Frames f)
{
    return (f.count - 1) * f.stride + (f.taps - 1) * f.dilation + 1;
}

/* The shape of `count` frames of v. */
static inline Shape chunk_shape(const Value *v, const Signal *signal, int64_t count)
{
    int64_t merged = v->shape.dims[signal->axis].constant / signal->length;

    return with_dim(v->shape, signal->axis, dim(merged * count));
}

/* signals.c */

/* Starts the tracks afresh, with the hops that the ports have. */
void find_signals(Streamer *s);
void follow_node(Streamer *s, const Node *n);
/* A copy of the signal, with `outer` and `inner` as v has them. */
const Signal *laid_out(const Streamer *s, const Value *v, Signal signal);
bool is_steady(const Signal *signal);

/* How many frames of a result can be made from the frames of the first call. */
int64_t frames_ready(const Signal *operand, Reach reach);

/* demand.c */

void find_demand(Streamer *s);
/* Whether the node makes fresh frames, and whether it makes all of its result. It may do both. */
bool runs_by_hop(const Streamer *s, const Node *n);
bool runs_whole(const Streamer *s, const Node *n);
/* What a node reads of operand k, to make `count` frames from `first`. */
Frames frames_read(const Locality *locality, int k, int64_t first, int64_t count);
Frames fresh_frames_read(const Streamer *s, const Node *n, int k);
/* The signal from whose history all of v can be cut, or NULL; and which frames that takes. */
Value *kept_source(const Streamer *s, Value *v, Frames *frames);
/* Frames near the end of the model's own tensor, as each call has them. */
Frames latest_frames(const Streamer *s, const Value *v, Frames frames);
/* The frames of an endless signal that a call gives as an output. */
Frames output_frames(const Streamer *s, int index);
/* Whether the node checks an endless signal, and on which frames. */
bool is_checked_by_hop(const Streamer *s, const Node *n);
Frames checked_frames(const Streamer *s, const Node *n);

/* obstacles.c */

/* Analyses the model, and fails if a hop is unsuitable or an endless signal is needed whole. */
void analyse(Streamer *s);
/* Notes, for reports, where streaming ends and why. */
void list_obstacles(const Streamer *s);

/* locality.c */

/* NULL if the node is local in time, as *locality then says. Otherwise, why not. */
const char *find_locality(Streamer *s, const Node *n, Locality *locality);
/* Which of operand k's axes runs along `axis` of the result. */
enum { NO_AXIS = -1, NOT_LOCAL = -2 };
int operand_axis(const Node *n, int k, int axis);

/* The output whose track speaks for the node. A loop's last is one that it stacks, if any is. */
static inline Value *signal_output(const Node *n)
{
    return n->out[n->out_count - 1];
}

/* Whether it is an average that divides by the count of elements that are not padding. */
static inline bool skips_padding(const Node *n)
{
    return n->prim == PRIM_POOL && n->pool.kind == POOL_AVERAGE && !n->pool.counts_padding;
}

/* Whether operand k is a part of a concat along time that is no signal, and so is never read. */
static inline bool is_border(const Streamer *s, const Node *n, int k, int axis)
{
    return n->prim == PRIM_CONCAT && n->axis == axis && !signal_of(s, n->in[k]);
}

/* chunks.c */

/* `count` frames of the node's result from `first`. An operand that is a signal comes as the frames
 * that `frames_read` names, and any other comes whole. */
Value *compute_chunk(const Streamer *s, const Node *n, Value **in, int64_t first, int64_t count);
/* Whether an operand that is no signal is the same in every hop. */
bool repeats_each_hop(Value *v, int axis, int64_t length, int64_t rate);

/* Frames of such an operand, to go with those of `result`. */
Value *cut_repeating(Value *v, int axis, const Signal *result, int64_t first, int64_t count);

/* framing.c */

/* A view of a signal, as frames of its own. */
typedef struct {
    Shape shape; /* with any axis split that runs through several of the source's outer rows */
    Access access;
    int time; /* among those axes; -1 if it takes a fixed stretch of time */
    int axis; /* the same among the view's own */
    Reach reach;
} Framing;

typedef enum { TIME_NOWHERE, TIME_FIRST, TIME_WIDEST } TimeChoice;

bool find_framing(const Signal *source, Shape shape, const Access *access, TimeChoice choice,
                  Framing *framing);
/* The view's `count` frames from `first`, given the source's `frames` as `chunk`. */
Value *reframe(const Framing *framing, const Signal *source, Value *chunk, Frames frames,
               int64_t first, int64_t count);

/* recurrence.c */

const char *find_loop_locality(const Streamer *s, const Node *n, Locality *locality);
/* These set the tracks of the node's outputs. `in` is as for compute_chunk. */
void stream_loop(Streamer *s, const Node *n, Value **in);
void stream_cumulate(Streamer *s, const Node *n, Value *x);

/* batched_loops.c */

bool find_batched_locality(Streamer *s, const Node *n, Locality *locality);
void stream_batched_loop(const Streamer *s, const Node *n, Value **in);

/* history.c */

/* Notes that these frames of v will be read. */
void want_frames(Streamer *s, const Value *v, Frames frames);
/* Builds them, in v's own layout. v's fresh frames must have been built. */
Value *read_frames(Streamer *s, Value *v, Frames frames);
/* `frames` out of `rows`, which is [frames, outer, inner] from frame `first`, in v's layout. */
Value *frames_from_rows(const Value *v, const Signal *signal, Value *rows, int64_t first,
                        Frames frames);
Value *rows_of(Value *chunk, const Signal *signal);
/* The number that frame `first` of the first call has in this one. It stops growing once positive.
 */
Dim frame_number(Streamer *s, int64_t rate, int64_t first);
/* Mends an average over a window that begins before the signal does. */
Value *recount_average(Streamer *s, const Node *n, Value *average);
/* Adds a state that is no port of the model's, and gives what the last call left in it. */
Value *add_state(Streamer *s, ElemType type, Shape shape, int *index);
void set_next_state(Streamer *s, int index, Value *next);

/* starts.c */

/* Gives each history what it holds after a reset. */
void evaluate_starts(Streamer *s);
/* In the model's graph, as rows: what v's frames hold before the first call. */
Value *rows_at_rest(const Streamer *s, Value *v, int64_t first, int64_t count, const Tensor *fill);

/* rewrite.c */

/* Builds the node again, on all of each operand. */
void copy_whole(const Streamer *s, const Node *n);
/* Gives the graph being built an input for v, or for a hop of it. */
void add_input_for(const Streamer *s, const Value *v);

/* A tensor of one element. */
const Tensor *single(Arena *arena, ElemType type, double number);

#endif

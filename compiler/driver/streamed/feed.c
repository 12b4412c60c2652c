#include "driver/streamed/feed.h"

#include <inttypes.h>
#include <string.h>

#include "driver/execute.h"

typedef struct {
    const Program *program;
    const Exchange *x;
    int64_t hops;
    const Tensor **inputs; /* a streamed one is whole hops long, with the hops as its first axis */
    char **outputs;        /* of each call in turn, in shared memory */
} Feeding;

static const Interface *interface_of(const Feeding *f)
{
    return &f->program->interface;
}

static int64_t length_of(const Port *port, const Tensor *t)
{
    return t->shape.dims[port->time_axis].constant;
}

/* A window takes a part of a hop as if silence came first. An endless signal leaves it over. */
static int64_t count_hops(Context *context, const Interface *interface, const Tensor *const *inputs)
{
    int64_t hops = -1;

    for (int i = 0; i < interface->inputs.count; i++) {
        const Port *port = &interface->inputs.items[i];
        if (!port->hop)
            continue;

        int64_t length = length_of(port, inputs[i]);
        int64_t own = interface->stream_kind == STREAM_WINDOW ? ceil_div(length, port->hop)
                                                              : length / port->hop;
        if (!own || (hops >= 0 && own != hops))
            fail(context,
                 "the data for input %s has %" PRId64
                 " frames, which is %s\nhelp: its hop is %" PRId64,
                 quoted(context->arena, port->name), length,
                 own ? "not as many hops as the other inputs have" : "less than a hop", port->hop);
        if (own * port->hop < length)
            report(context, SEVERITY_NOTE,
                   "the last %" PRId64 " frames of input %s are less than a hop, and are not fed",
                   length - own * port->hop, quoted(context->arena, port->name));
        hops = own;
    }
    return hops;
}

static const Tensor *cut_into_hops(Arena *arena, const Port *port, const Tensor *t, int64_t hops)
{
    int64_t inner = most_elements(sub_shape(t->shape, port->time_axis + 1, t->shape.rank));
    int64_t row = length_of(port, t) * inner, rows = tensor_count(t) / row,
            step = port->hop * inner;
    int64_t silence = max64(hops * step - row, 0), at = 0;
    Tensor *cut = new_tensor(arena, t->type, SHAPE(dim(hops), dim(rows * step)));

    for (int64_t hop = 0; hop < hops; hop++)
        for (int64_t r = 0; r < rows; r++)
            for (int64_t i = hop * step - silence; i < (hop + 1) * step - silence; i++, at++)
                if (i >= 0)
                    copy_element(cut, at, t, r * row + i);
                else if (port->zero_point)
                    set_int(cut, at, port->zero_point);
    return cut;
}

static void load_hop(void *data, int64_t hop)
{
    const Feeding *f = data;

    for (int i = 0; i < interface_of(f)->inputs.count; i++) {
        bool is_streamed = interface_of(f)->inputs.items[i].hop;
        size_t bytes = (size_t)(tensor_bytes(f->inputs[i]) / (is_streamed ? f->hops : 1));
        memcpy(f->x->buffers[i],
               (char *)f->inputs[i]->data + (is_streamed ? (size_t)hop * bytes : 0), bytes);
    }
    if (hop) /* the states that the model has itself are kept too */
        f->x->dims[f->program->dim_fields.count] = true;
}

static size_t output_bytes(const Feeding *f, int index)
{
    return (size_t)most_bytes(interface_of(f)->graph->outputs.items[index]);
}

static void store_hop(void *data, int64_t hop)
{
    const Feeding *f = data;

    for (int i = 0; i < interface_of(f)->outputs.count; i++)
        memcpy(f->outputs[i] + (size_t)hop * output_bytes(f, i),
               f->x->buffers[interface_of(f)->inputs.count + i], output_bytes(f, i));
}

/* `calls` has an axis for them, before those of a hop. */
static const Tensor *join_hops(Arena *arena, const Port *port, const Tensor *calls)
{
    Shape shape = remove_dim(calls->shape, 0);
    int64_t inner = most_elements(sub_shape(shape, port->time_axis + 1, shape.rank));
    int64_t step = port->hop * inner, rows = most_elements(shape) / step, at = 0;
    int64_t frames = calls->shape.dims[0].constant * port->hop;
    Tensor *joined = new_tensor(
        arena, calls->type, with_dim(shape, port->time_axis, dim(max64(frames - port->delay, 0))));

    for (int64_t r = 0; r < rows; r++)
        for (int64_t i = port->delay * inner; i < frames * inner; i++)
            copy_element(joined, at++, calls, (i / step * rows + r) * step + i % step);
    return joined;
}

static const Tensor *gather_output(Context *context, const Runner *runner, const Feeding *f,
                                   int index)
{
    const Port *port = &interface_of(f)->outputs.items[index];
    const Value *v = interface_of(f)->graph->outputs.items[index];
    Tensor *t = arena_copy(context->arena,
                           &(Tensor){v->type, output_shape(f->program, index, f->x->dims),
                                     f->x->buffers[interface_of(f)->inputs.count + index]},
                           1, sizeof *t);
    bool stacks = runner->keeps_every_hop && interface_of(f)->stream_kind == STREAM_WINDOW &&
                  shape_is_fixed(v->shape) && port->holder == HOLDS_TENSOR &&
                  !is_state(f->program, false, index);

    if (f->hops == 1 || (!port->hop && !stacks))
        return t;
    if (type_bits(v->type) * most_elements(v->shape) % 8)
        fail(context, "each call gives output %s in a part of a byte\nhelp: feed one hop at a time",
             quoted(context->arena, port->name));
    t->shape = insert_dim(context, t->shape, 0, dim(f->hops));
    t->data = arena_copy(context->arena, f->outputs[index], (size_t)tensor_bytes(t), 1);
    return port->hop ? join_hops(context->arena, port, t) : t;
}

const Tensor **feed_signal(Context *context, Runner *runner, const Tensor *const *inputs)
{
    const Interface *interface = &runner->program->interface;
    Arena *arena = context->arena, *passing = inner_arena(arena);
    Feeding f = {runner->program, &runner->exchange, count_hops(context, interface, inputs),
                 NEW_ARRAY(passing, const Tensor *, interface->inputs.count),
                 NEW_ARRAY(passing, char *, interface->outputs.count)};
    const Tensor **outputs = NEW_ARRAY(arena, const Tensor *, interface->outputs.count);

    for (int i = 0; i < interface->inputs.count; i++)
        f.inputs[i] = interface->inputs.items[i].hop
                          ? cut_into_hops(passing, &interface->inputs.items[i], inputs[i], f.hops)
                          : inputs[i];
    context->arena = passing;
    for (int i = 0; i < interface->outputs.count; i++)
        f.outputs[i] = shared_memory(context, (size_t)f.hops * output_bytes(&f, i) + 1);
    context->arena = arena;
    if (f.hops > 1 || !runner->continues_stream)
        runner->exchange.memory[runner->exchange.stream_offset] = false;
    runner->hops_fed = f.hops;
    run_series(context, runner, &(Series){f.hops, load_hop, store_hop, &f});
    for (int i = 0; i < interface->outputs.count; i++)
        outputs[i] = gather_output(context, runner, &f, i);
    arena_free(passing);
    return outputs;
}

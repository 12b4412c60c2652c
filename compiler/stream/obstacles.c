/* What keeps a model from being streamed, as errors and as notes for reports. */
#include <inttypes.h>

#include "stream/signals.h"

static void follow_hops(Streamer *s)
{
    find_signals(s);
    find_demand(s);
}

static void scale_hops(Streamer *s, int64_t times, int64_t parts)
{
    for (int i = 0; i < s->interface->inputs.count; i++)
        s->interface->inputs.items[i].hop = s->interface->inputs.items[i].hop * times / parts;
    s->hops = s->hops * parts / times;
}

static int64_t common_hop(const Streamer *s)
{
    int64_t divisor = 0;

    for (int i = 0; i < s->interface->inputs.count; i++)
        divisor = common_divisor(divisor, s->interface->inputs.items[i].hop);
    ASSERT(s->m->context, divisor > 0);
    return divisor;
}

/* Hops keep their proportions. This gives the least common divisor of those that suit. */
static int64_t least_suitable_hop(Streamer *s)
{
    int64_t given = common_hop(s), hops = s->hops, parts;

    scale_hops(s, 1, given);
    for (follow_hops(s); s->misfit; follow_hops(s))
        scale_hops(s, s->misfit, 1);

    /* A stride does not count if its layer is recomputed in any case. */
    int64_t longest = parts = common_hop(s);
    for (int i = 0; i < s->model->nodes.count; i++) {
        const Node *n = s->model->nodes.items[i];
        if (runs_by_hop(s, n))
            parts = common_divisor(parts, track_of(s, signal_output(n))->locality->rate);
    }
    scale_hops(s, given, longest);
    s->hops = hops;
    ASSERT(s->m->context, parts > 0 && parts <= longest);
    return longest / parts;
}

static void require_suitable_hop(Streamer *s)
{
    int64_t given = common_hop(s), least = least_suitable_hop(s);
    const Port *port = s->interface->inputs.items;

    if (least < 2 || given % least == 0)
        return;
    while (!port->hop)
        port++;

    int64_t unit = port->hop / given * least, below = max64(port->hop / unit, 1) * unit;
    fail(s->m->context,
         "a hop of %" PRId64 " on input %s does not suit the model's strides\n"
         "help: use a multiple of %" PRId64 ", such as %" PRId64 " or %" PRId64,
         port->hop, quoted(s->m->arena, port->name), unit, below, below + unit);
}

static const char *obstacle_of(const Streamer *s, const Node *n)
{
    return n->out_count && runs_whole(s, n) ? track_of(s, signal_output(n))->obstacle : NULL;
}

static void refuse_whole_signals(const Streamer *s)
{
    for (int i = 0; i < s->model->nodes.count; i++) {
        const Node *n = s->model->nodes.items[i];
        const char *obstacle = obstacle_of(s, n);
        if (!obstacle)
            continue;
        s->m->context->origin = n->origins.count ? n->origins.items[0] : NULL;
        fail(s->m->context,
             "it can't run on an endless signal: %s\n"
             "help: give the axis a length with --dim, and the model slides along as a window",
             *obstacle ? obstacle : "it mixes each frame with a value that only the end decides");
    }
    for (int i = 0; i < s->model->inputs.count; i++) {
        const Track *t = track_of(s, s->model->inputs.items[i]);
        if (t->signal && t->wants_whole)
            fail(s->m->context,
                 "the model needs all of input %s at once, so that can't be an endless signal\n"
                 "help: give the axis a length with --dim, and the model slides along as a window",
                 quoted(s->m->arena, s->model->inputs.items[i]->name));
    }
}

void analyse(Streamer *s)
{
    follow_hops(s);
    if (s->misfit) {
        require_suitable_hop(s);
        follow_hops(s);
    }
    if (s->is_endless)
        refuse_whole_signals(s);
}

void list_obstacles(const Streamer *s)
{
    for (int i = 0; i < s->model->nodes.count; i++) {
        const Node *n = s->model->nodes.items[i];
        const char *reason = n->prim == PRIM_VIEW ? NULL : obstacle_of(s, n);
        if (reason && *reason && n->origins.count)
            list_add(s->m->arena, &s->interface->obstacles,
                     ((Obstacle){n->origins.items[0], reason}));
    }
}

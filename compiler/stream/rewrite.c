/* Builds the graph that one call runs: fresh frames of signals, and all of whatever else is needed.
 */
#include "opt/rewrite.h"
#include "opt/passes.h"
#include "stream/signals.h"
#include "stream/stream.h"

static Value *whole_of(const Streamer *s, const Value *v)
{
    return v ? track_of(s, v)->whole : NULL;
}

void copy_whole(const Streamer *s, const Node *n)
{
    Value **in = NEW_ARRAY(s->m->arena, Value *, n->in_count);

    for (int k = 0; k < n->in_count; k++)
        in[k] = whole_of(s, n->in[k]);
    if (n->prim == PRIM_VIEW && !is_constant(in[0])) { /* it may merge with a view of a history */
        track_of(s, n->out[0])->whole = reapply_view(n, in[0]);
        return;
    }

    const Node *copy = clone_node(s->m, n, in, n->in_count);
    for (int k = 0; k < n->out_count; k++)
        track_of(s, n->out[k])->whole = copy->out[k];
}

static void make_fresh_frames(Streamer *s, const Node *n)
{
    Track *t = track_of(s, signal_output(n));
    Value **in = NEW_ARRAY(s->m->arena, Value *, n->in_count);

    for (int k = 0; k < n->in_count; k++)
        in[k] = signal_of(s, n->in[k]) ? read_frames(s, n->in[k], fresh_frames_read(s, n, k))
                                       : whole_of(s, n->in[k]);
    if (t->locality->batch_axes)
        stream_batched_loop(s, n, in);
    else if (n->prim == PRIM_LOOP)
        stream_loop(s, n, in);
    else if (t->locality->carries)
        stream_cumulate(s, n, in[0]);
    else
        t->fresh = compute_chunk(s, n, in, t->locality->first_fresh, t->locality->rate);
    if (s->is_endless && skips_padding(n) && t->locality->reaches[0].low < 0)
        t->fresh = recount_average(s, n, t->fresh);
}

static void cut_from_history(Streamer *s, Value *v)
{
    Track *t = track_of(s, v);
    Frames frames;
    Value *source = t->wants_whole ? kept_source(s, v, &frames) : NULL;
    Framing f;

    if (!source)
        return;
    t->whole = read_frames(s, source, latest_frames(s, source, frames));
    if (source == v)
        return;
    find_framing(signal_of(s, source), v->shape, v->node->access, TIME_NOWHERE, &f);
    t->whole = reshape(reframe(&f, signal_of(s, source), t->whole, frames, 0, 0), v->shape);
}

static void rewrite_node(Streamer *s, const Node *n)
{
    s->m->context->origin = n->origins.count ? n->origins.items[0] : NULL;
    if (runs_by_hop(s, n))
        make_fresh_frames(s, n);
    if (is_checked_by_hop(s, n))
        rebuild(n, 0, read_frames(s, n->in[0], checked_frames(s, n)));
    if (runs_whole(s, n) && n->prim != PRIM_INPUT)
        copy_whole(s, n);
    for (int k = 0; k < n->out_count; k++)
        cut_from_history(s, n->out[k]);
    s->m->context->origin = NULL;
}

void add_input_for(const Streamer *s, const Value *v)
{
    Track *t = track_of(s, v);
    Shape shape = t->signal ? chunk_shape(v, t->signal, t->signal->rate) : v->shape;
    Value *input = graph_input(s->m, v->type, shape);

    input->name = v->name;
    *(t->signal ? &t->fresh : &t->whole) = input;
}

static Value *rewrite_output(Streamer *s, int index)
{
    Value *v = s->model->outputs.items[index];
    const Signal *signal = s->is_endless ? signal_of(s, v) : NULL;

    if (!signal)
        return whole_of(s, v);

    Frames frames = output_frames(s, index);
    Port *port = &s->interface->outputs.items[index];
    if (v->shape.dims[signal->axis].constant != signal->length)
        fail(s->m->context,
             "output %s merges time with an axis before it, so its frames don't follow each other\n"
             "help: keep the two axes apart, or give time a length with --dim",
             quoted(s->m->arena, port->name));
    port->time_axis = signal->axis;
    port->hop = signal->rate;
    port->delay = -frames.first;
    port->padded_frames = signal->length - signal->steady_end;
    return read_frames(s, v, frames);
}

void stream_in_time(Interface *interface, int64_t endless_hops)
{
    Graph *model = interface->graph;
    Module *m = model->module;
    Streamer s = {m,
                  interface,
                  model,
                  model->nodes.count,
                  .is_endless = interface->stream_kind == STREAM_ENDLESS,
                  .hops = endless_hops};

    analyse(&s);
    list_obstacles(&s);

    Graph *g = interface->graph = m->main = m->building = new_graph(m);
    g->states = model->states;
    g->counters = model->counters;
    for (int i = 0; i < model->inputs.count; i++)
        add_input_for(&s, model->inputs.items[i]);
    for (int i = 0; i < s.node_count; i++)
        rewrite_node(&s, model->nodes.items[i]);
    for (int i = 0; i < model->outputs.count; i++) {
        Value *output = rewrite_output(&s, i);
        list_add(m->arena, &g->outputs, output);
    }
    for (int i = 0; i < s.next_states.count; i++)
        list_add(m->arena, &g->outputs, s.next_states.items[i]);
    evaluate_starts(&s);
    pass_remove_duplicates(g);
    while (pass_fuse_maps(g))
        continue;
}

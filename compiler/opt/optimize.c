/* The table of passes, in the order that they run. docs/optimizer.md describes each. */
#include "opt/passes.h"
#include "opt/rewrite.h"

enum { MOST_ROUNDS = 8, MOST_PASSES_IN_GROUP = 3 };

typedef struct {
    const char *name;
    bool (*run)(Graph *g);
} Pass;

typedef struct {
    Pass passes[MOST_PASSES_IN_GROUP + 1]; /* ends with an empty one */
    bool repeats;                          /* until a round changes nothing */
    bool follows_change;                   /* runs only if the group before changed the graph */
} PassGroup;

#define PASS(p)                     \
    {                               \
        .name = #p, .run = pass_##p \
    }
#define ONCE(p) .passes = {PASS(p)}
#define REPEAT(...) .passes = {__VA_ARGS__}, .repeats = true
#define CLEAN_UP REPEAT(PASS(simplify), PASS(fold_constants), PASS(remove_duplicates))

static const PassGroup groups[] = {
    /* While each map is still one operation, patterns are easy to see. */
    {CLEAN_UP},
    {ONCE(cancel_float_detours)},
    {ONCE(recognise_rows)},
    {ONCE(gather_as_view)},
    {ONCE(sink_views)},
    {ONCE(fold_into_weights)},
    {CLEAN_UP},

    {REPEAT(PASS(move_quantized), PASS(sink_views), PASS(simplify))},
    {ONCE(integer_conv)},
    {ONCE(integer_matmul)},
    {ONCE(integer_resample)},
    {ONCE(integer_pool)},
    {ONCE(integer_softmax)},
    {ONCE(sink_views)},
    {ONCE(integer_tables)},
    {ONCE(integer_arithmetic)},
    {ONCE(integer_slopes)},
    {ONCE(integer_segments)},
    {CLEAN_UP},

    {ONCE(fuse_padding)},
    {ONCE(integer_sums)},
    {REPEAT(PASS(sink_views), PASS(simplify), PASS(fold_constants)), .follows_change = true},
    {ONCE(hoist_slices)},
    {ONCE(sink_views), .follows_change = true},
    {REPEAT(PASS(dead_channels))},
    {ONCE(weights_to_the_right)},
    {REPEAT(PASS(unfold_volumes))},
    {ONCE(store_weights)},
    {ONCE(gather_before_decoding)},
    {ONCE(fold_small_weights)},

    {ONCE(cheapen)},
    {REPEAT(PASS(fuse_maps), PASS(remove_duplicates))},
    {ONCE(fuse_attention)},
    {REPEAT(PASS(simplify), PASS(remove_duplicates), PASS(fuse_maps)), .follows_change = true},
    {ONCE(fuse_epilogues)},
    {REPEAT(PASS(merge_copies))},
};

const char *pass_names(Arena *arena)
{
    Text names = new_text(arena);

    for (int i = 0; i < COUNT_OF(groups); i++)
        for (const Pass *pass = groups[i].passes; pass->run; pass++)
            if (!is_one_of(pass->name, text_string(&names)))
                text_join(&names, " ", pass->name);
    return text_string(&names);
}

static bool run_pass(Graph *g, const Pass *pass)
{
    Module *m = g->module;
    bool changed = pass->run(g);

    if (dumps_after(m->context, pass->name))
        show(m->context, format(m->arena, "# %s after %s, which changed %s\n%s",
                                g == m->main ? "the main graph" : "a body", pass->name,
                                changed ? "it" : "nothing", graph_text(g)));
#ifndef NDEBUG
    verify_graph(g);
#endif
    return changed;
}

static bool run_group(Graph *g, const PassGroup *group)
{
    bool ever_changed = false, changed = true;

    for (int round = 0; changed && round < (group->repeats ? MOST_ROUNDS : 1); round++) {
        changed = false;
        for (const Pass *pass = group->passes; pass->run; pass++)
            changed |= run_pass(g, pass);
        ever_changed |= changed;
    }
    return ever_changed;
}

void optimize(Graph *g)
{
    bool changed = false;

    remove_dead_nodes(g);
    for (int i = 0; i < g->nodes.count; i++)
        for (int b = 0; b < 2 && g->nodes.items[i]->bodies[b]; b++)
            optimize(g->nodes.items[i]->bodies[b]);
    for (int i = 0; i < COUNT_OF(groups); i++)
        if (changed || !groups[i].follows_change)
            changed = run_group(g, &groups[i]);
}

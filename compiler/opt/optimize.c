/* The table of passes, in the order that they run. docs/optimizer.md describes each. */
#include "opt/passes.h"
#include "opt/rewrite.h"

enum { MOST_ROUNDS = 8, MOST_PASSES_IN_GROUP = 3 };

typedef struct {
    const char *name;
    bool (*run)(Graph *g); /* or NULL, if the pass only applies a rule */
    NodeRule rule;
} Pass;

typedef struct {
    Pass passes[MOST_PASSES_IN_GROUP + 1]; /* ends with an empty one */
    bool repeats;                          /* until a round changes nothing */
    bool follows_change;                   /* runs only if the group before changed the graph */
} PassGroup;

// clang-format off
#define PASS(p) {#p, .run = pass_##p}
#define RULE(p) {#p, .rule = rule_##p}
// clang-format on
#define ONCE(pass) .passes = {pass}
#define REPEAT(...) .passes = {__VA_ARGS__}, .repeats = true
#define CLEAN_UP REPEAT(PASS(simplify), PASS(fold_constants), PASS(remove_duplicates))

static const PassGroup groups[] = {
    /* While each map is still one operation, patterns are easy to see. */
    {CLEAN_UP},
    {ONCE(RULE(cancel_float_detours))},
    {ONCE(RULE(recognise_rows))},
    {ONCE(PASS(recognise_fourier))},
    {ONCE(RULE(one_hot_as_gather))},
    {ONCE(RULE(gather_as_view))},
    {ONCE(RULE(widen_scatters))},
    {ONCE(PASS(skip_scatters))},
    {ONCE(RULE(sink_views))},
    {ONCE(RULE(fold_into_weights))},
    {CLEAN_UP},

    {REPEAT(RULE(move_quantized), RULE(sink_views), PASS(simplify))},
    {ONCE(RULE(integer_conv))},
    {ONCE(RULE(integer_matmul))},
    {ONCE(RULE(integer_resample))},
    {ONCE(RULE(integer_pool))},
    {ONCE(RULE(integer_softmax))},
    {ONCE(RULE(sink_views))},
    {ONCE(RULE(integer_normalize))},
    {ONCE(PASS(integer_tables))},
    {ONCE(RULE(integer_arithmetic))},
    {ONCE(RULE(integer_slopes))},
    {ONCE(PASS(integer_segments))},
    {CLEAN_UP},

    {ONCE(RULE(fuse_padding))},
    {ONCE(PASS(integer_sums))},
    {REPEAT(RULE(sink_views), PASS(simplify), PASS(fold_constants)), .follows_change = true},
    {ONCE(PASS(hoist_slices))},
    {ONCE(RULE(sink_views)), .follows_change = true},
    {REPEAT(PASS(dead_channels))},
    {ONCE(RULE(weights_to_the_right))},
    {REPEAT(PASS(unfold_volumes))},
    {ONCE(PASS(store_weights))},
    {ONCE(RULE(gather_before_decoding))},
    {ONCE(PASS(fold_small_weights))},

    {ONCE(RULE(merge_concats))},
    {ONCE(RULE(cheapen))},
    {REPEAT(PASS(fuse_maps), PASS(remove_duplicates))},
    {ONCE(RULE(fuse_attention))},
    {REPEAT(PASS(simplify), PASS(remove_duplicates), PASS(fuse_maps)), .follows_change = true},
    {ONCE(RULE(fuse_epilogues))},
    {REPEAT(RULE(merge_copies))},
};

const char *pass_names(Arena *arena)
{
    Text names = new_text(arena);

    for (int i = 0; i < COUNT_OF(groups); i++)
        for (const Pass *pass = groups[i].passes; pass->name; pass++)
            if (!is_one_of(pass->name, text_string(&names)))
                text_join(&names, " ", pass->name);
    return text_string(&names);
}

static bool run_pass(Graph *g, const Pass *pass)
{
    Module *m = g->module;
    bool changed = pass->run ? pass->run(g) : apply_rule(g, pass->rule);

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
        for (const Pass *pass = group->passes; pass->name; pass++)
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

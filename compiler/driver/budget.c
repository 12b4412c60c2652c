#include "driver/budget.h"

#include <math.h>
#include <stdlib.h>

#include "driver/options/settings.h"
#include "report/columns.h"

enum { MOST_BLAMED = 5 };

static int64_t weights_in_flash(const Program *p)
{
    return p->settings.placement.weights_file == WEIGHTS_IN_BINARY ? 0 : p->weight_bytes;
}

Sizes estimated_sizes(const Program *p)
{
    int64_t code = estimate_code_bytes(p);

    return (Sizes){.ram = p->arena_bytes + p->state_bytes + p->io_bytes,
                   .flash = weights_in_flash(p) + code,
                   .code = code,
                   .bank_excess = bank_excess(p->plan)};
}

Sizes measured_sizes(Context *context, const Firmware *firmware)
{
    const Program *p = firmware->program;
    ImageShare linked = measure_share(context, firmware);
    int64_t owned = p->arena_bytes + p->state_bytes;
    int64_t ram = p->settings.placement.no_static_arena ? owned + linked.ram_bytes
                                                        : max64(owned, linked.ram_bytes);

    return (Sizes){.ram = ram + p->io_bytes,
                   .flash = linked.flash_bytes,
                   .code = linked.flash_bytes - weights_in_flash(p),
                   .bank_excess = bank_excess(p->plan),
                   .board = firmware->board->name};
}

Sizes program_sizes(Context *context, const Program *program)
{
    return context->options->board
               ? measured_sizes(context, build_firmware(context, program, TIME_NOTHING))
               : estimated_sizes(program);
}

static double overshoot(int64_t bytes, int64_t budget)
{
    return budget ? fmax((double)bytes / (double)budget - 1, 0) : 0;
}

/* Over --max-ram, or over the banks. */
static int64_t excess_ram(const Options *options, Sizes sizes)
{
    return max64(options->max_ram ? sizes.ram - options->max_ram : 0, sizes.bank_excess);
}

/* Zero if it fits. */
static double total_overshoot(const Options *options, Sizes sizes)
{
    return (double)excess_ram(options, sizes) / (double)max64(sizes.ram, 1) +
           overshoot(sizes.flash, options->max_flash);
}

typedef struct {
    Context *context;
    Options *options;
    const Model *model;
    Compilation *compilation;
    Fit best;
    Goal best_goal;
    const char *best_remedy; /* NULL if the goal alone was enough */
} Search;

static bool has_fit(const Search *s)
{
    return s->best.program && !total_overshoot(s->options, s->best.sizes);
}

static Fit try_plan(Search *s, Goal goal, int64_t room, const Goal *step_goals)
{
    s->compilation->settings.step_goals = step_goals;
    s->options->goal = goal;
    s->compilation->room = room;

    const Program *program = compile_model(s->context, s->model, s->compilation);
    Fit fit = {program, s->options->max_flash ? program_sizes(s->context, program)
                                              : estimated_sizes(program)};
    if (!s->best.program ||
        total_overshoot(s->options, fit.sizes) < total_overshoot(s->options, s->best.sizes)) {
        s->best = fit;
        s->best_goal = goal;
        s->best_remedy = room ? "run a row at a time" : step_goals ? "use smaller kernels" : NULL;
    }
    s->context->is_quiet = true; /* the model's notes and warnings have now been given */
    return fit;
}

static int quickest_first(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

/* The layers that are quicker than this take less than `share` of all the cycles. */
static double quick_layer_limit(const Summary *summary, double share)
{
    double *cycles = NEW_ARRAY(summary->arena, double, summary->layer_count), total = 0;
    size_t count = 0;

    for (int i = 0; i < summary->layer_count; i += 1 + summary->layers[i].layer->inner_count)
        cycles[count++] = summary->layers[i].cycles;
    qsort(cycles, count, sizeof *cycles, quickest_first);
    for (size_t i = 0; i < count; i++)
        if ((total += cycles[i]) >= share * summary->cycles)
            return cycles[i];
    return INFINITY;
}

/* The RAM goal for the layers that are over the budget. The flash goal for the quickest layers,
 * which lose least by it, up to `flash_share` of all the cycles. */
static const Goal *thrifty_goals(const Search *s, Fit fit, double flash_share)
{
    Summary summary = summarize(fit.program, fit.sizes);
    Goal *goals = NEW_ARRAY(summary.arena, Goal, fit.program->plan->graph->nodes.count);
    int64_t excess = excess_ram(s->options, fit.sizes);
    int64_t peak = summary.peak ? summary.layers[summary.peak - 1].live_bytes : 0;
    const LayerSummary *end = summary.layers + summary.layer_count;
    double quick = quick_layer_limit(&summary, flash_share);

    for (const LayerSummary *l = summary.layers; l < end; l += 1 + l->layer->inner_count)
        goals[l->layer->step] = l->live_bytes > peak - excess ? GOAL_RAM
                                : l->cycles < quick           ? GOAL_FLASH
                                                              : GOAL_SPEED;
    return goals;
}

/* So that one tight layer does not slow the rest, layers give up speed one by one. */
static Fit try_trading_layers(Search *s, Goal goal, int64_t room)
{
    static const double flash_shares[] = {0.1, 0.3, 0.6};
    Fit whole = try_plan(s, goal, room, NULL), fit = whole;

    if (goal == GOAL_SPEED && excess_ram(s->options, fit.sizes))
        fit = try_plan(s, goal, room, thrifty_goals(s, whole, 0));
    for (int i = 0; goal == GOAL_SPEED && i < COUNT_OF(flash_shares); i++)
        if (!has_fit(s) && !excess_ram(s->options, fit.sizes))
            fit = try_plan(s, goal, room, thrifty_goals(s, whole, flash_shares[i]));
    return fit;
}

/* Fusing rows costs time, so it is tried in growing doses. It aims at the peak of live bytes,
 * which packing may exceed, and the dose in the middle allows for that. */
static void try_goal(Search *s, Goal goal)
{
    Fit known = s->best;

    if (goal != GOAL_RAM || !known.program) {
        known = try_trading_layers(s, goal, 0);
        if (!excess_ram(s->options, known.sizes) || goal == GOAL_RAM)
            return;
    }

    int64_t room = known.program->arena_bytes - excess_ram(s->options, known.sizes);
    const int64_t doses[] = {room, room - room / 8, 1};
    for (int i = room > 1 ? 0 : COUNT_OF(doses) - 1; i < COUNT_OF(doses); i++)
        if (!excess_ram(s->options, try_trading_layers(s, goal, doses[i]).sizes))
            return;
}

Fit find_best_fit(Context *context, const Model *model, Compilation *compilation)
{
    Search s = {context, own_options(context), model, .compilation = compilation};
    Goal given = s.options->goal;
    bool was_quiet = context->is_quiet;

    try_goal(&s, given);
    if (!has_fit(&s) && excess_ram(s.options, s.best.sizes) && given != GOAL_RAM)
        try_goal(&s, GOAL_RAM);
    if (!has_fit(&s) && s.options->max_flash && given != GOAL_FLASH)
        try_goal(&s, GOAL_FLASH);
    context->is_quiet = was_quiet;
    compilation->settings.step_goals = NULL;
    s.options->goal = s.best_goal;
    if (has_fit(&s) && s.best_goal != given)
        report(context, SEVERITY_NOTE, "to fit, it is optimised for %s instead",
               s.best_goal == GOAL_RAM ? "RAM" : "flash");
    else if (has_fit(&s) && s.best_remedy)
        report(context, SEVERITY_NOTE, "to fit, some layers %s", s.best_remedy);
    return s.best;
}

static int64_t live_bytes(const LayerSummary *l)
{
    return l->layer->depth ? 0 : l->live_bytes;
}

static int64_t weight_bytes(const LayerSummary *l)
{
    return l->layer->inner_count ? 0 : l->layer->weight_bytes;
}

/* A line for each of the layers that cost the most, as long as that is over `least`. */
static const char *blame(const Summary *s, int64_t (*cost)(const LayerSummary *), int64_t least,
                         const char *what)
{
    bool *is_named = NEW_ARRAY(s->arena, bool, s->layer_count);
    Text text = new_text(s->arena);

    for (int line = 0; line < MOST_BLAMED; line++) {
        int worst = -1;
        for (int i = 0; i < s->layer_count; i++)
            if (!is_named[i] && cost(&s->layers[i]) > (worst < 0 ? least : cost(&s->layers[worst])))
                worst = i;
        if (worst < 0)
            break;
        is_named[worst] = true;
        text_line(&text, "%s has %s bytes %s", layer_title(s, worst),
                  grouped(s->arena, cost(&s->layers[worst])), what);
    }
    return text_string(&text);
}

static bool has_float_weights(const Summary *s)
{
    for (int i = 0; i < s->layer_count; i++) {
        const Node *n = s->layers[i].layer->node;
        if ((n->prim == PRIM_CONV || n->prim == PRIM_MATMUL) && weight_bytes(&s->layers[i]) &&
            n->in[IN_DATA]->type == TYPE_FLOAT32 && is_constant(n->in[IN_WEIGHTS]))
            return true;
    }
    return false;
}

static void report_ram(Context *context, const Summary *s)
{
    const Program *p = s->program;
    int64_t budget = context->options->max_ram, room = budget - (s->sizes.ram - p->arena_bytes);
    int64_t peak = s->peak ? s->layers[s->peak - 1].live_bytes : 0;

    report(context, SEVERITY_ERROR,
           "it needs %s bytes of RAM, and --max-ram is %s\n"
           "the arena has %s bytes, and the inputs, outputs and state %s\n%s"
           "help: %s%smake the tensors there smaller; `onnxc info` shows every layer",
           grouped(s->arena, s->sizes.ram), grouped(s->arena, budget),
           grouped(s->arena, p->arena_bytes), grouped(s->arena, p->io_bytes + p->state_bytes),
           blame(s, live_bytes, max64(min64(room, peak - 1), 0), "live"),
           p->io_bytes ? "pass --io-in-arena, or " : "",
           has_float_weights(s) ? "quantise the model with `onnxc quantize`, or " : "");
}

static void report_banks(Context *context, const Summary *s)
{
    int64_t peak = s->peak ? s->layers[s->peak - 1].live_bytes : 0;

    report(context, SEVERITY_ERROR,
           "the last bank of --memory is %s bytes too small\n"
           "a tensor can't span two banks, nor can the buffers of one loop\n%s"
           "help: make that bank larger, or add one; `onnxc info` shows every layer",
           grouped(s->arena, s->sizes.bank_excess),
           blame(s, live_bytes, max64(peak - 1, 0), "live"));
}

static void report_flash(Context *context, const Summary *s)
{
    int64_t weights = weights_in_flash(s->program);

    report(context, SEVERITY_ERROR,
           "it needs %s bytes of flash, and --max-flash is %s\n"
           "the weights have %s bytes, and the code %s%s\n%shelp: %s%s",
           grouped(s->arena, s->sizes.flash), grouped(s->arena, context->options->max_flash),
           grouped(s->arena, weights), grouped(s->arena, s->sizes.code),
           s->sizes.board ? "" : " (an estimate; --board measures it)",
           weights ? blame(s, weight_bytes, 0, "of weights") : "",
           weights && has_float_weights(s) ? "shrink the weights with --store-weights, or " : "",
           weights ? "move the weights to external flash with --weights-file bin"
                   : "use a model with fewer kinds of layer");
}

void require_fit(Context *context, Fit fit)
{
    const Options *options = context->options;

    if (!total_overshoot(options, fit.sizes)) {
        if (!fit.sizes.board && overshoot(fit.sizes.flash + fit.sizes.code, options->max_flash))
            report(context, SEVERITY_NOTE,
                   "it fits --max-flash narrowly, and the size of its code is an estimate\n"
                   "help: pass --board to measure it");
        return;
    }

    Summary s = summarize(fit.program, fit.sizes);
    if (overshoot(fit.sizes.ram, options->max_ram))
        report_ram(context, &s);
    if (fit.sizes.bank_excess)
        report_banks(context, &s);
    if (overshoot(fit.sizes.flash, options->max_flash))
        report_flash(context, &s);
    give_up(context);
}

const Program *compile_within_budget(Context *context, const Model *model, Compilation *compilation)
{
    if (!context->options->max_ram && !context->options->max_flash &&
        !context->options->placement.banks.count)
        return compile_model(context, model, compilation);

    Fit fit = find_best_fit(context, model, compilation);
    require_fit(context, fit);
    return fit.program;
}

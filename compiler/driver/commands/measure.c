#include "driver/commands/measure.h"

#include <stdlib.h>
#include <string.h>

#include "driver/budget.h"
#include "driver/execute.h"

/* Runs are averaged in rounds, since a small layer takes less than one tick of the clock. */
enum { FEWEST_ROUNDS = 3, MOST_ROUNDS = 1500, ROUND_NANOSECONDS = 200000 };
enum { ALL_NANOSECONDS = MOST_ROUNDS * ROUND_NANOSECONDS };

/* Wide integers and bools are usually indices and masks, for which 1 is valid more often than noise
 * is. The sizes of a sequence's tensors stay 0. */
static void make_up_input(const Port *port, const Value *v, void *buffer)
{
    Tensor t = {v->type, SHAPE(dim(most_elements(v->shape))), buffer};
    uint32_t noise = 1;

    if (is_string(v->type) || port->part == PART_SHAPES)
        return;
    for (int64_t i = 0, count = tensor_count(&t); i < count; i++) {
        noise = noise * 1664525 + 1013904223;
        if (is_float(v->type))
            set_number(&t, i, noise * 0x1p-32);
        else
            set_int(&t, i, v->type == TYPE_INT8 || v->type == TYPE_UINT8 ? noise >> 24 : 1);
    }
}

static bool has_given_data(const Options *options)
{
    return options->inputs.count || options->data.count;
}

static void fill_exchange(Context *context, Runner *runner, const Model *model,
                          const InputFacts *facts)
{
    const Program *p = runner->program;

    if (has_given_data(context->options)) {
        load_inputs(context, runner, model, facts);
        return;
    }
    for (int i = 0; i < p->interface.inputs.count; i++)
        make_up_input(&p->interface.inputs.items[i], p->interface.graph->inputs.items[i],
                      runner->exchange.buffers[i]);
    for (int i = 0; i < p->dim_fields.count; i++)
        if (p->dim_fields.items[i].symbol)
            runner->exchange.dims[i] = (int32_t)p->dim_fields.items[i].symbol->high;
}

/* In memory that is shared with the process that does the runs. */
typedef struct {
    const Runner *runner;
    int64_t count;
    int rounds;
    int64_t totals[MOST_ROUNDS]; /* the mean of each round */
    int64_t *sums;               /* of this round */
    int64_t least[];             /* of the means; it and `sums` are in step with the ticks */
} Runs;

static int run_round(Runs *runs)
{
    const Exchange *x = &runs->runner->exchange;
    int layers = runs->runner->program->layers.count;
    uint64_t end = nanoseconds() + ROUND_NANOSECONDS;
    int64_t count = 0;

    memset(runs->sums, 0, sizeof *runs->sums * (size_t)(layers + 1));
    do {
        int status = runs->runner->entry(x->buffers, x->dims);
        if (status)
            return status;
        for (int i = 0; i <= layers; i++)
            runs->sums[i] += (int64_t)x->ticks[i];
        count++;
    } while (nanoseconds() < end);
    for (int i = 0; i <= layers; i++)
        runs->least[i] = min64(runs->rounds ? runs->least[i] : INT64_MAX, runs->sums[i] / count);
    runs->totals[runs->rounds++] = runs->sums[0] / count;
    runs->count += count;
    return 0;
}

/* An Entry whose one buffer is a Runs. */
static int repeat_runs(void **buffers, int32_t *dims)
{
    Runs *runs = buffers[0];
    uint64_t end = nanoseconds() + ALL_NANOSECONDS;
    int status = 0;

    (void)dims;
    while (!status &&
           (runs->rounds < FEWEST_ROUNDS || (runs->rounds < MOST_ROUNDS && nanoseconds() < end)))
        status = run_round(runs);
    return status;
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* A board's count is exact, so one run is enough there. */
static const Runs *time_runs(Context *context, Runner *runner)
{
    const Exchange *x = &runner->exchange;
    size_t tick_bytes = sizeof *x->ticks * (size_t)(runner->program->layers.count + 1);
    Runs *runs = shared_memory(context, sizeof *runs + tick_bytes);
    int status;

    runs->runner = runner;
    runs->sums = arena_alloc(context->arena, tick_bytes, 1);
    if (runner->firmware) {
        status = run_firmware(context, runner->firmware, x);
        memcpy(runs->least, x->ticks, tick_bytes);
    } else {
        show_progress(context, "timing");
        status = call_isolated(context, repeat_runs, (void *[]){runs}, NULL);
        qsort(runs->totals, (size_t)runs->rounds, sizeof *runs->totals, ascending);
    }
    if (status && !has_given_data(context->options))
        fail(context, "on made-up inputs, %s\nhelp: give real ones with -i FILE",
             status_meaning((Status)status));
    require_success(context, status);
    return runs;
}

static int64_t ticks_outside_layers(const Summary *s)
{
    int64_t ticks = s->measurement.ticks;

    for (int i = 0; i < s->layer_count; i++)
        ticks -= s->layers[i].layer->depth ? 0 : s->layers[i].ticks;
    return max64(ticks, 0);
}

/* The whole is timed in a build without the hooks, as it would ship. */
Summary measure_model(Context *context, const Model *model, const InputFacts *facts)
{
    Runner whole = prepare_runner(context, model, facts, TIME_WHOLE);

    context->is_quiet = true;
    Runner layers = load_runner(context, whole.program, TIME_LAYERS);
    context->is_quiet = false;

    const char *cc = host_compiler(context->options);
    Summary s = summarize(whole.program, whole.firmware ? measured_sizes(context, whole.firmware)
                                                        : estimated_sizes(whole.program));

    fill_exchange(context, &whole, model, facts);
    fill_exchange(context, &layers, model, facts);

    const Runs *runs = time_runs(context, &whole), *layer_runs = time_runs(context, &layers);
    s.measurement = (Measurement){.place = whole.firmware ? s.sizes.board
                                           : cc           ? cc
                                                          : "libtcc",
                                  .counts_instructions = whole.firmware != NULL,
                                  .ticks = max64(runs->least[0], 0),
                                  .median_ticks = max64(runs->totals[runs->rounds / 2], 0),
                                  .runs = runs->count,
                                  .stack_bytes = whole.exchange.outcome->stack_bytes};
    for (int i = 0; i < s.layer_count; i++)
        s.layers[i].ticks = max64(layer_runs->least[i + 1], 0);
    s.measurement.other_ticks = whole.firmware ? ticks_outside_layers(&s) : 0;
    if (!whole.firmware && !cc)
        report(context, SEVERITY_NOTE,
               "libtcc neither optimises nor uses vector units, so these times are far too long\n"
               "help: pass --cc gcc --target native, or a --board");
    return s;
}

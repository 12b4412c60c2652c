#include "driver/runner.h"

#include "driver/budget.h"
#include "driver/options/settings.h"
#include "driver/refused_sizes.h"
#include "report/columns.h"

const char *host_compiler(const Options *options)
{
    return options->cc ? options->cc : options->linked_sources.count ? "cc" : NULL;
}

Runner load_runner(Context *context, const Program *program, Timing timing)
{
    const Options *options = context->options;
    const char *custom = first_custom_function(program), *cc = host_compiler(options);
    Runner runner = {program, .exchange = new_exchange(context, program),
                     .may_note_speed = timing == TIME_NOTHING};

    if (custom && !options->linked_sources.count)
        fail(context, "nothing defines %s\nhelp: name its source with --link FILE.c", custom);
    show_progress(context, "building the C");
    if (options->board) {
        runner.firmware = build_firmware(context, program, timing ? timing : TIME_WHOLE);
        link_firmware(context, runner.firmware, &runner.exchange);
    } else {
        runner.entry = cc ? load_with_compiler(context, program, cc, timing)
                          : load_timed_with_tcc(context, program, timing);
    }
    return runner;
}

Runner prepare_runner(Context *context, const Model *model, const InputFacts *facts, Timing timing)
{
    Compilation compilation = {program_settings(context, model, default_stem(context, model)),
                               .facts = facts};
    WeightsFile *weights_file = &compilation.settings.placement.weights_file;

    /* libtcc is given one source. */
    if (*weights_file == WEIGHTS_IN_C && !context->options->board &&
        !host_compiler(context->options))
        *weights_file = WEIGHTS_INLINE;

    Runner runner =
        load_runner(context, compile_within_budget(context, model, &compilation), timing);
    runner.is_tied_to_samples = compilation.is_tied_to_samples;
    return runner;
}

void require_success(Context *context, int status)
{
    if (status)
        fail(context, "the model returned status %d: %s\nhelp: %s", status,
             status_meaning((Status)status),
             status == STATUS_NO_CAPACITY
                 ? "raise --max-iterations, --max-sequence, --max-size or --max-string"
                 : "check the inputs");
}

static void require_call(Context *context, const Runner *runner, int status)
{
    const char *sizes =
        status == STATUS_BAD_DIMENSION
            ? describe_refused_sizes(context->arena, runner->program, runner->exchange.dims)
            : "";

    if (*sizes)
        fail(context, "the model returned status %d: %s\n%s\nhelp: check the inputs' sizes", status,
             status_meaning((Status)status), sizes);
    require_success(context, status);
}

static void note_slow_run(Context *context, Runner *runner)
{
    enum { MANY_MACS = 500 * 1000 * 1000 };

    if (!runner->may_note_speed || host_compiler(context->options))
        return;
    runner->may_note_speed = false;

    int64_t macs = summarize(runner->program, estimated_sizes(runner->program)).macs;
    if (macs >= MANY_MACS)
        report(context, SEVERITY_NOTE,
               "a run takes up to %s MACs, which is slow under libtcc, as it does not optimise\n"
               "help: pass --cc gcc --target native",
               grouped(context->arena, macs));
}

static void note_figures(Runner *runner)
{
    const Exchange *x = &runner->exchange;

    runner->most_instructions = max64(runner->most_instructions, (int64_t)x->ticks[0]);
    runner->most_stack_bytes = max64(runner->most_stack_bytes, x->outcome->stack_bytes);
}

void run_exchange(Context *context, Runner *runner)
{
    const Exchange *x = &runner->exchange;

    if (!runner->firmware && runner->runs_often) {
        require_call(context, runner,
                     call_lightly_isolated(context, runner->entry, x->buffers, x->dims));
        return;
    }
    if (!runner->firmware) {
        note_slow_run(context, runner);
        show_progress(context, "running");
        require_call(context, runner, call_isolated(context, runner->entry, x->buffers, x->dims));
        return;
    }
    require_call(context, runner, run_firmware(context, runner->firmware, x));
    note_figures(runner);
}

typedef struct {
    Runner *runner;
    const Series *series;
} Watched;

static void load_watched(void *data, int64_t call)
{
    const Series *series = ((const Watched *)data)->series;

    series->load(series->data, call);
}

static void store_watched(void *data, int64_t call)
{
    const Watched *w = data;

    note_figures(w->runner);
    w->series->store(w->series->data, call);
}

void run_series(Context *context, Runner *runner, const Series *series)
{
    const Exchange *x = &runner->exchange;
    Series watched = {series->count, load_watched, store_watched, &(Watched){runner, series}};

    show_progress(context, "running");
    require_call(context, runner,
                 runner->firmware ? run_firmware_series(context, runner->firmware, x, &watched)
                                  : call_series_isolated(context, runner->entry, x, series));
}

static bool is_this_machine(const Target *target)
{
    return target->isa->runs_here && target->isa->runs_here();
}

const char *twins_used(Context *context, const Runner *runner)
{
    const Target *target = runner->program->settings.target;
    const Board *board = runner->firmware ? runner->firmware->board : NULL;

    if (streq(target->name, "generic") || (board && streq(board->target, target->name)))
        return "";
    if (board)
        return format(
            context->arena,
            "ran on a %s, with portable twins of any %s kernel that it lacks instructions for\n",
            board->target, target->name);
    if (is_this_machine(target) && host_compiler(context->options))
        return "";
    return format(context->arena, "ran portable twins, not the %s kernels; for those, %s\n",
                  target->name,
                  is_this_machine(target) ? "pass --cc" : "use --board or such a machine");
}

const char *board_figures(Context *context, const Runner *runner)
{
    Arena *arena = context->arena;

    if (!runner->firmware)
        return "";

    Sizes sizes = measured_sizes(context, runner->firmware);
    return format(arena, "on %s: %s instructions; bytes: %s of flash, %s of RAM, %s of stack\n",
                  runner->firmware->board->name, grouped(arena, runner->most_instructions),
                  grouped(arena, sizes.flash), grouped(arena, sizes.ram),
                  grouped(arena, runner->most_stack_bytes));
}

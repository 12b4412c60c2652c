/* A trial decomposes the model at some sizes. The search keeps any change of size that takes the
 * decomposition further, until it gets through. */
#include "decompose/core/size_search.h"

/* MOST_WORK counts nodes and values over all trials, which keeps a refusal quick. */
enum { FIRST_GUESS = 16, MOST_WORK = 400 * 1000, LONGEST_SCAN = 512, EVERY_SIZE = -1 };

static const int64_t usual_sizes[] = {1,   32,   64,   128,  224,   256,   512,
                                      640, 1024, 2048, 4096, 16000, 48000, 160000};

typedef struct {
    bool fits;
    int warnings; /* such as for a branch that does not fit */
    int finished_nodes;
} Outcome;

typedef struct {
    const Decomposer *failed;
    Arena *arena;
    DimOption *sizes; /* the best so far */
    int count;
    Outcome best;
    int64_t work;
} Search;

static void count_warning(void *outcome, Severity severity, const char *message)
{
    (void)message;
    ((Outcome *)outcome)->warnings += severity == SEVERITY_WARNING;
}

static bool has_empty_output(const Graph *g)
{
    for (int i = 0; i < g->outputs.count; i++)
        if (!most_elements(g->outputs.items[i]->shape))
            return true;
    return false;
}

static Outcome try_sizes(Search *s, const DimOption *sizes)
{
    const Module *original = s->failed->m;
    Options options = *original->context->options;
    Outcome outcome = {0};
    Context context = {.arena = inner_arena(s->arena),
                       .options = &options,
                       .deliver = count_warning,
                       .listener = &outcome,
                       .files = original->context->files};

    options.dims.items = arena_copy(context.arena, options.dims.items, (size_t)options.dims.count,
                                    sizeof(DimOption));
    options.dims.capacity = options.dims.count;
    for (int i = 0; i < s->count; i++)
        list_add(context.arena, &options.dims, sizes[i]);

    Decomposer d = {
        .m = new_module(&context), .model = s->failed->model, .facts = s->failed->facts};
    d.m->evaluator = (Evaluator){original->evaluator.run, d.m};
    outcome.fits = try_decomposing(&d) && !has_empty_output(d.m->main);
    outcome.finished_nodes = d.finished_nodes;
    s->work += d.model->value_count + d.m->value_count;
    arena_free(context.arena);
    return outcome;
}

static DimOption *with_size(const Search *s, int which, int64_t size)
{
    DimOption *sizes = arena_copy(s->arena, s->sizes, (size_t)s->count, sizeof *sizes);

    for (int i = 0; i < s->count; i++)
        if (which == EVERY_SIZE || which == i)
            sizes[i].low = sizes[i].high = size;
    return sizes;
}

static bool is_better(Outcome a, Outcome b)
{
    if (a.fits != b.fits)
        return a.fits;
    return a.fits ? a.warnings < b.warnings : a.finished_nodes > b.finished_nodes;
}

static bool is_over(const Search *s)
{
    return (s->best.fits && !s->best.warnings) || s->work > MOST_WORK;
}

static bool keep_if_better(Search *s, int which, int64_t size)
{
    if (is_over(s))
        return false;

    DimOption *sizes = with_size(s, which, size);
    Outcome outcome = try_sizes(s, sizes);
    if (!is_better(outcome, s->best))
        return false;
    s->best = outcome;
    s->sizes = sizes;
    return true;
}

/* Gives the size to each dimension alone, and then to all, as an image's sides may need. */
static bool improve_with(Search *s, int64_t size)
{
    bool improved = false;

    for (int i = 0; i < s->count; i++)
        improved |= keep_if_better(s, i, size);
    improved |= s->count > 1 && keep_if_better(s, EVERY_SIZE, size);
    /* What now stands in the way is often a batch, on an axis other than the first. */
    for (int i = 0; improved && i < s->count; i++)
        keep_if_better(s, i, 1);
    return improved;
}

static bool find_sizes(Search *s)
{
    bool improved = true;

    s->best = try_sizes(s, s->sizes);
    while (improved) {
        improved = false;
        for (int i = 0; i < COUNT_OF(usual_sizes); i++)
            improved |= improve_with(s, usual_sizes[i]);
        /* A dense layer after a Flatten takes only one size, or a few. */
        for (int size = 2; size <= LONGEST_SCAN && !improved && !s->best.fits; size++)
            improved = improve_with(s, size);
    }
    return s->best.fits;
}

static bool fits_as_well(Search *s, const DimOption *sizes)
{
    return !is_better(s->best, try_sizes(s, sizes));
}

/* By bisection, so it can miss a smaller size that lies among some that don't fit. */
static int64_t smallest_size(Search *s, int which)
{
    int64_t refused = 0, fitting = s->sizes[which].low;

    while (refused + 1 < fitting && s->work <= 2 * (int64_t)MOST_WORK) {
        int64_t size = refused ? (refused + fitting) / 2 : 1;
        *(fits_as_well(s, with_size(s, which, size)) ? &fitting : &refused) = size;
    }
    return fitting;
}

static const char *as_options(const Search *s, const DimOption *sizes)
{
    Text text = new_text(s->arena);

    for (int i = 0; i < s->count; i++) {
        text_join(&text, " ", "--dim ");
        text_printf(&text, "%s=%" PRId64, quoted(s->arena, sizes[i].name), sizes[i].low);
        if (sizes[i].is_range)
            text_printf(&text, "..%" PRId64, sizes[i].high);
    }
    return text.data;
}

/* The last lines of a message, once sizes are found. */
static const char *advice(Search *s)
{
    enum { RANGE_FACTOR = 8 };
    DimOption *ranges = arena_copy(s->arena, s->sizes, (size_t)s->count, sizeof *ranges);
    Text smallest = new_text(s->arena);
    const char *fixed = as_options(s, s->sizes);

    for (int i = 0; i < s->count; i++) {
        int64_t size = s->sizes[i].low, low = smallest_size(s, i);
        text_join(&smallest, ", ",
                  format(s->arena, "%" PRId64 " for %s", low, quoted(s->arena, ranges[i].name)));
        if (fits_as_well(s, with_size(s, i, 2 * size)))
            ranges[i] = (DimOption){ranges[i].name, low, RANGE_FACTOR * size, true};
    }

    const char *open = as_options(s, ranges);
    bool can_stay_open = !streq(open, fixed) && fits_as_well(s, ranges);
    return format(s->arena,
                  "the smallest size found to fit is %s\nhelp: pass your data's sizes, as in %s%s",
                  smallest.data, fixed,
                  can_stay_open ? format(s->arena, ", or %s to choose at run time", open) : "");
}

static void report_unsized_axes(Search *s)
{
    const UnsizedAxes *axes = &s->failed->unsized;
    Text text = new_text(s->arena);

    s->sizes = NEW_ARRAY(s->arena, DimOption, axes->count);
    for (int i = 0; i < axes->count; i++) {
        const UnsizedAxis *open = &axes->items[i];
        s->sizes[s->count++] = (DimOption){open->name, FIRST_GUESS, FIRST_GUESS, false};
        text_printf(&text, "axis %d of input %s has no size\n", open->axis,
                    quoted(s->arena, open->input));
    }

    Context *context = s->failed->m->context;
    const char *guess = as_options(s, s->sizes);
    if (context->deliver && find_sizes(s))
        report(context, SEVERITY_ERROR, "%s%s", text.data, advice(s));
    else
        report(context, SEVERITY_ERROR, "%shelp: pass your data's sizes, in the form %s", text.data,
               guess);
}

/* Samples and --stream settle sizes too, and then other values of --dim are no way out. */
static bool user_chose_sizes(const Decomposer *d)
{
    const Options *options = d->m->context->options;

    for (int i = 0; i < d->model->graph->inputs.count; i++)
        if (d->facts[i].sample)
            return false;
    return options->dims.count && !options->streams.count;
}

static void note_other_sizes(Search *s)
{
    Context *context = s->failed->m->context;
    const Options *options = context->options;
    Table seen = {0};

    s->sizes = NEW_ARRAY(s->arena, DimOption, options->dims.count);
    for (int i = 0; i < options->dims.count; i++) {
        const DimOption *given = &options->dims.items[i];
        DimOption *size = table_get(&seen, given->name);
        size = size ? size : &s->sizes[s->count++];
        *size = (DimOption){given->name, given->high, given->high, false};
        table_set(s->arena, &seen, given->name, size);
    }
    if (find_sizes(s))
        report(context, SEVERITY_NOTE, "the model compiles at other sizes\n%s", advice(s));
}

void advise_on_sizes(const Decomposer *failed)
{
    Search s = {failed, .arena = failed->m->arena};

    if (failed->unsized.count)
        report_unsized_axes(&s);
    else if (failed->has_inputs && failed->m->context->deliver && user_chose_sizes(failed))
        note_other_sizes(&s);
}

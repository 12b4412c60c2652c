/* Scores as tables for a terminal. */
#include <math.h>
#include <string.h>

#include "report/columns.h"
#include "report/scores.h"

enum { MOST_COLUMNS = 16, WORST_CLASSES = 10 };

double snr_db(const Error *error)
{
    double db = error->noise == 0 ? EXACT_DB : 10 * log10(signal_power(error) / error->noise);

    return fmin(fmax(db, -EXACT_DB), EXACT_DB);
}

double rms_error(const Error *error)
{
    return sqrt(error->noise / error->count);
}

static const char *snr_text(Arena *arena, const Error *error)
{
    return error->noise == 0 ? "exact" : format(arena, "%.1f dB", snr_db(error));
}

static const char *percent(Arena *arena, int64_t part, int64_t whole)
{
    return whole ? format(arena, "%.2f%%", 100.0 * (double)part / (double)whole) : "";
}

static void write_layers(const Scores *s, Text *out)
{
    Arena *arena = s->arena;
    Columns table = {arena, .alignments = "rllllrrl"};

    add_row(&table, "#", "operators", "node", "tensor", "type", "SNR", "RMS error", "");
    for (const TensorScore *l = s->layers.items; l < LIST_END(s->layers); l++)
        add_row(&table, grouped(arena, l->layer), l->operators, cell_name(arena, l->node),
                cell_name(arena, l->tensor), type_name(l->type), snr_text(arena, &l->error),
                format(arena, "%.3g", rms_error(&l->error)), l->is_rescaled ? "rescaled" : "");
    write_columns(&table, out);
    text_printf(out, "Each row has all the error up to that layer, over %s of the samples.\n\n",
                grouped(arena, s->layer_samples));
}

static int64_t labelled(const Scores *s, int class)
{
    int64_t sum = 0;

    for (int answer = 0; answer < s->classes.count; answer++)
        sum += s->confusion[class * s->classes.count + answer];
    return sum;
}

static int64_t right_in(const Scores *s, int class)
{
    return s->confusion[class * s->classes.count + class];
}

static void write_confusion(const Scores *s, Text *out)
{
    Arena *arena = s->arena;
    int count = s->classes.count;
    char *alignments = memset(arena_alloc(arena, (size_t)count + 3, 1), 'r', (size_t)count + 2);
    Columns table = {arena, .alignments = alignments};

    alignments[0] = 'l';
    list_add(arena, &table.cells, "label \\ answer");
    for (int answer = 0; answer < count; answer++)
        list_add(arena, &table.cells, cell_name(arena, s->classes.items[answer]));
    list_add(arena, &table.cells, "right");
    for (int label = 0; label < count; label++) {
        list_add(arena, &table.cells, cell_name(arena, s->classes.items[label]));
        for (int answer = 0; answer < count; answer++)
            list_add(arena, &table.cells, grouped(arena, s->confusion[label * count + answer]));
        list_add(arena, &table.cells, percent(arena, right_in(s, label), labelled(s, label)));
    }
    write_columns(&table, out);
    text_add(out, "\n");
}

/* For a matrix that is too wide for a terminal. */
static void write_worst_classes(const Scores *s, Text *out)
{
    Arena *arena = s->arena;
    Columns table = {arena, .alignments = "lrr"};
    int64_t *wrong = NEW_ARRAY(arena, int64_t, s->classes.count);

    for (int class = 0; class < s->classes.count; class ++)
        wrong[class] = labelled(s, class) - right_in(s, class);
    add_row(&table, "label", "mistakes", "right");
    for (int row = 0; row < WORST_CLASSES; row++) {
        int worst = 0;
        for (int class = 0; class < s->classes.count; class ++)
            worst = wrong[class] > wrong[worst] ? class : worst;
        if (wrong[worst])
            add_row(&table, cell_name(arena, s->classes.items[worst]), grouped(arena, wrong[worst]),
                    percent(arena, right_in(s, worst), labelled(s, worst)));
        wrong[worst] = 0;
    }
    write_columns(&table, out);
    text_add(out, "These have the most mistakes. --html and --json give the confusion matrix.\n\n");
}

static void write_totals(const Scores *s, Text *out)
{
    Arena *arena = s->arena;
    const char *against = s->against ? printable(arena, s->against) : NULL;

    text_printf(out, "samples    %s, run %s %s", grouped(arena, s->samples),
                s->instructions ? "on" : "with", printable(arena, s->place));
    if (s->instructions)
        text_printf(out, ", in at most %s instructions each", grouped(arena, s->instructions));
    text_add(out, "\n");
    if (s->has_labels)
        text_printf(out, "accuracy   %s, by output %s%s\n", percent(arena, s->right, s->samples),
                    quoted(arena, s->class_output),
                    against ? format(arena, "; %s has %s", against,
                                     percent(arena, s->right_by_reference, s->samples))
                            : "");
    if (against && s->class_output)
        text_printf(out, "agreement  %s with %s\n", percent(arena, s->agreements, s->samples),
                    against);
    for (int i = 0; i < s->outputs.count; i++) {
        const TensorScore *o = &s->outputs.items[i];
        text_printf(out, "SNR        %s for output %s; the RMS error is %.3g\n",
                    snr_text(arena, &o->error), quoted(arena, o->tensor), rms_error(&o->error));
    }
}

const char *scores_text(const Scores *s)
{
    Text out = new_text(s->arena);

    if (s->layers.count)
        write_layers(s, &out);
    if (s->classes.count > MOST_COLUMNS && s->right < s->samples)
        write_worst_classes(s, &out);
    else if (s->classes.count && s->classes.count <= MOST_COLUMNS)
        write_confusion(s, &out);
    write_totals(s, &out);
    return out.data;
}

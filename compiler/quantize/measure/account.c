/* What was chosen for each unit, why, and the error that is left. */
#include <math.h>

#include "quantize/measure/measure.h"
#include "quantize/write.h"
#include "report/columns.h"

enum { MOST_OPERATORS = 3 };

static const char *snr_cell(Arena *arena, double share)
{
    return share > 0 ? format(arena, "%.1f", decibels(share)) : "";
}

static const char *operators_of(Arena *arena, const Unit *unit)
{
    Text text = new_text(arena);

    for (int i = 0; i < unit->nodes.count && i <= MOST_OPERATORS; i++)
        text_join(&text, " ",
                  i == MOST_OPERATORS ? "..."
                                      : printable(arena, unit->nodes.items[i]->origin.op_type));
    return text_string(&text);
}

static const char *type_cell(const Point *point)
{
    return point && is_live(point) ? type_name(point_encoding(point).type) : "float";
}

/* The first is the noise if all were at its narrowest, and the second as it was chosen. */
static void add_noise(const Precision *p, bool is_used, double noises[2])
{
    noises[0] += p->noise[p->narrowest];
    noises[1] += is_used ? p->noise[p->width] : 0;
}

static void add_unit(Columns *table, const Unit *unit)
{
    static const char *const widths[] = {"int4", "int8"};
    Arena *arena = table->arena;
    const OnnxNode *node = unit->nodes.items[0];
    const Point *y = unit->outputs.items[0];
    const char *weights = !unit->weights     ? ""
                          : unit->is_integer ? widths[unit->weights->precision.width]
                                             : "float";
    double noises[2] = {0};

    add_noise(&y->grid->precision, is_live(y), noises);
    if (unit->weights)
        add_noise(&unit->weights->precision, unit->is_integer, noises);
    add_row(table, operators_of(arena, unit),
            cell_name(arena, *node->origin.name ? node->origin.name : y->value->name),
            unit->is_integer ? "integers" : "float", weights, type_cell(y),
            snr_cell(arena, noises[0]), snr_cell(arena, noises[1]));
}

static void add_source(Columns *table, const Job *job, const Point *point)
{
    double noises[2] = {0};

    add_noise(&point->grid->precision, is_live(point), noises);
    add_row(
        table, point->is_input ? "input" : "constant",
        cell_name(table->arena, (point->value == job->pixels ? job->image : point->value)->name),
        "", "", type_cell(point), snr_cell(table->arena, noises[0]),
        snr_cell(table->arena, noises[1]));
}

static void write_units(const Job *job, const Plan *plan, Text *out)
{
    Columns table = {job->arena, .alignments = "lllllrr"};

    add_row(&table, "operators", "node", "runs in", "weights", "output", "dB if narrow",
            "dB as chosen");
    for (int i = 0; i < plan->grids.count; i++) {
        const Point *point = plan->grids.items[i]->points.items[0];
        if (point->is_input || onnx_constant(point->value))
            add_source(&table, job, point);
    }
    for (int i = 0; i < plan->units.count; i++) {
        const Unit *unit = plan->units.items[i];
        const Point *y = unit->outputs.count ? unit->outputs.items[0] : NULL;
        bool makes_pixels =
            job->pixels && y &&
            (y->value == job->pixels || y->value == node_input(job->pixels->producer, 0));
        if (y && !makes_pixels &&
            (!passes_integers(unit) || (!y->parent && y->grid->precision.noise[IN_8_BITS] > 0)))
            add_unit(&table, unit);
    }
    write_columns(&table, out);
    text_add(out, "Each dB figure is the outputs' signal-to-noise ratio (SNR) if only that row is "
                  "rounded.\n\n");
}

static void write_totals(const Job *job, const Plan *plan, Text *out)
{
    int layers[WIDTH_COUNT] = {0}, grids[WIDTH_COUNT] = {0};

    for (int i = 0; i < plan->units.count; i++) {
        const Unit *unit = plan->units.items[i];
        if (unit->weights)
            layers[unit->is_integer ? unit->weights->precision.width : IN_FLOAT]++;
    }
    for (int i = 0; i < plan->grids.count; i++)
        grids[is_grid_live(plan->grids.items[i]) ? plan->grids.items[i]->precision.width
                                                 : IN_FLOAT]++;
    text_add(out, "layers' weights: ");
    if (has_4_bit_weights(job))
        text_printf(out, "%d in 4 bits, ", layers[IN_4_BITS]);
    text_printf(out, "%d in 8 bits, %d in float\n", layers[IN_8_BITS], layers[IN_FLOAT]);
    text_printf(out, "tensors: %d in 8 bits, %d in 16 bits, %d in float\n", grids[IN_8_BITS],
                grids[IN_16_BITS], grids[IN_FLOAT]);
}

static void write_errors(const Job *job, Verdict verdict, Text *out)
{
    text_printf(out, "against float, on %s %s:\n", grouped(job->arena, verdict.samples),
                holds_samples_out(job) ? "samples that calibration did not see"
                : verdict.samples == 1 ? "sample that calibration used"
                                       : "samples that calibration used");
    for (int i = 0; i < job->judged.count; i++) {
        const Error *e = &verdict.errors[i];
        const char *name =
            quoted(job->arena, job->original->graph->outputs.items[job->judged.items[i]]->name);
        if (e->noise == 0)
            text_printf(out, "  %s: no error\n", name);
        else
            text_printf(out, "  %s: SNR %.1f dB, RMS error %.3g\n", name, decibels(noise_share(e)),
                        sqrt(e->noise / e->count));
    }
}

static void write_port(const Job *job, const char *kind, const OnnxValue *value, const Point *point,
                       Text *out)
{
    if (!point || !is_integer_port(job, point))
        return;

    Encoding e = port_encoding(point);
    text_printf(out, "%s %s is %s, with scale %.9g and zero point %d\n", kind,
                quoted(job->arena, value->name), type_name(e.type), e.scale, e.zero);
}

void show_account(const Job *job, const Plan *plan, Verdict verdict)
{
    const OnnxGraph *graph = job->draft->model->graph;
    Text out = new_text(job->arena);

    write_units(job, plan, &out);
    write_totals(job, plan, &out);
    if (job->image)
        text_printf(&out, "input %s is uint8, and takes pixels as they are\n",
                    quoted(job->arena, job->image->name));
    for (int i = 0; i < graph->inputs.count; i++)
        write_port(job, "input", graph->inputs.items[i], point_of(plan, graph->inputs.items[i]),
                   &out);
    for (int i = 0; i < job->output_count; i++)
        write_port(job, "output", graph->outputs.items[i], point_of(plan, graph->outputs.items[i]),
                   &out);
    write_errors(job, verdict, &out);
    show(job->context, out.data);
}

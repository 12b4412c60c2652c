/* A summary as tables for a terminal. */
#include <inttypes.h>
#include <math.h>

#include "report/columns.h"
#include "report/summary.h"

static const char *count_cell(const Summary *s, int64_t count)
{
    return count ? grouped(s->arena, count) : "-";
}

static const char *operators_cell(const Summary *s, const LayerSummary *l)
{
    return format(s->arena, "%*s%s", 2 * l->layer->depth, "", l->operators);
}

/* Marked only where a tuned kernel would make a large difference. */
static const char *kernel_cell(const Summary *s, const LayerSummary *l)
{
    Prim prim = l->layer->node->prim;
    bool is_heavy = prim == PRIM_CONV || prim == PRIM_MATMUL;

    if (runs_in_soft_float(l))
        return format(s->arena, "%s (soft float)", l->layer->plan->name);
    return format(s->arena, "%s%s", l->layer->plan->name,
                  is_heavy && !l->layer->plan->is_tuned ? " (not tuned)" : "");
}

static const char *port_remarks(const Summary *s, const Port *port, bool is_input)
{
    Text text = new_text(s->arena);

    if (port->scale)
        text_printf(&text, "scale %.7g, zero point %" PRId64, port->scale, port->zero_point);
    if (port->hop)
        text_join(&text, "; ", format(s->arena, "a hop along axis %d", port->time_axis));
    if (port->hop && !is_input)
        text_printf(&text, ", with a delay of %" PRId64, port->delay);
    return text_string(&text);
}

static void add_ports(const Summary *s, bool is_input, Columns *table)
{
    const Interface *interface = &s->program->interface;
    const Values *values = is_input ? &interface->graph->inputs : &interface->graph->outputs;

    for (int i = 0; i < (is_input ? interface->inputs.count : interface->outputs.count); i++) {
        const Port *port = is_input ? &interface->inputs.items[i] : &interface->outputs.items[i];
        const Value *v = values->items[i];
        add_row(table,
                format(s->arena, "%s%s", is_state(s->program, is_input, i) ? "state " : "",
                       is_input ? "input" : "output"),
                cell_name(s->arena, port_name(s->arena, port)),
                type_text(s->arena, v->type, v->shape),
                format(s->arena, "%s bytes", grouped(s->arena, most_bytes(v))),
                port_remarks(s, port, is_input));
    }
}

static void write_title(const Summary *s, Text *out)
{
    text_line(out, "%s for %s, optimised for %s\n",
              cell_name(s->arena, s->program->settings.model_name),
              s->program->settings.target->name, s->goal);
}

static const char *cycles_cell(const Summary *s, double cycles)
{
    return has_cycles(s) ? grouped(s->arena, llround(fmin(cycles, 0x1p62))) : "";
}

static const char *time_cell(const Summary *s, double cycles)
{
    double hertz = (double)s->options->clock_hertz;

    return has_times(s) ? format(s->arena, "%.3f", 1000 * cycles / hertz) : "";
}

static void write_layers(const Summary *s, Text *out)
{
    Columns table = {s->arena, .alignments = "rllllrrrrrl"};

    add_row(&table, "#", "operators", "node", "output", "kernel", "MACs",
            has_cycles(s) ? "cycles" : "", has_times(s) ? "ms" : "", "weights", "live RAM", "");
    for (int i = 0; i < s->layer_count; i++) {
        const LayerSummary *l = &s->layers[i];
        add_row(
            &table, grouped(s->arena, i + 1), operators_cell(s, l), cell_name(s->arena, l->name),
            l->output, kernel_cell(s, l), count_cell(s, l->macs), cycles_cell(s, l->cycles),
            time_cell(s, l->cycles), count_cell(s, l->layer->weight_bytes),
            l->layer->depth ? "" : count_cell(s, l->live_bytes), i + 1 == s->peak ? "<- peak" : "");
    }
    write_columns(&table, out);
}

static void add_part(Text *parts, const char *name, int64_t bytes)
{
    if (bytes)
        text_join(parts, " + ", format(parts->arena, "%s %s", name, grouped(parts->arena, bytes)));
}

static void add_sizes(const Summary *s, Columns *table)
{
    const Program *p = s->program;
    const Sizes *sizes = &s->sizes;
    bool is_apart = p->settings.placement.weights_file == WEIGHTS_IN_BINARY;
    Text ram = new_text(s->arena), flash = new_text(s->arena);

    add_part(&ram, "arena", p->arena_bytes);
    add_part(&ram, "state", p->state_bytes);
    add_part(&ram, "your inputs and outputs", p->io_bytes);
    add_part(&ram, "other data", sizes->ram - p->arena_bytes - p->state_bytes - p->io_bytes);
    add_row(table, "RAM", grouped(s->arena, sizes->ram),
            format(s->arena, "bytes: %s (exact, without the stack)", text_string(&ram)));
    for (int i = 0; i < p->settings.placement.banks.count; i++) {
        const Bank *bank = &p->plan->banks.items[i];
        add_row(table, format(s->arena, "  %s", bank->option->name), grouped(s->arena, bank->bytes),
                format(s->arena, "bytes of %s, in section %s",
                       grouped(s->arena, bank->option->bytes), bank->option->section));
    }
    add_part(&flash, "weights", is_apart ? 0 : p->weight_bytes);
    text_add(&flash, flash.length && !sizes->board ? " (exact)" : "");
    add_part(&flash, "code", sizes->code);
    add_row(table, "flash", grouped(s->arena, sizes->flash),
            format(s->arena, "bytes: %s (%s%s)", text_string(&flash),
                   sizes->board ? "as linked for " : "an estimate; --board measures it",
                   sizes->board ? sizes->board : ""));
    if (is_apart)
        add_row(table, "weights", grouped(s->arena, p->weight_bytes),
                "bytes, in a file of their own (exact)");
}

static void write_obstacles(const Summary *s, Text *out)
{
    const Interface *interface = &s->program->interface;

    for (int i = 0; i < interface->obstacles.count; i++)
        text_line(out, "Recomputed on each call, with what follows it: %s,\n  since %s.",
                  describe_origin(s->arena, interface->obstacles.items[i].origin),
                  interface->obstacles.items[i].reason);
    if (interface->stream_kind)
        text_line(out, interface->obstacles.count ? "All else is computed once for each frame.\n"
                                                  : "Each frame is computed once.\n");
}

const char *info_text(const Summary *s)
{
    Text out = new_text(s->arena);
    Columns ports = {s->arena, .alignments = "lllrl"}, totals = {s->arena, .alignments = "lrl"};

    write_title(s, &out);
    add_ports(s, true, &ports);
    add_ports(s, false, &ports);
    write_columns(&ports, &out);
    text_add(&out, "\n");
    write_layers(s, &out);
    text_add(&out, "\n");
    write_obstacles(s, &out);
    add_row(&totals, "MACs", grouped(s->arena, s->macs), "");
    if (has_cycles(s))
        add_row(&totals, "cycles", cycles_cell(s, s->cycles), "(an estimate)");
    if (has_times(s))
        add_row(&totals, "time", time_cell(s, s->cycles),
                format(s->arena, "ms at %g MHz", (double)s->options->clock_hertz / 1e6));
    add_sizes(s, &totals);
    write_columns(&totals, &out);
    return out.data;
}

static const char *ticks_cell(const Summary *s, int64_t ticks)
{
    if (s->measurement.counts_instructions)
        return grouped(s->arena, ticks);
    return format(s->arena, "%s.%02d", grouped(s->arena, ticks / 1000), (int)(ticks % 1000 / 10));
}

/* Instructions for each MAC, or billions of MACs a second. */
static const char *rate_cell(const Summary *s, int64_t macs, int64_t ticks)
{
    double rate = (double)macs / (double)max64(ticks, 1);

    return macs && ticks
               ? format(s->arena, "%.2f", s->measurement.counts_instructions ? 1 / rate : rate)
               : "-";
}

/* Returns the index of the slowest layer that holds no others, or -1. */
static int write_timed_layers(const Summary *s, Text *out)
{
    static const char bar[] = "####################";
    bool on_board = s->measurement.counts_instructions;
    Columns table = {s->arena, .alignments = "rlllrrrl"};
    int64_t total = 0;
    int slowest = -1;

    for (int i = 0; i < s->layer_count; i++)
        total += s->layers[i].layer->depth ? 0 : s->layers[i].ticks;
    total += s->measurement.other_ticks;
    add_row(&table, "#", "operators", "node", "kernel", on_board ? "instructions" : "microseconds",
            on_board ? "per MAC" : "GMAC/s", "share", "");
    for (int i = 0; i < s->layer_count; i++) {
        const LayerSummary *l = &s->layers[i];
        double share = (double)min64(l->ticks, total) / (double)max64(total, 1);
        add_row(&table, grouped(s->arena, i + 1), operators_cell(s, l),
                cell_name(s->arena, l->name), kernel_cell(s, l), ticks_cell(s, l->ticks),
                rate_cell(s, l->macs, l->ticks), format(s->arena, "%.1f%%", 100 * share),
                format(s->arena, "%.*s", (int)(share * (sizeof bar - 1) + 0.5), bar));
        if (!l->layer->inner_count && (slowest < 0 || l->ticks > s->layers[slowest].ticks))
            slowest = i;
    }
    if (on_board)
        add_row(&table, "", s->program->state_bytes ? "calls, and keeping the state" : "calls", "",
                "", ticks_cell(s, s->measurement.other_ticks), "-",
                format(s->arena, "%.1f%%",
                       100.0 * (double)s->measurement.other_ticks / (double)max64(total, 1)),
                "");
    write_columns(&table, out);
    return slowest;
}

const char *bench_text(const Summary *s)
{
    const Measurement *m = &s->measurement;
    Text out = new_text(s->arena);
    Columns totals = {s->arena, .alignments = "lrl"};

    write_title(s, &out);

    int slowest = write_timed_layers(s, &out);
    if (slowest >= 0)
        text_line(&out, "\nThe slowest is %s.\n", layer_title(s, slowest));
    if (m->counts_instructions) {
        add_row(&totals, "total", ticks_cell(s, m->ticks),
                format(s->arena, "instructions on %s (exact; these are not cycles)", m->place));
        add_sizes(s, &totals);
        add_row(&totals, "stack", grouped(s->arena, m->stack_bytes), "bytes, in this run");
    } else {
        add_row(&totals, "total", ticks_cell(s, m->ticks),
                format(s->arena, "microseconds at best, with %s; the median is %s, over %s runs",
                       m->place, ticks_cell(s, m->median_ticks), grouped(s->arena, m->runs)));
    }
    write_columns(&totals, &out);
    return out.data;
}

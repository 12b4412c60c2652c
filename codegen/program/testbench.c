/* A self-checking `main` for real hardware: data, expected outputs, and the comparison. */
#include "program/emitter.h"

typedef struct {
    const Emitter *emitter;
    const double *rtols, *atols;
    Text checks, runs;
} Testbench;

static const char opening[] =
    "#include <float.h>\n#include <math.h>\n#include <string.h>\n\n"
    "/* Define this to print through a UART of your own, or not at all. */\n"
    "#ifndef TESTBENCH_PRINT\n#include <stdio.h>\n#define TESTBENCH_PRINT printf\n#endif\n\n";

/* Element `i` of an array, as a number. */
static const char *number_code(Arena *arena, ElemType type, const char *array)
{
    const char *code = element(&(Kernel){.arena = arena}, &(Operand){array, .type = type}, "i");

    if (is_narrow_float(type))
        code = format(arena, "ox_%s_to_f32(%s)", type_info(type)->codec, code);
    return format(arena, "(double)%s", code);
}

/* A condition on element `i` of `got` and `want`. */
static const char *differs_code(const Testbench *t, const EntryPort *output)
{
    Arena *arena = t->emitter->arena;
    ElemType type = output->value->type;

    if (is_string(type))
        return "strcmp(got[i].text, want[i].text) != 0";
    if (type == TYPE_BOOL || (is_integer(type) && !is_packed(type) && t->atols[output->index] < 1))
        return "got[i] != want[i]";

    const char *got = number_code(arena, type, "got");
    return format(arena, "!is_near(%s, %s, %.9g, %.9g)", got, number_code(arena, type, "want"),
                  is_float(type) ? t->rtols[output->index] : 0, t->atols[output->index]);
}

static void write_check(Testbench *t, const EntryPort *output)
{
    const char *type = public_type(t->emitter, output->value->type);

    text_line(&t->checks,
              "static int check_%s(int set, const %s *got, const %s *want, int count)\n{\n"
              "    long wrong = 0;\n\n    for (int i = 0; i < count; i++)\n        wrong += %s;\n"
              "    return report(set, \"wrong values in %s\", wrong);\n}\n",
              output->name, type, type, differs_code(t, output), output->name);
}

/* An input is stored at its largest size, which is what the adapter copies. */
static const Tensor *padded_input(Arena *arena, const EntryPort *input, const Tensor *t)
{
    Tensor *padded = new_tensor(arena, t->type, SHAPE(dim(most_elements(input->value->shape))));

    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        copy_element(padded, i, t, i);
    return padded;
}

static void write_sizes(const Program *p, const Trial *trial, Text *out, Text *checks)
{
    Text sizes = new_text(out->arena);

    for (int i = 0; i < p->dim_fields.count; i++) {
        bool is_given = p->dim_fields.items[i].symbol != NULL;
        text_join(&sizes, ", ", format(out->arena, "%d", is_given ? trial->dims[i] : 0));
        if (!is_given && trial->tensors[p->interface.inputs.count + p->dim_fields.items[i].output])
            text_line(checks, "failed |= report(set, \"%s is off by\", dims[%d] - %d);",
                      p->dim_fields.items[i].name, i, trial->dims[i]);
    }
    text_join(&sizes, ", ", trial->dims[p->dim_fields.count] ? "1" : "0");
    text_line(out, "    int32_t dims[] = {%s};", sizes.data);
}

static void write_trial(Testbench *t, const Trial *trial, int set, Text *data, FILE *stream)
{
    const Emitter *e = t->emitter;
    Text checks = {e->arena, .indent = 4};
    Strings buffers = {0};

    for (int i = 0; i < e->ports.count; i++) {
        const EntryPort *p = &e->ports.items[i];
        const Tensor *tensor = trial->tensors[i];
        const char *array =
            !tensor ? NULL
                    : write_data(p->is_input ? padded_input(e->arena, p, tensor) : tensor,
                                 format(e->arena, "set%d_%s", set, p->name), "", data, stream);
        list_add(e->arena, &buffers,
                 p->is_input ? format(e->arena, "(void *)%s", array)
                             : format(e->arena, "got_%s", p->name));
        if (!p->is_input && tensor)
            text_line(&checks, "failed |= check_%s(set, got_%s, %s, %" PRId64 ");", p->name,
                      p->name, array, tensor_count(tensor));
    }
    text_line(&t->checks, "static int fails_set%d(void)\n{", set);
    write_list(&t->checks, "    void *buffers[] = {", &buffers, "};");
    write_sizes(e->program, trial, &t->checks, &checks);
    text_line(&t->checks,
              "    int set = %d, failed = 0;\n\n"
              "    if (report(set, \"status\", call_model(buffers, dims)))\n        return 1;\n"
              "%s    return failed;\n}\n",
              set, text_string(&checks));
    text_line(&t->runs, "    failed += fails_set%d();", set);
}

static void insert_text(void *text, Text *out, const char *const *arguments)
{
    (void)arguments;
    text_add(out, text_string(text));
}

static void write_opening(const Emitter *e, Text *out)
{
    text_printf(out, "%s#include \"%s\"\n\n%s", banner(e), e->program->settings.header_name,
                opening);
    if (has_binary_weights(e))
        text_line(
            out,
            "#ifndef TESTBENCH_WEIGHTS\n"
            "#error \"define TESTBENCH_WEIGHTS as the address of the weights file\"\n#endif\n");
    define_string_type(e, out);
}

static bool is_checked(const Trial *trials, int count, int port)
{
    for (int set = 0; set < count; set++)
        if (trials[set].tensors[port])
            return true;
    return false;
}

void write_testbench(const Program *program, const Trial *trials, int count, const double *rtols,
                     const double *atols, FILE *stream)
{
    const Emitter *e = emitted(program);
    Testbench t = {e, rtols, atols, new_text(e->arena), new_text(e->arena)};
    Templater templater = {.context = e->module->context};
    Text out = new_text(e->arena);

    write_opening(e, &out);
    for (int i = program->interface.inputs.count; i < e->ports.count; i++) {
        const EntryPort *p = &e->ports.items[i];
        ElemType type = p->value->type;
        text_line(&out, "static %s got_%s[%" PRId64 "];\n", public_type(e, type), p->name,
                  max64(most_bytes(p->value) / type_bytes(type, 1), 1));
        if (is_checked(trials, count, i))
            write_check(&t, p);
    }
    text_add(&out, runtime_text(e, text_string(&t.checks)));
    set_int_variable(&templater, "checks_numbers", mentions(text_string(&t.checks), "is_near"));
    for (int set = 0; set < count; set++)
        write_trial(&t, &trials[set], set, &out, stream);
    write_adapter(e, "static int call_model", has_binary_weights(e) ? "TESTBENCH_WEIGHTS" : NULL,
                  TIME_NOTHING, &out);
    text_add(&out, "\n");
    set_int_variable(&templater, "count", count);
    set_callback(&templater, "checks", insert_text, &t.checks);
    set_callback(&templater, "runs", insert_text, &t.runs);
    render_part(e, &templater, "testbench.c.in", &out);
    fwrite(out.data, 1, out.length, stream);
}

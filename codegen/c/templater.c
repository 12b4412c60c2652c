#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "c/evaluate.h"

enum { MOST_LINES = 1 << 20, DEEPEST_BLOCK = 32, MOST_UNROLLED = 1024 };

typedef struct {
    int indent;
    const char *text;      /* after the indent */
    const char *directive; /* "for", "if" and so on; "" for a line of output */
    const char *argument;
} Line;

typedef struct {
    Site site;
    Arena *arena;
    int lines_left;
    LIST(Line) lines;
    Table definitions; /* the line of each %define, by name */
    Text *out;
    int depth;
} Renderer;

static void set_variable(Templater *t, const char *name, Variable value)
{
    Arena *arena = t->context->arena;

    table_set(arena, &t->variables, name, arena_copy(arena, &value, 1, sizeof value));
}

void set_int_variable(Templater *t, const char *name, int64_t number)
{
    set_variable(t, name, (Variable){.number = number});
}

bool read_integer(const char *text, int64_t *number)
{
    char *end;

    *number = strtoll(text, &end, 10);
    return end > text && !*end && *text != ' ' && *text != '+';
}

void set_text_variable(Templater *t, const char *name, const char *text)
{
    int64_t number;

    set_variable(t, name,
                 read_integer(text, &number) ? (Variable){.number = number}
                                             : (Variable){.text = text});
}

void set_callback(Templater *t, const char *name, TemplateCallback callback, void *data)
{
    set_variable(t, name, (Variable){.callback = callback, .data = data});
}

static void split_lines(Renderer *r, const char *source)
{
    while (*source) {
        size_t indent = strspn(source, " "), length = strcspn(source, "\n");
        Line line = {(int)indent, copy_string(r->arena, source + indent, length - indent), "", ""};
        if (line.text[0] == '%' && line.text[1] != ' ') {
            size_t word = line.text[1] == '#' ? 1 : strcspn(line.text + 1, " ");
            line.directive = copy_string(r->arena, line.text + 1, word);
            line.argument = line.text + 1 + word + strspn(line.text + 1 + word, " ");
        }
        list_add(r->arena, &r->lines, line);
        source += length + (source[length] == '\n');
    }
}

/* Whether a person would leave out v's brackets, between these two pieces of a line. A callback may
 * make its arguments into operands, so those keep them. */
static bool goes_bare(Variable v, const char *before, const char *after, bool is_call)
{
    if (!v.bare || !*after || !strchr("];,)", *after))
        return false;
    if (ends_with(before, "(") || ends_with(before, ", "))
        return !is_call;
    return ends_with(before, "[") || ends_with(before, "= ") ||
           (v.is_product && ends_with(before, "+ "));
}

static void substitute(const Renderer *r, const char *text, bool is_call, Text *out)
{
    for (const char *open; (open = strstr(text, "${"));) {
        const char *close = strchr(open, '}');
        if (!close)
            template_error(&r->site, "a brace is open in", text);

        const char *expression = copy_string(r->arena, open + 2, (size_t)(close - open - 2));
        const char *before = copy_string(r->arena, text, (size_t)(open - text));
        Variable v = evaluate_expression(&r->site, expression);
        text = close + 1;
        text_add(out, before);
        text_add(out, goes_bare(v, before, text, is_call) ? v.bare : variable_text(r->arena, v));
    }
    text_add(out, text);
}

static int64_t evaluate_number(const Renderer *r, const char *expression)
{
    Variable v = evaluate_expression(&r->site, expression);

    if (v.text)
        template_error(&r->site, "a number is needed for", expression);
    return v.number;
}

/* The %elif, %else or %end that closes the part which starts at line `start`. */
static int end_of_part(const Renderer *r, int start)
{
    for (int i = start + 1, depth = 0; i < r->lines.count; i++) {
        const char *directive = r->lines.items[i].directive;
        if (!depth && is_one_of(directive, "elif else end"))
            return i;
        depth += is_one_of(directive, "for if loop define with") - streq(directive, "end");
    }
    template_error(&r->site, "nothing ends", r->lines.items[start].text);
}

static void render_lines(Renderer *r, int first, int end);

static int end_of_block(const Renderer *r, int start)
{
    int end = end_of_part(r, start);

    if (!streq(r->lines.items[end].directive, "end"))
        template_error(&r->site, "only %end can close", r->lines.items[start].text);
    return end;
}

/* Gives a variable a value for the length of a block. */
static void render_with(Renderer *r, int start, const char *name, const char *value)
{
    Templater *t = r->site.templater;
    const Variable *shadowed = table_get(&t->variables, name);

    set_text_variable(t, name, value);
    render_lines(r, start + 1, end_of_block(r, start));
    table_set(t->context->arena, &t->variables, name, shadowed);
}

/* What follows `keyword` in a directive's argument, up to the next keyword; else `otherwise`. */
static const char *clause(const Renderer *r, const Line *line, const char *keyword,
                          const char *otherwise)
{
    static const char *const keywords[] = {" in ", " from ", " to ", " by ", " unroll "};
    const char *start = strstr(line->argument, keyword);

    if (!start && !otherwise)
        template_error(&r->site, "can't read the loop", line->argument);
    if (!start)
        return otherwise;
    start += strlen(keyword);

    const char *end = start + strlen(start);
    for (int i = 0; i < COUNT_OF(keywords); i++) {
        const char *next = strstr(start, keywords[i]);
        end = next && next < end ? next : end;
    }
    return copy_string(r->site.templater->context->arena, start, (size_t)(end - start));
}

static void render_for(Renderer *r, int start)
{
    const Line *line = &r->lines.items[start];
    int64_t count = evaluate_number(r, clause(r, line, " in ", NULL));

    for (int64_t i = 0; i < count; i++)
        render_with(r, start, clause(r, line, "", NULL), format(r->arena, "%" PRId64, i));
}

/* The largest divisor of `count` up to `most`. */
static int64_t block_size(int64_t count, int64_t most)
{
    int64_t size = min64(count, min64(most, MOST_UNROLLED));

    while (size > 1 && count % size)
        size--;
    return size;
}

void unroll_loop(const Templater *t, Text *out, const char *turns, int64_t most)
{
    int64_t count, factor = read_integer(turns, &count) ? block_size(count, most) : most / 2;

    if (factor < count && 2 * factor < most)
        factor = most;
    /* Under UBSan, gcc warns that it can't annotate a loop whose condition divides. */
    if (factor > 1 && t->unrolls && !strpbrk(turns, "/%"))
        text_line(out, "OX_HINT(\"GCC unroll %" PRId64 "\")", factor);
}

/* A long loop becomes one over blocks, each wholly unrolled: where gcc unrolls only part of a loop,
 * it works out every strided address anew. Returns how many loops it opened. */
static int open_loop(const Renderer *r, const char *i, Variable first, Variable end, int64_t step,
                     int64_t most)
{
    const char *from = variable_text(r->arena, first),
               *to = end.bare ? end.bare : variable_text(r->arena, end);
    int64_t count = first.text || end.text || first.number || step > 1 ? 0 : end.number;
    int64_t size = r->site.templater->unrolls ? block_size(count, most) : 0;
    bool has_blocks = size > 2 && size < count;

    if (has_blocks) {
        text_open(r->out, "for (int %s0 = 0; %s0 < %s; %s0 += %" PRId64 ")", i, i, to, i, size);
        from = format(r->arena, "%s0", i);
        to = format(r->arena, "%s0 + %" PRId64, i, size);
    }
    if (has_blocks || (size > 1 && size == count))
        text_line(r->out, "OX_HINT(\"GCC unroll %" PRId64 "\")", size);
    text_open(r->out, "for (int %s = %s; %s < %s; %s%s)", i, from, i, to, i,
              step == 1 ? "++" : format(r->arena, " += %" PRId64, step));
    return 1 + has_blocks;
}

static void render_loop(Renderer *r, int start)
{
    const Line *line = &r->lines.items[start];
    const char *name = clause(r, line, "", NULL);
    Variable first = evaluate_expression(&r->site, clause(r, line, " from ", "0"));
    Variable end = evaluate_expression(&r->site, clause(r, line, " to ", NULL));
    int64_t step = evaluate_number(r, clause(r, line, " by ", "1")),
            most = evaluate_number(r, clause(r, line, " unroll ", "1"));
    bool is_known = !first.text && !end.text;
    int indent = r->out->indent;

    if (is_known && end.number <= first.number)
        return;
    r->out->indent += line->indent;

    bool has_one_turn = is_known && (uint64_t)end.number - (uint64_t)first.number <= (uint64_t)step;
    int loops = has_one_turn ? 0 : open_loop(r, name, first, end, step, most);
    r->out->indent -= line->indent + 4; /* the template has indented the block itself */
    render_with(r, start, name, loops ? name : variable_text(r->arena, first));
    r->out->indent += line->indent + 4;
    while (loops--)
        text_close(r->out);
    r->out->indent = indent;
}

static int render_if(Renderer *r, int start)
{
    for (bool is_settled = false; !streq(r->lines.items[start].directive, "end");) {
        const Line *line = &r->lines.items[start];
        int end = end_of_part(r, start);
        r->site.line = start + 1;
        if (!is_settled && (streq(line->directive, "else") || evaluate_number(r, line->argument))) {
            render_lines(r, start + 1, end);
            is_settled = true;
        }
        start = end;
    }
    return start;
}

/* Of "name(a, b)". A NULL follows the last. */
static Words split_arguments(const Renderer *r, const char *call)
{
    Arena *arena = r->site.templater->context->arena;
    const char *open = strchr(call, '(');
    Words arguments = {0};
    int depth = 0;

    if (!open || !ends_with(call, ")"))
        template_error(&r->site, "can't call", call);
    for (const char *start = open + 1, *p = start; *p; p++) {
        depth += (*p == '(' || *p == '[') - (*p == ')' || *p == ']');
        if ((*p == ',' && !depth) || (!p[1] && p > start)) {
            start += strspn(start, " ");
            list_add(arena, &arguments, copy_string(arena, start, (size_t)(p - start)));
            start = p + 1;
        }
    }
    list_add(arena, &arguments, NULL);
    return arguments;
}

static void render_definition(Renderer *r, const Line *definition, Words values)
{
    Templater *t = r->site.templater;
    Words names = split_arguments(r, definition->argument);
    const Variable **shadowed = NEW_ARRAY(r->arena, const Variable *, names.count);
    int start = (int)(definition - r->lines.items);

    if (names.count != values.count)
        template_error(&r->site, "the arguments don't suit", definition->argument);
    for (int i = 0; names.items[i] && values.items[i]; i++) {
        shadowed[i] = table_get(&t->variables, names.items[i]);
        set_text_variable(t, names.items[i], values.items[i]);
    }
    render_lines(r, start + 1, end_of_block(r, start));
    for (int i = 0; names.items[i]; i++)
        table_set(t->context->arena, &t->variables, names.items[i], shadowed[i]);
}

static void call(Renderer *r, const Line *line, const char *callee, Words arguments)
{
    const Line *definition = table_find(&r->definitions, callee, strcspn(callee, "("));
    const Variable *v = table_find(&r->site.templater->variables, callee, strcspn(callee, "("));

    r->out->indent += line->indent;
    if (definition)
        render_definition(r, definition, arguments);
    else if (v && v->callback)
        v->callback(v->data, r->out, arguments.items);
    else
        template_error(&r->site, "can't call", callee);
    r->out->indent -= line->indent;
}

static void render_call(Renderer *r, const Line *line)
{
    Text text = new_text(r->arena);

    substitute(r, line->argument, true, &text);
    call(r, line, text_string(&text), split_arguments(r, text_string(&text)));
}

static void render_step(Renderer *r, const Line *line, const char *opening, Variable start,
                        Variable count)
{
    const char *arguments[] = {variable_text(r->out->arena, start),
                               variable_text(r->out->arena, count), NULL};
    int indent = r->out->indent;

    r->out->indent += line->indent;
    if (opening)
        text_line(r->out, "%s{", opening);
    r->out->indent = indent + (opening ? 4 : 0);
    call(r, line, clause(r, line, "", NULL), (Words){arguments, 3, 3});
    r->out->indent = indent + line->indent;
    if (opening)
        text_line(r->out, "}");
    r->out->indent = indent;
}

static void render_steps(Renderer *r, const Line *line)
{
    const char *end = clause(r, line, " to ", NULL);
    Variable width = {.number = evaluate_number(r, clause(r, line, " by ", NULL))};
    Variable whole = evaluate_expression(&r->site, format(r->arena, "(%s) / %" PRId64 " * %" PRId64,
                                                          end, width.number, width.number));
    Variable rest =
        evaluate_expression(&r->site, format(r->arena, "(%s) %% %" PRId64, end, width.number));

    if (whole.text || whole.number > width.number)
        render_step(r, line,
                    format(r->arena, "for (int c = 0; c < %s; c += %" PRId64 ") ",
                           variable_text(r->arena, whole), width.number),
                    (Variable){.text = "c"}, width);
    else if (whole.number)
        render_step(r, line, rest.number ? "" : NULL, (Variable){0}, width);
    if (rest.text || rest.number)
        render_step(r, line,
                    rest.text      ? format(r->arena, "if %s ", rest.text)
                    : whole.number ? ""
                                   : NULL,
                    whole, rest);
}

static void render_for_callback(Renderer *r, int start)
{
    Text *out = r->out, block = new_text(out->arena);

    r->out = &block;
    render_lines(r, start + 1, end_of_block(r, start));
    r->out = out;
    call(r, &r->lines.items[start], r->lines.items[start].argument,
         (Words){(const char *[]){text_string(&block), NULL}, 2, 2});
}

/* Preprocessor lines stay at the margin. */
static void render_text(Renderer *r, const Line *line)
{
    if (*line->text)
        text_indent(r->out, line->indent + (*line->text == '#' ? 0 : r->out->indent));
    substitute(r, line->text, false, r->out);
    text_add(r->out, "\n");
}

static void render_lines(Renderer *r, int first, int end)
{
    if (++r->depth > DEEPEST_BLOCK)
        template_error(&r->site, "too much nesting in", r->site.title);
    if ((r->lines_left -= end - first + 1) < 0)
        template_error(&r->site, "too many repeats in", r->site.title);
    for (int i = first; i < end; i++) {
        const Line *line = &r->lines.items[i];
        r->site.line = i + 1;
        if (!*line->directive)
            render_text(r, line);
        else if (streq(line->directive, "for"))
            render_for(r, i);
        else if (streq(line->directive, "loop"))
            render_loop(r, i);
        else if (streq(line->directive, "steps"))
            render_steps(r, line);
        else if (streq(line->directive, "define"))
            table_insert(r->arena, &r->definitions, line->argument, strcspn(line->argument, "("),
                         line);
        else if (streq(line->directive, "with"))
            render_for_callback(r, i);
        else if (streq(line->directive, "if"))
            i = render_if(r, i);
        else if (streq(line->directive, "call"))
            render_call(r, line);
        else if (!streq(line->directive, "#"))
            template_error(&r->site, "unexpected", line->text);
        if (is_one_of(line->directive, "for loop define with"))
            i = end_of_block(r, i);
    }
    r->depth--;
}

void render_template(Templater *t, const char *title, const char *source, Text *out)
{
    Renderer r = {.site = {t, title, 0},
                  .arena = inner_arena(t->context->arena),
                  .lines_left = MOST_LINES,
                  .out = out};

    split_lines(&r, source);
    render_lines(&r, 0, r.lines.count);
    arena_free(r.arena);
}

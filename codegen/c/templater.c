#include <string.h>

#include "c/evaluate.h"

enum { MOST_LINES = 1 << 20, DEEPEST_BLOCK = 32 };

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

void set_text_variable(Templater *t, const char *name, const char *text)
{
    set_variable(t, name, (Variable){.text = text});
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
        depth += is_one_of(directive, "for if") - streq(directive, "end");
    }
    template_error(&r->site, "nothing ends", r->lines.items[start].text);
}

static void render_lines(Renderer *r, int first, int end);

static int render_for(Renderer *r, int start)
{
    const char *header = r->lines.items[start].argument, *in = strstr(header, " in ");
    Templater *t = r->site.templater;
    int end = end_of_part(r, start);

    if (!in || !streq(r->lines.items[end].directive, "end"))
        template_error(&r->site, "can't read the loop", header);

    const char *name = copy_string(t->context->arena, header, (size_t)(in - header));
    const Variable *shadowed = table_get(&t->variables, name);
    int64_t count = evaluate_number(r, in + 4);
    for (int64_t i = 0; i < count; i++) {
        set_int_variable(t, name, i);
        render_lines(r, start + 1, end);
    }
    table_set(t->context->arena, &t->variables, name, shadowed);
    return end;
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

static void render_call(Renderer *r, const Line *line)
{
    Text call = new_text(r->arena);
    LIST(const char *) arguments = {0};

    substitute(r, line->argument, true, &call);

    const char *open = strchr(call.data, '(');
    const Variable *callee =
        open ? table_find(&r->site.templater->variables, call.data, (size_t)(open - call.data))
             : NULL;
    if (!callee || !callee->callback || !ends_with(call.data, ")"))
        template_error(&r->site, "can't call", call.data);

    int depth = 0;
    for (const char *start = open + 1, *p = start; *p; p++) {
        depth += (*p == '(' || *p == '[') - (*p == ')' || *p == ']');
        if ((*p == ',' && !depth) || (!p[1] && p > start)) {
            start += strspn(start, " ");
            list_add(r->arena, &arguments, copy_string(r->out->arena, start, (size_t)(p - start)));
            start = p + 1;
        }
    }
    r->out->indent += line->indent;
    callee->callback(callee->data, r->out, arguments.items, arguments.count);
    r->out->indent -= line->indent;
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
            i = render_for(r, i);
        else if (streq(line->directive, "if"))
            i = render_if(r, i);
        else if (streq(line->directive, "call"))
            render_call(r, line);
        else if (!streq(line->directive, "#"))
            template_error(&r->site, "unexpected", line->text);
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

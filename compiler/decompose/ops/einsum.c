/* Einsum, as matrix products of its operands from left to right.
 *
 * Each axis has a label: its letter, or within an ellipsis a digit, with 9 for the last. */
#include <string.h>

#include "decompose/support/formulas.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
static const char digits[MAX_MODEL_RANK + 1] = "0123456789";

typedef struct {
    Value *value;
    const char *labels;
} Labelled;

static int axis_of(Labelled t, char label)
{
    return (int)(strchr(t.labels, label) - t.labels);
}

/* Those of `labels` that are, or are not, among `others`; each once. */
static const char *filter(Op *op, const char *labels, const char *others, bool are_among)
{
    char *kept = NEW_ARRAY(op->arena, char, strlen(labels) + 1), *end = kept;

    for (; *labels; labels++)
        if ((strchr(others, *labels) != NULL) == are_among && !strchr(kept, *labels))
            *end++ = *labels;
    return kept;
}

static const char *join(Op *op, const char *a, const char *b, const char *c)
{
    return format(op->arena, "%s%s%s", a, b, c);
}

static Shape sizes_of_labels(Labelled t, const char *labels)
{
    Shape shape = {0};

    for (; *labels; labels++)
        shape.dims[shape.rank++] = t.value->shape.dims[axis_of(t, *labels)];
    return shape;
}

/* The axes in the order of `labels`, which has each of t's once. Axes that share a label become
 * their diagonal, and a label that t lacks is an axis of size 1. */
static Value *arrange(Op *op, Labelled t, const char *labels)
{
    Access given, access = {0};
    Value *source = view_source(t.value, &given);
    Shape shape = {0};

    for (const char *label = labels; *label; label++) {
        Dim size = strchr(t.labels, *label) ? t.value->shape.dims[axis_of(t, *label)] : dim(1);
        shape = join_shapes(op->m->context, shape, SHAPE(size));
    }
    access.offset = given.offset;
    for (int axis = 0; t.labels[axis]; axis++) {
        ptrdiff_t to = strchr(labels, t.labels[axis]) - labels;
        require_equal(op->m, shape.dims[to], t.value->shape.dims[axis], "sizes along a diagonal");
        access.strides[to] = dim_add(access.strides[to], given.strides[axis]);
    }
    return view(source, shape, &access);
}

/* Sums over the axes whose labels are not `needed`. */
static Labelled keep_only(Op *op, Labelled t, const char *needed)
{
    const char *distinct = filter(op, t.labels, "", false);
    unsigned axes = 0;

    for (int axis = 0; distinct[axis]; axis++)
        axes |= (unsigned)!strchr(needed, distinct[axis]) << axis;
    return (Labelled){drop_axes(reduce(S_ADD, arrange(op, t, distinct), axes), axes),
                      filter(op, distinct, needed, true)};
}

/* t as [batch..., rows, columns]. */
static Value *as_matrices(Op *op, Labelled t, const char *batch, const char *rows,
                          const char *columns)
{
    Shape matrix =
        SHAPE(element_count(sizes_of_labels(t, rows)), element_count(sizes_of_labels(t, columns)));

    return reshape(arrange(op, t, join(op, batch, rows, columns)),
                   join_shapes(op->m->context, sizes_of_labels(t, batch), matrix));
}

/* Gives the axes that are summed together one size in both. */
static void broadcast_labels(Op *op, Labelled *a, Labelled *b, const char *labels)
{
    Shape sizes = broadcast_shapes(op->m, sizes_of_labels(*a, labels), sizes_of_labels(*b, labels));

    for (int i = 0; labels[i]; i++) {
        Dim size = sizes.dims[i];
        a->value = broadcast_to(a->value, with_dim(a->value->shape, axis_of(*a, labels[i]), size));
        b->value = broadcast_to(b->value, with_dim(b->value->shape, axis_of(*b, labels[i]), size));
    }
}

static Labelled contract(Op *op, Labelled a, Labelled b, const char *needed)
{
    Context *context = op->m->context;
    const char *shared = filter(op, a.labels, b.labels, true);
    const char *batch = filter(op, shared, needed, true), *sum = filter(op, shared, needed, false);
    const char *rows = filter(op, a.labels, shared, false);
    const char *columns = filter(op, b.labels, shared, false);
    const char *labels = join(op, batch, rows, columns);

    if (!*sum) {
        Value *left = arrange(op, a, labels);
        return (Labelled){multiply(left, arrange(op, b, labels)), labels};
    }
    broadcast_labels(op, &a, &b, sum);

    Value *left = as_matrices(op, a, batch, rows, sum);
    Value *y = matmul(left, as_matrices(op, b, batch, sum, columns));
    Shape shape = join_shapes(context, sub_shape(y->shape, 0, -2), sizes_of_labels(a, rows));
    return (Labelled){reshape(y, join_shapes(context, shape, sizes_of_labels(b, columns))), labels};
}

_Noreturn static void refuse_equation(Op *op, const char *fault)
{
    refuse(op, "its equation %s %s\nhelp: write it as in \"...ij,...jk->...ik\"",
           quoted(op->arena, attr_string(op, "equation")), fault);
}

/* Moves *text past a term. Gives its labels, with "." for an ellipsis. */
static const char *read_term(Op *op, const char **text)
{
    const char *start = *text, *dots = start + strspn(start, LETTERS);
    bool has_dots = starts_with(dots, "...");
    const char *rest = has_dots ? dots + 3 : dots;

    *text = rest + strspn(rest, LETTERS);
    return format(op->arena, "%.*s%.*s", (int)(dots - start) + has_dots, start, (int)(*text - rest),
                  rest);
}

static const char *expand_ellipsis(Op *op, const char *term, const char *labels)
{
    const char *dot = strchr(term, '.');

    return dot ? format(op->arena, "%.*s%s%s", (int)(dot - term), term, labels, dot + 1) : term;
}

static Labelled read_operand(Op *op, int index, const char **text)
{
    Value *x = input(op, index);
    const char *term = read_term(op, text);
    int64_t spare = max64(x->shape.rank + 1 - (int64_t)strlen(term), 0);
    const char *labels = expand_ellipsis(op, term, digits + max64(MAX_MODEL_RANK - spare, 0));

    if (strlen(labels) != (size_t)x->shape.rank)
        refuse_equation(op, format(op->arena, "does not fit input %d, which is %s", index,
                                   type_text(op->arena, x->type, x->shape)));
    return (Labelled){x, labels};
}

/* Without an arrow: the ellipsis, then the letters that appear once, in alphabetical order. */
static const char *read_result(Op *op, const char *text, const char *all)
{
    const char *ellipsis = filter(op, digits, all, true), *labels = ellipsis;

    if (starts_with(text, "->")) {
        text += 2;
        labels = expand_ellipsis(op, read_term(op, &text), ellipsis);
    } else {
        for (const char *letter = filter(op, LETTERS, all, true); *letter; letter++)
            if (strchr(all, *letter) == strrchr(all, *letter))
                labels = format(op->arena, "%s%c", labels, *letter);
    }
    if (*text)
        refuse_equation(op, "does not end after a term for each input, and one for the output");
    if (!streq(labels, filter(op, labels, all, true)))
        refuse_equation(op, "has a letter in its output that is repeated, or in no input");
    return labels;
}

static const char *without_spaces(Op *op, const char *text)
{
    char *copy = NEW_ARRAY(op->arena, char, strlen(text) + 1);

    for (char *end = copy; *text; text++)
        if (*text != ' ')
            *end++ = *text;
    return copy;
}

static void decompose_einsum(Op *op)
{
    const char *text = without_spaces(op, attr_string(op, "equation")), *all = "";
    Labelled *terms = NEW_ARRAY(op->arena, Labelled, input_count(op));

    for (int i = 0; i < input_count(op); i++) {
        if (i && *text++ != ',')
            refuse_equation(op, "lacks a term for each input");
        terms[i] = read_operand(op, i, &text);
        all = join(op, all, terms[i].labels, "");
    }

    const char *result = read_result(op, text, all);
    const char *later = join(op, all, result, "") + strlen(terms[0].labels);
    Labelled y = keep_only(op, terms[0], later);
    for (int i = 1; i < input_count(op); i++) {
        later += strlen(terms[i].labels);
        y = contract(op, y, keep_only(op, terms[i], join(op, y.labels, later, "")), later);
    }
    set_output(op, 0, arrange(op, y, result));
}

const OpRow einsum_ops[] = {
    {"Einsum", .decompose = decompose_einsum},
    {0},
};

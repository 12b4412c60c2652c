/* Strings. A result that does not fit its slot is a status. */
#include "decompose/support/selection.h"
#include "decompose/text/letter_case.h"
#include "decompose/text/regex.h"

static void decompose_concat(Op *op)
{
    Value *a = input(op, 0), *b = input(op, 1);
    Shape shape = broadcast_shapes(op->m, a->shape, b->shape);
    Call call = new_call(op->m, "join_strings");

    call.routine->can_fail = true;
    call_input(&call, "a", broadcast_to(a, shape));
    call_input(&call, "b", broadcast_to(b, shape));
    call_size(&call, "count", element_count(shape));
    call_output(&call, "y", a->type, shape);
    set_output(op, 0, *finish_call(&call));
}

static void decompose_regex_full_match(Op *op)
{
    Value *x = input(op, 0);
    Call call = new_call(op->m, "match_strings");

    call_input(&call, "x", x);
    call_automaton(op, &call, parse_regex(op, attr_string(op, "pattern")));
    call_size(&call, "count", element_count(x->shape));
    call_output(&call, "y", TYPE_BOOL, x->shape);
    set_output(op, 0, *finish_call(&call));
}

/* How to cut strings into pieces, which go along a new last axis. */
typedef struct {
    const Regex *regex;
    bool matches_gaps; /* the pieces are what lies between the matches */
    int64_t fewest_characters, most_splits;
    bool has_marks; /* STX and ETX stand before and after each string's pieces */
    Value *filler;
} Splitter;

enum { PIECES, PIECE_COUNTS };

static Value **split_strings(Op *op, Value *x, const Splitter *s)
{
    int64_t slot = type_bytes(x->type, 1);
    int64_t most_splits = s->most_splits < 0 ? slot : min64(s->most_splits, slot);
    int64_t most = min64(most_splits + 1, ceil_div(slot, max64(s->fewest_characters, 1)));
    Call call = new_call(op->m, "split_strings");
    Dim width = call_result_size(&call, "pieces", most + (s->has_marks ? 2 : 0));

    call_input(&call, "x", x);
    call_input(&call, "filler", s->filler);
    call_automaton(op, &call, s->regex);
    call_size(&call, "count", element_count(x->shape));
    call_int(&call, "matches_gaps", s->matches_gaps);
    call_int(&call, "fewest_characters", min64(s->fewest_characters, slot));
    call_int(&call, "most_splits", most_splits < slot ? most_splits : -1);
    call_int(&call, "has_marks", s->has_marks);
    call_output(&call, "y", x->type, join_shapes(op->m->context, x->shape, SHAPE(width)));
    call_output(&call, "counts", TYPE_INT64, x->shape);
    return finish_call(&call);
}

static void decompose_split(Op *op)
{
    const char *delimiter = has_attr(op, "delimiter") ? attr_string(op, "delimiter") : "";
    Splitter splitter = {.regex = *delimiter ? literal_regex(op, delimiter)
                                             : parse_regex(op, "[^[:space:]]+"),
                         .matches_gaps = *delimiter,
                         .most_splits = attr_int_or(op, "maxsplit", -1)};
    Value **results = split_strings(op, input(op, 0), &splitter);

    set_output(op, 0, results[PIECES]);
    set_output(op, 1, results[PIECE_COUNTS]);
}

/* Separators apply one after another. That is the same as all at once if each is one character. */
static const Regex *any_separator(Op *op, const Tensor *separators)
{
    Regex *choice = NEW(op->arena, Regex);

    choice->kind = REGEX_CHOICE;
    for (int64_t i = 0; i < tensor_count(separators); i++) {
        Regex *separator = parse_regex(op, tensor_string(separators, i));
        if (separator->kind != REGEX_CHARACTER && tensor_count(separators) > 1)
            refuse(op, "of several separators, %s is not one character\nhelp: use tokenexp instead",
                   quoted(op->arena, tensor_string(separators, i)));
        list_add(op->arena, &choice->parts, separator);
    }
    return choice;
}

/* scikit-learn's converter puts this before TfIdfVectorizer. */
static void decompose_tokenizer(Op *op)
{
    const Tensor *separators = attr_list(op, "separators");
    Splitter splitter = {.fewest_characters = max64(attr_int(op, "mincharnum"), 1),
                         .most_splits = -1,
                         .has_marks = attr_int(op, "mark"),
                         .filler = model_constant(op, attr_tensor(op, "pad_value"))};

    splitter.matches_gaps = separators && *tensor_string(separators, 0);
    splitter.regex = splitter.matches_gaps
                         ? any_separator(op, separators)
                         : parse_regex(op, separators ? "(?s)." : attr_string(op, "tokenexp"));
    set_output(op, 0, split_strings(op, input(op, 0), &splitter)[PIECES]);
}

/* If nothing is left, the result is one empty string. */
static Value *without_words(Op *op, Value *x, const Tensor *words, bool minds_case)
{
    Value *compared = minds_case ? x : change_case(x, TO_LOWER);

    if (!minds_case)
        words = evaluate(op, change_case(model_constant(op, words), TO_LOWER), "stop words");

    Value *positions = key_positions(op, compared, words);
    Value *is_kept = with_number(S_EQUAL, positions, (double)tensor_count(words));
    Value *kept = gather(x, -1, true_positions(op, is_kept));
    Padding padding = {0};
    padding.after[x->shape.rank - 1] = dim_max(dim_sub(dim(1), dim_at(kept->shape, -1)), dim(0));
    return pad(kept, &padding, zeros(op->m, x->type, SCALAR_SHAPE));
}

static void decompose_normalizer(Op *op)
{
    enum { UNCHANGED = 2 };
    Value *x = input(op, 0);
    const Tensor *stop_words = attr_list(op, "stopwords");
    const char *locale = has_attr(op, "locale") ? attr_string(op, "locale") : "";
    int change = attr_choice(op, "case_change_action", "LOWER UPPER NONE");
    bool minds_case = attr_int(op, "is_case_sensitive");

    if (starts_with(locale, "tr") || starts_with(locale, "az"))
        refuse(op, "locale %s has its own cases of i\nhelp: normalise the text outside the model",
               quoted(op->arena, locale));
    require_rank(op, x, 1, 2);
    if (x->shape.rank == 2)
        x = reshape(x, with_dim(x->shape, 0, dim(1)));
    if (stop_words)
        x = without_words(op, x, stop_words, minds_case);
    set_output(op, 0, change == UNCHANGED ? x : change_case(x, (CaseChange)change));
}

const OpRow text_ops[] = {
    {"StringConcat", .decompose = decompose_concat},
    {"StringSplit", .decompose = decompose_split},
    {"StringNormalizer", .decompose = decompose_normalizer},
    {"RegexFullMatch", .decompose = decompose_regex_full_match},
    {"Tokenizer", decompose_tokenizer, .domain = "com.microsoft"},
    {0},
};

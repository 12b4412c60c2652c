/* The ops command: what compiles, from the compiler's own tables. It writes docs/operators.md. */
#include "decompose/core/decompose.h"
#include "driver/session.h"
#include "frontend/schema.h"

static const char introduction[] =
    "# Operators\n\n"
    "This is the output of `onnxc ops`. A version is the opset in which that form of an operator\n"
    "appeared, and it applies until the next. The types are those of the newest version's most\n"
    "general input or output. See [operator-notes.md](operator-notes.md) for limits.\n";

static const char *const domains[] = {
    "", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training", "com.microsoft", QONNX_DOMAIN};

static const struct {
    const char *name, *members;
} families[] = {
    {"floats", "float16 bfloat16 float32 float64"},
    {"signed", "int8 int16 int32 int64"},
    {"unsigned", "uint8 uint16 uint32 uint64"},
    {"float8", "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz"},
    {"small integers", "int4 uint4 int2 uint2"},
};

static uint32_t type_mask(const char *names)
{
    uint32_t mask = 0;

    for (int type = TYPE_NONE + 1; type < TYPE_COUNT; type++)
        mask |= (uint32_t)is_one_of(type_name((ElemType)type), names) << type;
    return mask;
}

/* Whole families go by their names. */
static const char *brief_types(Arena *arena, TypeSet set)
{
    Text text = new_text(arena);

    for (int i = 0; i < COUNT_OF(families); i++) {
        uint32_t members = type_mask(families[i].members);
        if ((set.elems[HOLDS_TENSOR] & members) != members)
            continue;
        set.elems[HOLDS_TENSOR] &= ~members;
        text_join(&text, ", ", families[i].name);
    }

    const char *rest = type_set_text(arena, &set);
    if (*rest)
        text_join(&text, ", ", rest);
    return text_string(&text);
}

static int member_count(const TypeSet *set)
{
    int count = 0;

    for (int holder = 0; holder < HOLDS_COUNT; holder++)
        for (int type = 0; type < TYPE_COUNT; type++)
            count += (int)(set->elems[holder] >> type & 1);
    return count;
}

static TypeSet most_general(const Schema *schema)
{
    TypeSet best = {{0}};

    for (int group = 0; group < MOST_TYPE_SETS && schema->types[group]; group++)
        if (member_count(schema->types[group]) > member_count(&best))
            best = *schema->types[group];
    return best;
}

/* Writes the row of the operator whose first version is `first`. Returns its last version. */
static const Schema *write_operator(const Schema *first, Text *out)
{
    Text versions = new_text(out->arena);
    const Schema *newest = first;

    for (;; newest = next_version(newest)) {
        if (can_decompose(newest))
            text_join(&versions, ", ", format(out->arena, "%d", newest->since));
        if (!next_version(newest))
            break;
    }

    TypeSet types = most_general(newest);
    text_line(out, "| %s | %s | %s |", first->name, versions.length ? versions.data : "refused",
              versions.length ? brief_types(out->arena, types) : "");
    return newest;
}

static void list_operators(Context *context, const Request *request)
{
    Text text = new_text(context->arena);
    int count;
    const Schema *schemas = all_schemas(&count);

    (void)request;
    text_line(&text, "%s\n| family | types |\n|---|---|", introduction);
    for (int i = 0; i < COUNT_OF(families); i++)
        text_line(&text, "| %s | %s |", families[i].name, families[i].members);
    for (int i = 0; i < COUNT_OF(domains); i++) {
        text_line(&text, "\n## %s\n\n| operator | versions | types |\n|---|---|---|",
                  *domains[i] ? domains[i] : "ai.onnx");
        for (const Schema *s = schemas; s < schemas + count; s++)
            if (streq(s->domain, domains[i]))
                s = write_operator(s, &text);
    }
    show(context, text.data);
}

onnxc_status onnxc_list_operators(onnxc_session *session)
{
    return perform(session, list_operators, (Request){0});
}

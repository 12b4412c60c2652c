/* Constant arrays. Small ones are lists of numbers. Compilers take minutes over megabytes of those,
 * so large ones are rows of string literals, which stay within C99's limit on a string's length. */
#include <math.h>
#include <string.h>

#include "c/unit.h"

enum {
    MOST_LISTED_BYTES = 1 << 20, /* in the whole program */
    SMALLEST_IN_ROWS = 4096,
    ROW_BYTES = 1024,
    LINE_WIDTH = 100,
    FLUSH_BYTES = 1 << 16,
};

static bool is_all_finite(const Tensor *t)
{
    bool is_plain_float = t->type == TYPE_FLOAT32 || t->type == TYPE_FLOAT64;

    for (int64_t i = 0, count = is_plain_float ? tensor_count(t) : 0; i < count; i++)
        if (!isfinite(t->type == TYPE_FLOAT32 ? ((const float *)t->data)[i]
                                              : ((const double *)t->data)[i]))
            return false;
    return true;
}

/* A list can't spell a NaN's bits, and libtcc takes no -INFINITY there. */
static bool goes_in_rows(const Tensor *t, int64_t earlier_bytes)
{
    int64_t bytes = tensor_bytes(t);

    if (is_string(t->type))
        return false;
    return (bytes >= SMALLEST_IN_ROWS && earlier_bytes + bytes > MOST_LISTED_BYTES) ||
           !is_all_finite(t);
}

static const char *elements_of(Arena *arena, const Array *array)
{
    return array->is_in_rows ? format(arena, "%s.values", array->name) : array->name;
}

const char *add_array(Unit *u, Array wanted, bool is_in_source)
{
    const Tensor *t = wanted.tensor;
    size_t bytes = (size_t)tensor_bytes(t);
    Array *array = wanted.same_bytes = table_find(&u->arrays_by_content, t->data, bytes);

    while (array && array->tensor->type != t->type)
        array = array->same_bytes;
    if (!array) {
        array = arena_copy(u->arena, &wanted, 1, sizeof wanted);
        array->name = unique_name(u, wanted.name);
        array->is_in_rows = is_in_source && goes_in_rows(t, u->array_bytes);
        table_insert(u->arena, &u->arrays_by_content, t->data, bytes, array);
        list_add(u->arena, &u->arrays, array);
        u->array_bytes += (int64_t)bytes;
    }
    array->is_aligned |= wanted.is_aligned;
    return elements_of(u->arena, array);
}

static void flush(Text *out, FILE *stream)
{
    if (stream && out->length >= FLUSH_BYTES) {
        fwrite(out->data, 1, out->length, stream);
        out->length = 0;
    }
}

/* Returns the end. A short escape is safe unless a digit follows it. */
static char *escape_bytes(char *to, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t c = bytes[i];
        if (c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?') {
            *to++ = (char)c;
            continue;
        }

        bool digit_follows = i + 1 < count && bytes[i + 1] >= '0' && bytes[i + 1] <= '7';
        *to++ = '\\';
        if (digit_follows || c >= 64)
            *to++ = (char)('0' + (c >> 6));
        if (digit_follows || c >= 8)
            *to++ = (char)('0' + (c >> 3 & 7));
        *to++ = (char)('0' + (c & 7));
    }
    return to;
}

static void write_quoted(Text *out, const uint8_t *bytes, size_t count)
{
    char escaped[4 * ROW_BYTES];

    for (size_t at = 0; at < count || !at; at += ROW_BYTES) {
        size_t part = count - at < ROW_BYTES ? count - at : ROW_BYTES;
        text_add(out, "\"");
        text_write(out, escaped, (size_t)(escape_bytes(escaped, bytes + at, part) - escaped));
        text_add(out, "\"");
    }
}

const char *string_literal(Arena *arena, const char *string)
{
    Text text = new_text(arena);

    write_quoted(&text, (const uint8_t *)string, strlen(string));
    return text.data;
}

static int64_t entry_count(const Tensor *t)
{
    return tensor_bytes(t) / type_bytes(t->type, 1);
}

/* Even rows leave the least over. */
static int64_t row_width(const Tensor *t)
{
    return ceil_div(tensor_bytes(t), ceil_div(tensor_bytes(t), ROW_BYTES));
}

const char *array_declaration(Arena *arena, const Array *array)
{
    const Tensor *t = array->tensor;

    if (!array->is_in_rows)
        return format(arena, "const %s %s[%" PRId64 "]", c_type(t->type), array->name,
                      max64(entry_count(t), 1));
    return format(arena,
                  "const union {\n    unsigned char bytes[%" PRId64 "][%" PRId64 "];\n"
                  "    %s values[%" PRId64 "];\n} %s",
                  ceil_div(tensor_bytes(t), row_width(t)), row_width(t), c_type(t->type),
                  entry_count(t), array->name);
}

static void write_rows(const Tensor *t, Text *out, FILE *stream)
{
    int64_t bytes = tensor_bytes(t), width = row_width(t);

    text_add(out, " = {{\n");
    for (int64_t at = 0; at < bytes; at += width) {
        text_add(out, "    ");
        write_quoted(out, (const uint8_t *)t->data + at, (size_t)min64(width, bytes - at));
        text_add(out, ",\n");
        flush(out, stream);
    }
    text_add(out, "}};\n\n");
}

static const char *characters_initializer(Arena *arena, const char *string)
{
    enum { LONGEST_LITERAL = 4095, CHARACTERS_PER_LINE = 12 }; /* C99 promises no longer one */
    Text text = new_text(arena);

    if (strlen(string) <= LONGEST_LITERAL)
        return string_literal(arena, string);
    for (int i = 0; string[i]; i++)
        text_printf(&text, "%s'\\%03o',", i % CHARACTERS_PER_LINE ? " " : "\n    ",
                    (unsigned char)string[i]);
    return format(arena, "{%s}", text.data);
}

static const char *entry_text(Arena *arena, const Tensor *t, int64_t i)
{
    if (is_string(t->type))
        return format(arena, "{%s}", characters_initializer(arena, tensor_string(t, i)));
    if (is_narrow_float(t->type) || is_packed(t->type)) {
        int bits = type_bits(t->type) == 16 ? 16 : 8;
        return format(arena, "0x%0*x", bits / 4,
                      (unsigned)load_scalar(bits == 16 ? TYPE_UINT16 : TYPE_UINT8, t->data, i).i);
    }
    return literal(arena, t->type, load_scalar(t->type, t->data, i));
}

static void write_numbers(const Tensor *t, Text *out, FILE *stream)
{
    int64_t count = entry_count(t);
    size_t column = LINE_WIDTH;

    text_add(out, count ? " = {" : is_string(t->type) ? " = {{\"\"}" : " = {0");
    for (int64_t i = 0; i < count; i++) {
        const char *entry = entry_text(out->arena, t, i);
        bool wraps = column + strlen(entry) + 2 > LINE_WIDTH;
        text_printf(out, "%s%s,", wraps ? "\n    " : " ", entry);
        column = (wraps ? 4 : column + 1) + strlen(entry) + 1;
        flush(out, stream);
    }
    text_add(out, count ? "\n};\n\n" : "};\n\n");
}

void allow_rows(Text *out)
{
    static const char ignore[] =
        "#pragma GCC diagnostic ignored \"-Wunterminated-string-initialization\"";

    text_line(out, "/* Rows of bytes are written as strings, with no room for a final NUL. */");
    text_line(out, "#if defined(__has_warning)");
    text_line(out, "#if __has_warning(\"-Wunterminated-string-initialization\")\n%s\n#endif",
              ignore);
    text_line(out, "#elif defined(__GNUC__) && __GNUC__ >= 15\n%s\n#endif\n", ignore);
}

void write_array(const Array *array, const char *storage, const char *attributes, Text *out,
                 FILE *stream)
{
    if (array->layout)
        text_line(out, "/* %s */", array->layout);
    text_printf(out, "%s%s%s", attributes, storage, array_declaration(out->arena, array));
    (array->is_in_rows ? write_rows : write_numbers)(array->tensor, out, stream);
}

const char *write_data(const Tensor *t, const char *name, const char *attributes, Text *out,
                       FILE *stream)
{
    Array array = {name, t, .is_in_rows = goes_in_rows(t, 0)};

    if (array.is_in_rows)
        allow_rows(out);
    write_array(&array, "static ", attributes, out, stream);
    return elements_of(out->arena, &array);
}

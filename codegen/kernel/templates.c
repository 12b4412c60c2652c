/* Callbacks that every integer template can use. */
#include <stdlib.h>
#include <string.h>

#include "kernels/product/scalar/core.h"

enum { COMMENT_COLUMN = 44 };

static void include(void *data, Text *out, const char *const *arguments, int count)
{
    Kernel *k = data;

    for (int i = 1; i < count; i++) {
        size_t length = strcspn(arguments[i], "=");
        kernel_int(k, copy_string(k->arena, arguments[i], length),
                   strtoll(arguments[i] + length + 1, NULL, 10));
    }
    kernel_render_into(k, arguments[0], out);
}

/* What follows an @ becomes a C comment. */
static void quote_instruction(Text *out, const char *line)
{
    const char *comment = strchr(line, '@');
    size_t length = comment ? (size_t)(comment - line) : strlen(line);

    while (length && line[length - 1] == ' ')
        length--;

    const char *code = length ? format(out->arena, "\"%.*s\\n\"", (int)length, line) : "";
    if (comment)
        text_line(out, "    %-*s/*%s */", length ? COMMENT_COLUMN : 0, code, comment + 1);
    else
        text_line(out, "    %s", code);
}

/* Paragraphs keep each string within the length that C99 guarantees. */
static void assembly(void *data, Text *out, const char *const *arguments, int count)
{
    Text bare = new_text(out->arena);

    include(data, &bare, arguments, count);
    text_line(out, "__asm__(");
    for (const char *line = bare.data; *line;) {
        size_t length = strcspn(line, "\n");
        if (length) {
            quote_instruction(out, copy_string(out->arena, line, length));
        } else {
            text_line(out, ");");
            text_line(out, "__asm__(");
        }
        line += length + 1;
    }
    text_line(out, ");");
}

/* 0 if it is not a number. */
static int64_t number_in(const char *code)
{
    char *end;
    int64_t number = strtoll(code, &end, 10);

    return *end ? 0 : number;
}

/* The largest divisor of `count` up to `most`. */
static int64_t block_size(int64_t count, int64_t most)
{
    int64_t size = min64(count, most);

    while (size > 1 && count % size)
        size--;
    return size;
}

/* All of a short loop, and part of a long one. */
void unroll_loop(const Kernel *k, Text *out, const char *iterations, int64_t most)
{
    int64_t count = number_in(iterations), factor = block_size(count, most);

    if (factor < count && 2 * factor < most)
        factor = most;
    if (!count)
        factor = most / 2;
    /* Under UBSan, gcc warns that it can't annotate a loop whose condition divides. */
    if (factor > 1 && k->options->goal != GOAL_FLASH && !strpbrk(iterations, "/%"))
        text_line(out, "OX_UNROLL_BY(%" PRId64 ")", factor);
}

/* A long loop becomes one over blocks, each wholly unrolled: where gcc unrolls only part of a loop,
 * it works out every strided address anew. Returns how many loops it opened. */
static int open_unrolled(const Kernel *k, Text *out, const char *index, const char *iterations,
                         int64_t most)
{
    int64_t count = number_in(iterations), size = block_size(count, most);
    bool has_blocks = size > 2 && size < count && k->options->goal != GOAL_FLASH;

    if (has_blocks)
        text_open(out, "for (int %s0 = 0; %s0 < %s; %s0 += %" PRId64 ")", index, index, iterations,
                  index, size);
    if (has_blocks || (count && size == count))
        unroll_loop(k, out, iterations, size);
    if (has_blocks)
        text_open(out, "for (int %s = %s0; %s < %s0 + %" PRId64 "; %s++)", index, index, index,
                  index, size, index);
    else
        text_open(out, "for (int %s = 0; %s < %s; %s++)", index, index, iterations, index);
    return 1 + has_blocks;
}

static void unroll(void *data, Text *out, const char *const *arguments, int count)
{
    (void)count;
    unroll_loop(data, out, arguments[0], number_in(arguments[1]));
}

static void nest(void *data, Text *out, const char *const *arguments, int count)
{
    Kernel *k = data;
    int depth = 0;

    for (int i = 1; i < count; i += 3)
        if (streq(arguments[i + 1], "0"))
            return;
    for (int i = 1; i < count; i += 3) {
        const char *index = arguments[i], *iterations = arguments[i + 1];
        bool is_single = streq(iterations, "1");
        kernel_code(k, index, is_single ? "0" : index);
        if (!is_single)
            depth += open_unrolled(k, out, index, iterations, number_in(arguments[i + 2]));
    }
    include(k, out, arguments, 1);
    while (depth--)
        text_close(out);
    for (int i = 1; i < count; i += 3)
        kernel_text(k, arguments[i], arguments[i]);
}

void set_up_templates(Kernel *k)
{
    kernel_callback(k, "include", include, k);
    kernel_callback(k, "assembly", assembly, k);
    kernel_callback(k, "unroll", unroll, k);
    kernel_callback(k, "nest", nest, k);
}

void kernel_numbers(Kernel *k, const NamedNumber *numbers, int count)
{
    for (int i = 0; i < count; i++)
        kernel_int(k, numbers[i].name, numbers[i].value);
}

void kernel_code(Kernel *k, const char *name, const char *code)
{
    if (streq(code, "0") || number_in(code))
        kernel_int(k, name, number_in(code));
    else
        kernel_text(k, name, code);
}

const char *pointer_code(const Kernel *k, const char *base, const Loops *loop, Dim step)
{
    const char *index = index_code(k, loop, &(Access){.strides = {step}});

    return streq(index, "0") ? base : format(k->arena, "%s + %s", base, index);
}

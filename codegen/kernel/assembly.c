/* The bodies of functions that are all assembly. */
#include <stdlib.h>
#include <string.h>

#include "kernel/writer.h"

enum { COMMENT_COLUMN = 44 };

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

/* Of an instruction such as "push {r4-r11, lr}". Our assembly takes stack in no other way, and
 * never in a loop. */
static int64_t pushed_bytes(const char *instruction)
{
    int64_t registers = 0;

    if (!starts_with(instruction, "push {") && !starts_with(instruction, "vpush {"))
        return 0;
    for (const char *p = strchr(instruction, '{'); *p != '}'; p += 1 + strcspn(p + 1, ",}")) {
        char *end;
        long first = strtol(p + strspn(p, "{, rd"), &end, 10);
        registers += *end == '-' ? strtol(end + 2, NULL, 10) - first + 1 : 1;
    }
    return registers * (*instruction == 'v' ? 8 : 4);
}

/* Paragraphs keep each string within the length that C99 guarantees. */
void write_assembly(const Kernel *k, Text *out, const char *assembly)
{
    int64_t stack_bytes = 0;

    text_line(out, "__asm__(");
    for (const char *line = assembly + strspn(assembly, " "); *line; line += strspn(line, " ")) {
        size_t length = strcspn(line, "\n");
        stack_bytes += pushed_bytes(line);
        if (length)
            quote_instruction(out, copy_string(out->arena, line, length));
        else
            text_line(out, ");\n%*s__asm__(", out->indent, "");
        line += length + 1;
    }
    text_line(out, ");");
    text_line(out, "/* That takes %" PRId64 " bytes of stack. */", stack_bytes);
    k->unit->assembly_stack_bytes = max64(k->unit->assembly_stack_bytes, stack_bytes);
}

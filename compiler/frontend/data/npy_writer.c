/* Writing NumPy's .npy format, version 1. */
#include <inttypes.h>
#include <string.h>

#include "frontend/data/data_file.h"

enum { PREAMBLE_BYTES = 10, HEADER_ALIGNMENT = 64 };

/* NumPy lacks bf16, fp8 and the types below a byte, so those widen, exactly. */
static const Tensor *in_numpy_type(Arena *arena, const Tensor *t)
{
    ElemType type = t->type == TYPE_FLOAT16 ? t->type : computed_type(t->type);

    if (type == t->type)
        return t;

    Tensor *wide = new_tensor(arena, type, t->shape);
    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        set_number(wide, i, tensor_number(t, i));
    return wide;
}

static const char *header_text(Arena *arena, const Tensor *t)
{
    const char *kind = t->type == TYPE_BOOL ? "b"
                       : is_float(t->type)  ? "f"
                       : is_signed(t->type) ? "i"
                                            : "u";
    Text text = new_text(arena);

    text_printf(&text, "{'descr': '<%s%" PRId64 "', 'fortran_order': False, 'shape': (", kind,
                type_bytes(t->type, 1));
    for (int axis = 0; axis < t->shape.rank; axis++)
        text_printf(&text, "%" PRId64 ", ", t->shape.dims[axis].constant);
    text_add(&text, ")}");
    while ((PREAMBLE_BYTES + text.length + 1) % HEADER_ALIGNMENT)
        text_add(&text, " ");
    text_add(&text, "\n");
    return text.data;
}

void write_npy(Context *context, OutputFile *file, const Datum *datum, const char *name)
{
    if (holds_sequence(datum->holder) || datum->is_absent ||
        is_string(datum->tensors.items[0]->type))
        fail(context, "%s is not one tensor of numbers, as .npy needs\nhelp: pass --out-format pb",
             quoted(context->arena, name));

    const Tensor *t = in_numpy_type(context->arena, datum->tensors.items[0]);
    const char *header = header_text(context->arena, t);
    int length = (int)strlen(header);
    fprintf(file->stream, "\x93NUMPY%c%c%c%c%s", 1, 0, length & 0xff, length >> 8, header);
    fwrite(t->data, 1, (size_t)tensor_bytes(t), file->stream);
}

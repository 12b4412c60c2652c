/* NumPy's .npy format, versions 1 to 3, in either byte order and either memory order. */
#include <stdlib.h>
#include <string.h>

#include "frontend/data/data_file.h"
#include "frontend/proto.h"

static const struct {
    const char *code;
    ElemType type;
} dtypes[] = {
    {"b1", TYPE_BOOL},   {"i1", TYPE_INT8},    {"i2", TYPE_INT16},   {"i4", TYPE_INT32},
    {"i8", TYPE_INT64},  {"u1", TYPE_UINT8},   {"u2", TYPE_UINT16},  {"u4", TYPE_UINT32},
    {"u8", TYPE_UINT64}, {"f2", TYPE_FLOAT16}, {"f4", TYPE_FLOAT32}, {"f8", TYPE_FLOAT64},
};

_Noreturn static void refuse_damaged(Context *context)
{
    fail(context, "this NumPy array is truncated or damaged\nhelp: save it again with numpy.save");
}

/* Where the key's value starts in the header, which is a Python dictionary. */
static const char *header_value(Context *context, const char *header, const char *key)
{
    const char *at = strstr(header, key);

    if (!at || !(at = strchr(at, ':')))
        refuse_damaged(context);
    return at + 1 + strspn(at + 1, " ");
}

/* How elements are stored. A string is a fixed number of units, padded with zeros. */
typedef struct {
    ElemType type;
    size_t unit_bytes, units;
    bool is_big_endian;
} Storage;

static Storage parse_storage(Context *context, const char *text)
{
    const char *code = text + strspn(text, "'\"<>|=");
    bool is_big_endian = code[-1] == '>';

    code = copy_string(context->arena, code, strcspn(code, "'\""));
    for (int i = 0; i < COUNT_OF(dtypes); i++)
        if (streq(code, dtypes[i].code))
            return (Storage){dtypes[i].type, (size_t)code[1] - '0', 1, is_big_endian};

    long units = *code == 'U' || *code == 'S' ? strtol(code + 1, NULL, 10) : 0;
    if (units < 1 || units > INT32_MAX)
        fail(context,
             "this array's type, %s, is not a plain number or string\n"
             "help: convert it with astype, or save it as .pb with onnx.numpy_helper",
             quoted(context->arena, code));
    return (Storage){TYPE_STRING, *code == 'U' ? 4 : 1, (size_t)units, is_big_endian};
}

static Shape parse_shape(Context *context, const char *text)
{
    Shape shape = {0};
    Dim room = dim(1);

    for (text += strspn(text, "( "); *text != ')'; text += strspn(text, "L, ")) {
        char *end;
        int64_t size = strtoll(text, &end, 10);
        room = dim_times(room, max64(size, 1));
        if (end == text || size < 0 || shape.rank == MAX_MODEL_RANK || room.constant > MAX_ELEMENTS)
            refuse_damaged(context);
        shape.dims[shape.rank++] = dim(size);
        text = end;
    }
    return shape;
}

static void add_utf8(Context *context, Text *text, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    if (code > 0x10ffff)
        refuse_damaged(context);
    text_write(text, &(char){(char)(leads[following] | code >> 6 * following)}, 1);
    while (following--)
        text_write(text, &(char){(char)(0x80 | (code >> 6 * following & 0x3f))}, 1);
}

static ProtobufCBinaryData decode_string(Context *context, Storage storage, const uint8_t *units)
{
    Text text = new_text(context->arena);

    for (size_t i = 0; storage.unit_bytes > 1 && i < storage.units; i++)
        add_utf8(context, &text, ((const uint32_t *)units)[i]);

    ProtobufCBinaryData string = {storage.units, (uint8_t *)units};
    if (text.length)
        string = (ProtobufCBinaryData){text.length, (uint8_t *)text.data};
    while (string.len && !string.data[string.len - 1])
        string.len--;
    return string;
}

static const Tensor *decode(Context *context, Storage storage, Shape shape, Bytes stored)
{
    size_t flip = storage.is_big_endian ? storage.unit_bytes - 1 : 0;
    uint8_t *data = arena_alloc(context->arena, stored.size, 1);

    for (size_t i = 0; i < stored.size; i++)
        data[i] = storage.type == TYPE_BOOL ? stored.data[i] != 0 : stored.data[i ^ flip];
    if (storage.type != TYPE_STRING)
        return arena_copy(context->arena, &(Tensor){storage.type, shape, data}, 1, sizeof(Tensor));

    size_t count = (size_t)most_elements(shape), width = storage.units * storage.unit_bytes;
    ProtobufCBinaryData *strings = NEW_ARRAY(context->arena, ProtobufCBinaryData, count);
    for (size_t i = 0; i < count; i++)
        strings[i] = decode_string(context, storage, data + i * width);
    return import_strings(context, strings, shape);
}

static const Tensor *from_column_major(Arena *arena, const Tensor *t)
{
    Access access = {0};
    Dim stride = dim(1);

    for (int axis = 0; axis < t->shape.rank; axis++) {
        access.strides[axis] = stride;
        stride = dim_mul(stride, t->shape.dims[axis]);
    }
    return tensor_view(arena, t, t->shape, &access);
}

const Tensor *parse_npy(Context *context, Bytes bytes)
{
    enum { VERSION_AT = 6, LENGTH_AT = 8 };
    size_t length_bytes = bytes.size > VERSION_AT && bytes.data[VERSION_AT] == 1 ? 2 : 4;
    size_t start = LENGTH_AT + length_bytes, length = 0; /* of the header */

    if (bytes.size < start)
        refuse_damaged(context);
    memcpy(&length, bytes.data + LENGTH_AT, length_bytes);
    if (length > bytes.size - start)
        refuse_damaged(context);

    const char *header = copy_string(context->arena, (const char *)bytes.data + start, length);
    Storage storage = parse_storage(context, header_value(context, header, "descr"));
    Shape shape = parse_shape(context, header_value(context, header, "shape"));
    Bytes stored = {bytes.data + start + length, bytes.size - start - length};
    if (stored.size != (size_t)most_elements(shape) * storage.units * storage.unit_bytes)
        refuse_damaged(context);

    const Tensor *t = decode(context, storage, shape, stored);
    bool is_column_major = starts_with(header_value(context, header, "fortran_order"), "True");
    return is_column_major ? from_column_major(context->arena, t) : t;
}

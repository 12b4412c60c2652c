/* NumPy's .npy format, versions 1 to 3, in either byte order and either memory order. */
#include <stdlib.h>
#include <string.h>

#include "frontend/data/data_file.h"
#include "frontend/data/stream.h"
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

typedef struct {
    Storage storage;
    Shape shape;
    bool is_column_major;
    size_t start; /* of the elements */
} Header;

static size_t stored_bytes(Storage storage, Shape shape)
{
    return (size_t)most_elements(shape) * storage.units * storage.unit_bytes;
}

/* `bytes` is at least the start of a file of `file_size` bytes. */
static Header parse_header(Context *context, Bytes bytes, size_t file_size)
{
    enum { VERSION_AT = 6, LENGTH_AT = 8 };
    size_t length_bytes = bytes.size > VERSION_AT && bytes.data[VERSION_AT] == 1 ? 2 : 4;
    size_t start = LENGTH_AT + length_bytes, length = 0; /* of the header */

    if (bytes.size < start)
        refuse_damaged(context);
    memcpy(&length, bytes.data + LENGTH_AT, length_bytes);
    if (length > bytes.size - start)
        refuse_damaged(context);

    const char *text = copy_string(context->arena, (const char *)bytes.data + start, length);
    Header header = {.start = start + length};
    header.storage = parse_storage(context, header_value(context, text, "descr"));
    header.shape = parse_shape(context, header_value(context, text, "shape"));
    header.is_column_major = starts_with(header_value(context, text, "fortran_order"), "True");
    if (file_size - header.start != stored_bytes(header.storage, header.shape))
        refuse_damaged(context);
    return header;
}

const Tensor *parse_npy(Context *context, Bytes bytes)
{
    Header header = parse_header(context, bytes, bytes.size);
    Bytes stored = {bytes.data + header.start, bytes.size - header.start};
    const Tensor *t = decode(context, header.storage, header.shape, stored);

    return header.is_column_major ? from_column_major(context->arena, t) : t;
}

struct NpyFile {
    const char *path;
    Stream *stream;
    Header header;
    Arena *block_arena;
    const Tensor *block; /* the rows of a column-major array that were last gathered */
    int64_t block_start;
};

NpyFile *open_npy(Context *context, const char *path, const char *array)
{
    enum { LONGEST_HEADER = 1 << 16 };
    Arena *arena = context->arena;
    NpyFile *file = NEW(arena, NpyFile);
    const char *subject = context->file;

    file->stream = open_stream(context, path, array ? format(arena, "%s.npy", array) : NULL);
    file->block_arena = inner_arena(arena);

    size_t size = stream_size(file->stream);
    Bytes start = {.size = (size_t)min64((int64_t)size, LONGEST_HEADER)};
    start.data = arena_alloc(arena, start.size + 1, 1);
    read_stream(context, file->stream, 0, start.size, start.data);
    context->file = file->path = path;
    if (!starts_with((const char *)start.data, "\x93NUMPY"))
        refuse_foreign_data(context, start);
    file->header = parse_header(context, start, size);
    context->file = subject;
    return file;
}

Shape npy_shape(const NpyFile *file)
{
    return file->header.shape;
}

/* Reads a tensor that is stored in `pieces` equal parts, each `stride` bytes after the last. */
static const Tensor *gather(Context *context, const NpyFile *file, Shape shape, size_t offset,
                            size_t pieces, size_t stride)
{
    const Header *header = &file->header;
    Bytes stored = {.size = stored_bytes(header->storage, shape)};

    if (stored.size > LARGEST_FILE)
        fail(context, "%s holds a sample over the limit of 2 GiB\nhelp: give smaller ones",
             quoted(context->arena, file->path));
    stored.data = arena_alloc(context->arena, stored.size + 1, 1);
    for (size_t i = 0; stored.size && i < pieces; i++)
        read_stream(context, file->stream, header->start + offset + i * stride,
                    stored.size / pieces, stored.data + i * (stored.size / pieces));

    const Tensor *t = decode(context, header->storage, shape, stored);
    release_bytes(context->arena, stored);
    return header->is_column_major ? from_column_major(context->arena, t) : t;
}

const Tensor *read_npy(Context *context, const NpyFile *file)
{
    return gather(context, file, file->header.shape, 0, 1, 0);
}

/* A row of a column-major array is spread over all of the file, so many are read at once. */
static void gather_block(Context *context, NpyFile *file, int64_t first)
{
    enum { BLOCK_BYTES = 4 << 20 };
    const Header *header = &file->header;
    Shape row = remove_dim(header->shape, 0);
    size_t element_bytes = stored_bytes(header->storage, SCALAR_SHAPE);
    int64_t rows = header->shape.dims[0].constant;
    int64_t room = 1 + BLOCK_BYTES / max64((int64_t)stored_bytes(header->storage, row), 1);
    Context passing = *context;

    arena_free(passing.arena = file->block_arena);
    file->block_start = first;
    file->block = gather(&passing, file, with_dim(header->shape, 0, dim(min64(room, rows - first))),
                         (size_t)first * element_bytes, (size_t)most_elements(row),
                         (size_t)rows * element_bytes);
}

const Tensor *read_npy_row(Context *context, NpyFile *file, int64_t index)
{
    const Header *header = &file->header;
    Shape shape = remove_dim(header->shape, 0);

    if (!header->is_column_major)
        return gather(context, file, shape, (size_t)index * stored_bytes(header->storage, shape), 1,
                      0);
    if (!file->block || index < file->block_start ||
        index >= file->block_start + file->block->shape.dims[0].constant)
        gather_block(context, file, index);

    Access access = dense_access(shape);
    access.offset = dim((index - file->block_start) * most_elements(shape));
    return tensor_view(context->arena, file->block, shape, &access);
}

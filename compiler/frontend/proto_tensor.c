/* Tensors to and from their messages, with data in any of the places that ONNX allows. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "frontend/proto.h"

enum { LARGEST_SPARSE_MIB = 256 };

static const char *label_of(Context *context, const Pb__Tensor *proto)
{
    const char *name = or_empty(proto->name);

    return *name ? format(context->arena, "tensor %s", quoted(context->arena, name)) : "a tensor";
}

ElemType import_elem_type(Context *context, const char *label, int32_t code)
{
    if (code < 0 || code >= TYPE_COUNT)
        fail(context,
             "%s has the unknown element type %d\nhelp: export it with a type from ONNX 1.22",
             label, code);
    if (code == TYPE_COMPLEX64 || code == TYPE_COMPLEX128)
        fail(context,
             "%s is complex, which onnxc does not compile\n"
             "help: keep the real and imaginary parts on an axis of size 2",
             label);
    return (ElemType)code;
}

void limit_rank(Context *context, const char *label, size_t rank)
{
    if (rank > MAX_MODEL_RANK)
        fail(context, "%s has rank %zu, over the limit of %d\nhelp: merge some of its axes", label,
             rank, MAX_MODEL_RANK);
}

static Shape import_shape(Context *context, const char *label, const int64_t *dims, size_t rank)
{
    Shape shape = {.rank = (int)rank};
    Dim room = dim(1); /* ignores empty axes, which would hide the others' overflow */

    limit_rank(context, label, rank);
    for (size_t axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            fail(context, "%s has a negative size\nhelp: the file is damaged; export it again",
                 label);
        shape.dims[axis] = dim(dims[axis]);
        room = dim_times(room, max64(dims[axis], 1));
    }
    if (room.constant > MAX_ELEMENTS)
        fail(context,
             "%s is %s, over the limit of %" PRId64 " elements\n"
             "help: the file may be damaged; export it again",
             label, shape_text(context->arena, shape), MAX_ELEMENTS);
    return shape;
}

static void require_size(Context *context, const char *label, const Tensor *t, int64_t needed,
                         int64_t stored, const char *unit)
{
    if (stored != needed)
        fail(context,
             "%s is %s, which takes %" PRId64 " %s, but it holds %" PRId64 "\n"
             "help: the file is damaged; export it again",
             label, type_text(context->arena, t->type, t->shape), needed, unit, stored);
}

static const char *external_setting(const Pb__Tensor *proto, const char *key)
{
    for (size_t i = 0; i < proto->n_external_data; i++)
        if (streq(or_empty(proto->external_data[i]->key), key))
            return or_empty(proto->external_data[i]->value);
    return "";
}

static int64_t external_number(Context *context, const Pb__Tensor *proto, const char *key,
                               int64_t otherwise)
{
    const char *text = external_setting(proto, key);

    if (text[strspn(text, "0123456789")])
        fail(context, "the %s of %s is %s, not a count of bytes\nhelp: export the model again", key,
             label_of(context, proto), quoted(context->arena, text));
    return *text ? strtoll(text, NULL, 10) : otherwise;
}

/* Resolves links, so that a model from a stranger can't pull in any file it likes. */
static const char *locate_external(Context *context, const char *label, const char *location,
                                   const char *folder)
{
    Arena *arena = context->arena;
    char *home = arena_alloc(arena, PATH_MAX, 1), *path = arena_alloc(arena, PATH_MAX, 1);

    if (!realpath(folder, home) ||
        !realpath(*location == '/' ? location : path_join(arena, folder, location), path))
        fail(context, "%s has its data in %s: %s\nhelp: keep that file beside the model", label,
             quoted(arena, location), strerror(errno));
    if (!context->options->allow_outside_data && !starts_with(path, path_join(arena, home, "")))
        fail(context,
             "%s has its data in %s, which is outside the model's folder\n"
             "help: copy it beside the model, or pass --allow-outside-data if you trust it",
             label, quoted(arena, location));
    return path;
}

static void *read_external(Context *context, const Pb__Tensor *proto, const Tensor *t,
                           const char *folder)
{
    const char *label = label_of(context, proto), *location = external_setting(proto, "location");
    const char *path = locate_external(context, label, location, folder);
    int64_t offset = external_number(context, proto, "offset", 0), size = tensor_bytes(t);
    struct stat status;

    require_size(context, label, t, size, external_number(context, proto, "length", size), "bytes");
    if (stat(path, &status) || !S_ISREG(status.st_mode) || offset > status.st_size - size)
        fail(context,
             "%s needs %" PRId64 " bytes at offset %" PRId64 " of %s, which lacks them\n"
             "help: that file is truncated, or belongs to another model",
             label, size, offset, quoted(context->arena, location));
    protect_input(context, path);

    return read_file_part(context, path, (size_t)offset, (size_t)size).data;
}

/* Each entry of a typed field holds one element's bits, or one byte of packed elements. */
static void *read_typed_field(Context *context, const Pb__Tensor *proto, const Tensor *t)
{
    size_t width = (size_t)type_bytes(t->type, 1), count = proto->n_int32_data, stride = 4;
    const void *entries = proto->int32_data;

    if (t->type == TYPE_FLOAT32)
        entries = proto->float_data, count = proto->n_float_data;
    else if (t->type == TYPE_FLOAT64)
        entries = proto->double_data, count = proto->n_double_data, stride = 8;
    else if (t->type == TYPE_INT64)
        entries = proto->int64_data, count = proto->n_int64_data, stride = 8;
    else if (t->type == TYPE_UINT32 || t->type == TYPE_UINT64)
        entries = proto->uint64_data, count = proto->n_uint64_data, stride = 8;
    require_size(context, label_of(context, proto), t, tensor_bytes(t) / (int64_t)width,
                 (int64_t)count, "entries");

    char *data = arena_alloc(context->arena, count, width);
    for (size_t i = 0; i < count; i++)
        memcpy(data + i * width, (const char *)entries + i * stride, width);
    return data;
}

const Tensor *import_strings(Context *context, const ProtobufCBinaryData *strings, Shape shape)
{
    Tensor *t = new_tensor(context->arena, TYPE_STRING, shape);

    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        char *string = copy_string(context->arena, (const char *)strings[i].data, strings[i].len);
        if (strlen(string) != strings[i].len)
            fail(context,
                 "the string %s goes on past a NUL character\n"
                 "help: strings end at a NUL in C; store such data as uint8",
                 quoted(context->arena, string));
        ((char **)t->data)[i] = string;
    }
    return t;
}

const Tensor *import_tensor(Context *context, const Pb__Tensor *proto, const char *folder)
{
    const char *label = label_of(context, proto);
    Tensor *t = NEW(context->arena, Tensor);

    t->type = import_elem_type(context, label, proto->data_type);
    if (!t->type)
        fail(context, "%s has no element type\nhelp: the file is damaged; export it again", label);
    t->shape = import_shape(context, label, proto->dims, proto->n_dims);

    if (t->type == TYPE_STRING) {
        require_size(context, label, t, tensor_count(t), (int64_t)proto->n_string_data, "strings");
        return import_strings(context, proto->string_data, t->shape);
    }
    if (proto->data_location == DATA_IS_EXTERNAL) {
        t->data = read_external(context, proto, t, folder);
    } else if (proto->raw_data.len) {
        require_size(context, label, t, tensor_bytes(t), (int64_t)proto->raw_data.len, "bytes");
        t->data = proto->raw_data.data;
    } else {
        t->data = read_typed_field(context, proto, t);
    }
    for (int64_t i = 0, count = t->type == TYPE_BOOL ? tensor_count(t) : 0; i < count; i++)
        ((uint8_t *)t->data)[i] = ((uint8_t *)t->data)[i] != 0;
    return t;
}

/* Where value `i` goes, or -1. Indices are flat, or one coordinate for each axis. */
static int64_t sparse_position(const Tensor *indices, int64_t i, Shape shape)
{
    int64_t position = 0;

    if (indices->shape.rank == 1)
        shape = SHAPE(element_count(shape));
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t index = tensor_int(indices, i * shape.rank + axis);
        if (index < 0 || index >= shape.dims[axis].constant)
            return -1;
        position = position * shape.dims[axis].constant + index;
    }
    return position;
}

const Tensor *import_sparse_tensor(Context *context, const Pb__SparseTensor *proto,
                                   const char *folder)
{
    if (!proto->values || !proto->indices)
        fail(context, "a sparse tensor lacks its values or its indices\nhelp: export it again");

    const char *label = label_of(context, proto->values);
    const Tensor *values = import_tensor(context, proto->values, folder);
    const Tensor *indices = import_tensor(context, proto->indices, folder);
    Shape shape = import_shape(context, label, proto->dims, proto->n_dims);
    int64_t count = tensor_count(values);

    if (type_bytes(values->type, most_elements(shape)) > (int64_t)LARGEST_SPARSE_MIB << 20)
        fail(context,
             "with its zeros, sparse %s is over the limit of %d MiB\nhelp: store it as a dense one",
             label, LARGEST_SPARSE_MIB);

    Tensor *dense = new_tensor(context->arena, values->type, shape);
    bool is_valid = is_integer(indices->type) &&
                    tensor_count(indices) == count * (indices->shape.rank == 1 ? 1 : shape.rank);
    for (int64_t i = 0; is_valid && i < count; i++) {
        int64_t position = sparse_position(indices, i, shape);
        is_valid = position >= 0;
        if (is_valid)
            copy_element(dense, position, values, i);
    }
    if (!is_valid)
        fail(context, "the indices of sparse %s don't fit its shape\nhelp: export it again", label);
    return dense;
}

Pb__Tensor *export_tensor(Arena *arena, const Tensor *t, const char *name)
{
    Pb__Tensor *proto = NEW(arena, Pb__Tensor);

    pb__tensor__init(proto);
    proto->name = (char *)name;
    proto->has_data_type = true;
    proto->data_type = (int32_t)t->type;
    proto->n_dims = (size_t)t->shape.rank;
    proto->dims = NEW_ARRAY(arena, int64_t, t->shape.rank);
    for (int axis = 0; axis < t->shape.rank; axis++)
        proto->dims[axis] = t->shape.dims[axis].constant;
    if (t->type != TYPE_STRING) {
        proto->has_raw_data = true;
        proto->raw_data = (ProtobufCBinaryData){(size_t)tensor_bytes(t), t->data};
        return proto;
    }

    proto->n_string_data = (size_t)tensor_count(t);
    proto->string_data = NEW_ARRAY(arena, ProtobufCBinaryData, proto->n_string_data);
    for (size_t i = 0; i < proto->n_string_data; i++)
        proto->string_data[i] = binary_of(tensor_string(t, (int64_t)i));
    return proto;
}

Pb__Tensor *export_tensor_like(Arena *arena, const Tensor *t, const char *name,
                               const Pb__Tensor *source)
{
    Pb__Tensor *proto = export_tensor(arena, t, name);

    if (source)
        proto->base = source->base; /* has the fields that we don't read */
    return proto;
}

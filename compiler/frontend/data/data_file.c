#include "frontend/data/data_file.h"

#include "frontend/proto.h"

enum { CONTAINS_TENSORS = 1, CONTAINS_SEQUENCES = 3 };

static const Tensor *read_tensor(Context *context, Bytes bytes, const char *folder)
{
    const Pb__Tensor *proto = unpack_message(context, &pb__tensor__descriptor, bytes);

    if (!proto || !proto->has_data_type)
        refuse_foreign_data(context, bytes);
    return import_tensor(context, proto, folder);
}

/* Protobuf names no types, so a tensor or a map can unpack as a container with odd fields. */
static bool suits(const Pb__Container *proto, Holder holder)
{
    if (proto->base.n_unknown_fields)
        return false;
    if (!proto->n_sequences)
        return holds_sequence(holder) || proto->n_tensors <= 1;
    return holder == HOLDS_OPTIONAL_SEQUENCE && proto->n_sequences == 1 &&
           suits(proto->sequences[0], HOLDS_SEQUENCE);
}

static void read_container(Context *context, Bytes bytes, const char *folder, Datum *datum)
{
    const Pb__Container *proto = unpack_message(context, &pb__container__descriptor, bytes);

    if (!proto)
        refuse_foreign_data(context, bytes);
    if (!suits(proto, datum->holder))
        fail(context, "this is not %s\nhelp: save it with onnx.numpy_helper.%s",
             holds_optional(datum->holder) ? "an optional value" : "a sequence of tensors",
             holds_optional(datum->holder) ? "from_optional" : "from_list");
    datum->is_absent = holds_optional(datum->holder) && !proto->n_tensors && !proto->n_sequences;
    if (proto->n_sequences)
        proto = proto->sequences[0];
    for (size_t i = 0; i < proto->n_tensors; i++) {
        const Tensor *t = import_tensor(context, proto->tensors[i], folder);
        list_add(context->arena, &datum->tensors, t);
    }
}

Datum read_datum(Context *context, const char *path, Holder holder)
{
    Bytes bytes = read_file(context, path);
    const char *subject = context->file, *folder = path_folder(context->arena, path);
    Datum datum = {.holder = holder};
    const Tensor *t = NULL;

    context->file = path;
    if (starts_with((const char *)bytes.data, "\x93NUMPY"))
        t = parse_npy(context, bytes);
    else if (holder == HOLDS_TENSOR || holder == HOLDS_MAP)
        t = read_tensor(context, bytes, folder);
    else
        read_container(context, bytes, folder, &datum);
    if (t)
        list_add(context->arena, &datum.tensors, t);
    context->file = subject;
    return datum;
}

const char *stored_name(Context *context, const char *path)
{
    Context passing = *context;
    const char *name = "";

    passing.arena = inner_arena(context->arena);
    passing.file = path;

    Bytes bytes = read_file(&passing, path);
    if (!starts_with((const char *)bytes.data, "\x93NUMPY")) {
        const Pb__Tensor *proto = unpack_message(&passing, &pb__tensor__descriptor, bytes);
        name = format(context->arena, "%s", proto ? or_empty(proto->name) : "");
    }
    arena_free(passing.arena);
    return name;
}

static Pb__Container *new_container(Arena *arena, const char *name, int contents)
{
    Pb__Container *proto = NEW(arena, Pb__Container);

    pb__container__init(proto);
    proto->name = (char *)name;
    proto->has_elem_type = true;
    proto->elem_type = contents;
    return proto;
}

void write_datum(Context *context, OutputFile *file, const Datum *datum, const char *name)
{
    Arena *arena = context->arena;

    if (datum->holder == HOLDS_TENSOR || datum->holder == HOLDS_MAP) {
        write_message(file, &export_tensor(arena, datum->tensors.items[0], name)->base);
        return;
    }

    Pb__Container *tensors = new_container(arena, name, CONTAINS_TENSORS);
    tensors->n_tensors = (size_t)datum->tensors.count;
    tensors->tensors = NEW_ARRAY(arena, Pb__Tensor *, datum->tensors.count);
    for (int i = 0; i < datum->tensors.count; i++)
        tensors->tensors[i] = export_tensor(arena, datum->tensors.items[i], NULL);

    Pb__Container *optional = new_container(arena, name, CONTAINS_SEQUENCES);
    optional->n_sequences = !datum->is_absent;
    optional->sequences = &tensors;
    write_message(file,
                  datum->holder == HOLDS_OPTIONAL_SEQUENCE ? &optional->base : &tensors->base);
}

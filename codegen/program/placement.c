/* Where the weights and the arena go: sections, alignment, and a file for the weights. */
#include <string.h>

#include "base/embedded.h"
#include "program/emitter.h"
#include "runtime_stub/placement.h"

#define MAGIC "ONNXCWTS"

enum { FORMAT_VERSION = 1 };

/* A binary file starts with this, in little-endian order. The arrays follow, each aligned. */
typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t id;    /* of the code that can read it */
    uint32_t bytes; /* of the whole file */
    uint32_t crc;   /* of all that follows this header */
    uint32_t zeros[2];
} FileHeader;

static const Placement *placement_of(const Emitter *e)
{
    return &e->program->settings.placement;
}

int64_t placed_alignment(const Emitter *e)
{
    return max64(e->program->settings.target->isa->alignment, placement_of(e)->alignment);
}

static const char *section_attribute(const Emitter *e, const char *section)
{
    return section ? format(e->arena, "OX_SECTION(\"%s\") ", section) : "";
}

const char *arena_attributes(const Emitter *e, const Bank *bank)
{
    return format(e->arena, "OX_ALIGNED(%s_ARENA_ALIGN) %s", e->unit->macro_prefix,
                  section_attribute(e, bank->option ? bank->option->section
                                                    : placement_of(e)->arena_section));
}

static const char *array_attributes(const Emitter *e, bool needs_alignment)
{
    const char *section = section_attribute(e, placement_of(e)->weights_section);

    if (!needs_alignment && !placement_of(e)->alignment)
        return section;
    return format(e->arena, "OX_ALIGNED(%" PRId64 ") %s", placed_alignment(e), section);
}

const char *placed_name(const Emitter *e, const char *name)
{
    WeightsFile file = placement_of(e)->weights_file;

    if (file == WEIGHTS_INLINE)
        return name;
    return format(e->arena, "%s_%s", file == WEIGHTS_IN_C ? e->program->settings.prefix : "ox",
                  name);
}

static bool has_array_in_rows(const Emitter *e)
{
    for (int i = 0; i < e->unit->arrays.count; i++)
        if (e->unit->arrays.items[i]->is_in_rows)
            return true;
    return false;
}

static void define_arrays(const Emitter *e, const char *storage, Text *out, FILE *stream)
{
    if (has_array_in_rows(e))
        allow_rows(out);
    for (int i = 0; i < e->unit->arrays.count; i++)
        write_array(e->unit->arrays.items[i], storage,
                    array_attributes(e, e->unit->arrays.items[i]->is_aligned), out, stream);
}

/* Which the header can't name. */
static bool has_private_type(const Array *array)
{
    return array->is_in_rows || is_string(array->tensor->type);
}

static void declare_arrays(const Emitter *e, Text *out)
{
    for (int i = 0; i < e->unit->arrays.count; i++) {
        const Array *array = e->unit->arrays.items[i];
        if (has_binary_weights(e))
            text_line(out, "#define %s ((const %s *)(const void *)&ox_weights[%" PRId64 "])",
                      array->name, c_type(array->tensor->type), array->offset);
        else if (has_private_type(array))
            text_line(out, "extern %s;", array_declaration(e->arena, array));
    }
    text_add(out, e->unit->arrays.count ? "\n" : "");
}

void declare_shared_arrays(const Emitter *e, Text *out)
{
    if (placement_of(e)->weights_file != WEIGHTS_IN_C || !e->unit->arrays.count)
        return;
    text_line(out, "/* What the source reads from the weights file */");
    for (int i = 0; i < e->unit->arrays.count; i++)
        if (!has_private_type(e->unit->arrays.items[i]))
            text_line(out, "extern %s;", array_declaration(e->arena, e->unit->arrays.items[i]));
    text_add(out, "\n");
}

/* Some of a model's numbers and labels end up in its code and its header, so a file suits only a
 * program in which those are the same too. */
static uint32_t identify_code(const Emitter *e)
{
    Text text = new_text(e->arena);

    declare_arrays(e, &text);
    text_add(&text, e->code);
    describe_ports(e, &text);
    return ox_crc32((const unsigned char *)text.data, (uint32_t)text.length);
}

void lay_out_weights_file(Emitter *e)
{
    int64_t end = sizeof(FileHeader);

    for (int i = 0; i < e->unit->arrays.count; i++) {
        Array *array = e->unit->arrays.items[i];
        array->offset = round_up(end, placed_alignment(e));
        end = array->offset + tensor_bytes(array->tensor);
    }
    if (end > MAX_ELEMENTS)
        fail(e->module->context, "the weights are over the limit of 2 GiB for a binary file\n"
                                 "help: shrink them with --store-weights");
    e->weights_file_bytes = end;
    e->weights_id = identify_code(e);
}

const Tensor *weights_image(const Emitter *e)
{
    Tensor *image = new_tensor(e->arena, TYPE_UINT8, SHAPE(dim(e->weights_file_bytes)));
    unsigned char *bytes = image->data;
    FileHeader header = {
        .version = FORMAT_VERSION, .id = e->weights_id, .bytes = (uint32_t)e->weights_file_bytes};

    memcpy(header.magic, MAGIC, sizeof header.magic);
    for (int i = 0; i < e->unit->arrays.count; i++) {
        const Array *array = e->unit->arrays.items[i];
        memcpy(bytes + array->offset, array->tensor->data, (size_t)tensor_bytes(array->tensor));
    }
    header.crc = ox_crc32(bytes + sizeof header, header.bytes - (uint32_t)sizeof header);
    memcpy(bytes, &header, sizeof header);
    return image;
}

void render_part(const Emitter *e, Templater *t, const char *name, Text *out)
{
    set_text_variable(t, "prefix", e->program->settings.prefix);
    set_text_variable(t, "PREFIX", e->unit->macro_prefix);
    render_template(t, name, embedded_text(format(e->arena, "codegen/program/%s", name)), out);
}

static void render_file_part(const Emitter *e, const char *name, Text *out)
{
    Templater t = {.context = e->module->context};

    set_text_variable(&t, "magic", MAGIC);
    set_text_variable(&t, "id", format(e->arena, "0x%08" PRIx32 "u", e->weights_id));
    set_int_variable(&t, "version", FORMAT_VERSION);
    set_int_variable(&t, "bytes", e->weights_file_bytes);
    set_int_variable(&t, "header_bytes", sizeof(FileHeader));
    set_int_variable(&t, "alignment", placed_alignment(e));
    render_part(e, &t, name, out);
}

void declare_weights_file(const Emitter *e, Text *out)
{
    render_file_part(e, "weights_file.h.in", out);
}

const char *weights_needs(const Emitter *e)
{
    if (has_binary_weights(e))
        return "ox_little_endian_word ox_crc32";
    return e->unit->arrays.count ? array_attributes(e, true) : "";
}

void write_weights(const Emitter *e, Text *out, FILE *stream)
{
    if (has_binary_weights(e))
        render_file_part(e, "weights_file.c.in", out);
    if (placement_of(e)->weights_file == WEIGHTS_INLINE)
        define_arrays(e, "static ", out, stream);
    else
        declare_arrays(e, out);
}

void write_weights_file(const Program *program, FILE *stream)
{
    const Emitter *e = emitted(program);
    Text out = new_text(e->arena);

    if (has_binary_weights(e)) {
        fwrite(weights_image(e)->data, 1, (size_t)e->weights_file_bytes, stream);
        return;
    }
    text_printf(&out, "%s#include \"%s\"\n\n%s", banner(e), program->settings.header_name,
                runtime_text(e, weights_needs(e)));
    define_string_type(e, &out);
    define_arrays(e, "", &out, stream);
    fwrite(out.data, 1, out.length, stream);
}

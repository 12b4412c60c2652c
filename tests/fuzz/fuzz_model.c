/* From a model's bytes to C, which libtcc must accept, and to lowered ONNX. A model may be refused,
 * but never with an internal error, and no message may hold a control code. */
#include <string.h>

#include "driver/options/settings.h"
#include "driver/pipeline.h"
#include "fuzz.h"
#include "jit/jit.h"
#include "lower/lower.h"

enum { MOST_LOADED_BYTES = 16 << 20 }; /* libtcc would spend the fuzzer's time on zeros */

/* A message quotes the model's names, into which the fuzzer copies any phrase that is looked for.
 */
static bool says(const char *text, const char *phrase, const Bytes *model)
{
    size_t length = strlen(phrase);

    if (!strstr(text, phrase))
        return false;
    for (size_t at = 0; at + length <= model->size; at++)
        if (!memcmp(model->data + at, phrase, length))
            return false;
    return true;
}

static void check_message(void *model, onnxc_message_kind kind, const char *text)
{
    (void)kind;
    require(!says(text, "internal error", model) && !says(text, "with a fault", model), text);
    for (const char *p = text; *p; p++)
        require((unsigned char)*p >= ' ' || *p == '\n', text);
}

/* The input's size picks the options, so that a file alone reproduces a finding. */
static void choose_options(onnxc_session *session, size_t size)
{
    static const char *const targets[] = {"generic",    "x86-avx2", "cortex-m4", "cortex-m55",
                                          "x86-avx512", "aarch64",  "cortex-m0", "simd128"};
    static const char *const goals[] = {"speed", "ram", "flash"};

    onnxc_set(session, "target", targets[size % COUNT_OF(targets)]);
    onnxc_set(session, "optimize", goals[size % COUNT_OF(goals)]);
    if (size % 4 == 0)
        onnxc_set(session, "io-in-arena", NULL);
    if (size % 5 == 0)
        onnxc_set(session, "store-weights", size % 2 ? "int4" : "fp8e4m3fn");
    onnxc_set(session, "max-sequence", "8");
    onnxc_set(session, "max-iterations", "8");
}

/* Leaves each named dimension to run time. */
static void bound_dimensions(Context *context, const OnnxValues *inputs)
{
    Options *options = arena_copy(context->arena, context->options, 1, sizeof *options);

    for (int i = 0; i < inputs->count; i++) {
        const Declaration *declared = inputs->items[i]->declaration;
        for (int axis = 0; axis < declared->rank; axis++)
            if (declared->dims[axis].name && declared->dims[axis].size < 0)
                list_add(context->arena, &options->dims,
                         ((DimOption){declared->dims[axis].name, 1, 9, true}));
    }
    context->options = options;
}

static void compile(Context *context, const Request *request)
{
    const Bytes *input = request->data;
    const char *path = path_join(context->arena, scratch_folder(context), "model.onnx");

    write_file(context, path, input->data, input->size);

    Model *model = load_model(context, path);
    find_exact_forms(context, model, SEVERITY_NOTE);
    export_model(context, model, path);
    bound_dimensions(context, &model->graph->inputs);

    Compilation compilation = {
        program_settings(context, model, "model"),
        .facts = NEW_ARRAY(context->arena, InputFacts, model->graph->inputs.count)};
    const Program *program = compile_model(context, model, &compilation);
    if (program->arena_bytes + program->weight_bytes <= MOST_LOADED_BYTES)
        load_with_tcc(context, program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes model = {(uint8_t *)data, size};
    onnxc_session *session = onnxc_open(check_message, &model);

    choose_options(session, size);
    return try_input(session, compile, data, size);
}

/* The .npy reader. What it accepts must be readable to the last element. */
#include "frontend/data/data_file.h"
#include "fuzz.h"

static void read_array(Context *context, const Request *request)
{
    Bytes bytes = terminated_copy(context->arena, request);
    const Tensor *t = parse_npy(context, bytes);

    require((size_t)tensor_count(t) <= bytes.size, "the array is larger than its file");
    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        int64_t whole = is_string(t->type) ? *tensor_string(t, i) : tensor_int(t, i);
        require(t->type != TYPE_BOOL || whole == 0 || whole == 1, "a bool is neither 0 nor 1");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return try_input(onnxc_open(NULL, NULL), read_array, data, size);
}

/* Recognising what people pass by mistake for a model, or for data. */
#include <string.h>

#include "frontend/proto.h"

typedef struct {
    size_t offset;
    const char *magic, *what, *help;
} Signature;

static const Signature not_models[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`"},
    {4, "TFL3", "a TensorFlow Lite model", "convert it, for example with tf2onnx --tflite"},
    {4, "ORTM", "in ONNX Runtime's own format", "use the .onnx file that it was made from"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch or Keras checkpoint",
     "load it and export it, for example with torch.onnx.export; or unpack the model from it"},
    {0, "\x80\x02", "a Python pickle", "load it and export it with torch.onnx.export or skl2onnx"},
    {0, "\x80\x04", "a Python pickle", "load it and export it with torch.onnx.export or skl2onnx"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", "convert it with tf2onnx"},
    {0, "\x1f\x8b", "compressed with gzip", "unpack it first"},
    {0, "\x93NUMPY", "a NumPy array", "give the model first, and arrays with -i"},
    {0, "GGUF", "a GGUF file", "export the original network to ONNX"},
    {0},
};

static const Signature not_data[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`"},
    {0, "PK\x03\x04", "a zip archive, such as .npz", "-i and --data read it by the name FILE.npz"},
    {0, "\x89PNG", "an image", "-i and --data read it by the name FILE.png"},
    {0, "\xff\xd8\xff", "an image", "-i and --data read it by the name FILE.jpg"},
    {8, "WAVE", "a sound file", "-i and --data read it by the name FILE.wav"},
    {0},
};

static const Signature *recognise(const Signature *s, Bytes bytes)
{
    for (; s->magic; s++)
        if (bytes.size > s->offset && starts_with((const char *)bytes.data + s->offset, s->magic))
            return s;
    return NULL;
}

static bool looks_like_text(Bytes bytes)
{
    for (size_t i = 0; i < bytes.size && i < 256; i++)
        if (bytes.data[i] < ' ' && !strchr("\t\r\n", bytes.data[i] ? bytes.data[i] : '?'))
            return false;
    return true;
}

_Noreturn static void refuse_as(Context *context, const char *what, const char *help)
{
    fail(context, "this is not an ONNX model: it is %s\nhelp: %s", what, help);
}

void refuse_foreign_file(Context *context, Bytes bytes)
{
    const char *text = (const char *)bytes.data;
    const Signature *known = recognise(not_models, bytes);

    if (!bytes.size)
        refuse_as(context, "empty", "download or export it again");
    if (known)
        refuse_as(context, known->what, known->help);
    if (looks_like_text(bytes) && strstr(text, "ir_version"))
        refuse_as(context, "a model written out as text", "load it and save it with onnx.save");
    if (looks_like_text(bytes) && text[strspn(text, " \t\r\n\xef\xbb\xbf")] == '<')
        refuse_as(context, "an HTML or XML page", "download the raw file, not the page about it");
    if (looks_like_text(bytes))
        refuse_as(context, "a text file", "give the binary .onnx file that your exporter wrote");

    const Pb__Tensor *tensor = unpack_message(context, &pb__tensor__descriptor, bytes);
    if (tensor && tensor->has_data_type)
        refuse_as(context, "a single tensor", "give the model first, and tensors with -i");
    fail(context,
         "this file is truncated or damaged, or is not an ONNX model\n"
         "help: compare its %zu bytes with the original, and download or export it again",
         bytes.size);
}

void refuse_foreign_data(Context *context, Bytes bytes)
{
    const Signature *known = recognise(not_data, bytes);
    const char *what = !bytes.size              ? "empty"
                       : looks_like_text(bytes) ? "a text file"
                                                : "truncated, or of another kind";

    fail(context, "this is neither ONNX data (.pb) nor a NumPy array (.npy): it is %s\nhelp: %s",
         known ? known->what : what, known ? known->help : "save the array with numpy.save");
}

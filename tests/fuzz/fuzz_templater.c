/* The templater. Every word of a template is a variable, so that real ones render as seeds. */
#include "c/templater.h"
#include "fuzz.h"

static void echo(void *data, Text *out, const char *const *arguments)
{
    (void)data;
    for (int i = 0; arguments[i]; i++)
        text_line(out, "%s", arguments[i]);
}

/* Callbacks come before a bracket, and names that end in _type hold text. */
static void define_words(Templater *t, const char *source)
{
    for (size_t length; *source; source += length ? length : 1) {
        for (length = 0; is_word_character(source[length]);)
            length++;

        const char *word = copy_string(t->context->arena, source, length);
        if (source[length] == '(')
            set_callback(t, word, echo, NULL);
        else if (ends_with(word, "_type"))
            set_text_variable(t, word, "float");
        else
            set_int_variable(t, word, (int64_t)length % 4);
    }
}

static void render(Context *context, const Request *request)
{
    const char *source = (const char *)terminated_copy(context->arena, request).data;
    Templater t = {.context = context};
    Text out = new_text(context->arena);

    define_words(&t, source);
    render_template(&t, "fuzz", source, &out);
    require(!out.indent, "the indent has changed");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return try_input(onnxc_open(NULL, NULL), render, data, size);
}

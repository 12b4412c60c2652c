/* The commands. */
#include <string.h>

#include "cli.h"

static onnxc_status compile(const Invocation *in)
{
    return onnxc_compile(in->session, in->subjects[0], in->output);
}

static onnxc_status info(const Invocation *in)
{
    return onnxc_info(in->session, in->subjects[0]);
}

static onnxc_status run(const Invocation *in)
{
    return onnxc_run(in->session, in->subjects[0], in->output);
}

static onnxc_status verify(const Invocation *in)
{
    int failed = 0;

    for (int i = 0; i < in->subject_count; i++)
        failed += onnxc_verify(in->session, in->subjects[i]) != ONNXC_OK;
    erase_progress();
    printf("%d passed, %d failed\n", in->subject_count - failed, failed);
    return failed ? ONNXC_FAILED : ONNXC_OK;
}

static onnxc_status bench(const Invocation *in)
{
    return onnxc_bench(in->session, in->subjects[0]);
}

static onnxc_status check(const Invocation *in)
{
    return onnxc_check(in->session, in->subjects[0]);
}

static onnxc_status lower(const Invocation *in)
{
    return onnxc_lower(in->session, in->subjects[0], in->output);
}

static onnxc_status quantize(const Invocation *in)
{
    return onnxc_quantize(in->session, in->subjects[0], in->output);
}

static onnxc_status evaluate(const Invocation *in)
{
    return onnxc_eval(in->session, in->subjects[0]);
}

static onnxc_status list_operators(const Invocation *in)
{
    return onnxc_list_operators(in->session);
}

#define DATA_OPTIONS \
    " data data-mean data-std fit channels layout sample-rate decimal-comma first-row "

const Command commands[] = {
    {"compile", "MODEL [-o OUT.c]", "writes OUT.c and OUT.h", " emit-testbench board cc link ",
     "kws.onnx -o kws.c --target cortex-m4 --max-ram 32K", ONE_MODEL, OPTIONAL_OUTPUT, compile},
    {"quantize", "quantize MODEL --data X -o OUT.onnx", "makes a float model an integer one",
     DATA_OPTIONS
     "labels weights min-snr exclude input-type output-type pixel-mean pixel-std cc link ",
     "quantize kws.onnx --data clips.npy -o kws_int8.onnx", ONE_MODEL, REQUIRED_OUTPUT, quantize},
    {"eval", "eval MODEL --data DATA", "scores it by labels, or against float",
     DATA_OPTIONS "labels classes threshold against samples json html board cc link ",
     "eval kws_int8.onnx --data test.npy --labels words.npy --against kws.onnx", ONE_MODEL,
     NO_OUTPUT, evaluate},
    {"info", "info MODEL", "shows the layers, and their MACs, flash and RAM",
     " json html board cc link ", "info kws.onnx --target cortex-m4 --html kws.html", ONE_MODEL,
     NO_OUTPUT, info},
    {"run", "run MODEL -i FILE... [--out-dir DIR]", "runs it, and shows the outputs",
     DATA_OPTIONS "input out-format board cc link ", "run kws.onnx -i yes.npy", ONE_MODEL,
     OPTIONAL_OUTPUT, run},
    {"verify", "verify CASE_DIR...", "compares with each case's expected outputs",
     " per-layer board cc link ", "verify kws_case --board mps2-an386", MANY_FOLDERS, NO_OUTPUT,
     verify},
    {"bench", "bench MODEL", "times it, whole and by layer",
     DATA_OPTIONS "input json html board cc link ", "bench kws.onnx --cc gcc --target native",
     ONE_MODEL, NO_OUTPUT, bench},
    {"check", "check MODEL", "type-checks it, and reports every problem", "", NULL, ONE_MODEL,
     NO_OUTPUT, check},
    {"lower", "lower MODEL -o OUT.onnx", "writes it with its casts and repairs", "", NULL,
     ONE_MODEL, REQUIRED_OUTPUT, lower},
    {"ops", "ops", "lists the operators, versions and types", "", NULL, NO_SUBJECT, NO_OUTPUT,
     list_operators},
    {0},
};

static bool owns(const Command *command, const char *option)
{
    char word[64];

    snprintf(word, sizeof word, " %s ", option);
    return strstr(command->own_options, word) != NULL;
}

bool command_takes(const Command *command, const char *option)
{
    for (const Command *other = commands; other->name; other++)
        if (owns(other, option))
            return owns(command, option);
    return true;
}

/* Every option: its name, its help, and its parser. */
#include <string.h>

#include "driver/options/option_values.h"
#include "isa/targets.h"

#define FIELD(name) .field = offsetof(Options, name)
#define LISTED(name, summary, isa) name ", "

static const OptionRow rows[] = {
    {{"target", "T",
      TARGETS(LISTED) "or native; the default is generic; features may follow, as in x86-avx2+vnni "
                      "or x86-avx512+novnni"},
     .parse = parse_target,
     .heading = "Speed and size"},
    {{"optimize", "G", "speed (default), ram or flash"}, .parse = parse_goal},
    {{"max-ram", "SIZE", "takes the fastest plan that fits, as in 64K, or says what does not"},
     parse_bytes,
     FIELD(max_ram)},
    {{"max-flash", "SIZE", "the same for weights and code"}, parse_bytes, FIELD(max_flash)},
    {{"wait-states", "N", "of the memory for code and weights (default: suits cached flash)"},
     .parse = parse_wait_states},
    {{"io-in-arena", NULL, "inputs and outputs live in the arena, and share its space"},
     parse_switch,
     FIELD(io_in_arena)},
    {{"store-weights", "FORMAT",
      "shrinks large float weights: bf16, fp16, fp8e4m3fn, fp8e5m2, int8 or int4"},
     parse_text,
     FIELD(store_weights),
     "bf16 fp16 fp8e4m3fn fp8e5m2 int8 int4"},
    {{"compute", "bf16",
      "lets float layers multiply in bf16 and sum in float32, on x86-avx512+bf16"},
     parse_text,
     FIELD(compute),
     "bf16"},
    {{"threads", "N", "splits heavy layers among N threads, with OpenMP"},
     parse_count,
     FIELD(threads)},
    {{"keep-dead-channels", NULL, "keeps channels of int8 layers that can't affect any result"},
     parse_switch,
     FIELD(keeps_dead_channels)},

    {{"dim", "NAME=N", "fixes an open dimension; NAME=1..128 leaves it to run time"},
     .parse = parse_dim,
     .heading = "Reading the model"},
    {{"shape", "INPUT=1x3x96", "an input's shape, where the model leaves it open"},
     .parse = parse_shape},
    {{"const", "INPUT=VALUE",
      "makes an input a constant: a number, several with commas, or a file"},
     .parse = parse_constant},
    {{"output", "NAME", "keeps only the outputs that are named, and the work that they need"},
     parse_texts,
     FIELD(outputs)},
    {{"keep-input", "NAME", "keeps an input that has a default value as an argument"},
     .parse = parse_kept_input},
    {{"max-string", "BYTES", "the longest string (default: 63, or the model's longest)"},
     parse_count,
     FIELD(max_string)},
    {{"max-sequence", "N", "the most tensors in a sequence that grows at run time"},
     parse_count,
     FIELD(max_sequence)},
    {{"max-iterations", "N", "the most iterations of an open-ended loop whose results grow"},
     parse_count,
     FIELD(max_iterations)},
    {{"max-size", "N", "the largest size that data decides without a bound (default: 1024)"},
     parse_count,
     FIELD(max_size)},
    {{"custom-op", "OP=FUNCTION", "has your C function compute an operator, or one node"},
     parse_custom_operator,
     FIELD(custom_operators)},
    {{"strict", NULL, "refuses what would be repaired with a warning"},
     parse_switch,
     FIELD(strict)},
    {{"allow-outside-data", NULL, "lets external data lie outside the model's folder"},
     parse_switch,
     FIELD(allow_outside_data)},

    {{"name", "PREFIX", "prefix of every generated symbol (default: the output's stem)"},
     .parse = parse_name,
     .heading = "Fitting into firmware"},
    {{"state", "INPUT=OUTPUT",
      "keeps OUTPUT between calls, as the next INPUT; a * in both pairs many"},
     parse_pair,
     FIELD(states)},
    {{"stream", "INPUT:AXIS=HOP", "each call takes HOP new elements along that axis"},
     .parse = parse_stream},
    {{"weights-file", "c|bin", "puts the weights in OUT_weights.c, or in OUT_weights.bin"},
     .parse = parse_weights_file},
    {{"weights-section", "NAME", "the linker section of the weights"},
     parse_section,
     FIELD(placement.weights_section)},
    {{"arena-section", "NAME", "the linker section of the static arena"},
     parse_section,
     FIELD(placement.arena_section)},
    {{"memory", "NAME=SIZE",
      "a bank of RAM for the arena; give each, the fastest first; :SECTION may follow"},
     .parse = parse_bank},
    {{"align", "BYTES", "aligns the arena and each weight array to at least this"},
     .parse = parse_alignment},
    {{"no-static-arena", NULL, "leaves the arena to the caller, so that models can share one"},
     parse_switch,
     FIELD(placement.no_static_arena)},
    {{"emit-testbench", "CASE_DIR", "also writes OUT_test.c, a main that checks the case's data"},
     parse_text,
     FIELD(testbench)},

    {{"input", "[NAME=]FILE", "an input's data: an array, a table, an image or a sound (also -i)"},
     parse_texts,
     FIELD(inputs),
     .heading = "Running"},
    {{"out-format", "pb|npy", "what --out-dir gets (default: pb)"},
     parse_text,
     FIELD(out_format),
     "pb npy"},
    {{"cc", "COMPILER", "builds with this compiler, and any flags after it, instead of libtcc"},
     parse_text,
     FIELD(cc)},
    {{"board", "B",
      "cross-compiles, and runs on QEMU: mps2-an385, mps2-an386, mps2-an500, mps3-an547 or "
      "riscv32-virt; info and --max-flash then measure the code"},
     .parse = parse_board},
    {{"link", "FILE.c", "a source that defines custom operators"}, .parse = parse_link},
    {{"per-layer", NULL, "finds the first layer that differs from the case's reference"},
     parse_switch,
     FIELD(per_layer)},

    {{"data", "[NAME=]DATA",
      "an input's samples: .npy, .npz or .csv, or a folder with a file for each"},
     parse_texts,
     FIELD(data),
     .heading = "Reading data"},
    {{"data-mean", "R,G,B",
      "the model takes (number - mean) / std; give one, or one for each channel"},
     parse_numbers,
     FIELD(reading.means)},
    {{"data-std", "R,G,B", "pixels run from 0 to 255, and sound from -32768 to 32768"},
     parse_numbers,
     FIELD(reading.stds)},
    {{"fit", "HOW", "stretch or crop for images of another size; pad for sounds of another length"},
     parse_text,
     FIELD(reading.fit),
     "stretch crop pad"},
    {{"channels", "ORDER", "rgb or bgr for images; mono mixes colours, or stereo, into one"},
     parse_text,
     FIELD(reading.channels),
     "rgb bgr mono"},
    {{"layout", "chw|hwc", "an image input's axes, where its shape does not tell"},
     parse_text,
     FIELD(reading.layout),
     "chw hwc"},
    {{"sample-rate", "HZ", "the model's, which every sound must have"},
     parse_count,
     FIELD(reading.sample_rate)},
    {{"decimal-comma", NULL, "in a CSV file, 1,234 is a little over one"},
     parse_switch,
     FIELD(reading.has_decimal_comma)},
    {{"first-row", "ROLE", "header or data, for a CSV file that starts with 0, 1, 2 and so on"},
     parse_text,
     FIELD(reading.first_row),
     "header data"},

    {{"labels", "FILE", "each sample's class: .npy, .txt, FILE.npz:ARRAY or FILE.csv:COLUMN"},
     parse_text,
     FIELD(labels),
     .heading = "Evaluating"},
    {{"classes", "A,B,C",
      "the classes' names in the model's order, or a file with one on each line"},
     parse_text,
     FIELD(classes)},
    {{"threshold", "X", "a model with one score gives class 1 above this"},
     parse_number,
     FIELD(threshold)},
    {{"against", "FLOAT.onnx", "the model to compare with, in all and by layer"},
     parse_text,
     FIELD(against)},
    {{"samples", "N", "scores only this many, spread evenly over the data"},
     parse_count,
     FIELD(most_samples)},

    {{"weights", "int8|int4", "the weights' type (default: int8)"},
     parse_text,
     FIELD(quantize.weights),
     "int8 int4",
     .heading = "Quantising"},
    {{"min-snr", "DB",
      "the outputs' least signal-to-noise ratio (default: 25, or 15 with int4); 0 widens nothing"},
     parse_decibels,
     FIELD(quantize.min_snr)},
    {{"exclude", "NODE", "leaves in float a node, or every node of an operator"},
     parse_texts,
     FIELD(quantize.excluded)},
    {{"input-type", "T", "makes the float inputs int8, uint8 or int16"},
     parse_text,
     FIELD(quantize.input_type),
     "int8 uint8 int16"},
    {{"output-type", "T", "the same for the outputs"},
     parse_text,
     FIELD(quantize.output_type),
     "int8 uint8 int16"},
    {{"pixel-mean", "R,G,B", "the float model takes (pixel - mean) / std, for pixels of 0 to 255"},
     parse_numbers,
     FIELD(quantize.pixel_mean)},
    {{"pixel-std", "R,G,B", "with --input-type uint8, both are folded into the first layer"},
     parse_numbers,
     FIELD(quantize.pixel_std)},

    {{"json", NULL, "prints JSON instead of tables"},
     parse_switch,
     FIELD(json),
     .heading = "Reports"},
    {{"clock", "120MHz", "turns a microcontroller's estimated cycles into time"},
     .parse = parse_clock},
    {{"html", "FILE", "also writes the report as a page, with plots"}, parse_text, FIELD(html)},
    {{"dump-ir", "PASS",
      "prints the graph after check, lower, decompose, optimize, plan or one of the passes"},
     .parse = parse_dump_step},
};

const char *onnxc_option_heading(int index)
{
    return onnxc_option_at(index) ? rows[index].heading : NULL;
}

const onnxc_option *onnxc_option_at(int index)
{
    return index >= 0 && index < COUNT_OF(rows) ? &rows[index].public : NULL;
}

typedef struct {
    onnxc_session *session;
    const char *name, *value;
} Assignment;

static void assign(Context *context, const Request *request)
{
    const Assignment *a = request->data;
    Setting s = {context, &a->session->arena, &a->session->options, rows, NULL};

    while (s.row < rows + COUNT_OF(rows) && !streq(s.row->public.name, a->name))
        s.row++;
    if (s.row == rows + COUNT_OF(rows))
        fail(context, "there is no option %s\nhelp: `onnxc --help` lists them",
             quoted(context->arena, a->name));
    if (!s.row->public.value != !a->value)
        fail(context, "--%s %s\nhelp: see `onnxc --help`", a->name,
             a->value ? "takes no value" : "needs a value");
    s.value = a->value ? copy_string(s.arena, a->value, strlen(a->value)) : NULL;
    s.row->parse(&s);

    const char *earlier = s.options->as_given;
    s.options->as_given =
        format(s.arena, "%s%s--%s%s%s", earlier ? earlier : "", earlier ? " " : "", a->name,
               a->value ? " " : "", a->value ? a->value : "");
}

onnxc_status onnxc_set(onnxc_session *session, const char *name, const char *value)
{
    Assignment assignment = {session, name, value};

    return perform(session, assign, (Request){.data = &assignment}) ? ONNXC_WRONG_USAGE : ONNXC_OK;
}

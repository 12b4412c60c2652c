/* Reading the command line. */
#include <getopt.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

/* getopt_long returns SUBJECT for a plain word, and FIRST_OPTION + index for a library option. */
enum { SUBJECT = 1, FIRST_OPTION = 256, MOST_OPTIONS = 128 };

typedef struct {
    Invocation in;
    bool is_given[MOST_OPTIONS]; /* by the option's index */
    bool wants_help;
} CommandLine;

__attribute__((format(printf, 1, 2))) static onnxc_status usage_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n  help: see `onnxc --help`\n", stderr);
    va_end(arguments);
    return ONNXC_WRONG_USAGE;
}

static void list_options(struct option *list)
{
    const onnxc_option *option;

    for (int i = 0; i < MOST_OPTIONS && (option = onnxc_option_at(i)); i++)
        *list++ = (struct option){option->name, option->value != NULL, NULL, FIRST_OPTION + i};
    *list++ = (struct option){"out-dir", required_argument, NULL, 'o'};
    *list++ = (struct option){"help", no_argument, NULL, 'h'};
    *list++ = (struct option){"version", no_argument, NULL, 'v'};
    *list = (struct option){"man", no_argument, NULL, 'm'};
}

static onnxc_status set_option(CommandLine *line, const char *name, const char *value)
{
    for (int i = 0; i < MOST_OPTIONS && onnxc_option_at(i); i++)
        line->is_given[i] |= !strcmp(onnxc_option_at(i)->name, name);
    return onnxc_set(line->in.session, name, value);
}

static bool take_word(Invocation *in, const char *word)
{
    if (!in->subject_count || strcmp(in->subjects[0], word) != 0)
        return false;
    in->subjects++;
    in->subject_count--;
    return true;
}

/* NULL if none is named. */
static const Command *take_command(Invocation *in)
{
    for (const Command *command = commands; command->name; command++)
        if (take_word(in, command->name))
            return command;
    return NULL;
}

static onnxc_status run_command(const CommandLine *line, const Command *command)
{
    const Invocation *in = &line->in;
    int fewest = command->subjects != NO_SUBJECT;

    if (in->subject_count > fewest && command_takes(command, "input"))
        return usage_error("`onnxc %s` takes one model, and each input's file needs its own -i",
                           command->name);
    if (in->subject_count < fewest ||
        (in->subject_count > fewest && command->subjects != MANY_FOLDERS) ||
        (in->output ? command->output == NO_OUTPUT : command->output == REQUIRED_OUTPUT))
        return usage_error("the usage is: onnxc %s", command->usage);
    for (int i = 0; i < MOST_OPTIONS; i++)
        if (line->is_given[i] && !command_takes(command, onnxc_option_at(i)->name))
            fprintf(stderr, "warning: --%s has no effect on `onnxc %s`\n", onnxc_option_at(i)->name,
                    command->usage);
    return command->run(in);
}

static onnxc_status dispatch(CommandLine *line)
{
    Invocation *in = &line->in;
    bool wants_help = take_word(in, "help") || line->wants_help;
    const Command *command = take_command(in);

    if (wants_help) {
        print_help(stdout, command);
        return ONNXC_OK;
    }
    if (!command && in->subject_count > 1 && access(in->subjects[0], F_OK))
        return usage_error("there is no command \"%s\"", in->subjects[0]);
    return run_command(line, command ? command : commands);
}

static onnxc_status run_command_line(onnxc_session *session, int argc, char **argv)
{
    CommandLine line = {.in = {.session = session, .subjects = argv + 1}};
    struct option list[MOST_OPTIONS + 5] = {{0}};
    int code;

    if (argc < 2) {
        print_help(stderr, NULL);
        return ONNXC_WRONG_USAGE;
    }
    list_options(list);
    for (int at = 1; (code = getopt_long(argc, argv, "-:hi:o:", list, NULL)) >= 0; at = optind) {
        const char *value =
            optarg == argv[at] + 2 && *optarg == '=' ? optarg + 1 : optarg; /* -o=X */
        const char *name = code >= FIRST_OPTION ? list[code - FIRST_OPTION].name : NULL;
        if (code == SUBJECT) {
            line.in.subjects[line.in.subject_count++] = optarg;
        } else if (code == 'o' && *value) {
            line.in.output = value;
        } else if (code == 'h') {
            line.wants_help = true;
        } else if (code == 'v' || code == 'm') {
            code == 'm' ? print_manual() : (void)puts("onnxc " ONNXC_VERSION);
            return ONNXC_OK;
        } else if (!name && code != 'i') {
            return usage_error(code == '?' ? "there is no option %s" : "%s needs a value",
                               argv[at]);
        } else if (set_option(&line, name ? name : "input", value)) {
            return ONNXC_WRONG_USAGE;
        }
    }
    while (optind < argc) /* those after -- */
        line.in.subjects[line.in.subject_count++] = argv[optind++];
    return dispatch(&line);
}

int main(int argc, char **argv)
{
    onnxc_session *session = onnxc_open(print_message, NULL);
    onnxc_status status = session ? run_command_line(session, argc, argv) : ONNXC_FAILED;

    erase_progress();
    onnxc_close(session);
    if (fflush(stdout) || ferror(stdout)) {
        perror("error: can't write the output");
        return ONNXC_FAILED;
    }
    return (int)status;
}

#include "driver/options/option_values.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "jit/board.h"
#include "opt/passes.h"

_Noreturn static void refuse_value(const Setting *s, const char *help)
{
    fail(s->context, "--%s can't be %s\nhelp: %s", s->row->public.name,
         quoted(s->context->arena, s->value), help);
}

static void *field_of(const Setting *s)
{
    return (char *)s->options + s->row->field;
}

void parse_switch(const Setting *s)
{
    *(bool *)field_of(s) = true;
}

void parse_text(const Setting *s)
{
    if (s->row->choices && !is_one_of(s->value, s->row->choices))
        refuse_value(s, format(s->context->arena, "it is one of: %s", s->row->choices));
    if (!*s->value || *s->value == ' ')
        refuse_value(s, format(s->context->arena, "give it %s", s->row->public.value));
    *(const char **)field_of(s) = s->value;
}

/* Moves *text past a size. Negative if there is none. */
static int64_t read_size(const char **text)
{
    char *end;

    if (**text < '0' || **text > '9')
        return -1;

    long long size = strtoll(*text, &end, 10);
    *text = end;
    return size <= INT32_MAX ? size : -1;
}

void parse_count(const Setting *s)
{
    const char *text = s->value;
    int64_t count = read_size(&text);

    if (count < 1 || *text)
        refuse_value(s, "give a whole number, from 1");
    *(int64_t *)field_of(s) = count;
}

void parse_wait_states(const Setting *s)
{
    enum { MOST_WAIT_STATES = 255 };
    const char *text = s->value;
    int64_t count = read_size(&text);

    if (count < 0 || count > MOST_WAIT_STATES || *text)
        refuse_value(s, "give a whole number, from 0 to 255");
    s->options->wait_states = count;
    s->options->has_wait_states = true;
}

void parse_texts(const Setting *s)
{
    list_add(s->arena, (TextOptions *)field_of(s), s->value);
}

void parse_numbers(const Setting *s)
{
    NumberOptions numbers = {0};

    for (char *text = s->value, *end;; text = end + 1) {
        double number = strtod(text, &end);
        if (end == text || !isfinite(number) || (*end && *end != ','))
            refuse_value(s, "give a number, or several with commas between");
        list_add(s->arena, &numbers, number);
        if (!*end)
            break;
    }
    *(NumberOptions *)field_of(s) = numbers;
}

void parse_number(const Setting *s)
{
    if (strchr(s->value, ','))
        refuse_value(s, "give one number, with a decimal point");
    parse_numbers(s);
}

void parse_decibels(const Setting *s)
{
    NumberOptions numbers = {0};
    char *end;
    double number = strtod(s->value, &end);

    if (end == s->value || (*end && !streq(end, "dB")) || !(number >= 0 && number <= 200))
        refuse_value(s, "give decibels, from 0 to 200; 20 is an error of 10%, and 40 one of 1%");
    list_add(s->arena, &numbers, number);
    *(NumberOptions *)field_of(s) = numbers;
}

void parse_name(const Setting *s)
{
    if (!streq(c_identifier(s->context->arena, s->value), s->value))
        refuse_value(s,
                     "start with a letter, and go on with letters, digits and single underscores");
    s->options->name = s->value;
}

static const char *features_help(Arena *arena, const Target *base)
{
    Text names = new_text(arena);

    for (int i = 0; i < feature_count(base->isa); i++)
        text_join(&names, ", ", base->isa->features[i].name);
    if (!names.length)
        return format(arena, "%s has no features to add or take away", base->name);
    return format(arena, "the features of %s are: %s; +NAME adds one, and +noNAME takes it away",
                  base->name, names.data);
}

void parse_target(const Setting *s)
{
    Text names = new_text(s->context->arena);
    const Target *base = find_base_target(s->value);

    for (const Target *target = targets; target->name; target++)
        text_join(&names, ", ", target->name);
    if (!base)
        refuse_value(s, format(names.arena, "it is one of: native, %s", names.data));
    if (!find_target(names.arena, s->value))
        refuse_value(s, features_help(names.arena, base));
    s->options->target = s->value;
}

void parse_goal(const Setting *s)
{
    if (!is_one_of(s->value, "speed ram flash"))
        refuse_value(s, "it is one of: speed, ram, flash");
    s->options->goal = streq(s->value, "ram")     ? GOAL_RAM
                       : streq(s->value, "flash") ? GOAL_FLASH
                                                  : GOAL_SPEED;
}

static const char *name_before(const Setting *s, const char *equals)
{
    return copy_string(s->arena, s->value, (size_t)(equals - s->value));
}

void parse_dim(const Setting *s)
{
    const char *equals = strrchr(s->value, '='), *text = equals ? equals + 1 : "";
    DimOption option = {.low = read_size(&text), .is_range = starts_with(text, "..")};

    text += option.is_range ? 2 : 0;
    option.high = option.is_range ? read_size(&text) : option.low;
    if (option.low < 0 || option.high < option.low || *text)
        refuse_value(s, "write NAME=16 for one size, or NAME=1..128 for a range");
    option.name = name_before(s, equals);
    list_add(s->arena, &s->options->dims, option);
}

void parse_shape(const Setting *s)
{
    const char *equals = strrchr(s->value, '='), *text = equals ? equals + 1 : "?";
    ShapeOption option = {0};

    while (*text) {
        int64_t size = read_size(&text);
        if (size < 0 || (*text && (!strchr("x,", *text) || !*++text)))
            refuse_value(s, "write INPUT=1x3x96x96");
        list_add(s->arena, &option.sizes, size);
    }
    option.input = name_before(s, equals);
    list_add(s->arena, &s->options->shapes, option);
}

/* The name may contain colons, so the last one counts. */
void parse_stream(const Setting *s)
{
    const char *colon = strrchr(s->value, ':'), *text = colon ? colon + 1 : "";
    bool counts_back = *text == '-';

    text += counts_back;

    StreamOption option = {.axis = read_size(&text)};
    if (*text == '=') {
        text++;
        option.hop = read_size(&text);
    }
    if (option.axis < 0 || option.hop < 1 || *text)
        refuse_value(s, "write INPUT:AXIS=HOP, as in audio:1=160");
    option.input = name_before(s, colon);
    option.axis = counts_back ? -option.axis : option.axis;
    list_add(s->arena, &s->options->streams, option);
}

void parse_constant(const Setting *s)
{
    const char *equals = strchr(s->value, '=');

    if (!equals || !equals[1])
        refuse_value(s, "write INPUT=16000, or INPUT=FILE");
    list_add(s->arena, &s->options->constants, ((FileOption){name_before(s, equals), equals + 1}));
}

void parse_kept_input(const Setting *s)
{
    list_add(s->arena, &s->options->kept_inputs, s->value);
}

void parse_link(const Setting *s)
{
    list_add(s->arena, &s->options->linked_sources, s->value);
}

static int64_t read_bytes(const Setting *s, char *end)
{
    static const char units[] = "KMG";
    double number = isdigit((unsigned char)*end) ? strtod(end, &end) : 0;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

    if (unit) {
        number = ldexp(number, 10 * (int)(unit - units + 1));
        end += end[1] == 'i' ? 2 : 1;
    }
    if (*end == 'B')
        end++;
    if (number < 1 || number > 0x1p48 || *end)
        refuse_value(s, "give bytes, or a size such as 64K or 1.5M; K is 1024");
    return (int64_t)number;
}

void parse_bytes(const Setting *s)
{
    *(int64_t *)field_of(s) = read_bytes(s, s->value);
}

void parse_clock(const Setting *s)
{
    char *unit;
    double number = strtod(s->value, &unit);

    unit += *unit == ' ';
    number *= !strcasecmp(unit, "GHz")   ? 1e9
              : !strcasecmp(unit, "MHz") ? 1e6
              : !strcasecmp(unit, "kHz") ? 1e3
                                         : !strcasecmp(unit, "Hz");
    if (!(number >= 1 && number <= 1e12))
        refuse_value(s, "give a frequency with its unit, as in 120MHz");
    s->options->clock_hertz = llround(number);
}

void parse_alignment(const Setting *s)
{
    const char *text = s->value;
    int64_t bytes = read_size(&text);

    if (bytes < 1 || bytes > 4096 || (bytes & (bytes - 1)) || *text)
        refuse_value(s, "give a power of two, up to 4096");
    s->options->placement.alignment = bytes;
}

static void check_section(const Setting *s, const char *name)
{
    for (const char *p = name; *p; p++)
        if (!is_word_character(*p) && !strchr(".$,-", *p))
            refuse_value(s, "give a name from your linker script, such as .ext_flash");
}

void parse_section(const Setting *s)
{
    check_section(s, s->value);
    parse_text(s);
}

void parse_bank(const Setting *s)
{
    BankOptions *banks = &s->options->placement.banks;
    char *equals = strchr(s->value, '='), *colon = equals ? strchr(equals, ':') : NULL;
    const char *name = equals ? name_before(s, equals) : "";

    if (!equals || !streq(c_identifier(s->context->arena, name), name) || (colon && !colon[1]))
        refuse_value(s, "write NAME=SIZE or NAME=SIZE:SECTION, as in dtcm=128K:.dtcm_bss");
    for (int i = 0; i < banks->count; i++)
        if (!strcasecmp(banks->items[i].name, name))
            refuse_value(s, "give each bank a name of its own");

    BankOption bank = {name, colon ? colon + 1 : format(s->arena, ".bss.%s", name),
                       read_bytes(s, copy_string(s->arena, equals + 1, strcspn(equals + 1, ":")))};
    check_section(s, bank.section);
    list_add(s->arena, banks, bank);
}

void parse_dump_step(const Setting *s)
{
    Arena *arena = s->context->arena;
    const char *steps = format(arena, "check lower decompose optimize plan %s", pass_names(arena));

    if (!is_one_of(s->value, steps))
        refuse_value(s, format(arena, "it is one of: %s", steps));
    s->options->dump_ir = s->value;
}

void parse_weights_file(const Setting *s)
{
    if (!is_one_of(s->value, "c bin"))
        refuse_value(s, "it is one of: c, bin");
    s->options->placement.weights_file = streq(s->value, "c") ? WEIGHTS_IN_C : WEIGHTS_IN_BINARY;
}

void parse_pair(const Setting *s)
{
    const char *equals = strrchr(s->value, '=');

    if (!equals || equals == s->value || !equals[1])
        refuse_value(s, format(s->context->arena, "write %s", s->row->public.value));
    list_add(s->arena, (PairOptions *)field_of(s),
             ((PairOption){name_before(s, equals), equals + 1}));
}

void parse_custom_operator(const Setting *s)
{
    const char *equals = strrchr(s->value, '=');

    if (equals && equals[1] && !streq(c_identifier(s->context->arena, equals + 1), equals + 1))
        refuse_value(s, "after the = comes the name of a C function");
    parse_pair(s);
}

void parse_board(const Setting *s)
{
    if (!find_board(s->value, NULL))
        refuse_value(s,
                     format(s->context->arena, "it is one of: %s", board_names(s->context->arena)));
    s->options->board = s->value;
}

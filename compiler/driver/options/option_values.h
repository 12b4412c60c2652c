/* Reading an option's value into Options. Each parser fails with a message if it can't. */
#ifndef DRIVER_OPTIONS_OPTION_VALUES_H
#define DRIVER_OPTIONS_OPTION_VALUES_H

#include "driver/session.h"

typedef struct OptionRow OptionRow;

typedef struct {
    Context *context;
    Arena *arena; /* outlives the call */
    Options *options;
    const OptionRow *row;
    char *value;
} Setting;

struct OptionRow {
    onnxc_option public;
    void (*parse)(const Setting *s);
    size_t field;
    const char *choices;
    const char *heading; /* of the group that it opens */
};

void parse_switch(const Setting *s);
void parse_text(const Setting *s);
void parse_count(const Setting *s);
void parse_wait_states(const Setting *s);
void parse_texts(const Setting *s);
void parse_numbers(const Setting *s);
void parse_number(const Setting *s);
void parse_decibels(const Setting *s);
void parse_name(const Setting *s);
void parse_target(const Setting *s);
void parse_goal(const Setting *s);
void parse_dim(const Setting *s);
void parse_shape(const Setting *s);
void parse_stream(const Setting *s);
void parse_constant(const Setting *s);
void parse_kept_input(const Setting *s);
void parse_link(const Setting *s);
void parse_bytes(const Setting *s);
void parse_clock(const Setting *s);
void parse_bank(const Setting *s);
void parse_alignment(const Setting *s);
void parse_section(const Setting *s);
void parse_dump_step(const Setting *s);
void parse_weights_file(const Setting *s);
void parse_pair(const Setting *s);
void parse_custom_operator(const Setting *s);
void parse_board(const Setting *s);

#endif

/* From the user's options to what the code generator needs. */
#ifndef DRIVER_OPTIONS_SETTINGS_H
#define DRIVER_OPTIONS_SETTINGS_H

#include "driver/pipeline.h"

/* `stem` names the files, and is the default prefix. */
ProgramSettings program_settings(Context *context, const Model *model, const char *stem);
/* The stem for a program that is not written to files that the user names. */
const char *default_stem(Context *context, const Model *model);
/* Gives the context a copy of its options, for the caller to change. */
Options *own_options(Context *context);
/* Whether --compute bf16 is given, and can have an effect. */
bool computes_in_bf16(const Options *options, const Target *target);

#endif

/* The numbers of --const sr=16000 or --const size=48,64. */
#ifndef DRIVER_OPTIONS_CONSTANT_NUMBERS_H
#define DRIVER_OPTIONS_CONSTANT_NUMBERS_H

#include "frontend/model.h"

/* NULL if the text is not numbers, and so names a file. */
const Datum *constant_numbers(Context *context, const OnnxValue *input, const char *text);

#endif

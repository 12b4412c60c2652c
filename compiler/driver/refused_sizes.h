/* Sizes that lie within --dim's bounds, but that the code refuses at run time. */
#ifndef DRIVER_REFUSED_SIZES_H
#define DRIVER_REFUSED_SIZES_H

#include "program/program.h"

/* Notes each dimension that has such sizes, whatever the others are. */
void note_refused_sizes(Context *context, const Program *program);
/* Names a call's sizes, and the node that refuses them if that is known. "" if it has no sizes. */
const char *describe_refused_sizes(Arena *arena, const Program *program, const int32_t *dims);

#endif

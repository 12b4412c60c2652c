/* Deciding which data file belongs to which input or output. */
#ifndef DRIVER_CASES_SLOTS_H
#define DRIVER_CASES_SLOTS_H

#include "base/context.h"

typedef LIST(const char *) Paths;

/* Files beyond those that are required go to the other kinds, in this order. */
typedef enum { NEED_REQUIRED, NEED_STATE, NEED_CONSTANT, NEED_DEFAULTED, NEED_COUNT } Need;

typedef struct {
    const char *name;
    Need need;
    const char *path; /* NULL while it has no file */
} Slot;

/* A .pb file that names a free slot goes there, and the others fill the free slots in order.
 * Returns the files that are left over. */
Paths fill_slots(Context *context, Slot *slots, int count, Paths files);

#endif

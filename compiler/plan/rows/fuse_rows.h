/* Runs chains of layers a row at a time, where that lowers the peak of RAM. See Stage. */
#ifndef PLAN_ROWS_FUSE_ROWS_H
#define PLAN_ROWS_FUSE_ROWS_H

#include "ir/graph.h"

/* The output may share memory with `input`, if it starts at least `lead` bytes earlier. */
typedef struct {
    const Value *input;
    int64_t lead;
} Overwrite;

/* What a kernel needs besides its operands and its output. */
typedef struct {
    int64_t scratch_bytes;
    LIST(Overwrite) overwrites;
} Footprint;

/* Only the select stage knows, so the driver supplies this. */
typedef Footprint (*MeasureKernel)(const void *data, const Node *n);

/* Fuses no more than it takes to bring the peak down to `room` bytes. */
void fuse_rows(Graph *g, bool io_in_arena, int64_t room, MeasureKernel measure, const void *data);

#endif

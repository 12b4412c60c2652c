/* A function of 16-bit integers as line segments, since its table would fill a small flash. */
#ifndef OPT_INTEGER_INTEGER_SEGMENTS_H
#define OPT_INTEGER_INTEGER_SEGMENTS_H

#include "ir/build.h"

/* table[x as uint16]: exactly if it has 8 bits, else within one. NULL if it is too ragged. */
Value *follow_segments(Value *x, const Tensor *table);

#endif

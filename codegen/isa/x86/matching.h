/* Pairs up inputs so that vpmaddubsw can't saturate.
 *
 * It adds two products of a uint8 and an int8 in 16 bits, which is exact if the two weights add up
 * to at most 128 in magnitude. */
#ifndef ISA_X86_MATCHING_H
#define ISA_X86_MATCHING_H

#include <stdint.h>

enum { MOST_MATCHED = 16, UNMATCHED = -1 };

/* Places 2i and 2i + 1 are a pair. Each holds an input's number, or UNMATCHED. */
typedef struct {
    int count;
    int8_t places[2 * MOST_MATCHED];
} Matching;

/* Few pairs that hold all the inputs, and are safe for each of the filters. An input that none of
 * them weighs is left out. Input i of filter f has the weight weights[f * filter_step + i]. */
Matching match_inputs(const int8_t *weights, int inputs, int filters, int64_t filter_step);

#endif

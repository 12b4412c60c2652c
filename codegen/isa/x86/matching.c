#include "isa/x86/matching.h"

#include <stdlib.h>

enum { MOST_PAIR_WEIGHT = 128 };

typedef unsigned InputSet;

/* The member of `among` that has the fewest partners left, or UNMATCHED. */
static int hardest_to_match(const InputSet *partners, InputSet among, InputSet left)
{
    int hardest = UNMATCHED, fewest = MOST_MATCHED + 1;

    for (int i = 0; among >> i; i++) {
        int count = among >> i & 1 ? __builtin_popcount(partners[i] & left) : fewest;
        if (count < fewest) {
            fewest = count;
            hardest = i;
        }
    }
    return hardest;
}

/* Takes the hardest input out of those that are left. */
static int8_t take(const InputSet *partners, InputSet among, InputSet *left)
{
    int input = hardest_to_match(partners, among & *left, *left);

    if (input != UNMATCHED)
        *left &= ~(1u << input);
    return (int8_t)input;
}

Matching match_inputs(const int8_t *weights, int inputs, int filters, int64_t filter_step)
{
    InputSet left = 0, partners[MOST_MATCHED] = {0};
    Matching m = {0};

    for (int i = 0; i < inputs; i++) {
        partners[i] = ~(1u << i);
        for (int f = 0; f < filters; f++) {
            const int8_t *w = weights + f * filter_step;
            left |= (InputSet)(w[i] != 0) << i;
            for (int j = 0; j < inputs; j++)
                partners[i] &= ~((InputSet)(abs(w[i] + w[j]) > MOST_PAIR_WEIGHT) << j);
        }
    }
    for (int8_t first; (first = take(partners, left, &left)) != UNMATCHED;) {
        m.places[m.count++] = first;
        m.places[m.count++] = take(partners, partners[first], &left);
    }
    return m;
}

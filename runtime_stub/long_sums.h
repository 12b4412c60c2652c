/* Sums of many floats. */
#ifndef RUNTIME_STUB_LONG_SUMS_H
#define RUNTIME_STUB_LONG_SUMS_H

/* Each part takes 1,024 terms and is then emptied into the next, so that none drifts. */
typedef struct {
    float parts[3];
    int terms;
} ox_long_sum;

static inline void ox_add_term(ox_long_sum *sum, float term)
{
    sum->parts[0] += term;
    sum->terms++;
    for (int i = 0; i < 2 && sum->terms % (1024 << 10 * i) == 0; i++) {
        sum->parts[i + 1] += sum->parts[i];
        sum->parts[i] = 0;
    }
}

static inline float ox_total_of(const ox_long_sum *sum)
{
    return sum->parts[0] + sum->parts[1] + sum->parts[2];
}

#endif

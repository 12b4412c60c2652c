/* For resetting a state. */
#ifndef RUNTIME_STUB_REPEAT_H
#define RUNTIME_STUB_REPEAT_H

#include <string.h>

/* Fills `bytes` with copies of a pattern, doubling what is there. */
static inline void ox_repeat(void *to, size_t bytes, const void *pattern, size_t filled)
{
    memcpy(to, pattern, filled);
    for (; filled < bytes; filled *= 2)
        memcpy((char *)to + filled, to, filled < bytes - filled ? filled : bytes - filled);
}

#endif

/* Between drive.c, the machine that it runs on, and the lines that calls.py writes for a model. */
#ifndef DRIVE_H
#define DRIVE_H

#include <stddef.h>
#include <stdint.h>

enum { MOST_PORTS = 512 };

typedef struct {
    void *arena;
    int32_t dims[MOST_PORTS];
    void *ports[MOST_PORTS]; /* the inputs, then the outputs */
} Arguments;

/* drive.c */
extern Arguments arguments;
void serve_calls(void);
uint32_t checksum(const uint8_t *data, size_t bytes);

/* The model's lines */
int call_model(void);
void *place_in_arena(int port); /* NULL if the caller's own buffer is used */

/* host.c or board.c */
void receive(void *data, size_t bytes);
void reply(const void *data, size_t bytes);
void *guarded_memory(size_t bytes, size_t alignment); /* aligned no better than was asked */
void release_memory(void);
int watched_call(void);
void fail(const char *why);

#endif

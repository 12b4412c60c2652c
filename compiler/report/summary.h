/* What a compiled program costs, as a whole and by layer, and the forms in which that is shown. */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "program/program.h"

/* In bytes. RAM leaves out the stack, and flash a binary weights file. */
typedef struct {
    int64_t ram, flash, code;
    int64_t bank_excess; /* that --memory has no room for */
    const char *board;   /* that the code was built for; NULL if its size is an estimate */
} Sizes;

typedef struct {
    const Layer *layer;
    const char *name;      /* of its main ONNX node */
    const char *operators; /* as in "Conv+Relu" */
    const char *output;    /* its type and shape */
    LIST(int) reads;       /* the numbers of the layers that feed it; 0 is the graph's input */
    int64_t macs;          /* in all iterations, with those of the layers within it */
    double cycles;         /* the same, as its plan estimates */
    int64_t live_bytes;    /* of the arena */
    int64_t ticks;
} LayerSummary;

/* What `bench` measured. Ticks are instructions on a board, and otherwise nanoseconds. */
typedef struct {
    const char *place; /* a board, a compiler or libtcc; NULL if nothing was run */
    bool counts_instructions;
    int64_t ticks, median_ticks, runs, stack_bytes;
    int64_t other_ticks; /* on a board, those of the whole that no layer has */
} Measurement;

typedef struct {
    Arena *arena;
    const Program *program;
    const Options *options;
    const char *goal;
    Sizes sizes;
    LayerSummary *layers;
    int layer_count;
    int peak; /* the number of the first layer with the most live bytes; 0 if none has any */
    int64_t macs;
    double cycles;
    Measurement measurement;
} Summary;

Summary summarize(const Program *program, Sizes sizes);
/* Only for microcontrollers: on other cores, estimates just rank the kernels. */
bool has_cycles(const Summary *s);
/* Whether it is a heavy layer of floats, on a core that has no FPU. */
bool runs_in_soft_float(const LayerSummary *l);
bool has_times(const Summary *s);
/* As in: layer 3 "conv1" (Conv+Relu) */
const char *layer_title(const Summary *s, int index);

const char *info_text(const Summary *s);
const char *bench_text(const Summary *s);
const char *summary_json(const Summary *s);
const char *summary_html(const Summary *s);

#endif

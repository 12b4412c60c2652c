/* The data of one input: a file with one sample or many, or a folder of files. */
#ifndef SAMPLES_SOURCE_H
#define SAMPLES_SOURCE_H

#include "frontend/data/data_file.h"
#include "frontend/data/sheet.h"
#include "samples/intake.h"
#include "samples/paths.h"

typedef struct {
    Intake intake;
    DataPath path;
    int64_t count;
    NpyFile *array;  /* the samples are its rows, */
    Sheet *sheet;    /* or this one's, */
    Listing listing; /* or these files; otherwise the path is the one sample */
    Shape shape;     /* of a row, as the input takes it */
} Source;

Source *open_source(Context *context, const Model *model, const OnnxValue *input, const char *path);
/* Its numbers are finite. */
const Datum *read_source(Context *context, Source *source, int64_t index);
/* Reads a file that is one sample, whose numbers need not be finite. */
const Datum *read_sample_file(Context *context, const Model *model, const OnnxValue *input,
                              const char *path);
/* All of a .npy or .pb file, or of an array in a .npz file. */
const Tensor *read_array(Context *context, DataPath path);

#endif

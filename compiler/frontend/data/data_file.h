/* Inputs and outputs in files: ONNX's .pb and NumPy's .npy. */
#ifndef FRONTEND_DATA_DATA_FILE_H
#define FRONTEND_DATA_DATA_FILE_H

#include "base/file.h"
#include "frontend/model.h"

/* A .pb file does not say what it holds, so `holder` does. */
Datum read_datum(Context *context, const char *path, Holder holder);
/* The name that a tensor's .pb file gives it, or "". */
const char *stored_name(Context *context, const char *path);
void write_datum(Context *context, OutputFile *file, const Datum *datum, const char *name);
void write_npy(Context *context, OutputFile *file, const Datum *datum, const char *name);

const Tensor *parse_npy(Context *context, Bytes bytes);

/* A NumPy array that is read whole, or a row at a time along its first axis. */
typedef struct NpyFile NpyFile;

/* `array` names one in a .npz file, and is NULL for a .npy file. */
NpyFile *open_npy(Context *context, const char *path, const char *array);
Shape npy_shape(const NpyFile *file);
const Tensor *read_npy(Context *context, const NpyFile *file);
const Tensor *read_npy_row(Context *context, NpyFile *file, int64_t index);

#endif

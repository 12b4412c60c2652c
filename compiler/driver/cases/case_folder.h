/* A case folder: model.onnx, test_data_set_N/input_K.pb and output_K.pb, and maybe data.json. */
#ifndef DRIVER_CASE_FOLDER_H
#define DRIVER_CASE_FOLDER_H

#include "decompose/core/decompose.h"
#include "driver/cases/compare.h"

typedef struct {
    const char *folder;
    InputFacts *facts;
    Datum *expected;
} DataSet;

typedef struct {
    Model *model;
    Tolerance tolerance;
    LIST(DataSet) sets;
} Case;

/* The folder's data, for a model that may be from elsewhere. */
Case read_case(Context *context, Model *model, const char *folder);
/* With the folder's own model. The dimensions that data.json bounds become run-time ones. */
Case load_case(Context *context, const char *folder);
/* From the name of each of the reference's inner tensors to its file. */
Table reference_files(Context *context, const DataSet *set);

#endif

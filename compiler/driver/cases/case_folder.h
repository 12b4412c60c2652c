/* A case folder: model.onnx, test_data_set_N/input_K.pb and output_K.pb, and maybe data.json. */
#ifndef DRIVER_CASES_CASE_FOLDER_H
#define DRIVER_CASES_CASE_FOLDER_H

#include "decompose/core/decompose.h"
#include "driver/cases/compare.h"

typedef struct {
    const char *folder;
    InputFacts *facts;
    const Datum **expected; /* NULL for a state that it leaves out */
    bool carries_state;     /* it leaves out the state's inputs, whose samples are then absent */
} DataSet;

typedef struct {
    Model *model;
    Tolerance *tolerances; /* for each output */
    LIST(DataSet) sets;
} Case;

/* The folder's data, for a model that may be from elsewhere. */
Case read_case(Context *context, Model *model, const char *folder);
/* With the folder's own model. The dimensions that data.json bounds become run-time ones. */
Case load_case(Context *context, const char *folder);
/* The output that --state makes the next value of an input, or -1. */
int next_state(const Context *context, const Model *model, int input);
/* From the name of each of the reference's inner tensors to its file. */
Table reference_files(Context *context, const DataSet *set);

#endif

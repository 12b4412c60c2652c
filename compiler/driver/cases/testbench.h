/* --emit-testbench: a case's data sets, as a test bench's trials. */
#ifndef DRIVER_CASES_TESTBENCH_H
#define DRIVER_CASES_TESTBENCH_H

#include "driver/pipeline.h"

void write_case_testbench(Context *context, Model *model, const Program *program, FILE *stream);

#endif

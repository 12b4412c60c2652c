/* A case's data.json. */
#ifndef DRIVER_CASES_CASE_SETTINGS_H
#define DRIVER_CASES_CASE_SETTINGS_H

#include <cjson/cJSON.h>

#include "driver/cases/case_folder.h"

/* NULL if there is no such file. */
const cJSON *read_settings(Context *context, const char *path);
/* `item` may be NULL. */
double number_setting(Context *context, const cJSON *item, double otherwise);

typedef struct {
    double low, high;
} Extent;

/* Of the numbers that the data sets expect of an output. */
Extent expected_extent(const Case *c, int output);
/* One for each output. Warns of every key that means nothing. */
Tolerance *read_tolerances(Context *context, const Case *c, const cJSON *settings);

#endif

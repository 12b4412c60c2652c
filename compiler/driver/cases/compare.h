/* Comparing results with expected values. */
#ifndef DRIVER_CASES_COMPARE_H
#define DRIVER_CASES_COMPARE_H

#include "frontend/model.h"

/* Floats pass within atol + rtol * |expected|, and integers within atol. NaN equals NaN. */
typedef struct {
    double rtol, atol; /* a negative rtol means the default for the type */
    double drift;      /* the atol that holds if every layer agrees; it may be 0 or infinite */
} Tolerance;

double relative_tolerance(Tolerance tolerance, ElemType type);
/* How the two differ, or NULL if they agree. Raises *largest_error to the largest difference. */
const char *compare_data(Arena *arena, const Datum *got, const Datum *want, Tolerance tolerance,
                         double *largest_error);

#endif

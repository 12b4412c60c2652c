/* A table of numbers in a CSV file, below any title and header. */
#ifndef FRONTEND_DATA_SHEET_H
#define FRONTEND_DATA_SHEET_H

#include "frontend/data/csv_rows.h"
#include "ir/tensor.h"

typedef struct {
    Csv *csv;
    int64_t rows;
    LIST(int) columns; /* those that are read */
    bool has_fractions;
    int width;          /* of the file's rows */
    int64_t first_line; /* of numbers */
    int64_t next_row;
} Sheet;

/* Checks every row. `chosen` is columns with commas between, or NULL for all but `left_out`. A
 * column is given by its name, or by its number from 1. */
Sheet *open_sheet(Context *context, const char *path, const char *chosen, const char *left_out);
/* float64[count, columns] */
const Tensor *read_sheet_rows(Context *context, Sheet *sheet, int64_t first, int64_t count);

#endif

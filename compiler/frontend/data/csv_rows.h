/* The rows of a CSV file, as text, one at a time. */
#ifndef FRONTEND_DATA_CSV_ROWS_H
#define FRONTEND_DATA_CSV_ROWS_H

#include "base/context.h"

typedef struct CsvReader CsvReader;

typedef struct {
    const char *path;
    int64_t line;
    Words cells; /* without empty ones at the end; they last until the next row is read */
    CsvReader *reader;
} Csv;

/* Takes whichever of `separators` makes the most numbers of the first rows. */
Csv *open_csv(Context *context, const char *path, const char *separators);
void rewind_csv(Csv *csv);
/* Passes over empty rows. Returns false at the end. */
bool next_csv_row(Context *context, Csv *csv);
/* Whether all of the cell is one number, with a decimal point or comma. */
bool parse_cell(const char *cell, double *number);
int count_numbers(const Csv *csv);
/* The place of the cell that is `name`; or -1. */
int find_cell(Words cells, const char *name);
/* The column that `text` gives as a number from 1, counted from 0; or -1. */
int numbered_column(const char *text);

#endif

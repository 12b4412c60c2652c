#include "frontend/data/csv_rows.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/data/stream.h"

enum { BUFFER_BYTES = 1 << 16, LONGEST_ROW = 1 << 26, PROBED_ROWS = 50 };

struct CsvReader {
    Arena *arena;
    Stream *stream;
    struct csv_parser parser;
    size_t offset, row_start; /* in the file */
    char buffer[BUFFER_BYTES];
    char last;
    int64_t line;
    Text row; /* its cells, each with a NUL after it */
    bool has_row;
};

static void add_cell(void *cell, size_t length, void *data)
{
    CsvReader *r = data;

    if (length)
        text_write(&r->row, cell, length);
    if (length || csv_get_delim(&r->parser) != ' ') /* spaces line columns up */
        text_write(&r->row, "", 1);
}

static void end_row(int terminator, void *data)
{
    (void)terminator;
    ((CsvReader *)data)->has_row = true;
}

static char next_byte(Context *context, Csv *csv)
{
    CsvReader *r = csv->reader;
    size_t left = stream_size(r->stream) - r->offset;

    if (r->offset % BUFFER_BYTES == 0)
        read_stream(context, r->stream, r->offset, (size_t)min64((int64_t)left, BUFFER_BYTES),
                    r->buffer);

    char c = r->buffer[r->offset++ % BUFFER_BYTES];
    if (!c)
        fail(context, "%s is not UTF-8 text\nhelp: save it as CSV in UTF-8",
             quoted(context->arena, csv->path));
    if (r->offset - r->row_start > LONGEST_ROW)
        fail(context, "%s has a row over the limit of 64 MiB\nhelp: save the data as .npy",
             quoted(context->arena, csv->path));
    csv->line = r->line;
    r->line += c == '\r' || (c == '\n' && r->last != '\r');
    return r->last = c;
}

static bool parse_row(Context *context, Csv *csv)
{
    CsvReader *r = csv->reader;

    r->has_row = false;
    r->row.length = 0;
    r->row_start = r->offset;
    while (!r->has_row && r->offset < stream_size(r->stream)) {
        char c = next_byte(context, csv);
        bool is_mark = r->offset <= 3 && starts_with(r->buffer, "\xef\xbb\xbf");
        if (!is_mark && !csv_parse(&r->parser, &c, 1, add_cell, end_row, r))
            longjmp(*r->arena->out_of_memory, 1);
    }
    if (!r->has_row)
        csv_fini(&r->parser, add_cell, end_row, r);
    return r->has_row;
}

bool next_csv_row(Context *context, Csv *csv)
{
    const Text *row = &csv->reader->row;

    csv->cells.count = 0;
    while (!csv->cells.count && parse_row(context, csv)) {
        for (size_t at = 0; at < row->length; at += strlen(row->data + at) + 1)
            list_add(csv->reader->arena, &csv->cells, row->data + at);
        while (csv->cells.count && !*csv->cells.items[csv->cells.count - 1])
            csv->cells.count--;
    }
    return csv->cells.count > 0;
}

void rewind_csv(Csv *csv)
{
    CsvReader *r = csv->reader;

    csv_fini(&r->parser, NULL, NULL, NULL);
    r->offset = 0;
    r->last = 0;
    r->line = 1;
}

bool parse_cell(const char *cell, double *number)
{
    char copy[128], *end;

    if (strchr(cell, ',') && strlen(cell) < sizeof copy) {
        cell = memcpy(copy, cell, strlen(cell) + 1);
        *strchr(copy, ',') = '.';
    }
    *number = strtod(cell, &end);
    return end != cell && !end[strspn(end, " ")];
}

int count_numbers(const Csv *csv)
{
    int count = 0;

    for (int i = 0; i < csv->cells.count; i++)
        count += parse_cell(csv->cells.items[i], &(double){0});
    return count;
}

/* In a table without numbers, cells count instead. */
static double merit_of(Context *context, Csv *csv, char separator)
{
    double numbers = 0, cells = 0;

    csv_set_delim(&csv->reader->parser, (unsigned char)separator);
    rewind_csv(csv);
    for (int row = 0; row < PROBED_ROWS && next_csv_row(context, csv); row++) {
        numbers += count_numbers(csv);
        cells += csv->cells.count;
    }
    return numbers ? numbers : -1 / (cells + 1);
}

static void free_parser(void *parser)
{
    csv_free(parser);
}

Csv *open_csv(Context *context, const char *path, const char *separators)
{
    Csv *csv = NEW(context->arena, Csv);
    CsvReader *r = csv->reader = NEW(context->arena, CsvReader);
    char best = *separators;
    double most = -2;

    csv->path = path;
    r->arena = context->arena;
    r->row = new_text(r->arena);
    r->stream = open_stream(context, path, NULL);
    csv_init(&r->parser, 0);
    csv_set_blk_size(&r->parser, BUFFER_BYTES);
    arena_defer(r->arena, free_parser, &r->parser);
    for (const char *s = separators; *s; s++) {
        double merit = *s == ',' && context->options->reading.has_decimal_comma
                           ? most
                           : merit_of(context, csv, *s);
        if (merit > most) {
            most = merit;
            best = *s;
        }
    }
    csv_set_delim(&r->parser, (unsigned char)best);
    rewind_csv(csv);
    return csv;
}

int find_cell(Words cells, const char *name)
{
    for (int i = 0; i < cells.count; i++)
        if (streq(cells.items[i], name))
            return i;
    return -1;
}

int numbered_column(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);

    return *end || number < 1 || number > INT32_MAX ? -1 : (int)number - 1;
}

#include "frontend/data/sheet.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_comment(const Csv *csv)
{
    return streq(csv->cells.items[0], "#") || starts_with(csv->cells.items[0], "# ");
}

/* As R, pandas and spreadsheets write it. Such a row is a faulty sample, and no header. */
static bool is_missing(const char *cell)
{
    return is_one_of(cell, "NA N/A #N/A None null NULL") || (*cell == '#' && ends_with(cell, "!"));
}

static const char *line_name(Context *context, const Csv *csv)
{
    return format(context->arena, "line %" PRId64 " of %s", csv->line,
                  quoted(context->arena, csv->path));
}

/* How many cells the widest of the first rows of numbers has. */
static int usual_width(Context *context, Csv *csv)
{
    enum { PROBED_ROWS = 20 };
    int width = 0;

    for (int rows = 0; rows < PROBED_ROWS && next_csv_row(context, csv);) {
        if (!is_comment(csv) && count_numbers(csv)) {
            width = (int)max64(width, csv->cells.count);
            rows++;
        }
    }
    rewind_csv(csv);
    return width;
}

/* Unless told otherwise, pandas names the columns 0, 1, 2 and so on. */
static bool counts_columns(const Csv *csv)
{
    int count = 0;
    double number;

    for (int i = 0; i < csv->cells.count; i++)
        if (parse_cell(csv->cells.items[i], &number) &&
            (number != count++ || strpbrk(csv->cells.items[i], ".,")))
            return false;
    return count > 1;
}

static Words copy_cells(Arena *arena, const Csv *csv)
{
    Words cells = {0};

    for (int i = 0; i < csv->cells.count; i++)
        list_add(arena, &cells, format(arena, "%s", csv->cells.items[i]));
    return cells;
}

/* It reads on, and so leaves the current row. */
static bool is_counting_header(Context *context, Csv *csv)
{
    const char *role = context->options->reading.first_row, *line = line_name(context, csv);

    if (!*csv->cells.items[0])
        return true;
    if (!role && next_csv_row(context, csv))
        fail(context,
             "%s counts from 0, so it may be a header or a sample\n"
             "help: give --first-row header or --first-row data",
             line);
    return role && streq(role, "header");
}

/* Finds the first line of numbers, and returns the header above it, if any. */
static Words find_start(Context *context, Sheet *s)
{
    Csv *csv = s->csv;
    Words header = {0};

    s->width = usual_width(context, csv);
    while (next_csv_row(context, csv)) {
        const char *first = csv->cells.items[0];
        bool is_title = csv->cells.count < s->width && *first && !parse_cell(first, &(double){0});
        bool is_text = !is_missing(first) && (is_title || is_comment(csv) || !count_numbers(csv));
        Words cells = copy_cells(context->arena, csv);

        s->first_line = csv->line;
        if (!is_text && (header.count || !counts_columns(csv) || !is_counting_header(context, csv)))
            return header;
        if (cells.count == s->width && (!header.count || *header.items[0] == '#'))
            header = cells;
    }
    fail(context, "%s holds no numbers\nhelp: give a row of numbers for each sample",
         quoted(context->arena, csv->path));
}

static int find_column(Context *context, const Sheet *s, Words header, const char *name)
{
    Arena *arena = context->arena;
    int at = find_cell(header, name) >= 0 ? find_cell(header, name) : numbered_column(name);
    Text names = new_text(arena);

    if (at >= 0 && at < s->width)
        return at;
    for (int i = 0; i < header.count && i < 12; i++)
        text_printf(&names, ", %s", quoted(arena, header.items[i]));
    fail(context, "%s has no column %s\nhelp: give a number from 1 to %d%s",
         quoted(arena, s->csv->path), quoted(arena, name), s->width, text_string(&names));
}

static void choose_columns(Context *context, Sheet *s, Words header, const char *chosen,
                           const char *left_out)
{
    Arena *arena = context->arena;
    int unwanted = left_out ? find_column(context, s, header, left_out) : -1;

    /* A column without a name is an index, as pandas and R write it, or a gap. */
    for (int i = 0; !chosen && i < s->width; i++)
        if (i != unwanted && (!header.count || *header.items[i]))
            list_add(arena, &s->columns, i);
    for (size_t length; chosen && *chosen; chosen += length + (chosen[length] == ',')) {
        length = strcspn(chosen, ",");
        list_add(arena, &s->columns,
                 find_column(context, s, header, copy_string(arena, chosen, length)));
    }
}

static bool next_numbers(Context *context, Sheet *s)
{
    while (next_csv_row(context, s->csv))
        if (s->csv->line >= s->first_line && !is_comment(s->csv))
            return true;
    return false;
}

static double number_at(Context *context, const Sheet *s, int column)
{
    const Csv *csv = s->csv;
    const char *cell = column < csv->cells.count ? csv->cells.items[column] : "";
    double number;

    if (!*cell || csv->cells.count > s->width)
        fail(context, "%s has %s\nhelp: give every row its %d values", line_name(context, csv),
             *cell ? format(context->arena, "%d values", csv->cells.count)
                   : format(context->arena, "nothing in column %d", column + 1),
             s->width);
    if (!parse_cell(cell, &number) || !isfinite(number))
        fail(context,
             "%s has %s in column %d, which is not a finite number\n"
             "help: mend it, choose columns as in FILE.csv:a,b,c, or give --labels FILE.csv:%d",
             line_name(context, csv), quoted(context->arena, cell), column + 1, column + 1);
    return number;
}

/* Where the file first shows each way of writing a fraction, or NULL. */
typedef struct {
    const char *point, *comma;
    const char *doubtful_comma; /* as in 1,234 */
} Marks;

static void note_mark(Context *context, const Csv *csv, const char *cell, Marks *marks)
{
    const char *digits = cell + strspn(cell, "+- "), *mark = strpbrk(digits, ".,");

    if (!mark)
        return;

    bool may_group = *digits != '0' && mark > digits && mark - digits <= 3 &&
                     strspn(mark + 1, "0123456789") == 3 && !mark[4];
    const char **first = *mark == '.' ? &marks->point
                         : may_group  ? &marks->doubtful_comma
                                      : &marks->comma;
    if (!*first)
        *first = format(context->arena, "%s has %s", line_name(context, csv),
                        quoted(context->arena, cell));
}

static void require_one_mark(Context *context, Marks marks)
{
    bool has_decimal_comma = marks.comma || context->options->reading.has_decimal_comma;

    if (marks.point && (has_decimal_comma || marks.doubtful_comma))
        fail(context,
             "%s, but %s\nhelp: write numbers with one decimal mark, and no marks for thousands",
             marks.point,
             marks.comma            ? marks.comma
             : marks.doubtful_comma ? marks.doubtful_comma
                                    : "--decimal-comma is given");
    if (marks.doubtful_comma && !has_decimal_comma)
        fail(context,
             "%s, where the comma may mark decimals or thousands\n"
             "help: give --decimal-comma, or write numbers without marks for thousands",
             marks.doubtful_comma);
}

Sheet *open_sheet(Context *context, const char *path, const char *chosen, const char *left_out)
{
    Sheet *s = NEW(context->arena, Sheet);
    Marks marks = {0};

    s->csv = open_csv(context, path, "\t;|, ");
    choose_columns(context, s, find_start(context, s), chosen, left_out);
    for (rewind_csv(s->csv); next_numbers(context, s); s->rows++) {
        for (int i = 0; i < s->columns.count; i++) {
            double number = number_at(context, s, s->columns.items[i]);
            s->has_fractions |= number != floor(number);
            note_mark(context, s->csv, s->csv->cells.items[s->columns.items[i]], &marks);
        }
    }
    require_one_mark(context, marks);
    s->next_row = s->rows;
    return s;
}

const Tensor *read_sheet_rows(Context *context, Sheet *sheet, int64_t first, int64_t count)
{
    Tensor *t =
        new_tensor(context->arena, TYPE_FLOAT64, SHAPE(dim(count), dim(sheet->columns.count)));
    double *next = t->data;

    if (first < sheet->next_row) {
        rewind_csv(sheet->csv);
        sheet->next_row = 0;
    }
    for (; sheet->next_row < first + count; sheet->next_row++) {
        next_numbers(context, sheet);
        for (int i = 0; sheet->next_row >= first && i < sheet->columns.count; i++)
            *next++ = number_at(context, sheet, sheet->columns.items[i]);
    }
    return t;
}

#include "wrapper/reports/table.h"

#include <math.h>

static void add_cell(struct table *table, char *text, double value) {
  g_array_append_val(table->cells, ((struct cell){text, value}));
}

static void clear_cell(void *cell) { g_free(((struct cell *)cell)->text); }

void add_heading(struct table *table, const char *heading) {
  assert(table->cells->len == table->column_count);
  add_cell(table, g_strdup(heading), NAN);
  table->column_count++;
}

struct table *create_table(const char *title, ...) {
  struct table *table = g_new(struct table, 1);
  *table = (struct table){g_strdup(title), 0, g_array_new(false, false, sizeof(struct cell))};
  g_array_set_clear_func(table->cells, clear_cell);
  va_list headings;
  va_start(headings, title);
  for (const char *heading; (heading = va_arg(headings, const char *));) add_heading(table, heading);
  va_end(headings);
  return table;
}

void free_table(struct table *table) {
  g_array_unref(table->cells);
  g_free(table->title);
  g_free(table);
}

void add_text_cell(struct table *table, const char *format, ...) {
  va_list varargs;
  va_start(varargs, format);
  g_autofree char *text = g_strdup_vprintf(format, varargs);
  va_end(varargs);
  // Control characters in a test's name or output could inject terminal escape sequences.
  for (char *cursor = text; *cursor; cursor++)
    if (g_ascii_iscntrl(*cursor)) *cursor = ' ';
  add_cell(table, g_utf8_make_valid(text, -1), NAN);
}

void add_number_cell(struct table *table, const char *format, double value) {
  add_cell(table, isfinite(value) ? g_strdup_printf(format, value) : g_strdup(""),
           isfinite(value) ? value : NAN);
}

static int get_decimal_count(double value) { return value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2; }

char *format_seconds(double seconds) {
  static const char *const units[] = {"s", "ms", "µs", "ns"};
  size_t unit = 0;
  for (; seconds > 0 && seconds < 0.9995 && unit + 1 < G_N_ELEMENTS(units); unit++) seconds *= 1000;
  return g_strdup_printf("%.*f %s", seconds > 0 ? get_decimal_count(seconds) : 0, seconds, units[unit]);
}

void add_seconds_cell(struct table *table, double seconds) {
  add_cell(table, isfinite(seconds) ? format_seconds(seconds) : g_strdup(""), seconds);
}

void add_ratio_cell(struct table *table, double ratio) {
  static const char *const formats[] = {"%.0fx", "%.1fx", "%.2fx"};
  add_number_cell(table, ratio < 0.01 ? "%.4fx" : formats[get_decimal_count(ratio)], ratio);
}

bool is_column_numeric(const struct table *table, unsigned column) {
  for (unsigned row = 1; row <= get_row_count(table); row++)
    if (!isnan(get_cell(table, row, column)->value)) return true;
  return false;
}

static int compare_rows_descending(const void *first, const void *second, void *column) {
  double a = fmax(((const struct cell *)first)[*(unsigned *)column].value, -INFINITY);
  double b = fmax(((const struct cell *)second)[*(unsigned *)column].value, -INFINITY);
  return (a < b) - (a > b);
}

void sort_table(struct table *table, unsigned column) {
  qsort_r((struct cell *)table->cells->data + table->column_count, get_row_count(table),
          table->column_count * sizeof(struct cell), compare_rows_descending, &column);
}

void print_table(FILE *stream, const struct table *table, unsigned max_rows) {
  unsigned row_count = MIN(get_row_count(table), max_rows);
  if (!row_count) return;
  // A column whose data cells are all empty keeps width 0, and is omitted.
  g_autofree long *widths = g_new0(long, table->column_count);
  for (unsigned row = row_count + 1; row--;)
    for (unsigned column = 0; column < table->column_count; column++)
      if (row || widths[column])
        widths[column] = MAX(widths[column], g_utf8_strlen(get_cell(table, row, column)->text, -1));
  fprintf(stream, "\n%s\n", table->title);
  for (unsigned row = 0; row <= row_count; row++) {
    g_autoptr(GString) line = g_string_new("");
    for (unsigned column = 0; column < table->column_count; column++) {
      const char *text = get_cell(table, row, column)->text;
      int width = (int)(widths[column] - g_utf8_strlen(text, -1) + (long)strlen(text));
      if (widths[column])
        g_string_append_printf(line, "  %*s", is_column_numeric(table, column) ? width : -width, text);
    }
    fprintf(stream, "%s\n", g_strchomp(line->str));
  }
  if (row_count < get_row_count(table)) fprintf(stream, "  and %u more\n", get_row_count(table) - row_count);
}

/* Passes over a dense matrix, as it lies in memory. BLAS would do for speed, but its sums depend on
 * a row's position, and two equal rows must get the very same index. */
#include "support.h"

/* Rows are taken a tile at a time: few enough to hold in registers where a row is contiguous, and
 * otherwise enough to stream down each column. */
enum { ROW_TILE = 8, COLUMN_TILE = 1024 };

/* Constant `is_float` and strides let the compiler specialise and vectorise each pass. */
typedef omni_matrix layout;

SPECIALISED double entry(layout x, size_t i, size_t j) {
    ptrdiff_t offset = (ptrdiff_t)i * x.row_stride + (ptrdiff_t)j * x.column_stride;
    return x.is_float ? ((const float *)x.data)[offset] : ((const double *)x.data)[offset];
}

/* Several short rows at once is a pattern that processors fail to foresee. */
enum { AHEAD = 16, SHORT_ROW = 256, CACHE_LINE = 64 };
SPECIALISED void prefetch_rows(layout x, size_t start, size_t count) {
    size_t size = x.is_float ? sizeof(float) : sizeof(double);
    if (x.columns > SHORT_ROW || x.row_stride != (ptrdiff_t)x.columns || start + count > x.rows)
        return;
    for (size_t byte = 0; byte < count * x.columns * size; byte += CACHE_LINE)
        __builtin_prefetch((const char *)x.data + start * x.columns * size + byte);
}

#define AS(x, is_float, row_stride, column_stride) \
    (layout) { (x)->data, is_float, (x)->rows, (x)->columns, row_stride, column_stride }
#define BY_STRIDES(pass, x, is_float, ...)                                                      \
    ((x)->column_stride == 1 ? pass(AS(x, is_float, (x)->row_stride, 1), true, __VA_ARGS__)     \
     : (x)->row_stride == 1  ? pass(AS(x, is_float, 1, (x)->column_stride), false, __VA_ARGS__) \
                             : pass(*(x), false, __VA_ARGS__))
#define BY_LAYOUT(pass, x, ...)                             \
    ((x)->is_float ? BY_STRIDES(pass, x, true, __VA_ARGS__) \
                   : BY_STRIDES(pass, x, false, __VA_ARGS__))

/* ---- One result for each row: its product with `w`, or its squared norm times w[0]^2 ---- */

SPECIALISED void add_columns(layout x, size_t start, size_t count, size_t first, size_t columns,
                             const double *w, bool squares, double *restrict sums) {
    for (size_t k = 0; k < count; k++)
        for (size_t j = first; j < first + columns; j++) {
            double value = entry(x, start + k, j);
            sums[k] += squares ? (value * w[0]) * (value * w[0]) : value * w[j];
        }
}

SPECIALISED void sum_tile(layout x, size_t start, size_t count, const double *w, bool squares,
                          double *restrict sums) {
    enum { COLUMNS = 4 };
    size_t j = 0;
    for (size_t k = 0; k < count; k++) sums[k] = 0;
    for (; count != ROW_TILE && j + COLUMNS <= x.columns; j += COLUMNS)
        add_columns(x, start, count, j, COLUMNS, w, squares, sums);
    for (; j < x.columns; j++) add_columns(x, start, count, j, 1, w, squares, sums);
}

SPECIALISED void sum_rows(layout x, bool by_row, const double *w, bool squares, double *out) {
    size_t i = 0;
    for (; by_row && i + ROW_TILE <= x.rows; i += ROW_TILE) {
        double sums[ROW_TILE];
        prefetch_rows(x, i + AHEAD, ROW_TILE);
        sum_tile(x, i, ROW_TILE, w, squares, sums);
        for (size_t k = 0; k < ROW_TILE; k++) out[i + k] = sums[k];
    }
    for (; i < x.rows; i += COLUMN_TILE)
        sum_tile(x, i, fewer(COLUMN_TILE, x.rows - i), w, squares, out + i);
}

WITH_AVX2 void omni_index(const omni_matrix *x, size_t heads, const double *coef, double *index) {
    for (size_t h = 0; h < heads; h++)
        BY_LAYOUT(sum_rows, x, coef + h * x->columns, false, index + h * x->rows);
}

WITH_AVX2 void omni_row_squares(const omni_matrix *x, double scale, double *squares) {
    BY_LAYOUT(sum_rows, x, &scale, true, squares);
}

/* ---- One result for each column ---- */

typedef enum { SUM, SQUARES, LEAST, MOST } statistic;

typedef struct {
    statistic kind;
    const double *factor, *centre, *scale;
} fold;

SPECIALISED double neutral(fold f) {
    return f.kind == LEAST ? INFINITY : f.kind == MOST ? -INFINITY : 0;
}

SPECIALISED double term(fold f, double value, size_t i, size_t j) {
    if (f.kind == SUM) return f.factor[i] * value;
    if (f.kind != SQUARES) return f.factor[i] > 0 ? value : neutral(f);
    double deviation = (value - f.centre[j]) * f.scale[j];
    return f.factor[i] * deviation * deviation;
}

SPECIALISED double join(fold f, double total, double next) {
    return f.kind == LEAST  ? lesser(next, total)
           : f.kind == MOST ? greater(next, total)
                            : total + next;
}

SPECIALISED void fold_columns(layout x, bool by_row, fold f, double *restrict out) {
    enum { LANES = 16, ROWS = 4 };
    for (size_t j = 0; j < x.columns; j++) out[j] = neutral(f);
    size_t i = 0;
    for (; by_row && i + ROWS <= x.rows; i += ROWS) {
        prefetch_rows(x, i + AHEAD, ROWS);
        for (size_t j = 0; j < x.columns; j++) {
            double part = term(f, entry(x, i, j), i, j);
            if (f.kind == LEAST || f.kind == MOST) part = join(f, neutral(f), part); /* not NaN */
            for (size_t k = 1; k < ROWS; k++)
                part = join(f, part, term(f, entry(x, i + k, j), i + k, j));
            out[j] = join(f, out[j], part);
        }
    }
    for (; !by_row && i + COLUMN_TILE <= x.rows; i += COLUMN_TILE)
        for (size_t j = 0; j < x.columns; j++) {
            double lanes[LANES];
            for (size_t k = 0; k < LANES; k++) lanes[k] = neutral(f);
            for (size_t row = i; row < i + COLUMN_TILE; row += LANES)
#pragma GCC unroll 1 /* left whole, this loop becomes vector instructions */
                for (size_t k = 0; k < LANES; k++)
                    lanes[k] = join(f, lanes[k], term(f, entry(x, row + k, j), row + k, j));
            for (size_t k = 0; k < LANES; k++) out[j] = join(f, out[j], lanes[k]);
        }
    for (; i < x.rows; i++)
        for (size_t j = 0; j < x.columns; j++)
            out[j] = join(f, out[j], term(f, entry(x, i, j), i, j));
}

WITH_AVX2 void omni_column_sums(const omni_matrix *x, const double *factor, double *sums) {
    fold f = {SUM, factor, NULL, NULL};
    BY_LAYOUT(fold_columns, x, f, sums);
}

WITH_AVX2 void omni_column_ranges(const omni_matrix *x, const double *weight, double *least,
                                  double *most) {
    fold lowest = {LEAST, weight, NULL, NULL}, highest = {MOST, weight, NULL, NULL};
    BY_LAYOUT(fold_columns, x, lowest, least);
    BY_LAYOUT(fold_columns, x, highest, most);
}

WITH_AVX2 void omni_column_squares(const omni_matrix *x, const double *weight, const double *centre,
                                   const double *scale, double *squares) {
    fold f = {SQUARES, weight, centre, scale};
    BY_LAYOUT(fold_columns, x, f, squares);
}

/* ---- One result for each entry ---- */

SPECIALISED void standardise(layout x, bool by_row, fold f, double *restrict out) {
    for (size_t outer = 0; outer < (by_row ? x.rows : x.columns); outer++)
        for (size_t inner = 0; inner < (by_row ? x.columns : x.rows); inner++) {
            size_t i = by_row ? outer : inner, j = by_row ? inner : outer;
            out[i * x.columns + j] = f.factor[i] * ((entry(x, i, j) - f.centre[j]) * f.scale[j]);
        }
}

WITH_AVX2 void omni_standardise(const omni_matrix *x, const double *factor, const double *centre,
                                const double *scale, double *out) {
    fold f = {.factor = factor, .centre = centre, .scale = scale};
    BY_LAYOUT(standardise, x, f, out);
}

// real: 13.0
// forced: cusparseDcsrmv cusparseCcsrmv cusparseScsrmm cusparseZcsrmm2 cusparseDcsrmm2 cusparseDcsr2csc cusparseCopyMatDescr
// flags: -lcusparse
// Most of these went in 11.0, so the real side computes on the host. Small integers keep every sum exact.
#include <complex>
#include <cusparse.h>

#include "show.h"

#ifdef cusparseDcsrmv
#define EITHER(stand_in, on_host) int(stand_in)
#else
#define EITHER(stand_in, on_host) (on_host, 0)
#endif

using Complex = std::complex<double>;
const int ROWS = 3, COLUMNS = 4, LEADING = 5, ROOM = 25;

Complex widened(double value) { return value; }
Complex widened(float2 value) { return {value.x, value.y}; }
Complex widened(double2 value) { return {value.x, value.y}; }
template <typename T> T narrowed(Complex value) {
    if constexpr (std::is_floating_point<T>::value) return T(value.real());
    else return {decltype(T::x)(value.real()), decltype(T::x)(value.imag())};
}

template <typename T> struct Product {
    int *offsets = managed<int>(ROWS + 1), *indices = managed<int>(12), count = 0, base;
    T *values = managed<T>(12), *b = managed<T>(ROOM), *c = managed<T>(ROOM), alpha = narrowed<T>({2, 1}), beta;
    // Bit `4 * row + column` of the pattern tells whether an entry is stored. With beta 0, C starts as NaNs.
    Product(int pattern, int base, double scale) : base(base), beta(narrowed<T>(scale)) {
        for (int at = 0; at < 12; ++at) {
            if (pattern >> at & 1) indices[count] = at % 4 + base, values[count++] = narrowed<T>({at + 1.0, 2});
            offsets[0] = base, offsets[at / 4 + 1] = count + base;
        }
        for (int at = 0; at < ROOM; ++at) b[at] = narrowed<T>({at - 3.0, 1}), c[at] = narrowed<T>(scale ? at : NAN);
    }
    void multiply(int op, int op_b, int n) {
        Complex sums[ROOM];
        for (int column = 0; column < n; ++column) {
            for (int row = 0; row < ROWS; ++row)
                for (int at = offsets[row] - base; at < offsets[row + 1] - base; ++at) {
                    const int inner = op ? row : indices[at] - base, outer = op ? indices[at] - base : row;
                    const Complex a = widened(values[at]), x = widened(b[op_b ? inner * LEADING + column : column * LEADING + inner]);
                    sums[column * LEADING + outer] += (op == 2 ? conj(a) : a) * x;
                }
            for (int at = column * LEADING; at < column * LEADING + (op ? COLUMNS : ROWS); ++at)
                c[at] = narrowed<T>(widened(alpha) * sums[at] + (widened(beta) == 0.0 ? 0 : widened(beta) * widened(c[at])));
        }
    }
    void report(const char *what, int status) {
        double parts[4 * LEADING];
        cudaDeviceSynchronize();
        for (int at = 0; at < 2 * LEADING; ++at) parts[2 * at] = widened(c[at]).real() + 0.0, parts[2 * at + 1] = widened(c[at]).imag() + 0.0;
        show(what, count, status), show_all("    c", parts, 4 * LEADING);
    }
};

void transpose(const Product<double> &a, double *values, int *indices, int *offsets) {
    int count = 0;
    for (int column = 0; column < COLUMNS; ++column) {
        for (int row = 0; row < ROWS; ++row)
            for (int at = a.offsets[row] - a.base; at < a.offsets[row + 1] - a.base; ++at)
                if (a.indices[at] - a.base == column) values[count] = a.values[at], indices[count++] = row + a.base;
        offsets[0] = a.base, offsets[column + 1] = count + a.base;
    }
}

#define MATRIX(p) p.count, &p.alpha, form, p.values, p.offsets, p.indices, p.b
#define BY_VECTOR(T, name) { Product<T> p(pattern, base, beta); \
    p.report(#name, EITHER(name(handle, op, ROWS, COLUMNS, MATRIX(p), &p.beta, p.c), p.multiply(op, 0, 1))); }
#define BY_MATRIX(T, name, op_b, ...) { Product<T> p(pattern, base, beta); \
    p.report(#name, EITHER(name(handle, __VA_ARGS__, ROWS, 2, COLUMNS, MATRIX(p), LEADING, &p.beta, p.c, LEADING), p.multiply(op, op_b, 2))); }

int main() {
    cusparseHandle_t handle;
    cusparseMatDescr_t form;
    cusparseCreate(&handle), cusparseCreateMatDescr(&form);
    cusparseMatDescr_t original, copy;
    const auto set_all = [](cusparseMatDescr_t it) {
        cusparseSetMatType(it, CUSPARSE_MATRIX_TYPE_TRIANGULAR), cusparseSetMatFillMode(it, CUSPARSE_FILL_MODE_UPPER);
        cusparseSetMatDiagType(it, CUSPARSE_DIAG_TYPE_UNIT), cusparseSetMatIndexBase(it, CUSPARSE_INDEX_BASE_ONE);
    };
    cusparseCreateMatDescr(&original), cusparseCreateMatDescr(&copy), set_all(original);
    show("copy", EITHER(cusparseCopyMatDescr(copy, original), set_all(copy)));
    show("    is", cusparseGetMatType(copy), cusparseGetMatFillMode(copy), cusparseGetMatDiagType(copy), cusparseGetMatIndexBase(copy));
    for (int pattern : {0xa37, 0x905, 0}) for (int base : {0, 1}) {
        cusparseSetMatIndexBase(form, cusparseIndexBase_t(base));
        for (double beta : {0, -3}) for (int number : {0, 1, 2}) {
            const cusparseOperation_t op = cusparseOperation_t(number), op_b = cusparseOperation_t(!op);
            show("case", pattern, base, beta, op);
            BY_VECTOR(double, cusparseDcsrmv) BY_VECTOR(cuComplex, cusparseCcsrmv) BY_MATRIX(float, cusparseScsrmm, 0, op)
            BY_MATRIX(double, cusparseDcsrmm2, op_b, op, op_b) BY_MATRIX(cuDoubleComplex, cusparseZcsrmm2, op_b, op, op_b)
        }
        const Product<double> a(pattern, base, 1);
        Product<double> t(0, 7, 1);
        int *offsets = managed<int>(COLUMNS + 1);
        memset(offsets, -1, (COLUMNS + 1) * sizeof(int));
        show("transpose", EITHER(cusparseDcsr2csc(handle, ROWS, COLUMNS, a.count, a.values, a.offsets, a.indices, t.values, t.indices, offsets,
            CUSPARSE_ACTION_NUMERIC, cusparseIndexBase_t(base)), transpose(a, t.values, t.indices, offsets)));
        cudaDeviceSynchronize(), show_all("    offsets", offsets, COLUMNS + 1);
        show_all("    indices", t.indices, 12), show_all("    values", t.values, 12);
    }
}

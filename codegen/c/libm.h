/* The functions of libm that generated code may call, each in its double and its float form. */
#ifndef C_LIBM_H
#define C_LIBM_H

// clang-format off
#define LIBM_UNARY(X)                                                          \
    X(fabs) X(floor) X(ceil) X(rint) X(sqrt) X(erf)                            \
    X(exp) X(expm1) X(log) X(log1p)                                            \
    X(sin) X(cos) X(tan) X(asin) X(acos) X(atan)                               \
    X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)
// clang-format on
#define LIBM_BINARY(X) X(fmod) X(pow)

#endif

/* The scalar operations: OP(constant, the fields of its ScalarInfo). Casts and quantisation involve
 * two types, so codegen/kernel/expression.c spells them. */
OP(S_INPUT, .name = "input") /* an operand of the node */
OP(S_CONSTANT, .name = "constant")
OP(S_RESULT, .name = "result") /* in an epilogue, what the primitive itself computed */
OP(S_CAST, .name = "cast", .arity = 1)
OP(S_BITCAST, .name = "bitcast", .arity = 1)
/* (x, scale, zero), to an integer type */
OP(S_QUANTIZE, .name = "quantize", .arity = 3, .is_costly = true)
OP(S_DEQUANTIZE, .name = "dequantize", .arity = 3) /* (q, scale, zero), from an integer type */
/* (sum, multiplier): their product, through a Rounding */
OP(S_REQUANTIZE, .name = "requantize", .arity = 2)
OP(S_SELECT, "select", 3, "$0 ? $1 : $2", .for_integers = "$0 ? $1 : $2")
OP(S_ADD, "add", 2, "$0 + $1", .for_integers = WRAPPING("+"))
OP(S_SUB, "sub", 2, "$0 - $1", .for_integers = WRAPPING("-"))
OP(S_MUL, "mul", 2, "$0 * $1", .for_integers = WRAPPING("*"))
/* integers round toward zero */
OP(S_DIV, "div", 2, "$0 / $1", "($T)ox_div_$t($0, $1)", .is_costly = true)
/* has the dividend's sign */
OP(S_REM, "rem", 2, "fmod$f($0, $1)", "($T)ox_rem_$t($0, $1)", .is_costly = true)
/* has the divisor's sign */
OP(S_MOD, "mod", 2, "ox_mod_$t($0, $1)", "($T)ox_mod_$t($0, $1)", .is_costly = true)
OP(S_POW, "pow", 2, "pow$f($0, $1)", "($T)ox_pow_int($0, $1)", .is_costly = true)
OP(S_MIN, "min", 2, "ox_min_$t($0, $1)", .for_integers = "($T)ox_min_$t($0, $1)") /* a NaN wins */
OP(S_MAX, "max", 2, "ox_max_$t($0, $1)", .for_integers = "($T)ox_max_$t($0, $1)")
/* Integers compare through helpers, since compilers warn of any test that they can decide. */
OP(S_EQUAL, "equal", 2, "$0 == $1", "ox_equal_$t($0, $1)", .is_test = true)
OP(S_LESS, "less", 2, "$0 < $1", "ox_less_$t($0, $1)", .is_test = true)
OP(S_LESS_EQUAL, "less_equal", 2, "$0 <= $1", "!ox_less_$t($1, $0)", .is_test = true)
OP(S_AND, "and", 2, .for_integers = WRAPPING("&")) /* bitwise; logical on bool */
OP(S_OR, "or", 2, .for_integers = WRAPPING("|"))
OP(S_XOR, "xor", 2, .for_integers = WRAPPING("^"))
OP(S_NOT, "not", 1, .for_integers = "($T)~($U)$0")
OP(S_SHIFT_LEFT, "shift_left", 2, .for_integers = "($T)ox_shift_left_$t($0, $1)")
OP(S_SHIFT_RIGHT, "shift_right", 2, .for_integers = "($T)ox_shift_right_$t($0, $1)")
OP(S_NEG, "neg", 1, "-$0", .for_integers = "($T)(0 - ($U)$0)")
OP(S_ABS, "abs", 1, "fabs$f($0)", .for_integers = "($T)ox_abs_$t($0)")
OP(S_SIGN, "sign", 1, "ox_sign_$t($0)",
   .for_integers = "($T)(ox_less_$t(0, $0) - ox_less_$t($0, 0))")
OP(S_FLOOR, "floor", 1, "floor$f($0)", .for_integers = "$0")
OP(S_CEIL, "ceil", 1, "ceil$f($0)", .for_integers = "$0")
OP(S_ROUND, "round", 1, "rint$f($0)", .for_integers = "$0") /* ties to even */
OP(S_SQRT, LIBM("sqrt"))
OP(S_EXP, LIBM("exp"))
OP(S_EXPM1, LIBM("expm1"))
OP(S_LOG, LIBM("log"))
OP(S_LOG1P, LIBM("log1p"))
OP(S_SIGMOID, "sigmoid", 1, "ox_sigmoid_$t($0)", NULL, .is_costly = true)
OP(S_ERF, LIBM("erf"))
OP(S_SIN, LIBM("sin"))
OP(S_COS, LIBM("cos"))
OP(S_TAN, LIBM("tan"))
OP(S_ASIN, LIBM("asin"))
OP(S_ACOS, LIBM("acos"))
OP(S_ATAN, LIBM("atan"))
OP(S_SINH, LIBM("sinh"))
OP(S_COSH, LIBM("cosh"))
OP(S_TANH, LIBM("tanh"))
OP(S_ASINH, LIBM("asinh"))
OP(S_ACOSH, LIBM("acosh"))
OP(S_ATANH, LIBM("atanh"))

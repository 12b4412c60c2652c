/* Recognising quantised values, for the passes that make integer kernels. */
#ifndef OPT_INTEGER_QUANTIZED_H
#define OPT_INTEGER_QUANTIZED_H

#include "ir/rounding.h"
#include "opt/rewrite.h"

/* A float value that is (q - zero) * scale, with one scale for the tensor. */
typedef struct {
    Value *q;
    double scale;
    int32_t zero;
} Quantized;

/* A quantize with one scale for the tensor, and any clamps before it folded into its range. */
typedef struct {
    Value *x; /* the float value before the clamps; nothing else reads what comes after it */
    ElemType type;
    double scale;
    int32_t zero, low, high;
} Quantizer;

/* The operands of the dequantize that gives `v`, with any views between applied to them. */
bool dequantize_operands(Value *v, Value **operands);
/* These take 8- and 16-bit integers only. */
bool match_quantized(Value *v, Quantized *match);
bool match_quantizer(const Node *n, Quantizer *match);
/* Builds `layer` followed by the quantizer in integers, or gives NULL. */
typedef Value *(*IntegerForm)(const Node *layer, const Quantizer *y);
/* What replaces `n`, if it quantises the results of layers that all have that form. Views and
 * concatenations may lie between. */
Value *quantize_layers(const Node *n, IntegerForm form);
/* Without any allowance for ties. */
Rounding rounding_for(const Quantizer *y, int shift);
/* Quantises an int32 or int64 count of steps that has `shift` bits of fraction, and that already
 * includes the rounding offset. Exact ties go to even. */
Value *round_fixed_point(Value *total, const Quantizer *y, int shift);
double rounding_offset(const Quantizer *y, int shift);
/* The largest shift, up to `most`, at which factor * 2^shift stays below `limit`; 0 if none. */
int largest_shift(double factor, double limit, int most);
/* Gives `fused` the origins of the clamps that match_quantizer passed over. */
void inherit_clamp_origins(Node *fused, const Node *quantizer, const Quantizer *match);

#endif

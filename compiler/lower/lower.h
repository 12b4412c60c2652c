/* Makes valid what exporters write but the opset forbids. ONNX to ONNX.
 *
 * The checker has found and reported the nodes to repair. The core's primitives take every element
 * type, so an exact form's casts would all cancel: decomposition reads the node itself,
 * and only files and listings hold the form. */
#ifndef LOWER_LOWER_H
#define LOWER_LOWER_H

#include "frontend/model.h"

/* Rereads each unsigned constant that holds a narrow float's bits. */
void lower_model(Context *context, Model *model);
/* Gives an exact form to each node that has a type which its opset lacks. Where there is none,
 * reports that with `severity`, and names the lowest opset that has one. */
void find_exact_forms(Context *context, Model *model, Severity severity);

#endif

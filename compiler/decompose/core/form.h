/* Bindings as plain tensors, so that they can pass in and out of a body or the model. */
#ifndef DECOMPOSE_CORE_FORM_H
#define DECOMPOSE_CORE_FORM_H

#include "decompose/control/sequence.h"

/* What all the bindings that meet in one place can be. The parts are the tensor, or a sequence's
 * elements and shapes, and then an optional's flag. */
typedef struct {
    bool is_sequence, is_optional;
    ShapeRange range; /* has no tensors if they are all absent or empty */
} BindingForm;

/* Sizes that use symbols from index `first_local` on are only bounded. */
BindingForm form_of(Binding binding, int first_local);
BindingForm join_forms(BindingForm a, BindingForm b);
void append_parts(Module *m, Binding binding, BindingForm form, Values *parts);
/* Takes its parts from *cursor, and moves that past them. */
Binding from_parts(BindingForm form, Value *const **cursor);

/* An optional without a value. */
Binding absent_binding(Module *m, ElemType type, bool is_sequence);

#endif

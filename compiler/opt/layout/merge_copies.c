/* view(view(x)) -> reshape(view(x)), where the two do not merge and each would be a copy.
 *
 * A shuffle or a window partition that ends in a transpose then moves each element once. */
#include "opt/layout/views.h"
#include "opt/passes.h"

Value *rule_merge_copies(Node *n)
{
    Value *v = n->out[0];

    if (!is_nested(v) || is_reshape(v) || !fills_shape(v))
        return NULL;

    const Value *inner = n->in[0];
    if (inner->uses > 1 && most_elements(v->shape) >= most_elements(inner->shape))
        return NULL; /* the first copy would stay */
    return in_one_copy(v);
}

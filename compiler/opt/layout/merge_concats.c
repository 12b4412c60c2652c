/* concat(concat(a, b), c) -> concat(a, b, c), along one axis.
 *
 * A list that grows in a Python loop is exported so, and would copy its first parts over and over.
 */
#include "opt/passes.h"
#include "opt/rewrite.h"

enum { MOST_PARTS = 32 }; /* each is a parameter of the kernel */

Value *rule_merge_concats(Node *n)
{
    Values parts = {0};

    for (int i = 0; n->prim == PRIM_CONCAT && i < n->in_count; i++) {
        const Node *inner = sole_producer(n->in[i], PRIM_CONCAT);
        bool merges = inner && inner->axis == n->axis;
        for (int k = 0; k < (merges ? inner->in_count : 1); k++)
            list_add(n->graph->module->arena, &parts, merges ? inner->in[k] : n->in[i]);
    }
    return parts.count > n->in_count && parts.count <= MOST_PARTS
               ? concat(parts.items, parts.count, n->axis)
               : NULL;
}

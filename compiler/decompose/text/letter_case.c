#include "decompose/text/letter_case.h"

#include "decompose/support/tables.h"
#include "decompose/text/letter_cases.inc"

const CaseRun *case_runs(CaseChange change, int *count)
{
    *count = change == TO_LOWER ? COUNT_OF(lowering) : COUNT_OF(raising);
    return change == TO_LOWER ? lowering : raising;
}

Value *change_case(Value *strings, CaseChange change)
{
    Module *m = module_of(strings);
    Call call = new_call(m, "change_case");
    call.routine->can_fail = true;
    Integers firsts = {0}, rest = {0};
    int count;
    const CaseRun *runs = case_runs(change, &count);

    for (int i = 0; i < count; i++) {
        list_add(m->arena, &firsts, runs[i].first);
        list_add(m->arena, &rest, runs[i].last);
        list_add(m->arena, &rest, runs[i].step);
        list_add(m->arena, &rest, runs[i].shift);
    }
    call_input(&call, "x", strings);
    call_input(&call, "firsts", integer_table(m, TYPE_INT32, &firsts));
    call_input(&call, "runs", integer_table(m, TYPE_INT32, &rest));
    call_int(&call, "run_count", count);
    call_size(&call, "count", element_count(strings->shape));
    call_output(&call, "y", strings->type, strings->shape);
    return *finish_call(&call);
}

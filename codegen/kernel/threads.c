#include "kernel/threads.h"

enum { CACHE_LINE = 64 };

void plan_own_scratch(KernelPlan *p, ElemType type, int64_t count, const char *name)
{
    if (!p->has_shares) {
        plan_scratch(p, type, count, name);
        return;
    }
    plan_scratch(p, type, round_up(count, CACHE_LINE / type_bytes(type, 1)) * p->threads,
                 format(p->arena, "all_%s", name));
    LIST_END(p->parameters)[-1].own_name = name;
}

static int64_t share_of(const KernelPlan *p, int64_t count, int64_t piece)
{
    return round_up(ceil_div(count, p->threads), piece);
}

bool shares_evenly(const KernelPlan *p, int64_t count, int64_t piece)
{
    return 0.9 * (double)(share_of(p, count, piece) * p->threads) <= (double)count;
}

static void point_at_own_scratch(Kernel *k, const Parameter *all)
{
    const char *type = c_type(all->operand.type);

    kernel_text(k, format(k->arena, "%s_type", all->own_name), type);
    text_line(&k->body, "%s *%s = &%s[thread * %" PRId64 "];", type, all->own_name,
              all->operand.name, all->count / k->plan->threads);
}

void open_shares(Kernel *k, Dim count, int64_t piece)
{
    const KernelPlan *p = k->plan;

    if (!p->has_shares) {
        kernel_int(k, "SHARE_START", 0);
        kernel_size(k, "SHARE_END", count);
        return;
    }

    Dim share = dim_times(dim_ceil_div(count, dim(p->threads * piece)), piece);
    text_line(&k->body, "OX_PARALLEL(%d, 1)", p->threads);
    text_open(&k->body, "for (int thread = 0; thread < %d; thread++)", p->threads);
    text_line(&k->body, "const int share_start = %s;", times(k, "thread", share));
    text_line(&k->body, "const int share_end = ox_min_i32(%s, %s);", plus(k, "share_start", share),
              size_code(k, count));
    for (const Parameter *a = p->parameters.items; a < LIST_END(p->parameters); a++)
        if (a->own_name)
            point_at_own_scratch(k, a);
    kernel_text(k, "SHARE_START", "share_start");
    kernel_text(k, "SHARE_END", "share_end");
}

void close_shares(Kernel *k)
{
    if (k->plan->has_shares)
        text_close(&k->body);
}

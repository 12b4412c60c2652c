/* The info and bench commands. */
#include <string.h>

#include "base/file.h"
#include "driver/budget.h"
#include "driver/cases/inputs.h"
#include "driver/commands/measure.h"
#include "driver/options/settings.h"
#include "driver/refused_sizes.h"
#include "driver/session.h"

static void publish(Context *context, const Summary *s, const char *(*as_text)(const Summary *))
{
    if (context->options->html) {
        const char *page = summary_html(s);
        write_file(context, context->options->html, page, strlen(page));
    }
    show(context, context->options->json ? summary_json(s) : as_text(s));
}

/* A model that is over its budget is still shown, since that is where to look for savings. */
static void info(Context *context, const Request *request)
{
    const Model *model = load_model(context, request->subject);
    Compilation compilation = {program_settings(context, model, default_stem(context, model)),
                               .facts = constant_facts(context, model)};
    Fit fit = find_best_fit(context, model, &compilation);

    if (!fit.sizes.board)
        fit.sizes = program_sizes(context, fit.program);

    Summary summary = summarize(fit.program, fit.sizes);
    publish(context, &summary, info_text);
    note_refused_sizes(context, fit.program);
    require_fit(context, fit);
}

onnxc_status onnxc_info(onnxc_session *session, const char *model)
{
    return perform(session, info, (Request){.subject = model});
}

static void bench(Context *context, const Request *request)
{
    const Model *model = load_model(context, request->subject);
    InputFacts *facts = constant_facts(context, model);

    if (gives_many_samples(context, model)) {
        facts = read_sample(context, open_given_samples(context, model, facts), 0);
        carry_state(context, model, NULL, facts);
    } else if (context->options->inputs.count) {
        add_given_samples(context, model, facts);
    }

    Summary summary = measure_model(context, model, facts);
    publish(context, &summary, bench_text);
}

onnxc_status onnxc_bench(onnxc_session *session, const char *model)
{
    return perform(session, bench, (Request){.subject = model});
}

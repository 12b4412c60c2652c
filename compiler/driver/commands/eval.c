/* The eval command. */
#include <string.h>

#include "base/file.h"
#include "driver/eval/scoring.h"
#include "driver/session.h"

static void evaluate(Context *context, const Request *request)
{
    Scores scores = score_model(context, request->subject);

    if (context->options->html) {
        const char *page = scores_html(&scores);
        write_file(context, context->options->html, page, strlen(page));
    }
    show(context, context->options->json ? scores_json(&scores) : scores_text(&scores));
}

onnxc_status onnxc_eval(onnxc_session *session, const char *model)
{
    return perform(session, evaluate, (Request){.subject = model});
}

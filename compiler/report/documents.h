/* What the reports' JSON and pages share. */
#ifndef REPORT_DOCUMENTS_H
#define REPORT_DOCUMENTS_H

#include <cjson/cJSON.h>

#include "base/text.h"

/* An empty object, which goes with the arena. */
cJSON *new_document(Arena *arena);
const char *document_text(Arena *arena, const cJSON *root);
/* JSON is UTF-8, and a name in a model need not be. Others come as they would in a message. */
cJSON *name_json(Arena *arena, const char *name);
void add_count(cJSON *object, const char *key, int64_t count);
cJSON *add_object(cJSON *array);

/* A self-contained page, on which the embedded file `body` draws the JSON. */
const char *page_of(Arena *arena, const char *body, const char *json);

#endif

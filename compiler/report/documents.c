#include "report/documents.h"

#include <string.h>

#include "base/embedded.h"

static void delete_json(void *json)
{
    cJSON_Delete(json);
}

cJSON *new_document(Arena *arena)
{
    cJSON *root = cJSON_CreateObject();

    arena_defer(arena, delete_json, root);
    return root;
}

const char *document_text(Arena *arena, const cJSON *root)
{
    char *text = cJSON_Print(root);

    if (!text)
        longjmp(*arena->out_of_memory, 1);
    arena_defer(arena, cJSON_free, text);
    return format(arena, "%s\n", text);
}

cJSON *name_json(Arena *arena, const char *name)
{
    bool is_plain = true;

    for (const char *p = name; *p; p++)
        is_plain &= (unsigned char)*p < 0x80;
    return cJSON_CreateString(is_plain ? name : printable(arena, name));
}

void add_count(cJSON *object, const char *key, int64_t count)
{
    cJSON_AddNumberToObject(object, key, (double)count);
}

cJSON *add_object(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();

    cJSON_AddItemToArray(array, object);
    return object;
}

const char *page_of(Arena *arena, const char *body, const char *json)
{
    static const char marker[] = "SUMMARY_JSON";
    const char *frame = embedded_text("compiler/report/pages/frame.html.in");
    const char *slot = strstr(frame, marker);
    Text out = new_text(arena);

    text_write(&out, frame, (size_t)(slot - frame));
    for (const char *p = json; *p; p++) {
        if (*p == '<') /* it could end the script */
            text_add(&out, "\\u003c");
        else
            text_write(&out, p, 1);
    }
    text_add(&out, slot + strlen(marker));
    text_add(&out, embedded_text(body));
    return out.data;
}

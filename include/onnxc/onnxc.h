/* onnxc as a library. The command line uses nothing else.
 *
 * A session holds options and a listener. The library has no global state and never prints, and
 * each call frees all that it used, whether or not it succeeds. It does not exit, but the libtcc
 * within it does if one of its own allocations fails. */
#ifndef ONNXC_ONNXC_H
#define ONNXC_ONNXC_H

#include <stddef.h>
#include <stdint.h>

#include "onnxc/version.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct onnxc_session onnxc_session;

/* The numbers are the command line's exit statuses. */
typedef enum {
    ONNXC_OK,
    ONNXC_FAILED, /* the model was refused, or outputs differ */
    ONNXC_WRONG_USAGE,
} onnxc_status;

typedef enum {
    ONNXC_NOTE,
    ONNXC_WARNING,
    ONNXC_ERROR,
    ONNXC_OUTPUT,   /* text that was asked for, such as a listing; it brings its own line ends */
    ONNXC_PROGRESS, /* a few words on what is under way, true until the next message */
} onnxc_message_kind;

typedef void (*onnxc_listener)(void *user, onnxc_message_kind kind, const char *text);

typedef struct {
    const char *name;
    const char *value; /* what it takes, for help; NULL for a switch */
    const char *help;
} onnxc_option;

/* NULL if memory runs out. `listener` may be NULL. */
onnxc_session *onnxc_open(onnxc_listener listener, void *user);
void onnxc_close(onnxc_session *session);

/* NULL past the last. */
const onnxc_option *onnxc_option_at(int index);
/* The title of the group that the option opens, or NULL. */
const char *onnxc_option_heading(int index);
/* Sets an option by its name on the command line, without dashes. `value` is NULL for a switch. */
onnxc_status onnxc_set(onnxc_session *session, const char *name, const char *value);

/* Writes `source` and the header beside it. NULL means the model's stem, in the current folder. */
onnxc_status onnxc_compile(onnxc_session *session, const char *model, const char *source);
/* Reports every type error and repair. */
onnxc_status onnxc_check(onnxc_session *session, const char *model);
/* Writes the model with its casts and repairs made explicit. */
onnxc_status onnxc_lower(onnxc_session *session, const char *model, const char *output);
/* Calibrates on the samples of the "data" option, writes a QDQ model, and shows its error. */
onnxc_status onnxc_quantize(onnxc_session *session, const char *model, const char *output);
/* Scores the model on the "data" option, by its labels or against another model. */
onnxc_status onnxc_eval(onnxc_session *session, const char *model);
/* Shows the inputs, outputs and layers, and what they cost. */
onnxc_status onnxc_info(onnxc_session *session, const char *model);
/* Times the model, whole and by layer, and shows the result. */
onnxc_status onnxc_bench(onnxc_session *session, const char *model);
/* Runs the model on the files of the "input" or "data" option, and shows the outputs. If `folder`
 * is not NULL, also writes them there. */
onnxc_status onnxc_run(onnxc_session *session, const char *model, const char *folder);
/* Runs every data set of a case folder, and compares the outputs. */
onnxc_status onnxc_verify(onnxc_session *session, const char *case_folder);
/* Shows the operators, versions and types that compile, as a Markdown table. */
onnxc_status onnxc_list_operators(onnxc_session *session);

/* A compiled model that is ready to run. Unload it before its session is closed. */
typedef struct onnxc_model onnxc_model;

#define ONNXC_MAX_RANK 12

/* An input or an output. Its buffer holds the bytes of ONNX's raw_data. */
typedef struct {
    const char *name;
    const char *type; /* as in "float32" */
    int rank;
    int64_t shape[ONNXC_MAX_RANK]; /* where it varies: of the next input, or of the last output */
    size_t bytes;                  /* at that shape */
    size_t most_bytes;             /* that an output's buffer must have */
    double scale;                  /* 0 unless it is quantised */
    int64_t zero_point;
} onnxc_tensor;

/* Compiles with the session's options as they are now. NULL if that fails. */
onnxc_model *onnxc_load(onnxc_session *session, const char *path);
void onnxc_unload(onnxc_model *model);
/* NULL past the last. */
const onnxc_tensor *onnxc_input_at(const onnxc_model *model, int index);
const onnxc_tensor *onnxc_output_at(const onnxc_model *model, int index);
/* Sets a dimension that is left to run time. Each starts at its upper bound. */
onnxc_status onnxc_resize(onnxc_model *model, const char *dimension, int64_t size);
/* Runs the generated code in a child process or on a board, so that a fault is only an error. */
onnxc_status onnxc_invoke(onnxc_model *model, const void *const *inputs, void *const *outputs);

#ifdef __cplusplus
}
#endif

#endif

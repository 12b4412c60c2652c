/* The library keeps no memory, file, mapping or process, however a call ends.
 *
 * This builds the arena again over an allocator that counts, and fails on demand. The linker then
 * has no use for the library's own. In the sanitised build, ASan covers the other allocators. */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

static long live_blocks, allocations, doomed_allocation;

static void *counted_realloc(void *block, size_t size)
{
    if (++allocations == doomed_allocation)
        return NULL;
    live_blocks += !block;
    return realloc(block, size);
}

static void *counted_calloc(size_t count, size_t size)
{
    if (++allocations == doomed_allocation)
        return NULL;
    live_blocks++;
    return calloc(count, size);
}

static void counted_free(void *block)
{
    live_blocks--;
    free(block);
}

#define calloc counted_calloc
#define realloc counted_realloc
#define malloc(size) counted_realloc(NULL, size)
#define free counted_free
#include "base/arena.c" /* NOLINT(bugprone-suspicious-include) */
#undef calloc
#undef free

#include "base/file.h"
#include "fixture.h"
#include "onnxc/onnxc.h"

#define CASE "tests/cases/local_functions"

typedef struct {
    char source[4096], lowered[4096];
    bool ran_out;
} Trial;

typedef onnxc_status (*Use)(onnxc_session *session, const Trial *trial);

static onnxc_status compile(onnxc_session *session, const Trial *trial)
{
    return onnxc_compile(session, "tests/cases/external_data/model.onnx", trial->source);
}

static onnxc_status lower(onnxc_session *session, const Trial *trial)
{
    return onnxc_lower(session, CASE "/model.onnx", trial->lowered);
}

static onnxc_status verify(onnxc_session *session, const Trial *trial)
{
    (void)trial;
    return onnxc_verify(session, CASE);
}

static onnxc_status describe(onnxc_session *session, const Trial *trial)
{
    (void)trial;
    return onnxc_set(session, "json", NULL) ? ONNXC_FAILED
                                            : onnxc_info(session, CASE "/model.onnx");
}

static onnxc_status load(onnxc_session *session, const Trial *trial)
{
    onnxc_model *model = onnxc_load(session, CASE "/model.onnx");

    (void)trial;
    onnxc_unload(model);
    return model ? ONNXC_OK : ONNXC_FAILED;
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;

    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

/* Anonymous shared mappings go by this name. */
static int count_shared_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;

    for (char line[512]; maps && fgets(line, sizeof line, maps);)
        count += strstr(line, "/dev/zero") != NULL;
    if (maps)
        fclose(maps);
    return count;
}

static void note_message(void *trial, onnxc_message_kind kind, const char *text)
{
    ((Trial *)trial)->ran_out |= kind == ONNXC_ERROR && strstr(text, "out of memory");
}

/* Fails the given allocation, if it is positive. */
static onnxc_status use_and_audit(Use use, Trial *trial, long doomed)
{
    long blocks = live_blocks;
    int files = count_entries("/proc/self/fd");
    onnxc_session *session = onnxc_open(note_message, trial);

    allocations = 0;
    doomed_allocation = doomed;
    trial->ran_out = false;

    onnxc_status status = use(session, trial);
    doomed_allocation = 0;
    onnxc_close(session);
    assert_int_equal(live_blocks, blocks);
    assert_int_equal(count_entries("/proc/self/fd"), files);
    assert_int_equal(count_shared_mappings(), 0);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    enum { MOST_TRIALS = 80 }; /* under ASan, every object is an allocation */
    static const Use uses[] = {compile, lower, verify, describe, load};
    const char *folder = scratch_folder(&((Fixture *)*state)->context);
    Trial trial;

    snprintf(trial.source, sizeof trial.source, "%s/model.c", folder);
    snprintf(trial.lowered, sizeof trial.lowered, "%s/model.onnx", folder);
    for (int i = 0; i < COUNT_OF(uses); i++) {
        assert_int_equal(use_and_audit(uses[i], &trial, 0), ONNXC_OK);

        long needed = allocations;
        int files = count_entries(folder);
        for (long doomed = needed; doomed > 0; doomed -= 1 + needed / MOST_TRIALS) {
            assert_int_equal(use_and_audit(uses[i], &trial, doomed), ONNXC_FAILED);
            assert_true(trial.ran_out);
            assert_int_equal(count_entries(folder), files);
        }
    }
}

static onnxc_status misuse(onnxc_session *session, const Trial *trial)
{
    (void)trial;
    assert_int_equal(onnxc_check(session, CASE "/data.json"), ONNXC_FAILED);
    assert_int_equal(onnxc_compile(session, CASE "/model.onnx", CASE "/no/m.c"), ONNXC_FAILED);
    assert_int_equal(onnxc_verify(session, CASE), ONNXC_OK);
    assert_int_equal(onnxc_set(session, "cc", "false"), ONNXC_OK);
    return onnxc_verify(session, CASE);
}

static void a_session_outlives_its_failures(void **state)
{
    sigset_t blocked;

    (void)state;
    for (int round = 0; round < 3; round++)
        assert_int_equal(use_and_audit(misuse, &(Trial){0}, 0), ONNXC_FAILED);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGINT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(any_allocation_may_fail),
        FIXTURE_TEST(a_session_outlives_its_failures),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What host.py measures generated code against: two runtimes, and multiply-adds alone. */
#include <stdio.h>
#include <stdlib.h>

#include <onnxruntime_c_api.h>

enum { MOST_PORTS = 256, CHAINS = 12, ROUNDS = 10000 };

#if defined(__AVX512F__)
typedef float __attribute__((vector_size(64))) Vector;
#elif defined(__AVX__)
typedef float __attribute__((vector_size(32))) Vector;
#else
typedef float __attribute__((vector_size(16))) Vector;
#endif

const long macs_per_repeat = (long)ROUNDS * CHAINS * (sizeof(Vector) / sizeof(float));

static const OrtApi *ort;
static OrtEnv *environment;
static OrtSession *session;
static const char *names[MOST_PORTS];
static OrtValue *values[MOST_PORTS];
static size_t input_count, port_count;

static void check(OrtStatus *status)
{
    if (!status)
        return;
    fprintf(stderr, "ONNX Runtime: %s\n", ort->GetErrorMessage(status));
    exit(EXIT_FAILURE);
}

/* With all optimisations. */
void load_model(const char *path, size_t inputs, int threads)
{
    OrtSessionOptions *options;

    if (session) {
        ort->ReleaseSession(session);
    } else {
        ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
        check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
    }
    while (port_count)
        ort->ReleaseValue(values[--port_count]);
    input_count = inputs;
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, threads));
    check(ort->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    check(ort->CreateSession(environment, path, options, &session));
    ort->ReleaseSessionOptions(options);
}

/* Inputs come first. The caller keeps `name` and `data` alive. */
void add_port(const char *name, int type, void *data, size_t bytes, const int64_t *shape,
              size_t rank)
{
    OrtMemoryInfo *memory;

    if (port_count == MOST_PORTS)
        check(ort->CreateStatus(ORT_FAIL, "too many inputs and outputs"));
    check(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    check(ort->CreateTensorWithDataAsOrtValue(memory, data, bytes, shape, rank, type,
                                              &values[port_count]));
    ort->ReleaseMemoryInfo(memory);
    names[port_count++] = name;
}

void repeat_onnx_runtime(long repeats)
{
    while (repeats--)
        check(ort->Run(session, NULL, names, (const OrtValue *const *)values, input_count,
                       &names[input_count], port_count - input_count, &values[input_count]));
}

/* OpenVINO is set up in Python, but a small model would feel its loop. */
void repeat_openvino(long repeats, int (*infer)(void *), void *request)
{
    while (repeats--)
        if (infer(request))
            exit(EXIT_FAILURE);
}

/* Enough independent chains to keep every unit busy. */
void repeat_multiply_adds(long repeats)
{
    static volatile Vector unknown;
    Vector sums[CHAINS], factor = unknown;

    for (int i = 0; i < CHAINS; i++)
        sums[i] = unknown;
    for (long round = 0; round < repeats * ROUNDS; round++)
#pragma GCC unroll CHAINS
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++)
        unknown = sums[i];
}

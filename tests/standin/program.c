/* Drives the stand-in. Each argument is a step, NAME or NAME:VALUE; with none it makes three
 * launches. A step that is not listed below launches the kernel NAME with VALUE blocks. It prints
 * every step's result, so that two runs can be compared. */
#include <cuda.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/standin/standin.h"

#define BUFFER_BYTES 4096
#define THREAD_LAUNCHES 300
#define MAX_WORKERS 32

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

struct place {
    CUcontext context;
    CUmodule module;
    CUstream stream;
    CUdeviceptr address;
    unsigned threads;
};

static struct place here = {.threads = 32};
static CUdeviceptr buffer;
static CUstream captured;
static CUgraphExec exec;

static CUresult launch(struct place *place, const char *name, long blocks) {
    CUfunction function;
    void *arguments[] = {&place->address};
    CUresult result = cuModuleGetFunction(&function, place->module, name);
    return result ? result
                  : cuLaunchKernel(function, (unsigned)blocks, 1, 1, place->threads, 1, 1, 0,
                                   place->stream, arguments, NULL);
}

static CUresult use_device(long device) {
    CUresult result = cuDevicePrimaryCtxRetain(&here.context, (CUdevice)device);
    cuCtxSetCurrent(here.context);
    return result ? result : cuModuleLoadData(&here.module, NULL);
}

/* Launch n has n blocks. */
static CUresult count_up(long launches) {
    CUresult result = CUDA_SUCCESS;
    for (long blocks = 1; blocks <= launches && !result; blocks++)
        result = launch(&here, "fill", blocks);
    return result;
}

/* The same without end, slowly enough to keep the database small. */
static CUresult keep_launching(long pause_us) {
    for (long blocks = 1; !launch(&here, "fill", blocks); blocks++)
        sleep_us(pause_us);
    return CUDA_ERROR_UNKNOWN;
}

static void *work(void *data) {
    struct place *place = data;
    cuCtxSetCurrent(place->context);
    for (long i = 1; i <= THREAD_LAUNCHES; i++)
        if (launch(place, "fill", i + 1000 * (long)place->threads) ||
            (i % 50 == 0 && cuCtxSynchronize()))
            return place;
    return NULL;
}

/* Worker n has blocks of n + 1 threads, a stream of its own, and the device n % devices. */
static CUresult use_threads(long count) {
    struct place places[MAX_WORKERS];
    pthread_t workers[MAX_WORKERS];
    CUresult result = CUDA_SUCCESS;
    int devices;
    cuDeviceGetCount(&devices);
    count = MIN(count, MAX_WORKERS);
    for (long i = 0; i < count; i++) {
        CUfunction function;
        use_device(i % devices);
        cuModuleGetFunction(&function, here.module, "fill");
        places[i] = here;
        places[i].threads = (unsigned)i + 1;
        cuStreamCreate(&places[i].stream, 0);
    }
    for (long i = 0; i < count; i++)
        pthread_create(&workers[i], NULL, work, &places[i]);
    for (long i = 0; i < count; i++) {
        void *failed;
        pthread_join(workers[i], &failed);
        result = failed ? CUDA_ERROR_UNKNOWN : result;
    }
    return result;
}

static CUresult begin_capture(void) {
    cuStreamCreate(&here.stream, CU_STREAM_NON_BLOCKING);
    captured = here.stream;
    return cuStreamBeginCapture(here.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static CUresult end_capture(long turns) {
    CUgraph graph;
    CUresult result = cuStreamEndCapture(captured, &graph);
    if (!result)
        standin_loop(graph, (unsigned)turns);
    return result ? result : cuGraphInstantiateWithFlags(&exec, graph, 0);
}

static void *release_later(void *milliseconds) {
    sleep_us((long)milliseconds * 1000);
    standin_release();
    return NULL;
}

static void *launch_once(void *place) {
    cuCtxSetCurrent(here.context);
    launch(place, "fill", 9);
    return NULL;
}

static CUresult in_thread(void *(*run)(void *), void *argument, bool wait) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, argument);
    if (!error)
        error = wait ? pthread_join(thread, NULL) : pthread_detach(thread);
    return error ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static void say_goodbye(void) {
    puts("goodbye");
}

/* The child launches once, and leaves through exit(). */
static CUresult fork_child(void) {
    int status = -1;
    pid_t child = fork();
    if (!child)
        exit((int)launch(&here, "in_child", 1));
    waitpid(child, &status, 0);
    return status ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

/* Whether a launch leaves errno as it was. */
static CUresult check_errno(void) {
    errno = EDOM;
    launch(&here, "fill", 1);
    return errno == EDOM ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

static CUresult take_step(const char *name, long value) {
#define STEP(word, action)                                                                         \
    if (strcmp(name, word) == 0)                                                                   \
    return action
#define DONE(action) (action, CUDA_SUCCESS)
    STEP("device", use_device(value));
    STEP("block", DONE(here.threads = (unsigned)value));
    STEP("offset", DONE(here.address = buffer + (CUdeviceptr)value));
    STEP("default_stream", DONE(here.stream = NULL));
    STEP("new_stream", cuStreamCreate(&here.stream, CU_STREAM_NON_BLOCKING));
    STEP("hold", cuStreamWaitValue32(here.stream, buffer, 1, 0));
    STEP("release", DONE(standin_release()));
    STEP("release_after_ms", in_thread(release_later, (void *)value, false));
    STEP("other_thread", in_thread(launch_once, &here, true));
    STEP("disable", cuGraphNodeSetEnabled(exec, &((CUgraph)exec)->nodes[value], 0));
    STEP("push", DONE(nvtxRangePushA(getenv("RANGE"))));
    STEP("push_wide", DONE(nvtxRangePushW(L"gr\u00f6\u00dfe \U0001f600")));
    STEP("pop", DONE(nvtxRangePop()));
    STEP("atexit", DONE(atexit(say_goodbye)));
    STEP("count_up", count_up(value));
    STEP("keep_launching", keep_launching(value));
    STEP("threads", use_threads(value));
    STEP("sync", cuCtxSynchronize());
    STEP("reset", cuDevicePrimaryCtxReset((CUdevice)value));
    STEP("bad_free", cuMemFree((CUdeviceptr)value));
    STEP("memset", cuMemsetD8Async(buffer, 0, (size_t)value, here.stream));
    STEP("start", cuProfilerStart());
    STEP("stop", cuProfilerStop());
    STEP("capture", begin_capture());
    STEP("end_capture", end_capture(value));
    STEP("graph", exec ? cuGraphLaunch(exec, here.stream) : CUDA_ERROR_INVALID_VALUE);
    STEP("fork", fork_child());
    STEP("errno", check_errno());
    STEP("sleep_ms", DONE(sleep_us(value * 1000)));
    STEP("read", DONE(getchar()));
    STEP("raise", DONE(raise((int)value)));
    STEP("abort", DONE(abort()));
    STEP("exit", DONE(exit((int)value)));
    STEP("_exit", DONE(_exit((int)value)));
    return launch(&here, name, value);
}

static void run_step(const char *step) {
    char name[128];
    const char *colon = strchr(step, ':');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(step, ":"), step);
    printf("%s %d\n", step, take_step(name, colon ? strtol(colon + 1, NULL, 10) : 0));
}

int main(int argc, char **argv) {
    static const char *const usual[] = {"fill:1", "fill:2", "fill:3", "sync"};
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGINT, SIG_DFL);
    if (cuInit(0) || use_device(0) || cuMemAlloc(&buffer, BUFFER_BYTES))
        return EXIT_FAILURE;
    here.address = buffer;
    for (size_t i = 0; argc == 1 && i < COUNT_OF(usual); i++)
        run_step(usual[i]);
    for (int i = 1; i < argc; i++)
        run_step(argv[i]);
    return EXIT_SUCCESS;
}

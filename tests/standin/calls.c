/* The driver calls that the program makes, and that a subscriber sees. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>

#include "tests/standin/standin.h"

const struct tool *standin_tool;

/* A call that a subscriber makes inside another has that one's correlation number. */
static _Thread_local uint32_t depth, correlation;

static struct driver_call enter(uint32_t id, const char *name, const void *arguments) {
    static atomic_uint calls;
    if (!depth++)
        correlation = atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed) + 1;
    struct driver_call call = {id, name, arguments, .correlation = correlation};
    if (standin_tool)
        standin_tool->call(&call, true);
    return call;
}

#define ENTER(name, arguments) enter(CUPTI_DRIVER_TRACE_CBID_##name, #name, arguments)

/* The subscriber may change the result. */
static CUresult leave(struct driver_call call, CUresult result) {
    call.result = result;
    if (standin_tool)
        standin_tool->call(&call, false);
    depth--;
    return call.result;
}

CUresult cuInit(unsigned Flags) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    return standin_setting("STANDIN_DEVICES", 1) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

/* As on a GPU, the launch succeeds and a later call reports the fault. */
static CUresult run(struct grid *grids, size_t count, bool graph, CUstream stream) {
    static atomic_uint last_id;
    CUcontext context = standin_context();
    if (context->fault)
        return context->fault;
    for (size_t i = 0; i < count; i++)
        grids[i].id = atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
    if (standin_tool)
        standin_tool->run(context, grids, count, graph);
    for (size_t i = 0; i < count; i++) {
        const char *name = grids[i].function->name;
        if (strcmp(name, "faulting") == 0)
            context->fault = (CUresult)standin_setting("STANDIN_FAULT", CUDA_ERROR_ILLEGAL_ADDRESS);
        else if (strcmp(name, "waiting") == 0)
            standin_hold(stream);
        standin_time(&grids[i], 0, stream, correlation, graph);
        if (strcmp(name, "releasing") == 0)
            standin_release();
    }
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    cuLaunchKernel_params given = {f,         gridDimX,     gridDimY,  gridDimZ,
                                   blockDimX, blockDimY,    blockDimZ, sharedMemBytes,
                                   hStream,   kernelParams, extra};
    struct driver_call call = ENTER(cuLaunchKernel, &given);
    struct grid grid = {f, gridDimX, blockDimX, *(CUdeviceptr *)kernelParams[0]};
    if (!gridDimX || !blockDimX || blockDimX > MAX_THREADS)
        return leave(call, CUDA_ERROR_INVALID_VALUE);
    return leave(call,
                 standin_capture(hStream, &grid) ? CUDA_SUCCESS : run(&grid, 1, false, hStream));
}

CUresult cuCtxSynchronize(void) {
    struct driver_call call = ENTER(cuCtxSynchronize, NULL);
    standin_wait_idle();
    return leave(call, standin_context()->fault);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    cuStreamBeginCapture_v2_params given = {hStream, mode};
    struct driver_call call = ENTER(cuStreamBeginCapture_v2, &given);
    standin_begin_capture(hStream);
    return leave(call, CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    cuStreamEndCapture_params given = {hStream, phGraph};
    struct driver_call call = ENTER(cuStreamEndCapture, &given);
    *phGraph = standin_end_capture();
    return leave(call, *phGraph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
    cuGraphInstantiateWithFlags_params given = {phGraphExec, hGraph, flags};
    struct driver_call call = ENTER(cuGraphInstantiateWithFlags, &given);
    *phGraphExec = (CUgraphExec)hGraph;
    return leave(call, CUDA_SUCCESS);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    cuGraphLaunch_params given = {hGraphExec, hStream};
    struct driver_call call = ENTER(cuGraphLaunch, &given);
    CUgraph graph = (CUgraph)hGraphExec;
    struct grid grids[MAX_NODES];
    size_t count = 0;
    for (size_t i = 0; i < graph->count; i++)
        if (!graph->nodes[i].disabled)
            grids[count++] = graph->nodes[i].grid;
    return leave(call, run(grids, count, true, hStream));
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled) {
    cuGraphNodeSetEnabled_params given = {hGraphExec, hNode, isEnabled};
    struct driver_call call = ENTER(cuGraphNodeSetEnabled, &given);
    hNode->disabled = !isEnabled;
    return leave(call, CUDA_SUCCESS);
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags) {
    cuStreamWaitValue32_v2_params given = {stream, addr, value, flags};
    struct driver_call call = ENTER(cuStreamWaitValue32_v2, &given);
    standin_hold(stream);
    return leave(call, CUDA_SUCCESS);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    cuMemsetD8Async_params given = {dstDevice, uc, N, hStream};
    struct driver_call call = ENTER(cuMemsetD8Async, &given);
    standin_time(NULL, N, hStream, correlation, false);
    return leave(call, CUDA_SUCCESS);
}

/* Allocations lie far apart, and have no memory behind them. */
CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    static atomic_ullong next = 0x500000000000;
    *dptr = atomic_fetch_add(&next, 1U << 30);
    if (standin_tool && standin_tool->allocated)
        standin_tool->allocated(*dptr, bytesize);
    return CUDA_SUCCESS;
}

/* It knows no pointer, so it always fails. */
CUresult cuMemFree(CUdeviceptr dptr) {
    cuMemFree_v2_params given = {dptr};
    return leave(ENTER(cuMemFree_v2, &given), CUDA_ERROR_INVALID_VALUE);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active) {
    cuDevicePrimaryCtxGetState_params given = {dev, flags, active};
    *flags = 0;
    *active = 1;
    return leave(ENTER(cuDevicePrimaryCtxGetState, &given), CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
    cuDevicePrimaryCtxReset_v2_params given = {dev};
    struct driver_call call = ENTER(cuDevicePrimaryCtxReset_v2, &given);
    CUcontext context;
    cuDevicePrimaryCtxRetain(&context, dev);
    if (standin_tool)
        standin_tool->context_ends(context);
    context->fault = CUDA_SUCCESS;
    context->module.context = NULL;
    return leave(call, CUDA_SUCCESS);
}

/* The cubin's bytes do not outlive the callback. */
static void announce(CUmodule module) {
    const size_t most = 1 << 20;
    const char *path = getenv("STANDIN_CUBIN");
    FILE *file = path ? fopen(path, "re") : NULL;
    char *bytes = file ? malloc(most) : NULL;
    standin_tool->module_loaded(module, bytes, bytes ? fread(bytes, 1, most, file) : 0);
    free(bytes);
    if (file)
        fclose(file);
}

/* A context has one module, which has every function that is asked of it. Not thread-safe. */
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    (void)image;
    CUcontext context = standin_context();
    bool loaded = context->module.context;
    *module = &context->module;
    context->module.context = context;
    if (!loaded && standin_tool)
        announce(*module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    static struct CUfunc_st gap = {"sectorlens_gap"}; /* loaded while other threads launch */
    size_t at = 0;
    *hfunc = &gap;
    if (strcmp(name, gap.name) == 0)
        return CUDA_SUCCESS;
    while (at < hmod->function_count && strcmp(hmod->functions[at].name, name) != 0)
        at++;
    if (at == MAX_FUNCTIONS)
        return CUDA_ERROR_NOT_FOUND;
    *hfunc = &hmod->functions[at];
    if (at == hmod->function_count) {
        snprintf((*hfunc)->name, sizeof(*hfunc)->name, "%s", name);
        (*hfunc)->module = hmod;
        hmod->function_count++;
    }
    return CUDA_SUCCESS;
}

CUresult cuProfilerStart(void);
CUresult cuProfilerStart(void) {
    return leave(ENTER(cuProfilerStart, NULL), CUDA_SUCCESS);
}

CUresult cuProfilerStop(void);
CUresult cuProfilerStop(void) {
    return leave(ENTER(cuProfilerStop, NULL), CUDA_SUCCESS);
}

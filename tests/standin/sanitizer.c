/* The Sanitizer API. Device memory is host memory that cannot be reached after a fault. */
#include <sanitizer_callbacks.h>
#include <sanitizer_memory.h>
#include <sanitizer_patching.h>
#include <unistd.h>

#include "tests/standin/standin.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define ALIGNMENT ((size_t)256)
#define NEVER_SET UINT64_MAX

static Sanitizer_CallbackFunc subscribed;
static pid_t subscribing_process;
static void *tables[MAX_DEVICES];

static void on_call(struct driver_call *call, bool entering) {
    Sanitizer_CallbackData data = {.callbackSite =
                                       entering ? SANITIZER_API_ENTER : SANITIZER_API_EXIT,
                                   .functionName = call->name,
                                   .functionParams = call->arguments,
                                   .functionReturnValue = &call->result,
                                   .context = standin_context()};
    subscribed(NULL, SANITIZER_CB_DOMAIN_DRIVER_API, call->id, &data);
}

static void trace(struct grid grid, uint64_t settings) {
    for (unsigned turn = 0; turn < MAX(grid.turns, 1); turn++)
        standin_trace(&grid, settings);
    grid.id += UINT32_MAX / 2;
    grid.blocks = CHILD_BLOCKS;
    if (strstr(grid.function->name, "parent"))
        standin_trace(&grid, settings);
}

/* All nodes of a graph run with the last one's callback data, and patched code that was given none
 * faults. */
static _Thread_local bool
    in_launch; /* where the real driver holds a lock that loading code needs */

static void on_run(CUcontext context, const struct grid *grids, size_t count, bool graph) {
    uint64_t settings = NEVER_SET;
    for (size_t i = 0; i < count; i++) {
        Sanitizer_GraphNodeLaunchData node = {.nodeType = CU_GRAPH_NODE_TYPE_KERNEL};
        node.launchData = (Sanitizer_LaunchData){.context = context,
                                                 .module = &context->module,
                                                 .function = grids[i].function,
                                                 .functionName = grids[i].function->name,
                                                 .gridId = grids[i].id,
                                                 .gridDim_x = grids[i].blocks,
                                                 .gridDim_y = 1,
                                                 .gridDim_z = 1,
                                                 .blockDim_x = grids[i].threads,
                                                 .blockDim_y = 1,
                                                 .blockDim_z = 1,
                                                 .hLaunch = (Sanitizer_LaunchHandle)&settings};
        in_launch = !graph;
        if (graph)
            subscribed(NULL, SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN,
                       &node);
        else
            subscribed(NULL, SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN,
                       &node.launchData);
        in_launch = false;
    }
    for (size_t i = 0; context->module.patched && settings && i < count; i++) {
        if (settings == NEVER_SET)
            context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        else
            trace(grids[i], settings);
    }
}

static void on_context_end(CUcontext context) {
    Sanitizer_ResourceContextData data = {.context = context};
    subscribed(NULL, SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
               &data);
    free(tables[context->device]);
    tables[context->device] = NULL;
    context->module.patched = false;
    subscribed(NULL, SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_FINISHED,
               &data);
}

static void on_module(CUmodule module, const char *cubin, size_t size) {
    Sanitizer_ResourceModuleData data = {
        .context = module->context, .module = module, .pCubin = cubin, .cubinSize = size};
    subscribed(NULL, SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_LOADED, &data);
}

static void on_allocation(CUdeviceptr address, size_t size) {
    subscribed(NULL, SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC,
               &(Sanitizer_ResourceMemoryData){.address = address, .size = size});
}

/* What the real library imports. The thread sanitizer would replace a call of atexit. */
int cxa_atexit(void (*function)(void *), void *argument, void *library) __asm__("__cxa_atexit");
extern void *dso_handle __asm__("__dso_handle");

/* In a forked child, the real library's exit handler ruins the parent's GPU state. */
static void on_exit_of_any_process(void *unused) {
    if (getpid() != subscribing_process)
        abort();
}

SanitizerResult sanitizerSubscribe(Sanitizer_SubscriberHandle *subscriber,
                                   Sanitizer_CallbackFunc callback, void *userdata) {
    static const struct tool tool = {on_call, on_run, on_context_end, on_module, on_allocation};
    SanitizerResult result = (SanitizerResult)standin_setting("STANDIN_SUBSCRIBE_ERROR", 0);
    *subscriber = NULL;
    subscribed = callback;
    subscribing_process = getpid();
    cxa_atexit(on_exit_of_any_process, NULL, &dso_handle);
    standin_tool = result ? NULL : &tool;
    return result;
}

SanitizerResult sanitizerGetResultString(SanitizerResult result, const char **str) {
    *str = "SANITIZER_ERROR_STAND_IN";
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerEnableDomain(uint32_t enable, Sanitizer_SubscriberHandle subscriber,
                                      Sanitizer_CallbackDomain domain) {
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerEnableCallback(uint32_t enable, Sanitizer_SubscriberHandle subscriber,
                                        Sanitizer_CallbackDomain domain,
                                        Sanitizer_CallbackId cbid) {
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerAddPatches(const void *image, CUcontext ctx) {
    return (SanitizerResult)standin_setting("STANDIN_ADD_ERROR", 0);
}

SanitizerResult sanitizerAddPatchesFromFile(const char *filename, CUcontext ctx) {
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerPatchInstructions(Sanitizer_InstructionId instructionId, CUmodule module,
                                           const char *deviceCallbackName) {
    const char *refused = getenv("STANDIN_REFUSED_PATCH");
    return refused && strcmp(refused, deviceCallbackName) == 0 ? SANITIZER_ERROR_NOT_SUPPORTED
                                                               : SANITIZER_SUCCESS;
}

SanitizerResult sanitizerPatchModule(CUmodule module) {
    SanitizerResult result = (SanitizerResult)standin_setting("STANDIN_PATCH_ERROR", 0);
    standin_wait_idle();
    module->patched = !result;
    return result;
}

SanitizerResult sanitizerUnpatchModule(CUmodule module) {
    standin_wait_idle();
    module->patched = false;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerSetLaunchCallbackData(Sanitizer_LaunchHandle launch, CUfunction kernel,
                                               Sanitizer_StreamHandle stream,
                                               const void *userdata) {
    *(uint64_t *)launch = (uintptr_t)userdata;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerGetFunctionPcAndSize(CUmodule module, const char *functionName,
                                              uint64_t *pc, uint64_t *size) {
    if (in_launch)
        abort(); /* the real one may never return */
    *pc = standin_code_address(functionName);
    *size = 1 << 20;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerAlloc(CUcontext ctx, void **devPtr, size_t size) {
    standin_disturb_capture();
    *devPtr = tables[ctx->device] = aligned_alloc(ALIGNMENT, roundup(size, ALIGNMENT));
    return *devPtr ? SANITIZER_SUCCESS : SANITIZER_ERROR_OUT_OF_MEMORY;
}

/* A stream's handle is its context. */
SanitizerResult sanitizerGetStreamHandle(CUcontext ctx, CUstream stream,
                                         Sanitizer_StreamHandle *hStream) {
    *hStream = (Sanitizer_StreamHandle)ctx;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerStreamSynchronize(Sanitizer_StreamHandle stream) {
    standin_disturb_capture();
    return ((CUcontext)stream)->fault ? SANITIZER_ERROR_UNKNOWN : SANITIZER_SUCCESS;
}

SanitizerResult sanitizerMemset(void *devPtr, int value, size_t count,
                                Sanitizer_StreamHandle stream) {
    SanitizerResult result = sanitizerStreamSynchronize(stream);
    if (!result)
        memset(devPtr, value, count);
    return result;
}

SanitizerResult sanitizerMemcpyDeviceToHost(void *dst, void *src, size_t count,
                                            Sanitizer_StreamHandle stream) {
    SanitizerResult result = sanitizerStreamSynchronize(stream);
    if (!result)
        memcpy(dst, src, count);
    return result;
}

SanitizerResult sanitizerMemcpyHostToDeviceAsync(void *dst, void *src, size_t count,
                                                 Sanitizer_StreamHandle stream) {
    return sanitizerMemcpyDeviceToHost(dst, src, count, stream);
}

/* NOLINTEND(misc-unused-parameters) */

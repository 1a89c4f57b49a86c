#include "collector/program/calls.h"

#include <cupti.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "collector/journal.h"
#include "collector/origins/origins.h"
#include "collector/tracking/launches.h"
#include "collector/tracking/selection.h"

#define RUNTIME(name) CUPTI_RUNTIME_TRACE_CBID_##name
#define CUDA_13_LAUNCH 505 /* __cudaLaunchKernel, which older headers lack; its twin follows */

const uint32_t runtime_call_ids[] = {RUNTIME(cudaLaunchKernel_v7000),
                                     RUNTIME(cudaLaunchKernel_ptsz_v7000),
                                     CUDA_13_LAUNCH,
                                     CUDA_13_LAUNCH + 1,
                                     RUNTIME(cudaLaunchCooperativeKernel_v9000),
                                     RUNTIME(cudaLaunchCooperativeKernel_ptsz_v9000),
                                     RUNTIME(cudaLaunchKernelExC_v11060),
                                     RUNTIME(cudaLaunchKernelExC_ptsz_v11060),
                                     RUNTIME(cudaFree_v3020),
                                     RUNTIME(cudaFreeHost_v3020),
                                     RUNTIME(cudaFreeAsync_v11020),
                                     RUNTIME(cudaFreeAsync_ptsz_v11020),
                                     RUNTIME(cudaMemcpy_v3020),
                                     RUNTIME(cudaMemcpy_ptds_v7000),
                                     RUNTIME(cudaMemcpyAsync_v3020),
                                     RUNTIME(cudaMemcpyAsync_ptsz_v7000),
                                     RUNTIME(cudaMemcpy2D_v3020),
                                     RUNTIME(cudaMemcpy2D_ptds_v7000),
                                     RUNTIME(cudaMemcpy2DAsync_v3020),
                                     RUNTIME(cudaMemcpy2DAsync_ptsz_v7000),
                                     RUNTIME(cudaMemcpy3D_v3020),
                                     RUNTIME(cudaMemcpy3D_ptds_v7000),
                                     RUNTIME(cudaMemcpyToSymbol_v3020),
                                     RUNTIME(cudaMemcpyToSymbol_ptds_v7000),
                                     RUNTIME(cudaMemcpyFromSymbol_v3020),
                                     RUNTIME(cudaMemcpyFromSymbol_ptds_v7000)};
const size_t runtime_call_count = COUNT_OF(runtime_call_ids);

enum role {
    UNSEEN,
    OTHER,
    LAUNCH,
    LAUNCH_EX,
    LAUNCH_GRAPH,
    LAUNCH_OLD,
    BEGIN_CAPTURE,
    END_CAPTURE,
    INSTANTIATE,
    UPDATE_GRAPH,
    EDIT_GRAPH,
    EDIT_KERNEL_NODE,
    ENABLE_NODE,
    DESTROY_GRAPH,
    PROFILER_START,
    PROFILER_STOP,
    UNLOAD,
    RELEASE_DEVICE,
    RESET_DEVICE,
    DESTROY_CONTEXT,
    ASK_FOR_CONTEXT,
    HOLD,
    WAIT,
    COPY,
    MEMSET,
    FREE
};

/* The first prefix that fits gives a call's role, whatever its version or stream suffix. */
static const struct {
    const char *prefix;
    enum role role;
} roles[] = {
    {"cuLaunchKernelEx", LAUNCH_EX},
    {"cuLaunchKernel", LAUNCH},
    {"cuLaunchCooperativeKernelMulti", LAUNCH_OLD},
    {"cuLaunchCooperativeKernel", LAUNCH},
    {"cuLaunchHostFunc", OTHER},
    {"cuLaunch", LAUNCH_OLD},
    {"cuGraphLaunch", LAUNCH_GRAPH},
    {"cuStreamBeginCapture", BEGIN_CAPTURE},
    {"cuStreamEndCapture", END_CAPTURE},
    {"cuGraphInstantiate", INSTANTIATE},
    {"cuGraphExecUpdate", UPDATE_GRAPH},
    {"cuGraphExecKernelNodeSet", EDIT_KERNEL_NODE},
    {"cuGraphExecNodeSet", EDIT_GRAPH},
    {"cuGraphExecChildGraphNodeSet", EDIT_GRAPH},
    {"cuGraphNodeSetEnabled", ENABLE_NODE},
    {"cuGraphExecDestroy", DESTROY_GRAPH},
    {"cuProfilerStart", PROFILER_START},
    {"cuProfilerStop", PROFILER_STOP},
    {"cuModuleUnload", UNLOAD},
    {"cuLibraryUnload", UNLOAD},
    {"cuDevicePrimaryCtxRelease", RELEASE_DEVICE},
    {"cuDevicePrimaryCtxReset", RESET_DEVICE},
    {"cuDevicePrimaryCtxGetState", ASK_FOR_CONTEXT},
    {"cuCtxDestroy", DESTROY_CONTEXT},
    {"cuStreamWaitValue", HOLD},
    {"cuStreamBatchMemOp", HOLD},
    {"cuCtxSynchronize", WAIT},
    {"cuStreamSynchronize", WAIT},
    {"cuEventSynchronize", WAIT},
    {"cuStreamQuery", WAIT},
    {"cuEventQuery", WAIT},
    {"cuMemcpy", COPY},
    {"cuMemset", MEMSET},
    {"cuMemFree", FREE},
    {"cudaLaunchKernelEx", LAUNCH_EX},
    {"cudaLaunch", LAUNCH},
    {"__cudaLaunch", LAUNCH},
    {"cudaMemcpy", COPY},
    {"cudaFree", FREE},
};

static enum role role_of(const struct api_call *call) {
    static _Atomic unsigned char known[2][2048];
    _Atomic unsigned char *slot =
        &known[call->runtime][call->id < COUNT_OF(known[0]) ? call->id : 0];
    enum role role = call->id < COUNT_OF(known[0]) ? *slot : UNSEEN;
    if (role != UNSEEN)
        return role;
    role = OTHER;
    for (size_t i = COUNT_OF(roles); call->name && i--;)
        if (strncmp(call->name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            role = roles[i].role;
    *slot = (unsigned char)role;
    return role;
}

static _Thread_local struct {
    bool busy;          /* in our own code, whose CUDA calls are not the program's */
    unsigned depth;     /* of driver calls: the profiler makes its own inside a launch */
    bool in_runtime;    /* in a runtime call, which will report a failure by its own name */
    bool driver_launch; /* that runtime call has reached a launch in the driver */
} thread;

static CUstream real_stream(const struct api_call *call, CUstream stream) {
    return !stream && strstr(call->name, "_ptsz") ? CU_STREAM_PER_THREAD : stream;
}

/* Programmatic dependent launch. */
static bool may_start_early(const CUlaunchConfig *config) {
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed)
            return true;
    return false;
}

static struct call describe_launch(const struct api_call *call, enum role role) {
    struct call launch = {0};
    if (role == LAUNCH) { /* the cooperative launch's arguments begin alike */
        const cuLaunchKernel_params *given = call->arguments;
        launch = (struct call){.function = given->f,
                               .stream = given->hStream,
                               .shared_bytes = given->sharedMemBytes,
                               .arguments = given->kernelParams,
                               .extra = strstr(call->name, "Cooperative") ? NULL : given->extra,
                               .shape = {{given->gridDimX, given->gridDimY, given->gridDimZ},
                                         {given->blockDimX, given->blockDimY, given->blockDimZ}}};
    } else if (role == LAUNCH_EX) {
        const cuLaunchKernelEx_params *given = call->arguments;
        const CUlaunchConfig config = given->config ? *given->config : (CUlaunchConfig){0};
        launch = (struct call){.function = given->f,
                               .stream = config.hStream,
                               .starts_early = may_start_early(&config),
                               .shared_bytes = config.sharedMemBytes,
                               .arguments = given->kernelParams,
                               .extra = given->extra,
                               .shape = {{config.gridDimX, config.gridDimY, config.gridDimZ},
                                         {config.blockDimX, config.blockDimY, config.blockDimZ}}};
    } else if (role == LAUNCH_GRAPH) {
        const cuGraphLaunch_params *given = call->arguments;
        launch = (struct call){.exec = given->hGraph, .is_graph = true, .stream = given->hStream};
    } else { /* cuLaunch and cuLaunchGrid take their block shape from hidden state */
        launch.unsupported = true;
        launch.function = strstr(call->name, "Multi") ? NULL : *(const CUfunction *)call->arguments;
    }
    launch.stream = real_stream(call, launch.stream);
    launch.correlation = call->correlation;
    return launch;
}

static void driver_enter(const struct api_call *call, enum role role) {
    const cuGraphInstantiateWithFlags_params *instantiate =
        call->arguments; /* all forms begin alike */
    switch (role) {
    case LAUNCH:
    case LAUNCH_EX:
    case LAUNCH_GRAPH:
    case LAUNCH_OLD:
        thread.driver_launch = true;
        launch_enter(call->context, describe_launch(call, role));
        break;
    case BEGIN_CAPTURE:
        contexts_capture_begins(call->context);
        break;
    case INSTANTIATE:
        launch_expect_graph(call->context, instantiate->hGraph);
        break;
    case ASK_FOR_CONTEXT: /* as PyTorch does before each backward pass */
        origins_expect_backward();
        break;
    case HOLD:
        context_expect_hold(call->context);
        break;
    case UNLOAD:
        contexts_code_unloads();
        break;
    case RELEASE_DEVICE:
        contexts_release_begins();
        break;
    case RESET_DEVICE:
        contexts_drain_device(*(const CUdevice *)call->arguments);
        break;
    case DESTROY_CONTEXT:
        context_end(*(const CUcontext *)call->arguments);
        break;
    default:
        break;
    }
}

/* The oldest forms of the call have no flags. */
static uint64_t instantiation_flags(const struct api_call *call) {
    if (strstr(call->name, "WithFlags"))
        return ((const cuGraphInstantiateWithFlags_params *)call->arguments)->flags;
    if (strstr(call->name, "WithParams"))
        return ((const cuGraphInstantiateWithParams_params *)call->arguments)
            ->instantiateParams->flags;
    return 0;
}

/* The call's first version has a shorter struct, whose function is never NULL, so the members that
 * it lacks are not read. */
static void kernel_node_changed(const cuGraphExecKernelNodeSetParams_v2_params *edit) {
    graphs_node_changed(edit->hGraphExec, edit->hNode, edit->nodeParams);
}

static void driver_succeeded(const struct api_call *call, enum role role) {
    const cuGraphInstantiateWithFlags_params *instantiate = call->arguments;
    const cuGraphExecUpdate_params *update = call->arguments; /* every edit begins with the exec */
    const cuGraphNodeSetEnabled_params *enabling = call->arguments;
    switch (role) {
    case INSTANTIATE:
        if (instantiation_flags(call) & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
            graphs_saw_device_graph();
        graphs_destroyed(*instantiate->phGraphExec); /* one that went with its context */
        graphs_instantiated(*instantiate->phGraphExec, instantiate->hGraph);
        break;
    case UPDATE_GRAPH:
        graphs_instantiated(update->hGraphExec, update->hGraph);
        break;
    case EDIT_GRAPH:
        graphs_edited(update->hGraphExec);
        break;
    case EDIT_KERNEL_NODE:
        kernel_node_changed(call->arguments);
        break;
    case ENABLE_NODE:
        graphs_node_enabled(enabling->hGraphExec, enabling->hNode, enabling->isEnabled);
        break;
    case DESTROY_GRAPH:
        graphs_destroyed(update->hGraphExec);
        break;
    case PROFILER_START:
    case PROFILER_STOP:
        selection_set_started(role == PROFILER_START);
        break;
    case WAIT:
    case COPY:
    case FREE:
        if (role == WAIT || !strstr(call->name, "Async"))
            context_program_waited(call->context,
                                   strncmp(call->name, "cuCtx", strlen("cuCtx")) == 0);
        break;
    default:
        break;
    }
}

static void report_failed_call(const struct api_call *call, enum role role, int result) {
    char code[64];
    char detail[64] = "";
    driver_error_name(result, code, sizeof code);
    if (role == FREE && call->arguments)
        snprintf(detail, sizeof detail, "pointer %p", *(void *const *)call->arguments);
    journal_event("failed_call", 0, call->name, code, *detail ? detail : NULL);
}

static void driver_leave(const struct api_call *call, enum role role) {
    int *result = call->result;
    if (role >= LAUNCH && role <= LAUNCH_OLD) {
        launch_leave(call->name, result);
        return;
    }
    if (role == RELEASE_DEVICE)
        contexts_release_ends();
    bool capture_ended = *result == CUDA_SUCCESS ||
                         *result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                         *result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    if ((role == BEGIN_CAPTURE && *result != CUDA_SUCCESS) ||
        (role == END_CAPTURE && capture_ended))
        contexts_capture_ends();
    if (*result == CUDA_SUCCESS)
        driver_succeeded(call, role);
    else if (driver_error_is_fault(*result))
        context_saw_fault(call->context, *result, call->name);
    else if ((role == COPY || role == FREE) && !thread.in_runtime)
        report_failed_call(call, role, *result);
}

/* How the runtime's launch calls begin; it declares them in C++ only. */
struct runtime_launch {
    const void *function;
    struct shape shape;
};

static void runtime_leave(const struct api_call *call, enum role role) {
    int result = *(const int *)call->result;
    if (!result)
        return;
    if ((role == COPY || role == FREE) && !driver_error_is_fault(result) &&
        result != CUDA_ERROR_DEINITIALIZED)
        report_failed_call(call, role, result);
    if ((role != LAUNCH && role != LAUNCH_EX) || thread.driver_launch)
        return;
    struct call launch = {.kernel = kernel_named(*call->symbol), .origin = origin_here()};
    const struct runtime_launch *given = call->arguments;
    if (given && role == LAUNCH)
        launch.shape = given->shape;
    else if (given && given->function) /* here a cudaLaunchConfig_t, which begins with the shape */
        launch.shape = *(const struct shape *)given->function;
    launch_refused(&launch, result);
}

static void dispatch(const struct api_call *call, enum role role) {
    if (!call->runtime && (role == COPY || role == MEMSET) && instrument->follower)
        instrument->follower->transfer(call);
    if (call->runtime) {
        if (!call->entering)
            runtime_leave(call, role);
        thread.in_runtime = call->entering;
        thread.driver_launch = false;
    } else if (call->entering) {
        driver_enter(call, role);
    } else {
        driver_leave(call, role);
    }
}

void calls_observe(const struct api_call *call) {
    if (thread.busy)
        return;
    if (!call->runtime && call->entering && thread.depth++)
        return;
    if (!call->runtime && !call->entering && (!thread.depth || --thread.depth))
        return;
    enum role role = role_of(call);
    bool quiet = role == OTHER && (call->entering || !call->result || !*(const int *)call->result);
    if (quiet || (!collecting && !launch_in_progress()))
        return;
    int saved_errno = errno;
    thread.busy = true;
    dispatch(call, role);
    thread.busy = false;
    errno = saved_errno;
}

bool calls_are_ours(void) {
    return thread.busy;
}

void calls_disown_thread(void) {
    thread.busy = true;
}

void calls_context_ends(CUcontext context) {
    if (thread.busy || !collecting)
        return;
    int saved_errno = errno;
    thread.busy = true;
    context_end(context);
    thread.busy = false;
    errno = saved_errno;
}

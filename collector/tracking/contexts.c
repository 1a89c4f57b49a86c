#include "collector/tracking/contexts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/journal.h"

#define MAX_DEVICES 64
#define MARKER_SLOTS ((size_t)32768) /* more than one drain can have waiting */
#define EXIT_PATIENCE (2 * SECOND)

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct context *) contexts; /* only grows; a destroyed context's entry is reused */
static struct device devices[MAX_DEVICES];
static bool device_known[MAX_DEVICES];
static atomic_int captures;
static atomic_uint unloads;
static atomic_bool any_fault;

static void describe_device(struct device *device, CUdevice ordinal) {
#define ATTRIBUTE(name) driver_attribute(ordinal, CU_DEVICE_ATTRIBUTE_##name)
    struct row row = {
        .type = ROW_DEVICE,
        .device = {.device = ordinal,
                   .multiprocessors = ATTRIBUTE(MULTIPROCESSOR_COUNT),
                   .l2_bytes = ATTRIBUTE(L2_CACHE_SIZE),
                   .watchdog = ATTRIBUTE(KERNEL_EXEC_TIMEOUT),
                   .sm_clock_khz = ATTRIBUTE(CLOCK_RATE),
                   .memory_clock_khz = ATTRIBUTE(MEMORY_CLOCK_RATE),
                   .memory_bus_bits = ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH),
                   .threads_per_sm = ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR),
                   .blocks_per_sm = ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR),
                   .registers_per_sm = ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR),
                   .shared_bytes_per_sm = ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)}};
    driver.cuDeviceGetName(row.device.name, sizeof row.device.name - 1, ordinal);
    snprintf(row.device.compute_capability, sizeof row.device.compute_capability, "%d.%d",
             ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR), ATTRIBUTE(COMPUTE_CAPABILITY_MINOR));
#undef ATTRIBUTE
    journal_post(&row, 0);
    pthread_mutex_init(&device->lock, NULL);
    device->ordinal = ordinal;
    device_known[ordinal] = true;
}

static struct context *find(CUcontext handle, const struct device *device) {
    struct context *context = contexts;
    while (context && (context->handle != handle || (device && context->device != device)))
        context = context->next;
    return context;
}

static struct context *add(CUcontext handle) {
    CUdevice ordinal;
    if (driver.cuCtxGetDevice(&ordinal) != CUDA_SUCCESS || ordinal < 0 || ordinal >= MAX_DEVICES)
        return NULL;
    pthread_mutex_lock(&list_lock);
    if (!device_known[ordinal])
        describe_device(&devices[ordinal], ordinal);
    struct context *context = find(handle, NULL);
    context = context ? context : find(NULL, &devices[ordinal]);
    if (!context && (context = calloc(1, sizeof *context))) {
        context->device = &devices[ordinal];
        context->next = contexts;
        contexts = context;
    }
    if (context)
        context->handle = handle;
    pthread_mutex_unlock(&list_lock);
    return context;
}

static struct context *lock_existing(CUcontext handle) {
    struct context *context = handle ? find(handle, NULL) : NULL;
    if (context)
        pthread_mutex_lock(&context->device->lock);
    return context;
}

/* The memory is ours, not the driver's, so that it outlives a faulted context. */
static void map_markers(struct context *context) {
    const size_t bytes = MARKER_SLOTS * sizeof *context->markers;
    if (!context->markers && !(context->markers = driver_host_pages(bytes)))
        return;
    memset(context->markers, 0, bytes);
    if (driver.cuMemHostRegister(context->markers, bytes, CU_MEMHOSTREGISTER_DEVICEMAP) ||
        driver.cuMemHostGetDevicePointer(&context->markers_on_device, context->markers, 0))
        context->markers_on_device = 0;
}

struct context *context_lock(CUcontext handle) {
    struct context *context = lock_existing(handle);
    if (!context && handle && add(handle))
        context = lock_existing(handle);
    if (context && !context->markers_on_device && !context->last_marker && !captures)
        map_markers(context);
    return context;
}

void context_unlock(struct context *context) {
    pthread_mutex_unlock(&context->device->lock);
}

/* This loads the kernel, as its launch is about to. */
static void describe_function(struct function *function, CUfunction handle) {
    function->kernel = kernel_of(handle);
    function->resources = kernel_resources(handle);
}

struct function *context_function(struct context *context, CUfunction handle) {
    unsigned now = unloads;
    if (context->unloads != now) /* a new function may have an old one's handle */
        map_clear(&context->functions, free);
    context->unloads = now;
    struct function *function =
        map_obtain(&context->functions, (uintptr_t)handle, sizeof *function);
    if (function && !function->kernel)
        describe_function(function, handle);
    return function;
}

void contexts_code_unloads(void) {
    unloads++;
}

/* Returns 0, which counts as reached, where the GPU cannot write markers. */
uint32_t context_mark(struct context *context, CUstream stream) {
    uint32_t marker = ++context->last_marker;
    CUdeviceptr slot = context->markers_on_device + marker % MARKER_SLOTS * sizeof marker;
    if (!context->markers_on_device)
        return 0;
    CUresult result = driver.cuStreamWriteValue32(stream, slot, marker, 0);
    return !result || driver_error_is_fault((int)result) ? marker : 0;
}

bool context_reached(const struct context *context, uint32_t marker) {
    return !marker ||
           (int32_t)(__atomic_load_n(&context->markers[marker % MARKER_SLOTS], __ATOMIC_ACQUIRE) -
                     marker) >= 0;
}

bool context_wait_for(struct context *context, uint32_t marker, int64_t patience) {
    int64_t deadline = 0;
    while (!context_reached(context, marker)) {
        deadline = deadline ? deadline : now_ns() + patience;
        int state = (int)driver.cuStreamQuery(NULL);
        if (driver_error_is_fault(state))
            context_fault(context, state, NULL);
        if (context->fault || marker == context->stuck_marker || now_ns() > deadline) {
            context->stuck_marker = patience >= SECOND ? marker : context->stuck_marker;
            return false;
        }
        sleep_us(20);
    }
    return true;
}

bool context_wait_for_pending(struct context *context, int64_t patience) {
    for (size_t i = 0; i < context->pending.count; i++)
        if (!context_wait_for(context, context->pending.items[i].marker, patience))
            return false;
    return true;
}

bool context_synchronize(struct context *context) {
    int result = (int)driver.cuCtxSynchronize();
    if (driver_error_is_fault(result))
        context_fault(context, result, NULL);
    if (!result)
        context->unwatched = 0;
    return !result;
}

void launch_post(struct launch *launch) {
    struct row row = {ROW_LAUNCH, .launch = launch->row};
    row.launch.nvtx = launch->row.nvtx ? strdup(launch->row.nvtx) : NULL;
    launch->row.detail = NULL;
    launch->row.values = NULL;
    launch->row.value_count = 0;
    launch->row.trace = NULL;
    launch->ticket = journal_post(&row, launch->ticket);
}

void launch_forget(struct launch *launch) {
    free(launch->row.nvtx);
    free(launch->state);
    launch->row.nvtx = NULL;
    launch->state = NULL;
}

/* Launches that still have no figures get `reason`, unless the instrument gave a better one. */
static void settle_pending(struct context *context, const char *reason) {
    for (size_t i = 0; i < context->pending.count; i++) {
        struct launch *launch = &context->pending.items[i];
        if (launch->row.status == STATUS_LOST && strcmp(launch->row.reason, "not_drained") == 0)
            launch->row.reason = reason;
        launch_post(launch);
        launch_forget(launch);
    }
    context->pending.count = 0;
}

void context_drain(struct context *context) {
    if (context->fault)
        return;
    instrument->drain(context);
    if (!context->fault)
        settle_pending(context, "drain_failed");
}

bool context_drain_is_due(const struct context *context) {
    if (!context->pending.count)
        return false;
    int64_t now = now_ns();
    return now + (now - context->last_launch_at) - context->oldest_pending_at > DRAIN_AGE;
}

static const char *fault_reason(int code) {
    switch (code) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
        return "illegal_address";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
        return "misaligned_address";
    case CUDA_ERROR_ASSERT:
        return "assertion";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return "watchdog";
    case CUDA_ERROR_LAUNCH_FAILED:
        return "trap";
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
        return "illegal_instruction";
    default:
        return "device_fault";
    }
}

/* Among the launches that never ended: one that was seen to stray, else the earliest. Of a graph's
 * nodes, the last one that was seen to run. */
static struct launch *find_culprit(struct context *context) {
    struct launch *culprit = NULL;
    for (size_t i = 0; i < context->pending.count; i++) {
        struct launch *launch = &context->pending.items[i];
        const struct trace_rows *trace = launch->row.trace;
        if (context_reached(context, launch->marker))
            continue;
        if (trace && trace->stray_count)
            return launch;
        if (!culprit || (launch->marker == culprit->marker && launch->seen_running))
            culprit = launch;
    }
    return culprit;
}

static void blame(struct launch *launch, int code) {
    launch->row.status = STATUS_FAULTED;
    launch->row.reason = fault_reason(code);
}

/* Says why the launch that is blamed may be the wrong one; leaves `doubt` empty if it is sure. */
static void describe_doubt(const struct context *context, const struct launch *culprit, char *doubt,
                           size_t size) {
    size_t others = 0;
    for (size_t i = 0; culprit && i < context->pending.count; i++) {
        const struct launch *other = &context->pending.items[i];
        others +=
            other->row.stream != culprit->row.stream && !context_reached(context, other->marker);
    }
    if (!culprit && context->unwatched)
        snprintf(doubt, size,
                 "it is among the last %" PRId64
                 " launches that were not measured, up to launch %" PRId64,
                 context->unwatched, context->last_unwatched.row.seq);
    else if (others && !(culprit->row.trace && culprit->row.trace->stray_count))
        snprintf(doubt, size, "%zu launches on other streams had not ended either", others);
}

void context_fault(struct context *context, int code, const char *call) {
    if (context->fault)
        return;
    context->fault = code;
    any_fault = true;
    instrument->drain(context);
    struct launch *culprit = find_culprit(context);
    if (culprit && !context_reached(context, culprit->start_marker))
        culprit = NULL;
    if (!culprit && context->unwatched == 1)
        culprit = &context->last_unwatched;

    char name[64];
    char doubt[160] = "";
    driver_error_name(code, name, sizeof name);
    describe_doubt(context, culprit, doubt, sizeof doubt);
    journal_event("fault", culprit ? culprit->row.seq : 0, call, name, *doubt ? doubt : NULL);
    if (culprit)
        blame(culprit, code);
    if (culprit == &context->last_unwatched)
        launch_post(culprit);
    for (size_t i = 0; i < context->pending.count; i++) {
        struct launch *launch = &context->pending.items[i];
        if (launch != culprit && !context_reached(context, launch->marker)) {
            launch->row.status = STATUS_LOST;
            launch->row.reason = "after_fault";
        }
    }
    settle_pending(context, "dropped_by_fault");
    journal_flush();
}

void context_saw_fault(CUcontext handle, int code, const char *call) {
    struct context *context = lock_existing(handle);
    if (!context)
        return;
    context_fault(context, code, call);
    context_unlock(context);
}

void context_program_waited(CUcontext handle, bool for_everything) {
    struct context *context = handle ? find(handle, NULL) : NULL;
    if (!context || pthread_mutex_trylock(&context->device->lock) != 0) /* a launch is on its way */
        return;
    context->unawaited_seq = 0;
    if (for_everything)
        context->unwatched = 0;
    if (context->pending.count && !captures && now_ns() - context->oldest_pending_at > DRAIN_AGE &&
        context_reached(context, context->peer_marker) && context_wait_for_pending(context, 0))
        context_drain(context);
    context_unlock(context);
}

/* Drains a context that need not be current, unless its launches do not end in time. */
static void wind_up(struct context *context, int64_t patience, const char *reason) {
    CUcontext handle = context->handle;
    if (context->pending.count && !context->fault && !captures &&
        driver.cuCtxPushCurrent(handle) == CUDA_SUCCESS) {
        context->stuck_marker = 0;
        if (context_wait_for(context, context->peer_marker, patience) &&
            context_wait_for_pending(context, patience))
            context_drain(context);
        driver.cuCtxPopCurrent(&handle);
    }
    settle_pending(context, reason);
}

void context_end(CUcontext handle) {
    struct context *context = lock_existing(handle);
    if (!context)
        return;
    wind_up(context, EXIT_PATIENCE, "context_destroyed");
    instrument->release(context);
    map_clear(&context->functions, free);
    context->markers_on_device = 0;
    context->last_marker = context->peer_marker = context->stuck_marker = 0;
    context->unwatched = context->unawaited_seq = context->fault = 0;
    context->handle = NULL;
    context_unlock(context);
}

void contexts_drain_device(CUdevice device) {
    for (struct context *context = contexts; context; context = context->next) {
        if (context->device->ordinal != device)
            continue;
        pthread_mutex_lock(&context->device->lock);
        wind_up(context, EXIT_PATIENCE, "context_destroyed");
        context_unlock(context);
    }
}

void contexts_capture_begins(CUcontext handle) {
    struct context *context = context_lock(handle);
    if (context && !captures && !context->fault)
        instrument->expect_graph(context, NULL);
    captures++;
    if (context)
        context_unlock(context);
}

void contexts_capture_ends(void) {
    if (captures > 0)
        captures--;
}

bool contexts_capturing(void) {
    return captures > 0;
}

bool contexts_finish(void) {
    for (struct context *context = contexts; context; context = context->next) {
        struct timespec deadline; /* another thread may be stuck in a launch */
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += EXIT_PATIENCE / SECOND;
        if (pthread_mutex_timedlock(&context->device->lock, &deadline) != 0)
            continue;
        if (context->handle)
            wind_up(context, EXIT_PATIENCE, "exit_in_flight");
        if (context->unawaited_seq && !context->fault)
            journal_event("exit_in_flight", context->unawaited_seq, NULL, NULL, NULL);
        context_unlock(context);
    }
    return !any_fault;
}

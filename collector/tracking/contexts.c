#include "collector/tracking/contexts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/journal.h"
#include "collector/threads.h"
#include "collector/tracking/faults.h"
#include "collector/tracking/stalls.h"

#define EXIT_PATIENCE (2 * SECOND)
#define KEEPER_PATIENCE (50 * MILLISECOND)

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct context *) contexts; /* only grows; a destroyed context's entry is reused */
static struct device devices[MAX_DEVICES];
static bool device_known[MAX_DEVICES];
static atomic_int captures, releases;
static atomic_uint unloads;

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
    device->generation = driver_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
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

struct context *context_lock(CUcontext handle) {
    struct context *context = lock_existing(handle);
    if (!context && handle && add(handle))
        context = lock_existing(handle);
    if (context && !captures && !instrument->follower)
        waits_prepare(context);
    return context;
}

void context_unlock(struct context *context) {
    pthread_mutex_unlock(&context->device->lock);
}

void context_relock(struct context *context) {
    pthread_mutex_lock(&context->device->lock);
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

void launch_post(struct launch *launch) {
    struct row row = {ROW_LAUNCH, .launch = launch->row};
    row.launch.nvtx = launch->row.nvtx ? strdup(launch->row.nvtx) : NULL;
    launch->row.detail = NULL;
    launch->row.values = NULL;
    launch->row.value_count = 0;
    launch->row.trace = NULL;
    launch->ticket = journal_post(&row, launch->ticket);
}

void launch_includes_children(struct launch *launch) {
    launch->row.detail = strdup("includes the kernels that it launched from the device");
    journal_warn("device_launches",
                 "%.200s launches kernels from the device. They have no rows of their own: a "
                 "parent's figures include its children's, and the device runtime's work",
                 launch->row.kernel->base_name);
}

void launch_forget(struct launch *launch) {
    free(launch->row.nvtx);
    free(launch->state);
    launch->row.nvtx = NULL;
    launch->state = NULL;
}

void context_settle(struct context *context, const char *reason) {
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
        context_settle(context, "drain_failed");
}

void context_drain_ended(struct context *context, void (*fill)(struct context *context)) {
    struct launch_list all = context->pending;
    struct launch_list ended = {.items = calloc(all.count + 1, sizeof *all.items)};
    if (!ended.items)
        return;
    size_t running = 0;
    uint32_t marker = 0;
    bool reached = true;
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].marker != marker) /* asked once, so that a graph's nodes stay together */
            reached = context_reached(context, marker = all.items[i].marker);
        if (reached)
            ended.items[ended.count++] = all.items[i];
        else
            all.items[running++] = all.items[i];
    }
    all.count = running;
    context->pending = ended;
    if (ended.count)
        fill(context);
    context_settle(context, "drain_failed");
    free(ended.items);
    context->pending = all;
    context->oldest_pending_at = now_ns(); /* those that are left have yet to end */
}

bool context_drain_is_due(const struct context *context) {
    if (!context->pending.count)
        return false;
    int64_t now = now_ns();
    return now + (now - context->last_launch_at) - context->oldest_pending_at > DRAIN_AGE;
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
    if (for_everything) {
        context->unwatched = 0;
        context->held = false;
    }
    context_unlock(context);
}

/* Drains a context that need not be current, unless its launches do not end in time. */
static void wind_up(struct context *context, int64_t patience, const char *reason) {
    CUcontext handle = context->handle;
    if (instrument->follower) {
        instrument->drain(context);
    } else if (context->pending.count && !context->fault && !captures &&
               driver.cuCtxPushCurrent(handle) == CUDA_SUCCESS) {
        context->waits.stuck_marker = 0;
        if (context_wait_for(context, context->peer_marker, patience) &&
            context_wait_for_pending(context, patience))
            context_drain(context);
        driver.cuCtxPopCurrent(&handle);
    }
    context_settle(context, reason);
}

void context_end(CUcontext handle) {
    struct context *context = lock_existing(handle);
    if (!context)
        return;
    wind_up(context, EXIT_PATIENCE, "context_destroyed");
    instrument->release(context);
    map_clear(&context->functions, free);
    stalls_forget(context);
    waits_release(context);
    context->peer_marker = 0;
    context->held = false;
    context->unwatched = context->unawaited_seq = context->fault = 0;
    context->handle = NULL;
    context_unlock(context);
}

void context_expect_hold(CUcontext handle) {
    struct context *context = captures ? NULL : context_lock(handle);
    if (!context)
        return;
    if (instrument->expect_hold && !context->fault)
        instrument->expect_hold(context);
    context->held = true;
    context_unlock(context);
}

/* A device that stays locked is taking launches, and those drain it. */
void contexts_catch_up(void) {
    for (struct context *context = contexts; context; context = context->next) {
        if (!lock_within(&context->device->lock, KEEPER_PATIENCE))
            continue;
        CUcontext handle = context->handle;
        if (context->pending.count && now_ns() - context->oldest_pending_at > DRAIN_AGE &&
            !captures && !releases && driver.cuCtxPushCurrent(handle) == CUDA_SUCCESS) {
            /* Or a call of ours could break a capture that begins on another device. */
            driver.cuThreadExchangeStreamCaptureMode(
                &(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
            instrument->catch_up(context);
            driver.cuCtxPopCurrent(&handle);
        }
        context_unlock(context);
    }
}

/* A context's end is reported with the driver's locks held, and takes the device's lock. A drain
 * that had that lock and was waiting for the driver's would never end. */
void contexts_release_begins(void) {
    releases++;
    for (struct context *context = contexts; context; context = context->next)
        if (lock_within(&context->device->lock, EXIT_PATIENCE))
            context_unlock(context);
}

void contexts_release_ends(void) {
    if (releases > 0)
        releases--;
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
        if (!lock_within(&context->device->lock, EXIT_PATIENCE)) /* stuck in a launch */
            continue;
        if (context->handle)
            wind_up(context, EXIT_PATIENCE, "exit_in_flight");
        if (context->unawaited_seq && !context->fault)
            journal_event("exit_in_flight", context->unawaited_seq, NULL, NULL, NULL);
        context_unlock(context);
    }
    return !faults_seen();
}

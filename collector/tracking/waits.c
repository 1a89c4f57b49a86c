#include "collector/tracking/waits.h"

#include "collector/tracking/faults.h"

#define MARKER_SLOTS ((size_t)32768) /* more than one drain can have waiting */
#define MILESTONE_SLOT MARKER_SLOTS
#define MARKER_BYTES ((MARKER_SLOTS + 1) * sizeof(uint32_t))
#define POLL_US 20
#define MOMENT (5 * MILLISECOND)

/* The memory is ours, not the driver's, so that it outlives a faulted context. The context is
 * pushed because a green one may be current in its place. */
void waits_prepare(struct context *context) {
    struct waits *waits = &context->waits;
    CUcontext handle = context->handle;
    if (waits->prepared || driver.cuCtxPushCurrent(handle) != CUDA_SUCCESS)
        return;
    waits->prepared = true;
    driver.cuEventCreate(&waits->idle, CU_EVENT_DISABLE_TIMING);
    if (!waits->markers)
        waits->markers = driver_host_pages(MARKER_BYTES);
    if (!waits->markers ||
        driver.cuMemHostRegister(waits->markers, MARKER_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP) ||
        driver.cuMemHostGetDevicePointer(&waits->markers_on_device, waits->markers, 0))
        waits->markers_on_device = 0;
    driver.cuCtxPopCurrent(&handle);
}

/* The event and the memory's registration go with the context. Markers count on, so that one that
 * its last kernels still write is not taken for the next context's. */
void waits_release(struct context *context) {
    struct waits *waits = &context->waits;
    *waits = (struct waits){.markers = waits->markers, .last_marker = waits->last_marker};
}

static bool write_slot(const struct waits *waits, CUstream stream, size_t slot, uint32_t value) {
    if (!waits->markers_on_device)
        return false;
    CUresult result = driver.cuStreamWriteValue32(
        stream, waits->markers_on_device + slot * sizeof value, value, 0);
    return !result || driver_error_is_fault((int)result);
}

static uint32_t read_slot(const struct waits *waits, size_t slot) {
    return waits->markers ? __atomic_load_n(&waits->markers[slot], __ATOMIC_ACQUIRE) : 0;
}

uint32_t context_mark(struct context *context, CUstream stream) {
    uint32_t marker = ++context->waits.last_marker;
    return write_slot(&context->waits, stream, marker % MARKER_SLOTS, marker) ? marker : 0;
}

void context_add_milestone(struct context *context, CUstream stream) {
    write_slot(&context->waits, stream, MILESTONE_SLOT, ++context->waits.last_milestone);
}

bool context_reached(const struct context *context, uint32_t marker) {
    return !marker || (int32_t)(read_slot(&context->waits, marker % MARKER_SLOTS) - marker) >= 0;
}

static CUresult noticing_faults(struct context *context, CUresult result) {
    if (driver_error_is_fault((int)result))
        context_fault(context, (int)result, NULL);
    return result;
}

bool context_wait_for(struct context *context, uint32_t marker, int64_t patience) {
    if (context_reached(context, marker))
        return true;
    int64_t deadline = now_ns() + patience;
    while (!context_reached(context, marker)) {
        noticing_faults(context, driver.cuStreamQuery(NULL));
        if (context->fault || marker == context->waits.stuck_marker || now_ns() > deadline) {
            if (patience >= SECOND)
                context->waits.stuck_marker = marker;
            return false;
        }
        sleep_us(POLL_US);
    }
    return true;
}

bool context_wait_for_pending(struct context *context, int64_t patience) {
    for (size_t i = 0; i < context->pending.count; i++)
        if (!context_wait_for(context, context->pending.items[i].marker, patience))
            return false;
    return true;
}

/* CUDA_ERROR_NOT_READY if it took too long. */
static CUresult poll_until_idle(struct context *context, int64_t patience) {
    struct waits *waits = &context->waits;
    uint32_t milestone = read_slot(waits, MILESTONE_SLOT);
    int64_t deadline = now_ns() + patience;
    CUresult result = driver.cuCtxRecordEvent(context->handle, waits->idle);
    if (result)
        return result;
    while ((result = driver.cuEventQuery(waits->idle)) == CUDA_ERROR_NOT_READY &&
           now_ns() < deadline) {
        sleep_us(POLL_US);
        if (patience >= SECOND && read_slot(waits, MILESTONE_SLOT) != milestone) {
            milestone = read_slot(waits, MILESTONE_SLOT);
            deadline = now_ns() + patience;
        }
    }
    return result;
}

bool context_wait_idle(struct context *context, int64_t patience) {
    struct waits *waits = &context->waits;
    if (waits->waited_in_vain >= patience &&
        driver.cuEventQuery(waits->idle) == CUDA_ERROR_NOT_READY)
        return false;
    CUresult result = noticing_faults(context, poll_until_idle(context, patience));
    waits->waited_in_vain = result == CUDA_ERROR_NOT_READY ? patience : 0;
    if (result)
        return false;
    context->unwatched = 0;
    context->held = false;
    return true;
}

bool context_is_idle(struct context *context) {
    return context_wait_idle(context, MOMENT);
}

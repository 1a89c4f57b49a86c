/* A stream that is held up, and what waits for it. */
#include <pthread.h>

#include "tests/standin/standin.h"

#define MAX_WRITES 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool holding;
static CUstream held;
static struct { uint32_t *address, value; } writes[MAX_WRITES];
static size_t write_count;

void standin_hold(CUstream stream) {
    pthread_mutex_lock(&lock);
    held = stream;
    holding = true;
    pthread_mutex_unlock(&lock);
}

void standin_release(void) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < write_count; i++)
        __atomic_store_n(writes[i].address, writes[i].value, __ATOMIC_RELEASE);
    write_count = 0;
    holding = false;
    pthread_mutex_unlock(&lock);
    standin_time_released();
}

bool standin_is_held(CUstream stream) {
    if (!holding)
        return false;
    pthread_mutex_lock(&lock);
    bool is_held = holding && stream == held;
    pthread_mutex_unlock(&lock);
    return is_held;
}

void standin_wait_idle(void) {
    standin_disturb_capture();
    while (holding)
        sleep_us(1000);
}

/* The lock is taken only during a hold, or it would hide races from the thread sanitizer. */
static bool postpone(CUstream stream, uint32_t *address, uint32_t value) {
    if (!holding)
        return false;
    pthread_mutex_lock(&lock);
    bool postponed = holding && stream == held && write_count < MAX_WRITES;
    if (postponed) {
        writes[write_count].address = address;
        writes[write_count++].value = value;
    }
    pthread_mutex_unlock(&lock);
    return postponed;
}

/* Nothing that follows a faulting kernel runs. */
CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags) {
    (void)flags;
    uint32_t *address = (uint32_t *)(uintptr_t)addr;
    if (!standin_context()->fault && !postpone(stream, address, value))
        __atomic_store_n(address, value, __ATOMIC_RELEASE);
    return CUDA_SUCCESS;
}

/* An event's handle is its context, and it stands for all of that context's work. */
CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    (void)Flags;
    *phEvent = (CUevent)standin_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent) {
    (void)hEvent;
    standin_disturb_capture();
    return hCtx->fault;
}

CUresult cuEventQuery(CUevent hEvent) {
    return holding ? CUDA_ERROR_NOT_READY : ((CUcontext)hEvent)->fault;
}

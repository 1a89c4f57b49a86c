/* CUPTI asks for a buffer when work is issued, and gives it back when all work in it has ended. So
 * the oldest buffer that is still out tells how far the records are complete. */
#include "collector/fast/activity.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "collector/fast/gaps.h"
#include "collector/program/calls.h"
#include "collector/threads.h"
#include "collector/vendor/cupti_library.h"

/* For about 18 records. A kernel that runs on keeps back the others in its buffer; but with one
 * record to a buffer, a flush does not return while the program launches. */
#define BUFFER_BYTES 4096
#define FLUSH_PATIENCE SECOND

struct buffer {
    uint8_t bytes[BUFFER_BYTES];
    TAILQ_ENTRY(buffer) link;
    int64_t asked_at;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, buffer) lent = TAILQ_HEAD_INITIALIZER(lent); /* oldest first */
static struct record_list arrived;
static int64_t started_at;

/* A flush lasts for as long as buffers keep filling, so it has a thread to itself. */
static pthread_t flusher;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static enum { NOTHING, FLUSH, ABANDON, STOP } wanted;

static pthread_mutex_t pausing = PTHREAD_MUTEX_INITIALIZER;
static unsigned pauses;

int64_t activity_now(void) {
    uint64_t now = 0;
    cupti.fast.cuptiGetTimestamp(&now);
    return (int64_t)now;
}

int64_t activity_elapsed(int64_t time) {
    return MAX(time - started_at, 0);
}

static void CUPTIAPI lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records) {
    struct buffer *buffer = malloc(sizeof *buffer);
    *bytes = (uint8_t *)buffer;
    *size = buffer ? BUFFER_BYTES : 0;
    *most_records = 0; /* as many as fit */
    if (!buffer)
        return;
    buffer->asked_at = activity_now();
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&lent, buffer, link);
    pthread_mutex_unlock(&lock);
}

static const char *direction_of(unsigned kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return "host_to_device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return "device_to_host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return "device_to_device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return "host_to_host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return "peer";
    default:
        return NULL;
    }
}

#define COMMON_MEMBERS(given)                                                                      \
    .correlation = (given)->correlationId, .device = (given)->deviceId,                            \
    .stream = (given)->streamId, .start = (int64_t)(given)->start, .end = (int64_t)(given)->end

static struct record read_kernel(const CUpti_ActivityKernel9 *kernel) {
    const char *name = kernel->name ? kernel->name : "";
    return (struct record){
        .kind = strcmp(name, GAP_KERNEL) == 0 ? RECORD_GAP : RECORD_KERNEL,
        COMMON_MEMBERS(kernel),
        .shape = {{(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
                  {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ}},
        .kernel_key = kernel->graphNodeId ? hash_text(0, name) : 0};
}

/* These are the structs of CUDA 12.6. Later ones only add members at their ends. */
static bool read_record(const CUpti_Activity *given, struct record *record) {
    const CUpti_ActivityMemcpy5 *copy = (const void *)given;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)given;
    const CUpti_ActivityMemset4 *set = (const void *)given;
    switch (given->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *record = read_kernel((const void *)given);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *record = (struct record){RECORD_COPY, COMMON_MEMBERS(copy), .bytes = (int64_t)copy->bytes,
                                  .direction = direction_of(copy->copyKind)};
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *record = (struct record){RECORD_COPY, COMMON_MEMBERS(peer), .bytes = (int64_t)peer->bytes,
                                  .direction = direction_of(peer->copyKind)};
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *record = (struct record){RECORD_MEMSET, COMMON_MEMBERS(set), .bytes = (int64_t)set->bytes};
        return true;
    default:
        return false;
    }
}

static void keep_record(const CUpti_Activity *given) {
    struct record record;
    if (!read_record(given, &record))
        return;
    pthread_mutex_lock(&lock);
    if (wanted != STOP && reserve(&arrived.items, &arrived.capacity, arrived.count, sizeof record))
        arrived.items[arrived.count++] = record;
    pthread_mutex_unlock(&lock);
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                                 size_t used) {
    (void)context, (void)stream;
    struct buffer *buffer = (struct buffer *)bytes;
    CUpti_Activity *given = NULL;
    if (!buffer || size != BUFFER_BYTES) /* another tool's */
        return;
    while (used && !cupti.fast.cuptiActivityGetNextRecord(bytes, used, &given))
        keep_record(given);
    pthread_mutex_lock(&lock);
    TAILQ_REMOVE(&lent, buffer, link);
    pthread_mutex_unlock(&lock);
    free(buffer);
}

static void *keep_flushing(void *unused) {
    calls_disown_thread();
    pthread_mutex_lock(&lock);
    while (wanted != STOP) {
        bool abandon = wanted == ABANDON;
        if (wanted == NOTHING) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        pthread_mutex_unlock(&lock);
        cupti.fast.cuptiActivityFlushAll(abandon ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
        pthread_mutex_lock(&lock);
        if (wanted == (abandon ? ABANDON : FLUSH))
            wanted = NOTHING;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

/* This needs the lock. */
static void ask_flusher(unsigned wish) {
    wanted = MAX(wanted, wish);
    pthread_cond_broadcast(&changed);
}

bool activity_start(struct error *error) {
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
    /* Times that are kept in host memory can still be read after a fault. */
    cupti.fast.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED,
                                         &(size_t){sizeof(uint8_t)}, &(uint8_t){1});
    CUptiResult result = cupti.fast.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
    for (size_t i = 0; !result && i < COUNT_OF(kinds); i++)
        result = cupti.fast.cuptiActivityEnable(kinds[i]);
    started_at = activity_now();
    if (result)
        return fail(error, "CUPTI cannot time launches: %s (error %d)", cupti_error_name(result),
                    result);
    return thread_start(&flusher, keep_flushing, NULL) || fail(error, "cannot start a thread");
}

void activity_stop(void) {
    pthread_mutex_lock(&lock);
    ask_flusher(STOP);
    pthread_mutex_unlock(&lock);
    thread_join(flusher, FLUSH_PATIENCE);
}

void activity_pause(void) {
    pthread_mutex_lock(&pausing);
    if (!pauses++)
        cupti.fast.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    pthread_mutex_unlock(&pausing);
}

void activity_resume(void) {
    pthread_mutex_lock(&pausing);
    if (!--pauses)
        cupti.fast.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    pthread_mutex_unlock(&pausing);
}

bool activity_abandon(void) {
    int64_t deadline = now_ns() + FLUSH_PATIENCE;
    pthread_mutex_lock(&lock);
    ask_flusher(ABANDON);
    while (wanted == ABANDON && now_ns() < deadline)
        wait_until(&changed, &lock, deadline);
    bool done = wanted != ABANDON;
    pthread_mutex_unlock(&lock);
    return done;
}

int64_t activity_collect(struct record_list *records) {
    int64_t now = activity_now();
    pthread_mutex_lock(&lock);
    int64_t watermark = TAILQ_EMPTY(&lent) ? now : TAILQ_FIRST(&lent)->asked_at;
    *records = arrived;
    arrived = (struct record_list){0};
    if (!TAILQ_EMPTY(&lent))
        ask_flusher(FLUSH);
    pthread_mutex_unlock(&lock);
    return watermark;
}

#include "collector/fast/gaps.h"

#include "collector/fast/activity.h"
#include "collector/fast/timeline.h"
#include "collector/journal.h"
#include "collector/threads.h"

#define STREAM_SLOTS 256
#define STREAM_PATIENCE SECOND

/* Streams are numbered in order, so few share a slot. */
static struct stream {
    pthread_mutex_t lock;
    _Atomic int64_t launched_at; /* its newest kernel */
    _Atomic int64_t measured;    /* `measured_calls` at its last gap */
} streams[STREAM_SLOTS];

static _Atomic int64_t measured_calls, ended_until;
static _Thread_local bool holds_stream;

static void make_locks(void) {
    for (size_t i = 0; i < STREAM_SLOTS; i++)
        pthread_mutex_init(&streams[i].lock, NULL);
}

static struct stream *stream_of(const struct call *call) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locks);
    return &streams[(uint64_t)call->stream_id % STREAM_SLOTS];
}

/* As PTX, every driver can load it for every GPU. */
CUfunction gaps_load(void) {
    static const char code[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                               ".visible .entry " GAP_KERNEL "(.param .u64 length) {\n"
                               "    .reg .u64 %now, %until;\n"
                               "    .reg .pred %early;\n"
                               "    ld.param.u64 %until, [length];\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    add.u64 %until, %until, %now;\n"
                               "again:\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    setp.lt.u64 %early, %now, %until;\n"
                               "    @%early bra again;\n"
                               "}\n";
    char name[64];
    CUmodule module;
    CUfunction kernel;
    CUresult result = driver.cuModuleLoadData(&module, code);
    if (!result)
        result = driver.cuModuleGetFunction(&kernel, module, GAP_KERNEL);
    if (!result)
        return kernel;
    driver_error_name((int)result, name, sizeof name);
    journal_warn("no_gaps",
                 "cannot load the kernel that keeps launches apart (%s), so those that follow "
                 "each other closely will have joint counts",
                 name);
    return NULL;
}

/* Work that is not measured needs a gap only if it may be following some that is. */
static void add_gap(const struct call *call, CUfunction kernel, int64_t period) {
    struct stream *stream = stream_of(call);
    int64_t measured = measured_calls;
    bool is_needed = atomic_exchange(&stream->measured, measured) != measured || call->measured;
    int64_t length = period + 2 * CLOCK_MARGIN;
    if (is_needed && kernel && period)
        driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, call->stream, (void *[]){&length}, NULL);
}

void gaps_before_launch(const struct call *call, CUfunction kernel, int64_t period) {
    holds_stream = lock_within(&stream_of(call)->lock, STREAM_PATIENCE);
    stream_of(call)->launched_at = INT64_MAX;
    if (!call->starts_early) /* a gap would make it wait for the launch ahead */
        add_gap(call, kernel, period);
}

void gaps_after_launch(const struct call *call) {
    measured_calls += call->measured;
    stream_of(call)->launched_at = activity_now();
    if (holds_stream)
        pthread_mutex_unlock(&stream_of(call)->lock);
}

/* A gap needs room on an SM, and a copy may not. A kernel that fills the GPU could be waiting for
 * this very copy, so there is no gap while one may be running on another stream. */
void gaps_before_transfer(const struct call *call, CUfunction kernel, int64_t period) {
    const struct stream *own = stream_of(call);
    for (const struct stream *other = streams; other < streams + STREAM_SLOTS; other++)
        if (other != own && other->launched_at > ended_until)
            return;
    add_gap(call, kernel, period);
}

void gaps_saw_watermark(int64_t watermark) {
    ended_until = watermark;
}

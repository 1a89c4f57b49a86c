/* Samples flow whether or not the GPU works, and CUPTI decodes them on one thread at a time. So the
 * interval can be no shorter than the decoding of one sample, and all else is kept off that path:
 * two workers take turns, and while one decodes, the other reads its image and clears it.
 *
 * On a host that decodes more slowly, the backlog grows. Launches are then held back until the GPU
 * has run dry, and sampling starts again with a longer interval. */
#include "collector/fast/sampler.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "collector/fast/activity.h"
#include "collector/fast/sampling.h"
#include "collector/journal.h"
#include "collector/program/calls.h"
#include "collector/threads.h"

#define WORKERS 2
#define FIRST_INTERVAL INT64_C(60000)
#define LONGEST_INTERVAL (4 * MILLISECOND)
#define PACE (30 * MILLISECOND) /* between decodings */
#define IDLE_TIME (500 * MILLISECOND)
#define HOLD_PATIENCE SECOND
#define START_PATIENCE (5 * SECOND)

struct worker {
    struct sampler *sampler;
    pthread_t thread;
    uint8_t *image;
    bool started;
};

struct sampler {
    struct sampling sampling;
    struct worker workers[WORKERS];
    _Atomic int64_t period;

    /* A worker takes the second before it lets go of the first, which keeps samples in order. */
    pthread_mutex_t decoding, reading;
    int64_t decoded_at; /* by now_ns */
    int64_t last_end;   /* of the last sample that was read */

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    enum { RESTING, STARTING, RUNNING, STOPPING, CLOSED } state;
    int64_t interval;   /* for the next start */
    int64_t hold_until; /* by now_ns; 0 unless the decoder has fallen behind */
    unsigned users;
    unsigned stretches; /* of sampling, whose last samples have not been handed over */
    int64_t last_used;  /* by CUPTI's clock, as is the next */
    int64_t sampled_until;
    struct timeline ready; /* samples only */
};

static void warn_of_durations_only(const char *code, const char *cause) {
    journal_warn(code, "launches get their durations only, because %s", cause);
}

/* This needs the lock. */
static void set_state(struct sampler *sampler, int state) {
    if (sampler->state != CLOSED)
        sampler->state = state;
    pthread_cond_broadcast(&sampler->changed);
}

/* Called with the lock held, which it lets go meanwhile. The first sample reaches back to the last
 * stop, so launches wait until it is over. */
static void start(struct sampler *sampler) {
    int64_t interval = sampler->interval;
    struct error error;
    if (!sampler->stretches++)
        sampler->sampled_until = activity_now();
    pthread_mutex_unlock(&sampler->lock);
    CUptiResult result = sampling_start(&sampler->sampling, interval);
    if (result)
        warn_of_durations_only(cupti_explain(result, &error), error.text);
    sampler->decoded_at = now_ns();
    sleep_us(3 * interval / 1000);
    pthread_mutex_lock(&sampler->lock);
    sampler->period = result ? 0 : interval;
    sampler->stretches -= result != CUPTI_SUCCESS;
    set_state(sampler, result ? CLOSED : RUNNING);
}

/* Waits until it is time to decode, and starts sampling on the way if that is asked for. Returns
 * false when it is all over; else `*stopping` says whether these samples are the last for now. */
static bool await_turn(struct sampler *sampler, bool *stopping) {
    pthread_mutex_lock(&sampler->lock);
    while (sampler->state != CLOSED && sampler->state != STOPPING &&
           (sampler->state != RUNNING || now_ns() < sampler->decoded_at + PACE)) {
        if (sampler->state == STARTING)
            start(sampler);
        else if (sampler->state == RUNNING)
            wait_until(&sampler->changed, &sampler->lock, sampler->decoded_at + PACE);
        else
            pthread_cond_wait(&sampler->changed, &sampler->lock);
    }
    bool going = sampler->state != CLOSED;
    *stopping = sampler->state == STOPPING;
    pthread_mutex_unlock(&sampler->lock);
    return going;
}

/* The decoder has fallen behind if an image is a third full, and was filled hardly faster than its
 * samples came. The next interval leaves a quarter to spare. */
static void judge_pace(struct sampler *sampler, size_t count, int64_t took, bool sound) {
    int64_t cost = took / (int64_t)MAX(count, 1);
    bool is_behind = count > sampler->sampling.capacity / 3 && cost > sampler->period * 19 / 20;
    pthread_mutex_lock(&sampler->lock);
    if ((is_behind || !sound) && !sampler->hold_until) {
        sampler->hold_until = now_ns() + (sound ? HOLD_PATIENCE : 0);
        sampler->interval = MAX(is_behind ? cost : 0, sampler->interval) * 5 / 4;
        sampler->interval = MIN(sampler->interval, LONGEST_INTERVAL);
    }
    if (sampler->state == RUNNING && sampler->hold_until && now_ns() >= sampler->hold_until)
        set_state(sampler, STOPPING); /* the work that still runs will have a gap in its samples */
    pthread_mutex_unlock(&sampler->lock);
}

static size_t decode(struct worker *worker, bool stopping) {
    struct sampler *sampler = worker->sampler;
    size_t count;
    if (stopping) {
        sleep_us(2 * sampler->period / 1000); /* for the last launch's sample to end */
        sampling_stop(&sampler->sampling);
    }
    sampler->decoded_at = now_ns();
    bool sound = sampling_decode(&sampler->sampling, worker->image, &count);
    if (!stopping) {
        judge_pace(sampler, count, now_ns() - sampler->decoded_at, sound);
        return count;
    }
    pthread_mutex_lock(&sampler->lock);
    sampler->period = sampler->hold_until = 0;
    set_state(sampler, RESTING);
    pthread_mutex_unlock(&sampler->lock);
    return count;
}

/* Where the chip counts cycles, the samples' length follows its clock. */
static int64_t usual_length(struct sampler *sampler, const uint8_t *image, size_t count,
                            int64_t period) {
    struct sample middle;
    if (!sampler->sampling.counts_cycles || count < 3 ||
        !sampling_read(&sampler->sampling, image, count / 2, &middle))
        return period;
    int64_t length = MIN(middle.end - middle.start, LONGEST_INTERVAL);
    atomic_compare_exchange_strong(&sampler->period, &period, length);
    return length;
}

/* After samples were dropped, the next one spans the hole without having its counts. */
static void read_samples(struct worker *worker, size_t count, int64_t period, bool stopping) {
    struct sampler *sampler = worker->sampler;
    int64_t longest = usual_length(sampler, worker->image, count, period) * 3 / 2;
    for (size_t i = 0; i < count; i++) {
        struct sample sample;
        if (!sampling_read(&sampler->sampling, worker->image, i, &sample))
            continue;
        if (llabs(sample.start - sampler->last_end) <=
            CLOCK_MARGIN) /* the clock was reckoned anew */
            sample.start = sampler->last_end;
        bool is_whole = sample.start >= sampler->last_end && sample.end - sample.start <= longest;
        sampler->last_end = MAX(sampler->last_end, sample.end);
        pthread_mutex_lock(&sampler->lock);
        if (is_whole)
            timeline_add_sample(&sampler->ready, &sample);
        sampler->sampled_until = MAX(sampler->sampled_until, sample.end);
        pthread_mutex_unlock(&sampler->lock);
    }
    pthread_mutex_lock(&sampler->lock);
    sampler->stretches -= stopping;
    pthread_mutex_unlock(&sampler->lock);
}

static void *work(void *data) {
    struct worker *worker = data;
    struct sampler *sampler = worker->sampler;
    bool stopping;
    calls_disown_thread();
    driver.cuThreadExchangeStreamCaptureMode(
        &(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
    for (;;) {
        sampling_clear(&sampler->sampling, worker->image);
        pthread_mutex_lock(&sampler->decoding);
        if (!await_turn(sampler, &stopping))
            break;
        int64_t period = sampler->period;
        size_t count = decode(worker, stopping);
        pthread_mutex_lock(&sampler->reading);
        pthread_mutex_unlock(&sampler->decoding);
        read_samples(worker, count, period, stopping);
        pthread_mutex_unlock(&sampler->reading);
    }
    pthread_mutex_unlock(&sampler->decoding);
    return NULL;
}

struct sampler *sampler_open(int device) {
    struct error error;
    struct sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return NULL;
    *sampler = (struct sampler){.decoding = PTHREAD_MUTEX_INITIALIZER,
                                .reading = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER,
                                .interval = FIRST_INTERVAL};
    const char *trouble = sampling_open(&sampler->sampling, device, sampler->interval, &error);
    for (size_t i = 0; !trouble && i < WORKERS; i++) {
        struct worker *worker = &sampler->workers[i];
        *worker =
            (struct worker){.sampler = sampler, .image = malloc(sampler->sampling.image_size)};
        worker->started = worker->image && thread_start(&worker->thread, work, worker);
        if (!worker->started) {
            fail(&error, "there is no memory or no thread to decode with");
            trouble = "counters_failed";
        }
    }
    if (trouble) {
        warn_of_durations_only(trouble, error.text);
        sampler_close(sampler);
    }
    return sampler;
}

void sampler_close(struct sampler *sampler) {
    bool joined = true;
    pthread_mutex_lock(&sampler->lock);
    set_state(sampler, CLOSED);
    pthread_mutex_unlock(&sampler->lock);
    for (struct worker *worker = sampler->workers; worker < sampler->workers + WORKERS; worker++) {
        joined &= !worker->started || thread_join(worker->thread, START_PATIENCE);
        if (joined) {
            free(worker->image);
            *worker = (struct worker){0};
        }
    }
    if (joined && atomic_exchange(&sampler->period, 0))
        sampling_stop(&sampler->sampling);
    if (joined)
        sampling_close(&sampler->sampling);
}

static bool is_ready(const struct sampler *sampler) {
    return sampler->state == CLOSED || (sampler->state == RUNNING && !sampler->hold_until);
}

bool sampler_acquire(struct sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    int64_t deadline = is_ready(sampler) ? 0 : now_ns() + START_PATIENCE;
    while (!is_ready(sampler) && now_ns() < deadline) {
        if (sampler->state == RESTING)
            set_state(sampler, STARTING);
        wait_until(&sampler->changed, &sampler->lock, deadline);
    }
    if (!is_ready(sampler)) {
        set_state(sampler, CLOSED);
        warn_of_durations_only("counters_failed", "CUPTI's sampling does not answer");
    }
    bool is_open = sampler->state != CLOSED;
    sampler->users++;
    pthread_mutex_unlock(&sampler->lock);
    return is_open;
}

void sampler_release(struct sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    sampler->users--;
    sampler->last_used = activity_now();
    pthread_mutex_unlock(&sampler->lock);
}

int64_t sampler_period(const struct sampler *sampler) {
    return sampler->period;
}

void sampler_saw_watermark(struct sampler *sampler, int64_t watermark) {
    pthread_mutex_lock(&sampler->lock);
    int64_t idle = sampler->users || !sampler->last_used ? 0 : watermark - sampler->last_used;
    if (sampler->state == RUNNING && idle > (sampler->hold_until ? 0 : IDLE_TIME))
        set_state(sampler, STOPPING);
    pthread_mutex_unlock(&sampler->lock);
}

int64_t sampler_take(struct sampler *sampler, struct timeline *timeline) {
    pthread_mutex_lock(&sampler->lock);
    for (size_t i = 0; i < sampler->ready.sample_count; i++)
        timeline_add_sample(timeline, &sampler->ready.samples[i]);
    sampler->ready.sample_count = 0;
    bool are_coming = sampler->stretches && sampler->state != CLOSED;
    int64_t until = are_coming ? sampler->sampled_until : activity_now();
    pthread_mutex_unlock(&sampler->lock);
    return until;
}

/* Samples flow whether or not the GPU works, and CUPTI decodes them on one thread at a time. So the
 * interval can be no shorter than the decoding of one sample, and all else is kept off that path:
 * two workers take turns, and while one decodes, the other reads its image and clears it.
 *
 * On a host that decodes more slowly, the backlog grows. Launches are then held back until the GPU
 * has run dry, and sampling starts again with a longer interval. */
#include "collector/fast/sampler.h"

#include <stdlib.h>

#include "collector/fast/activity.h"
#include "collector/fast/sampling.h"
#include "collector/journal.h"
#include "collector/program/calls.h"
#include "collector/threads.h"

#define LONGEST_INTERVAL MILLISECOND
#define LENGTH_JITTER 100       /* nanoseconds, of a sample that is taken by the timer */
#define PACE (12 * MILLISECOND) /* between decodings */
#define IDLE_TIME (500 * MILLISECOND)
#define HOLD_PATIENCE SECOND
#define START_PATIENCE (5 * SECOND)

enum state { RESTING, STARTING, RUNNING, STOPPING, CLOSED };

struct worker {
    struct sampler *sampler;
    pthread_t thread;
    uint8_t *image;
    bool started;
};

struct sampler {
    struct sampling sampling;
    struct worker workers[IMAGES];

    /* A worker takes the second before it lets go of the first, which keeps samples in order. */
    pthread_mutex_t decoding, reading;
    int64_t decoded_at; /* by now_ns */
    int64_t last_end;   /* of the last sample that was read */

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    enum state state;
    struct beat beat;
    int64_t interval;   /* for the next start */
    int64_t hold_until; /* by now_ns; 0 unless the decoder has fallen behind */
    unsigned users;
    unsigned working;  /* workers that have a batch */
    int64_t last_used; /* by CUPTI's clock, as is the next */
    int64_t sampled_until;
    struct timeline ready; /* samples only */
};

static void warn_of_durations_only(const char *code, const char *cause) {
    journal_warn(code, "launches get their durations only, because %s", cause);
}

/* This needs the lock. */
static void set_state(struct sampler *sampler, enum state state) {
    if (sampler->state != CLOSED)
        sampler->state = state;
    pthread_cond_broadcast(&sampler->changed);
}

/* Leaves a fifth to spare. */
static int64_t interval_for(int64_t decoding_cost) {
    return MIN(decoding_cost * 6 / 5, LONGEST_INTERVAL) / 1000 * 1000;
}

/* Called with the lock held, which it lets go meanwhile. The first sample reaches back to the last
 * stop, so launches wait until it is over. */
static void start(struct sampler *sampler) {
    int64_t interval = sampler->interval;
    struct error error;
    sampler->sampled_until = activity_now();
    pthread_mutex_unlock(&sampler->lock);
    CUptiResult result = sampling_start(&sampler->sampling, interval);
    if (result)
        warn_of_durations_only(cupti_explain(result, &error), error.text);
    sampler->decoded_at = now_ns();
    sleep_us(3 * interval / 1000);
    pthread_mutex_lock(&sampler->lock);
    sampler->beat = (struct beat){.period = result ? 0 : interval, .phase = UNKNOWN};
    set_state(sampler, result ? CLOSED : RUNNING);
}

/* One decoding. */
struct batch {
    bool is_last; /* sampling stops before it */
    int64_t period;
    size_t count;
};

/* Waits until it is time to decode, and starts sampling on the way if that is asked for. Returns
 * false when it is all over. */
static bool await_turn(struct sampler *sampler, struct batch *batch) {
    pthread_mutex_lock(&sampler->lock);
    while (sampler->state != CLOSED && sampler->state != STOPPING &&
           (sampler->state != RUNNING || now_ns() < sampler->decoded_at + PACE)) {
        if (sampler->state == STARTING && !sampler->working)
            start(sampler);
        else if (sampler->state == RUNNING)
            wait_until(&sampler->changed, &sampler->lock, sampler->decoded_at + PACE);
        else
            pthread_cond_wait(&sampler->changed, &sampler->lock);
    }
    bool going = sampler->state != CLOSED;
    sampler->working += going;
    *batch = (struct batch){.is_last = sampler->state == STOPPING, .period = sampler->beat.period};
    pthread_mutex_unlock(&sampler->lock);
    return going;
}

/* The decoder has fallen behind if an image is half full, or a quarter full and was filled more
 * slowly than its samples came. This needs the lock. */
static void judge_pace(struct sampler *sampler, const struct batch *batch, int64_t took,
                       bool sound) {
    size_t quarters = 4 * batch->count / sampler->sampling.capacity;
    int64_t cost = took / (int64_t)MAX(batch->count, 1);
    bool is_behind = !sound || quarters >= 2 || (quarters && cost > batch->period);
    if (is_behind && !sampler->hold_until) {
        int64_t interval = sampler->sampling.interval;
        sampler->hold_until = now_ns() + HOLD_PATIENCE;
        sampler->interval = interval_for(MIN(MAX(cost, interval), 2 * interval));
    } else if (sound && !quarters && sampler->hold_until) { /* it has caught up by itself */
        sampler->hold_until = 0;
        sampler->interval = sampler->sampling.interval;
        pthread_cond_broadcast(&sampler->changed);
    }
    if (!sound || (sampler->hold_until && now_ns() >= sampler->hold_until))
        set_state(sampler, STOPPING); /* work that still runs will have a gap in its samples */
}

static void decode(struct worker *worker, struct batch *batch) {
    struct sampler *sampler = worker->sampler;
    if (batch->is_last) {
        sleep_us(2 * batch->period / 1000); /* for the last launch's sample to end */
        sampling_stop(&sampler->sampling);
    }
    sampler->decoded_at = now_ns();
    bool sound = sampling_decode(&sampler->sampling, worker->image, &batch->count);
    int64_t took = now_ns() - sampler->decoded_at;
    pthread_mutex_lock(&sampler->lock);
    if (batch->is_last) {
        sampler->beat.period = sampler->hold_until = 0;
        set_state(sampler, RESTING);
    } else {
        judge_pace(sampler, batch, took, sound);
    }
    pthread_mutex_unlock(&sampler->lock);
}

/* Returns the samples' length. Where the chip counts cycles, it follows their clock, and the
 * samples keep no steady phase. */
static int64_t follow_beat(const struct worker *worker, const struct batch *batch) {
    struct sampler *sampler = worker->sampler;
    struct beat beat = {.period = sampler->sampling.interval};
    struct sample middle;
    if (batch->count < 3 ||
        !sampling_read(&sampler->sampling, worker->image, batch->count / 2, &middle, &beat.phase))
        return batch->period;
    if (llabs(middle.end - middle.start - sampler->sampling.interval) > LENGTH_JITTER)
        beat = (struct beat){MIN(middle.end - middle.start, LONGEST_INTERVAL), UNKNOWN};
    pthread_mutex_lock(&sampler->lock);
    if (!batch->is_last && sampler->beat.period)
        sampler->beat = beat;
    pthread_mutex_unlock(&sampler->lock);
    return beat.period;
}

/* After samples were dropped, the next one may span the hole without having its counts. */
static void read_samples(const struct worker *worker, const struct batch *batch) {
    struct sampler *sampler = worker->sampler;
    int64_t longest = follow_beat(worker, batch) * 3 / 2;
    for (size_t i = 0; i < batch->count; i++) {
        struct sample sample;
        int64_t gpu_time;
        if (!sampling_read(&sampler->sampling, worker->image, i, &sample, &gpu_time))
            continue;
        if (llabs(sample.start - sampler->last_end) <= CLOCK_MARGIN) /* CUPTI reset its clock */
            sample.start = sampler->last_end;
        bool is_whole = sample.start >= sampler->last_end && sample.end - sample.start <= longest;
        sampler->last_end = MAX(sampler->last_end, sample.end);
        pthread_mutex_lock(&sampler->lock);
        if (is_whole)
            timeline_add_sample(&sampler->ready, &sample);
        sampler->sampled_until = MAX(sampler->sampled_until, sample.end);
        pthread_mutex_unlock(&sampler->lock);
    }
}

static void end_turn(const struct worker *worker, const struct batch *batch) {
    struct sampler *sampler = worker->sampler;
    sampling_clear(&sampler->sampling, worker->image, batch->count);
    pthread_mutex_lock(&sampler->lock);
    sampler->working--;
    if (sampler->state == STARTING)
        pthread_cond_broadcast(&sampler->changed);
    pthread_mutex_unlock(&sampler->lock);
}

static void *work(void *data) {
    struct worker *worker = data;
    struct sampler *sampler = worker->sampler;
    struct batch batch;
    calls_disown_thread();
    pthread_mutex_lock(&sampler->decoding);
    while (await_turn(sampler, &batch)) {
        decode(worker, &batch);
        pthread_mutex_lock(&sampler->reading);
        pthread_mutex_unlock(&sampler->decoding);
        read_samples(worker, &batch);
        pthread_mutex_unlock(&sampler->reading);
        end_turn(worker, &batch);
        pthread_mutex_lock(&sampler->decoding);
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
                                .changed = PTHREAD_COND_INITIALIZER};
    const char *trouble = sampling_open(&sampler->sampling, device, &error);
    int64_t cost = sampler->sampling.trial_cost;
    sampler->interval = cost > SHORTEST_INTERVAL ? interval_for(cost) : SHORTEST_INTERVAL;
    for (size_t i = 0; !trouble && i < IMAGES; i++) {
        struct worker *worker = &sampler->workers[i];
        *worker = (struct worker){.sampler = sampler, .image = sampler->sampling.images[i]};
        worker->started = thread_start(&worker->thread, work, worker);
        if (!worker->started) {
            fail(&error, "no thread can be started to decode samples");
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
    for (struct worker *worker = sampler->workers; worker < sampler->workers + IMAGES; worker++) {
        worker->started = worker->started && !thread_join(worker->thread, START_PATIENCE);
        joined &= !worker->started;
    }
    if (joined && sampler->beat.period && sampler->sampling.object)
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

struct beat sampler_beat(struct sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    struct beat beat = sampler->state == CLOSED ? (struct beat){0} : sampler->beat;
    pthread_mutex_unlock(&sampler->lock);
    return beat;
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
    bool are_coming = sampler->state != CLOSED && (sampler->state != RESTING || sampler->working);
    int64_t until = are_coming ? sampler->sampled_until : activity_now();
    pthread_mutex_unlock(&sampler->lock);
    return until;
}

/* Keeps one device's samples coming for as long as launches need them. Thread-safe. */
#ifndef SECTORLENS_SAMPLER_H
#define SECTORLENS_SAMPLER_H

#include "collector/fast/timeline.h"

struct sampler;

/* Needs a current context. If the counters cannot be used, it says why and gives a closed one.
 * NULL without memory. */
struct sampler *sampler_open(int device);

/* Stops it for good, and frees the counters for other processes. */
void sampler_close(struct sampler *sampler);

/* Around a launch that is to be counted. The first starts sampling if it rests, and holds the
 * launch back for a bounded time if the decoder has fallen behind. False if the counters are gone.
 */
bool sampler_acquire(struct sampler *sampler);
void sampler_release(struct sampler *sampler);

/* When samples end. */
struct beat {
    int64_t period; /* in nanoseconds; 0 while none are taken */
    int64_t phase;  /* the GPU's own time at the end of one, or UNKNOWN */
};

struct beat sampler_beat(struct sampler *sampler);

/* Lets sampling rest if all launches that needed it were made well before the watermark. */
void sampler_saw_watermark(struct sampler *sampler, int64_t watermark);

/* Moves the new samples to `timeline`. Returns the time before which no more will come. */
int64_t sampler_take(struct sampler *sampler, struct timeline *timeline);

#endif

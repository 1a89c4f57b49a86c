/* One use of CUPTI's PM sampling on one device. The hardware writes its counters into a buffer at a
 * fixed interval; they are decoded from there into an image, and read from that. */
#ifndef SECTORLENS_FAST_SAMPLING_H
#define SECTORLENS_FAST_SAMPLING_H

#include "collector/fast/metrics.h"

#define IMAGES 2
#define SHORTEST_INTERVAL INT64_C(34000) /* in nanoseconds, like all times here */

struct sampling {
    struct sampled_metrics metrics;
    CUpti_PmSampling_Object *object; /* NULL while closed */
    int device;
    struct chip chip;
    int64_t interval;   /* that was last asked for */
    int64_t trial_cost; /* of decoding one sample, when it was opened */
    uint8_t *images[IMAGES];
    size_t image_size;
    size_t capacity;      /* of an image. CUPTI drops the samples that do not fit */
    uint8_t *blank_start; /* the first part of a blank image; NULL if that cannot clear one */
};

/* Returns NULL, or the reason code of a failure. The images are blank. */
const char *sampling_open(struct sampling *sampling, int device, struct error *error);
void sampling_close(struct sampling *sampling);

/* A new interval takes 0.1 s, and nothing else may use `sampling` meanwhile. */
CUptiResult sampling_start(struct sampling *sampling, int64_t interval);
void sampling_stop(const struct sampling *sampling);

/* Makes an image that holds `count` samples blank again. */
void sampling_clear(const struct sampling *sampling, uint8_t *image, size_t count);

/* Decodes all that the hardware has written, and gives the number of samples. False if the
 * hardware's buffer has overflowed or failed, and sampling must begin anew. */
bool sampling_decode(const struct sampling *sampling, uint8_t *image, size_t *count);

/* `*gpu_time` is the sample's end by the GPU's own clock, or UNKNOWN. */
bool sampling_read(const struct sampling *sampling, const uint8_t *image, size_t index,
                   struct sample *sample, int64_t *gpu_time);

#endif

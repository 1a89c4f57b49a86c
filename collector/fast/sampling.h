/* One use of CUPTI's PM sampling on one device. The hardware writes its counters into a buffer at a
 * fixed interval; they are decoded from there into an image, and read from that. */
#ifndef SECTORLENS_FAST_SAMPLING_H
#define SECTORLENS_FAST_SAMPLING_H

#include "collector/fast/metrics.h"

struct sampling {
    struct sampled_metrics metrics;
    CUpti_PmSampling_Object *object; /* NULL while closed */
    bool counts_cycles;              /* the chip has no timer to sample by */
    int64_t interval;                /* that was asked for, in nanoseconds */
    uint8_t *blank_image;
    size_t image_size;
    size_t capacity; /* of an image. CUPTI drops the samples that do not fit */
};

/* Returns NULL, or the reason code of a failure. */
const char *sampling_open(struct sampling *sampling, int device, int64_t interval,
                          struct error *error);
void sampling_close(struct sampling *sampling);

CUptiResult sampling_start(struct sampling *sampling, int64_t interval);
void sampling_stop(const struct sampling *sampling);

/* An image must be cleared before each decoding. */
void sampling_clear(const struct sampling *sampling, uint8_t *image);

/* Decodes all that the hardware has written, and gives the number of samples. False if the
 * hardware's buffer has overflowed or failed, and sampling must begin anew. */
bool sampling_decode(const struct sampling *sampling, uint8_t *image, size_t *count);

bool sampling_read(const struct sampling *sampling, const uint8_t *image, size_t index,
                   struct sample *sample);

#endif

#include "tools/analysis/wavefronts.h"

/* A lane waits for each earlier lane of its phase that wants other bytes of the same bank. One that
 * wants the same bytes goes with that lane, unless they are atomics, which take turns. */
static unsigned wavefront_of(const struct site_row *site, const struct sample_row *sample,
                             const struct wavefronts *known, uint32_t earlier, unsigned lane) {
    const uint64_t unit = MAX(site->width, BANK_BYTES);
    unsigned wavefront = known->count;
    EACH_LANE (other, earlier) {
        const uint64_t difference = (sample->address[lane] ^ sample->address[other]) & -unit;
        if (!difference && site->op != OP_ATOMIC)
            return known->of_lane[other];
        if (difference % LINE_BYTES == 0)
            wavefront = MAX(wavefront, known->of_lane[other] + 1);
    }
    return wavefront;
}

struct wavefronts wavefronts_of(const struct site_row *site, const struct sample_row *sample) {
    const uint32_t size = lanes_per_phase(site->width);
    struct wavefronts found = {0};
    for (unsigned first = 0; first < WARP_SIZE; first += size) {
        const uint32_t phase = lane_group(first, size) & sample->active;
        unsigned count = found.count;
        EACH_LANE (lane, phase) {
            found.of_lane[lane] =
                wavefront_of(site, sample, &found, phase & ((1U << lane) - 1), lane);
            count = MAX(count, found.of_lane[lane] + 1);
        }
        found.count = count;
    }
    return found;
}

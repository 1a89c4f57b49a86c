#include "tools/analysis/samples.h"

static int64_t weight_of(const struct traced_site *site, const struct sample_row *sample) {
    int64_t each = excess_of(&site->totals) ? sample->cost - sample->ideal : 1;
    for (size_t i = 0; i < site->class_count; i++)
        if (site->classes[i].cost == sample->cost && site->classes[i].ideal == sample->ideal)
            return site->classes[i].requests * each;
    return 0;
}

/* The fuller one, and then the earlier. */
static bool is_easier_to_read(const struct sample_row *a, const struct sample_row *b) {
    int more_lanes = __builtin_popcount(a->active) - __builtin_popcount(b->active);
    return more_lanes ? more_lanes > 0 : a->warp < b->warp;
}

const struct sample_row *telling_sample(const struct traced_site *site) {
    const struct sample_row *best = NULL;
    int64_t best_weight = 0;
    for (size_t i = 0; i < site->sample_count; i++) {
        const struct sample_row *sample = &site->samples[i];
        int64_t weight = weight_of(site, sample);
        if (!best || weight > best_weight ||
            (weight == best_weight && is_easier_to_read(sample, best))) {
            best = sample;
            best_weight = weight;
        }
    }
    return best;
}

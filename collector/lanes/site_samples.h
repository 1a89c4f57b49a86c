/* The samples of one site of one launch, out of a copy of the device table. */
#ifndef SECTORLENS_SITE_SAMPLES_H
#define SECTORLENS_SITE_SAMPLES_H

#include "collector/lanes/device_table.h"

/* Lists each entry's samples. It is built when first needed, as most launches need none. Start it
 * with `table` alone. */
struct sample_index {
    const struct table_copy *table;
    uint32_t *first; /* for each entry, 1 + the index of a sample, or 0 */
    uint32_t *next;  /* the same for each sample */
};

void sample_index_free(struct sample_index *index);

/* The entries that counted one site. */
struct site_entries {
    const struct table_entry *const *items;
    size_t count;
};

/* A hash of the sampled warps' requests, with addresses counted from `base`. Adds their number to
 * `*count`. */
uint64_t site_samples_hash(struct sample_index *index, struct site_entries entries, uint64_t base,
                           size_t *count);

/* Gives the site those requests, and some examples of its costs. `seq` is its launch's. */
void site_samples_keep(struct sample_index *index, struct site_entries entries,
                       struct traced_site *site, int64_t seq);

/* The most that one of its requests wastes. */
uint32_t site_worst_excess(const struct traced_site *site);

#endif

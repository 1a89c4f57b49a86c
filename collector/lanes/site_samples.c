#include "collector/lanes/site_samples.h"

#include <stdlib.h>

#include "collector/lanes/allocations.h"
#include "collector/lanes/sites.h"

#define SAMPLES_PER_CLASS 2
#define SAMPLED_CLASSES 8 /* of a site: those with the most excess */

static bool build(struct sample_index *index) {
    const struct table_copy *table = index->table;
    if (index->first)
        return true;
    if (!(index->first = calloc(table->entry_count + table->sample_count, sizeof *index->first)))
        return false;
    index->next = index->first + table->entry_count;
    for (uint32_t i = 0; i < table->sample_count; i++) {
        const struct table_sample *sample = &table->samples[i];
        bool whole = sample->active && sample->entry < table->entry_count &&
                     sample->visit < table->entry_count * SAMPLES_PER_ENTRY &&
                     i + sample->upper_words_follow < table->sample_count;
        if (whole) {
            index->next[i] = index->first[sample->entry];
            index->first[sample->entry] = i + 1;
        }
    }
    return true;
}

void sample_index_free(struct sample_index *index) {
    free(index->first);
}

typedef struct {
    const struct table_sample **items;
    size_t count, capacity;
} sample_list;

/* The caller frees its items. */
static sample_list list_samples(struct sample_index *index, struct site_entries entries) {
    sample_list list = {0};
    for (size_t i = 0; i < entries.count && build(index); i++)
        for (uint32_t at = index->first[entries.items[i] - index->table->entries]; at;
             at = index->next[at - 1])
            if (reserve(&list.items, &list.capacity, list.count, sizeof(void *)))
                list.items[list.count++] = &index->table->samples[at - 1];
    return list;
}

static uint64_t address_of(const struct table_sample *sample, unsigned lane) {
    uint64_t upper = sample->upper_words_follow ? sample[1].words[lane] : sample->upper_word;
    return upper << 32 | sample->words[lane];
}

/* The samples' hashes are summed, since the GPU keeps them in any order. */
uint64_t site_samples_hash(struct sample_index *index, struct site_entries entries, uint64_t base,
                           size_t *count) {
    sample_list list = list_samples(index, entries);
    uint64_t sum = 0;
    for (size_t i = 0; i < list.count; i++) {
        const struct table_sample *sample = list.items[i];
        if (sample->iteration == NO_ITERATION)
            continue;
        uint64_t lanes = 0;
        for (uint32_t left = sample->active; left; left &= left - 1)
            lanes = lanes * 0x9e3779b97f4a7c15U +
                    address_of(sample, (unsigned)__builtin_ctz(left)) - base;
        uint32_t facts[] = {sample->block[0], sample->block[1],  sample->block[2],
                            sample->warp,     sample->iteration, sample->active};
        sum += hash_bytes(lanes, facts, sizeof facts);
        ++*count;
    }
    free(list.items);
    return sum;
}

#define RETURN_IF_UNEQUAL(a, b)                                                                    \
    if ((a) != (b))                                                                                \
    return (a) < (b) ? -1 : 1

/* Each warp's iterations in order, and last the samples that have no iteration. */
static int compare_samples(const void *left, const void *right) {
    const struct table_sample *a = *(const struct table_sample *const *)left;
    const struct table_sample *b = *(const struct table_sample *const *)right;
    RETURN_IF_UNEQUAL(a->iteration == NO_ITERATION, b->iteration == NO_ITERATION);
    RETURN_IF_UNEQUAL(a->block[2], b->block[2]);
    RETURN_IF_UNEQUAL(a->block[1], b->block[1]);
    RETURN_IF_UNEQUAL(a->block[0], b->block[0]);
    RETURN_IF_UNEQUAL(a->warp, b->warp);
    RETURN_IF_UNEQUAL(a->iteration, b->iteration);
    return 0;
}

static int64_t excess_of(const struct cost_class *class) {
    return class->requests * (class->cost - class->ideal);
}

uint32_t site_worst_excess(const struct traced_site *site) {
    uint32_t worst = 0;
    for (size_t i = 0; i < site->class_count; i++)
        worst = MAX(worst, site->classes[i].cost - site->classes[i].ideal);
    return worst;
}

static bool is_heavy_class(const struct traced_site *site, struct table_kind kind) {
    const struct cost_class *own = NULL;
    size_t heavier = 0;
    for (size_t i = 0; i < site->class_count; i++)
        if (site->classes[i].cost == kind.cost && site->classes[i].ideal == kind.ideal)
            own = &site->classes[i];
    for (size_t i = 0; own && i < site->class_count; i++)
        heavier += excess_of(&site->classes[i]) + (&site->classes[i] < own) > excess_of(own);
    return own && heavier < SAMPLED_CLASSES;
}

/* The site should show its worst request, and examples of the classes that weigh most. */
static bool lacks_example(const struct traced_site *site, struct table_kind kind) {
    size_t alike = 0;
    size_t as_bad = 0;
    for (size_t i = 0; i < site->sample_count; i++) {
        alike += site->samples[i].cost == kind.cost && site->samples[i].ideal == kind.ideal;
        as_bad += site->samples[i].cost - site->samples[i].ideal >= kind.cost - kind.ideal;
    }
    return (alike < SAMPLES_PER_CLASS && is_heavy_class(site, kind)) ||
           (!as_bad && kind.cost - kind.ideal == site_worst_excess(site));
}

static void fill_row(struct sample_row *row, const struct table_sample *sample,
                     struct table_kind kind, const struct table_copy *table) {
    bool counted = sample->iteration != NO_ITERATION;
    *row = (struct sample_row){.block = {sample->block[0], sample->block[1], sample->block[2]},
                               .warp = sample->warp,
                               .active = sample->active,
                               .cost = kind.cost,
                               .ideal = kind.ideal,
                               .iteration = counted ? (int32_t)sample->iteration : (int32_t)UNKNOWN,
                               .iterations =
                                   counted ? (int64_t)table->visits[sample->visit].requests : 0};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        row->address[lane] = address_of(sample, lane);
}

/* `allocation` holds that of the sample before. */
static void find_allocation(struct allocation_row *allocation, uint64_t address, int64_t seq) {
    if (address - allocation->address >= allocation->size &&
        allocations_place(address, 1, seq, allocation) != INSIDE)
        *allocation = (struct allocation_row){0};
}

void site_samples_keep(struct sample_index *index, struct site_entries entries,
                       struct traced_site *site, int64_t seq) {
    sample_list list = list_samples(index, entries);
    struct allocation_row allocation = {0};
    site->sample_count = 0;
    if (list.count && (site->samples = malloc(list.count * sizeof *site->samples)))
        qsort(list.items, list.count, sizeof(void *), compare_samples);
    for (size_t i = 0; site->samples && i < list.count; i++) {
        const struct table_sample *sample = list.items[i];
        struct table_kind kind =
            kind_at(site->site, index->table->entries[sample->entry].origin.kind);
        if (sample->iteration == NO_ITERATION && !lacks_example(site, kind))
            continue;
        struct sample_row *row = &site->samples[site->sample_count++];
        fill_row(row, sample, kind, index->table);
        if (site->site->space == SPACE_GLOBAL)
            find_allocation(&allocation, row->address[__builtin_ctz(row->active)], seq);
        row->allocation = allocation;
    }
    free(list.items);
}

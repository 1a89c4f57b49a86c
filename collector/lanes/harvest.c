#include "collector/lanes/harvest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/lanes/allocations.h"
#include "collector/lanes/sites.h"
#include "collector/lanes/strays.h"

#define SAMPLES_PER_CLASS 2
#define SAMPLED_CLASSES 8 /* of a site: those with the most excess */

#define MAX_REMEMBERED 200000
#define PREFETCH_DISTANCE 32

/* Traces that have been posted, and for each shape what has been sampled. */
struct memory {
    uint64_t key;
    unsigned traces;
    uint32_t worst_excess;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map remembered;
static uint64_t
    trace_seed; /* keeps this process's traces, and so its samples, apart from others' */

#define COMPARE(member)                                                                            \
    if (a->member != b->member)                                                                    \
    return a->member < b->member ? -1 : 1

static int compare_sites(const struct table_origin *a, const struct table_origin *b) {
    COMPARE(tag);
    COMPARE(grid_id);
    COMPARE(pc);
    return (int)kind_unpack(a->kind).space - (int)kind_unpack(b->kind).space;
}

static int compare_entries(const void *left, const void *right) {
    const struct table_origin *a = &((const struct table_entry *)left)->origin;
    const struct table_origin *b = &((const struct table_entry *)right)->origin;
    int order = compare_sites(a, b);
    if (order)
        return order;
    COMPARE(kind);
    return 0;
}

static int compare_samples(const void *left, const void *right) {
    const struct table_sample *a = left;
    const struct table_sample *b = right;
    if (compare_sites(&a->origin, &b->origin))
        return compare_sites(&a->origin, &b->origin);
    COMPARE(iteration);
    COMPARE(block[2]);
    COMPARE(block[1]);
    COMPARE(block[0]);
    COMPARE(warp);
    return 0;
}

/* The first element whose origin, found at `offset` within it, is not before `wanted`. */
static size_t lower_bound(const void *elements, size_t count, size_t size, size_t offset,
                          const struct table_origin *wanted) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare_sites((const void *)((const char *)elements + middle * size + offset), wanted) <
            0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* One launch's harvest. */
struct reaping {
    struct table_copy *table;
    struct launch *launch;
    struct trace_rows *trace;
    size_t site_capacity;
    bool complete; /* false once memory has run out */
};

static struct traced_site *site_for(struct reaping *reaping, const struct table_origin *origin,
                                    bool may_be_known) {
    struct trace_rows *trace = reaping->trace;
    const struct site_row *site = site_of(share_of(reaping->launch)->code, origin);
    for (size_t i = 0; may_be_known && i < trace->site_count; i++)
        if (trace->sites[i].site == site)
            return &trace->sites[i];
    if (!site ||
        !reserve(&trace->sites, &reaping->site_capacity, trace->site_count, sizeof *trace->sites))
        return NULL;
    trace->sites[trace->site_count] = (struct traced_site){site};
    return &trace->sites[trace->site_count++];
}

static bool add_entry(struct traced_site *site, const struct table_entry *entry) {
    const struct table_kind kind = kind_unpack(entry->origin.kind);
    int64_t requests = (int64_t)entry->sums[SUM_REQUESTS];
    size_t at = site->class_count;
    while (at &&
           (site->classes[at - 1].cost != kind.cost || site->classes[at - 1].ideal != kind.ideal))
        at--;
    if (!at) {
        size_t capacity = site->class_count;
        if (!reserve(&site->classes, &capacity, site->class_count, sizeof *site->classes))
            return false;
        site->classes[site->class_count] = (struct cost_class){kind.cost, kind.ideal, 0};
        at = ++site->class_count;
    }
    site->classes[at - 1].requests += requests;
    site->totals.requests += requests;
    site->totals.lanes += requests * WARP_SIZE - (int64_t)entry->sums[SUM_IDLE_LANES];
    site->totals.bytes +=
        (requests * WARP_SIZE - (int64_t)entry->sums[SUM_REPEATED_OR_IDLE_LANES]) * kind.width;
    site->totals.lines +=
        requests * fewest_lines(kind.cost, kind.space) + (int64_t)entry->sums[SUM_EXTRA_LINES];
    site->totals.cost += requests * kind.cost;
    site->totals.ideal += requests * kind.ideal;
    return true;
}

static int64_t excess_of(const struct cost_class *class) {
    return class->requests * (class->cost - class->ideal);
}

static uint32_t worst_excess(const struct traced_site *site) {
    uint32_t worst = 0;
    for (size_t i = 0; i < site->class_count; i++)
        worst = MAX(worst, site->classes[i].cost - site->classes[i].ideal);
    return worst;
}

/* Besides the probes: the worst request, and examples of the classes that weigh most. */
static bool worth_keeping(const struct traced_site *site, const struct table_sample *sample) {
    const struct table_kind kind = kind_unpack(sample->origin.kind);
    size_t alike = 0;
    size_t as_bad = 0;
    size_t heavier = 0;
    const struct cost_class *own = NULL;
    for (size_t i = 0; i < site->sample_count; i++) {
        alike += site->samples[i].cost == kind.cost && site->samples[i].ideal == kind.ideal;
        as_bad += site->samples[i].cost - site->samples[i].ideal >= kind.cost - kind.ideal;
    }
    for (size_t i = 0; i < site->class_count; i++)
        if (site->classes[i].cost == kind.cost && site->classes[i].ideal == kind.ideal)
            own = &site->classes[i];
    for (size_t i = 0; own && i < site->class_count; i++)
        heavier += excess_of(&site->classes[i]) + (&site->classes[i] < own) > excess_of(own);
    return sample->iteration != NO_ITERATION ||
           (own && heavier < SAMPLED_CLASSES && alike < SAMPLES_PER_CLASS) ||
           (!as_bad && kind.cost - kind.ideal == worst_excess(site));
}

/* In a cluster, the top byte of a shared address says which block's memory it is. */
static void drop_cluster_rank(struct sample_row *sample) {
    const uint64_t rank_bits = 0xff000000U;
    uint64_t lowest = rank_bits;
    for (uint32_t left = sample->active; left; left &= left - 1)
        lowest = MIN(lowest, sample->address[__builtin_ctz(left)] & rank_bits);
    for (uint32_t left = sample->active; left; left &= left - 1)
        sample->address[__builtin_ctz(left)] -= lowest;
}

static void add_samples(const struct reaping *reaping, struct traced_site *site,
                        const struct table_origin *origin) {
    struct table_copy *table = reaping->table;
    size_t capacity = 0;
    if (!table->samples_sorted)
        qsort(table->samples, table->sample_count, sizeof *table->samples, compare_samples);
    table->samples_sorted = true;
    size_t at = lower_bound(table->samples, table->sample_count, sizeof *table->samples, 0, origin);
    for (; at < table->sample_count && !compare_sites(&table->samples[at].origin, origin); at++) {
        const struct table_sample *sample = &table->samples[at];
        if (!sample->active || !worth_keeping(site, sample) ||
            !reserve(&site->samples, &capacity, site->sample_count, sizeof *site->samples))
            continue;
        struct sample_row *row = &site->samples[site->sample_count++];
        *row = (struct sample_row){{sample->block[0], sample->block[1], sample->block[2]},
                                   sample->warp,
                                   sample->active,
                                   kind_unpack(sample->origin.kind).cost,
                                   kind_unpack(sample->origin.kind).ideal,
                                   sample->iteration == NO_ITERATION ? (int32_t)UNKNOWN
                                                                     : (int32_t)sample->iteration};
        memcpy(row->address, sample->address, sizeof row->address);
        if (site->site->space == SPACE_SHARED)
            drop_cluster_rank(row);
        if (site->site->space == SPACE_GLOBAL &&
            allocations_place(row->address[__builtin_ctz(row->active)], 1, reaping->launch->row.seq,
                              &row->allocation) != INSIDE)
            row->allocation.number = 0;
    }
}

/* A launch's entries. Those of a kernel take in the grids that it launched from the device. */
static struct table_entry *entries_of(const struct reaping *reaping, struct table_entry **end) {
    const struct table_copy *table = reaping->table;
    const struct launch *launch = reaping->launch;
    bool node = launch->row.kind == KIND_GRAPH_NODE;
    struct table_origin wanted = {.tag = share_of(launch)->tag,
                                  .grid_id = node ? share_of(launch)->grid_id : 0};
    struct table_entry *first =
        table->entries + lower_bound(table->entries, table->entry_count, sizeof *first,
                                     offsetof(struct table_entry, origin), &wanted);
    for (*end = first; *end < table->entries + table->entry_count; ++*end)
        if ((*end)->origin.tag != wanted.tag || (node && (*end)->origin.grid_id != wanted.grid_id))
            break;
    return first;
}

static void gather_sites(struct reaping *reaping, const struct table_entry *first,
                         const struct table_entry *end) {
    struct traced_site *site = NULL;
    for (const struct table_entry *entry = first; entry < end && reaping->complete; entry++) {
        if (entry == first || compare_sites(&entry->origin, &entry[-1].origin))
            site =
                site_for(reaping, &entry->origin, entry->origin.grid_id != first->origin.grid_id);
        reaping->complete = site && add_entry(site, entry);
        if (reaping->complete)
            strays_check_entry(reaping->launch, site->site, entry);
    }
}

/* Sums the sites into the launch's figures, and gives the hash of all that was counted. */
static uint64_t sum_up(const struct trace_rows *trace, struct launch_row *row) {
    uint64_t hash = trace_seed ^ (uint64_t)shape_id(row->kernel, &row->shape);
    int64_t requests[3] = {0};
    int64_t sectors[3] = {0};
    for (const struct traced_site *site = trace->sites; site < trace->sites + trace->site_count;
         site++) {
        hash = hash_bytes(hash ^ (uint64_t)site->site->id, &site->totals, sizeof site->totals);
        hash = hash_bytes(hash, site->classes, site->class_count * sizeof *site->classes);
        requests[site->site->op] += site->site->space == SPACE_GLOBAL ? site->totals.requests : 0;
        sectors[site->site->op] += site->site->space == SPACE_GLOBAL ? site->totals.cost : 0;
    }
    row->figures[LOAD_REQUESTS] = requests[OP_LOAD];
    row->figures[LOAD_SECTORS] = sectors[OP_LOAD];
    row->figures[STORE_REQUESTS] = requests[OP_STORE];
    row->figures[STORE_SECTORS] = sectors[OP_STORE];
    row->requests_source = "traced";
    return hash;
}

/* A shape's first traces keep their samples, and so does one with a worse request than any yet. */
static bool deserves_samples(const struct launch_row *row, const struct trace_rows *trace) {
    struct memory *shape =
        map_obtain(&remembered, (uint64_t)shape_id(row->kernel, &row->shape), sizeof *shape);
    uint32_t worst = 0;
    for (size_t i = 0; i < trace->site_count; i++)
        worst = MAX(worst, worst_excess(&trace->sites[i]));
    if (!shape || (shape->traces++ >= SAMPLED_LAUNCHES && worst <= shape->worst_excess))
        return false;
    shape->worst_excess = MAX(shape->worst_excess, worst);
    return true;
}

static void keep_trace(struct reaping *reaping, const struct table_entry *first,
                       const struct table_entry *end) {
    struct launch_row *row = &reaping->launch->row;
    struct trace_rows *trace = reaping->trace;
    uint64_t hash = sum_up(trace, row);
    row->trace_id = id_from_hash(hash);
    row->status = STATUS_MEASURED;
    row->reason = NULL;
    if (map_find(&remembered, hash)) {
        while (trace->site_count)
            free(trace->sites[--trace->site_count].classes);
        return;
    }
    map_obtain(&remembered, hash, sizeof(struct memory));
    if (!deserves_samples(row, trace))
        return;
    size_t site = 0;
    for (const struct table_entry *entry = first;
         entry < end && entry->origin.grid_id == first->origin.grid_id; entry++)
        if (entry == first || compare_sites(&entry->origin, &entry[-1].origin))
            add_samples(reaping, &trace->sites[site++], &entry->origin);
}

static void reap(struct table_copy *table, struct launch *launch) {
    struct launch_row *row = &launch->row;
    struct reaping reaping = {table, launch, row->trace = calloc(1, sizeof *row->trace),
                              .complete = true};
    struct table_entry *end;
    struct table_entry *first = entries_of(&reaping, &end);
    struct code *code = share_of(launch)->code;
    uint64_t uncounted = table->header.uncounted[share_of(launch)->tag];
    if (!row->trace)
        return;
    gather_sites(&reaping, first, end);
    if (code) {
        code->sites = MAX(code->sites, MAX(row->trace->site_count, 1));
        code->entries = MAX(code->entries,
                            ((size_t)(end - first) >> share_of(launch)->shards_log2) + code->sites);
    }

    if (reaping.complete && !uncounted) {
        keep_trace(&reaping, first, end);
        return;
    }
    /* Partial counts would pass for whole ones. */
    while (row->trace->site_count)
        free(row->trace->sites[--row->trace->site_count].classes);
    if (uncounted) {
        row->reason = "table_full";
        if (asprintf(&row->detail, "%" PRIu64 " requests found no room", uncounted) < 0)
            row->detail = NULL;
    }
}

void harvest(struct context *context, struct table_copy *table) {
    size_t used = 0;
    for (size_t i = 0; i < table->entry_count; i++) {
        __builtin_prefetch(&table->entries[MIN(i + PREFETCH_DISTANCE, table->entry_count - 1)]);
        if (kind_unpack(table->entries[i].origin.kind).cost && table->entries[i].sums[SUM_REQUESTS])
            table->entries[used++] = table->entries[i];
    }
    table->entry_count = used;
    qsort(table->entries, table->entry_count, sizeof *table->entries, compare_entries);
    table->samples_sorted = false;
    pthread_mutex_lock(&lock);
    trace_seed = trace_seed ? trace_seed : hash_text((uint64_t)now_ns(), options.recording);
    if (remembered.count > MAX_REMEMBERED)
        map_clear(&remembered, free);
    for (size_t i = 0; i < context->pending.count; i++)
        reap(table, &context->pending.items[i]);
    pthread_mutex_unlock(&lock);
}

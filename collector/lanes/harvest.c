#include "collector/lanes/harvest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/lanes/allocations.h"
#include "collector/lanes/arguments.h"
#include "collector/lanes/site_samples.h"
#include "collector/lanes/sites.h"
#include "collector/lanes/strays.h"
#include "collector/lanes/traces.h"

#define PREFETCH_DISTANCE 32
#define REQUEST_MASK ((UINT64_C(1) << REQUEST_BITS) - 1)

typedef const struct table_entry *entry_pointer;

/* One launch, while its entries become rows. */
struct traced_launch {
    const struct table_copy *table;
    struct sample_index *samples;
    struct launch *launch;
    struct trace_rows *trace;
    entry_pointer *entries; /* in the order of their sites */
    size_t entry_count;
};

#define RETURN_IF_UNEQUAL(a, b)                                                                    \
    if ((a) != (b))                                                                                \
    return (a) < (b) ? -1 : 1

static int by_site(const void *left, const void *right) {
    const struct table_origin *a = &(*(const entry_pointer *)left)->origin;
    const struct table_origin *b = &(*(const entry_pointer *)right)->origin;
    RETURN_IF_UNEQUAL(a->pc, b->pc);
    RETURN_IF_UNEQUAL(a->kind & KIND_SITE_MASK, b->kind & KIND_SITE_MASK);
    RETURN_IF_UNEQUAL(a->kind, b->kind);
    return 0;
}

static int by_grid_and_site(const void *left, const void *right) {
    const struct table_origin *a = &(*(const entry_pointer *)left)->origin;
    const struct table_origin *b = &(*(const entry_pointer *)right)->origin;
    RETURN_IF_UNEQUAL(a->tag, b->tag);
    RETURN_IF_UNEQUAL(a->grid_id, b->grid_id);
    return by_site(left, right);
}

/* Whether the entry comes before the launch's, is one of them, or comes after. Those of a kernel
 * take in the grids that it launched from the device. */
static int place_of(entry_pointer entry, const struct launch *launch) {
    RETURN_IF_UNEQUAL(entry->origin.tag, share_of(launch)->tag);
    if (launch->row.kind == KIND_GRAPH_NODE)
        RETURN_IF_UNEQUAL(entry->origin.grid_id, share_of(launch)->grid_id);
    return 0;
}

/* `all` is sorted by grid and site. */
static void find_entries(struct traced_launch *traced, entry_pointer *all, size_t count) {
    size_t first = 0;
    for (size_t high = count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (place_of(all[middle], traced->launch) < 0)
            first = middle + 1;
        else
            high = middle;
    }
    size_t end = first;
    int64_t other_grids = 0;
    for (; end < count && place_of(all[end], traced->launch) == 0; end++)
        if (end == first || all[end]->origin.grid_id != all[end - 1]->origin.grid_id)
            other_grids += !is_own_grid(traced->launch, &all[end]->origin);
    traced->entries = all + first;
    traced->entry_count = end - first;
    traced->trace->child_grids = traced->launch->row.kind == KIND_GRAPH ? UNKNOWN : other_grids;
    if (other_grids)
        qsort(traced->entries, traced->entry_count, sizeof(entry_pointer), by_site);
}

/* The entries of the site that follows those of `previous`; start with none. */
static struct site_entries next_site(const struct traced_launch *traced,
                                     struct site_entries previous) {
    const entry_pointer *first = previous.items ? previous.items + previous.count : traced->entries;
    const entry_pointer *end = first;
    while (end < traced->entries + traced->entry_count &&
           (*end)->origin.pc == (*first)->origin.pc &&
           !(((*end)->origin.kind ^ (*first)->origin.kind) & KIND_SITE_MASK))
        end++;
    return (struct site_entries){.items = first, .count = (size_t)(end - first)};
}

static bool add_to_class(struct traced_site *site, int64_t cost, int64_t ideal, int64_t requests) {
    size_t capacity = site->class_count;
    for (size_t i = site->class_count; i--;) {
        if (site->classes[i].cost == cost && site->classes[i].ideal == ideal) {
            site->classes[i].requests += requests;
            return true;
        }
    }
    if (!reserve(&site->classes, &capacity, site->class_count, sizeof *site->classes))
        return false;
    site->classes[site->class_count++] =
        (struct cost_class){.cost = (uint32_t)cost, .ideal = (uint32_t)ideal, .requests = requests};
    return true;
}

/* One of the entry's requests, before the departures that its sums count. */
static struct site_totals usual_request(const struct site_row *site, uint32_t packed) {
    const struct table_kind kind = kind_at(site, packed);
    if (kind.instruction != INSTRUCTION_BULK)
        return (struct site_totals){.requests = 1,
                                    .lanes = WARP_SIZE,
                                    .bytes = (int64_t)WARP_SIZE * kind.width,
                                    .cost = kind.cost,
                                    .ideal = kind.ideal,
                                    .lines = fewest_lines(kind)};
    const int64_t bytes = bulk_bytes(packed);
    const int64_t start = (int64_t)kind.width * BULK_WIDTH;
    if (kind.space == SPACE_SHARED)
        return (struct site_totals){.requests = 1,
                                    .lanes = 1,
                                    .bytes = bytes,
                                    .cost = howmany(bytes, LINE_BYTES),
                                    .ideal = howmany(bytes, LINE_BYTES)};
    return (struct site_totals){.requests = 1,
                                .lanes = 1,
                                .bytes = bytes,
                                .cost = howmany(start % SECTOR_BYTES + bytes, SECTOR_BYTES),
                                .ideal = howmany(bytes, SECTOR_BYTES),
                                .lines = howmany(start + bytes, LINE_BYTES)};
}

static int64_t requests_in(entry_pointer entry) {
    return (int64_t)(entry->sums[SUM_REQUESTS] & REQUEST_MASK);
}

static bool add_entry(struct traced_site *site, entry_pointer entry) {
    const struct site_totals request = usual_request(site->site, entry->origin.kind);
    const int64_t requests = requests_in(entry);
    totals_add(&site->totals, &request, requests);
    site->totals.lanes -= (int64_t)entry->sums[SUM_IDLE_LANES];
    site->totals.bytes -= (int64_t)entry->sums[SUM_REPEATED_OR_IDLE_LANES] * site->site->width;
    site->totals.lines += (int64_t)entry->sums[SUM_EXTRA_LINES];
    site->lowest = MIN(site->lowest, ~entry->extremes[LOWEST].value);
    site->highest = MAX(site->highest, entry->extremes[HIGHEST].value);
    return add_to_class(site, request.cost, request.ideal, requests);
}

/* False if memory runs out. */
static bool gather_sites(const struct traced_launch *traced) {
    struct trace_rows *trace = traced->trace;
    const bool probing = share_of(traced->launch)->probing;
    size_t capacity = 0;
    for (struct site_entries entries = {0}; (entries = next_site(traced, entries)).count;) {
        const struct site_row *row = site_of(traced->launch, &entries.items[0]->origin);
        if (!row || !reserve(&trace->sites, &capacity, trace->site_count, sizeof *trace->sites))
            return false;
        struct traced_site *site = &trace->sites[trace->site_count++];
        *site = (struct traced_site){.site = row,
                                     .has_range = probing || row->space == SPACE_GLOBAL,
                                     .has_address_sum = probing,
                                     .lowest = UINT64_MAX};
        for (size_t i = 0; i < entries.count; i++) {
            if (!add_entry(site, entries.items[i]))
                return false;
            if (probing)
                site->address_sum +=
                    traced->table->address_sums[entries.items[i] - traced->table->entries];
            strays_check_entry(traced->launch, row, entries.items[i], traced->table);
        }
    }
    return true;
}

/* Samples are read against the launch's shape, lane by lane. That cannot be done for the requests
 * of another grid, or for a bulk copy. */
static bool can_be_sampled(const struct traced_launch *traced, const struct traced_site *site,
                           struct site_entries entries) {
    for (size_t i = 0; i < entries.count; i++)
        if (!is_own_grid(traced->launch, &entries.items[i]->origin))
            return false;
    return site->site->instruction != INSTRUCTION_BULK;
}

static void sign_addresses(struct trace_signature *signature, const struct traced_launch *traced,
                           const struct traced_site *site, struct site_entries entries) {
    struct allocation_row holder = {0};
    uint64_t facts[3] = {0};
    if (site->site->space == SPACE_GLOBAL) {
        allocations_place(site->lowest, 1, traced->launch->row.seq, &holder);
        facts[0] = site->lowest - holder.address;
        facts[1] = site->highest - holder.address;
    }
    facts[2] -= (uint64_t)site->totals.requests * holder.address << REQUEST_BITS;
    for (size_t i = 0; i < entries.count; i++)
        facts[2] += entries.items[i]->sums[SUM_REQUESTS];
    signature->addresses = hash_bytes(signature->addresses, facts, sizeof facts);
    signature->worst_excess = MAX(signature->worst_excess, site_worst_excess(site));
    if (!signature->probing) {
        signature->sample_count += site->class_count;
        return;
    }
    uint64_t samples =
        site_samples_hash(traced->samples, entries, holder.address, &signature->sample_count);
    signature->samples = hash_bytes(signature->samples, &samples, sizeof samples);
}

static struct trace_signature signature_of(const struct traced_launch *traced) {
    const struct launch_row *row = &traced->launch->row;
    const struct traced_site *site = traced->trace->sites;
    const struct code *code = share_of(traced->launch)->code;
    struct trace_signature signature = {.shape = (uint64_t)shape_id(row->kernel, &row->shape),
                                        .totals = (uint64_t)traced->trace->child_grids +
                                                  (code ? code->module->cubin.hash : 0),
                                        .probing = share_of(traced->launch)->probing};
    for (struct site_entries entries = {0}; (entries = next_site(traced, entries)).count; site++) {
        signature.totals = hash_bytes(signature.totals ^ (uint64_t)site->site->id, &site->totals,
                                      sizeof site->totals);
        signature.totals =
            hash_bytes(signature.totals, site->classes, site->class_count * sizeof *site->classes);
        if (can_be_sampled(traced, site, entries))
            sign_addresses(&signature, traced, site, entries);
    }
    return signature;
}

/* The figures are what L1's counters show. Bulk copies go around those, and a copy that bypasses L1
 * can read more sectors than they count. */
static void sum_figures(const struct traced_launch *traced, struct launch_row *row) {
    struct site_totals sums[COUNT_OF(op_names)] = {0};
    const struct traced_site *site = traced->trace->sites;
    for (struct site_entries entries = {0}; (entries = next_site(traced, entries)).count; site++) {
        if (site->site->space != SPACE_GLOBAL || site->site->instruction == INSTRUCTION_BULK)
            continue;
        const bool bypasses = site->site->instruction == INSTRUCTION_BYPASS;
        sums[site->site->op].requests += site->totals.requests;
        for (size_t i = 0; i < entries.count; i++) {
            const struct table_kind kind = kind_unpack(entries.items[i]->origin.kind);
            sums[site->site->op].cost +=
                requests_in(entries.items[i]) * (bypasses ? kind.bypass_cost : kind.cost);
        }
    }
    row->figures[LOAD_REQUESTS] = sums[OP_LOAD].requests;
    row->figures[LOAD_SECTORS] = sums[OP_LOAD].cost;
    row->figures[STORE_REQUESTS] = sums[OP_STORE].requests;
    row->figures[STORE_SECTORS] = sums[OP_STORE].cost;
    row->requests_source = "traced";
}

static void drop_sites(struct trace_rows *trace) {
    while (trace->site_count)
        free(trace->sites[--trace->site_count].classes);
    free(trace->sites);
    trace->sites = NULL;
}

/* A function that is not inlined may belong to any kernel of its module. */
static int64_t uses_tensor_maps(const struct code *kernel, const struct table_copy *table) {
    if (!table->has_tensor_maps)
        return 0;
    if (!kernel)
        return UNKNOWN;
    const struct cubin *cubin = &kernel->module->cubin;
    for (size_t i = 0; !kernel->function->uses_tensor_maps && i < cubin->function_count; i++)
        if (!cubin->functions[i].is_kernel && cubin->functions[i].uses_tensor_maps)
            return UNKNOWN;
    return kernel->function->uses_tensor_maps;
}

static void keep_trace(const struct traced_launch *traced) {
    struct launch_row *row = &traced->launch->row;
    struct trace_rows *trace = traced->trace;
    const struct code *kernel = row->kind == KIND_GRAPH ? NULL : share_of(traced->launch)->code;
    struct trace_signature signature = signature_of(traced);
    struct trace_choice choice = trace_choose(&signature);
    sum_figures(traced, row);
    row->trace_id = choice.id;
    row->status = STATUS_MEASURED;
    row->reason = NULL;
    if (trace->child_grids > 0)
        launch_includes_children(traced->launch);
    if (!choice.is_new) {
        drop_sites(trace);
        return;
    }
    trace->is_first = true;
    trace->kernel = kernel ? function_of(kernel) : NULL;
    trace->uses_tensor_maps = uses_tensor_maps(kernel, traced->table);
    if (choice.keeps_samples)
        arguments_describe(traced->launch);
    struct traced_site *site = trace->sites;
    for (struct site_entries entries = {0}; (entries = next_site(traced, entries)).count; site++)
        if (choice.keeps_samples && can_be_sampled(traced, site, entries))
            site_samples_keep(traced->samples, entries, site, row->seq);
}

/* So that the kernel's next launches get room enough. */
static void note_size(const struct traced_launch *traced) {
    const struct table_share *share = share_of(traced->launch);
    struct code *code = share->code;
    if (!code || traced->launch->row.kind == KIND_GRAPH)
        return;
    code->sites = MAX(code->sites, MAX(traced->trace->site_count, 1));
    code->entries = MAX(code->entries, (traced->entry_count >> share->shards_log2) + code->sites);
}

static void finish_launch(const struct traced_launch *traced) {
    struct launch_row *row = &traced->launch->row;
    uint64_t uncounted = traced->table->header->uncounted[share_of(traced->launch)->tag];
    bool gathered = gather_sites(traced);
    note_size(traced);
    if (gathered && !uncounted) {
        keep_trace(traced);
        return;
    }
    drop_sites(traced->trace); /* partial counts would pass for whole ones */
    if (uncounted) {
        row->reason = "table_full";
        if (asprintf(&row->detail, "%" PRIu64 " requests found no room", uncounted) < 0)
            row->detail = NULL;
    }
}

void harvest(struct context *context, const struct table_copy *table) {
    entry_pointer *used = malloc(table->entry_count * sizeof(entry_pointer));
    struct sample_index samples = {.table = table};
    size_t count = 0;
    if (!used)
        return;
    for (size_t i = 0; i < table->entry_count; i++) {
        __builtin_prefetch(&table->entries[MIN(i + PREFETCH_DISTANCE, table->entry_count - 1)]);
        if (table->entries[i].key && table->entries[i].sums[SUM_REQUESTS])
            used[count++] = &table->entries[i];
    }
    qsort(used, count, sizeof(entry_pointer), by_grid_and_site);
    for (size_t i = 0; i < context->pending.count; i++) {
        struct launch *launch = &context->pending.items[i];
        struct traced_launch traced = {.table = table, .samples = &samples, .launch = launch};
        if (!(traced.trace = launch->row.trace = calloc(1, sizeof *traced.trace)))
            continue;
        find_entries(&traced, used, count);
        finish_launch(&traced);
    }
    sample_index_free(&samples);
    free(used);
}

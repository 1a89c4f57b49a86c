/* Puts a measured request into the device table; see table.h. */
#ifndef SECTORLENS_PATCH_COUNT_H
#define SECTORLENS_PATCH_COUNT_H

#include "collector/lanes/patch_request.h"
#include "common/sampling.h"

DEVICE table_header *header_of(const request &r) {
    return (table_header *)__cvta_global_to_generic(settings_unpack(r.settings).address);
}

DEVICE uint32_t entries_log2(const request &r) {
    return settings_unpack(r.settings).entries_log2;
}

DEVICE bool is_probing(const request &r) {
    return settings_unpack(r.settings).probing;
}

template <typename T> DEVICE T *element_at(const request &r, table_part part, uint32_t index) {
    return (T *)((char *)header_of(r) + part_offset(part, entries_log2(r))) + index;
}

DEVICE table_entry *entry_at(const request &r, uint32_t slot) {
    return element_at<table_entry>(r, PART_ENTRIES, slot);
}

DEVICE void write_origin(table_origin &origin, const request &r) {
    origin.pc = r.pc;
    origin.grid_id = gridid();
    origin.tag = settings_unpack(r.settings).tag;
    origin.kind = r.kind;
}

/* Unlike atomicAdd and atomicMax in a patch, these ask for no reply. */
DEVICE void add(uint64_t *sum, uint64_t part) {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(sum)), "l"(part));
}
DEVICE void raise(uint64_t *most, uint64_t value) {
    asm volatile("red.global.max.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(most)), "l"(value));
}

/* The products do not wait for each other. */
DEVICE uint64_t key_of(const request &r, uint32_t detail, uint32_t group) {
    uint64_t sum = r.pc * 0x9e3779b97f4a7c15U + gridid() * 0xbf58476d1ce4e5b9U +
                   (settings_unpack(r.settings).tag << 8 | group) * 0x94d049bb133111ebU +
                   detail * 0xd6e8feb86659fd93U;
    return (sum ^ sum >> 32) * 0x9e3779b97f4a7c15U | 1;
}

DEVICE uint64_t entry_key(const request &r) {
    return key_of(r, r.kind, smid() & ((1U << settings_unpack(r.settings).shards_log2) - 1));
}

#define NO_SLOT 0x7fffffffU
#define CLAIMED 0x80000000U

/* Finds the key's slot in a hash table of T, or claims one and adds CLAIMED. For one lane. */
template <typename T>
DEVICE uint32_t find_slot(const request &r, table_part part, uint32_t per_entry, uint64_t key) {
    uint32_t slot = (uint32_t)(key >> 32);
#pragma unroll 1
    for (uint32_t step = 1; step <= TABLE_PROBE_LIMIT; slot += step++) {
        slot &= (per_entry << entries_log2(r)) - 1;
        uint64_t found = __ldcg(&element_at<T>(r, part, slot)->key);
        if (!found && !(found = atomicCAS((word *)&element_at<T>(r, part, slot)->key, 0, key)))
            return slot | CLAIMED;
        if (found == key)
            return slot;
    }
    return NO_SLOT;
}

DEVICE uint64_t block_in_grid() {
    return blockIdx.x + gridDim.x * (blockIdx.y + (uint64_t)gridDim.y * blockIdx.z);
}

DEVICE uint32_t warps_in_block() {
    return (blockDim.x * blockDim.y * blockDim.z + WARP_SIZE - 1) / WARP_SIZE;
}

DEVICE uint32_t warp_in_grid() {
    return (uint32_t)block_in_grid() * warps_in_block() + thread_in_block() / WARP_SIZE;
}

DEVICE enum sampling_depth depth_of_warp() {
    bool on_axis = __popc(blockIdx.x) + __popc(blockIdx.y) + __popc(blockIdx.z) <= 1;
    return sampling_depth((uint32_t)block_in_grid(), gridDim.x * gridDim.y * gridDim.z, on_axis,
                          thread_in_block() / WARP_SIZE, warps_in_block());
}

DEVICE void keep_sample(const request &r, uint32_t entry, uint32_t visit, uint32_t iteration) {
    uint32_t upper = (uint32_t)(r.address >> 32);
    bool differ = __any_sync(r.active, upper != from_first(r, upper));
    uint32_t index =
        from_first(r, first_of(r.active) ? atomicAdd(&header_of(r)->sample_count, 1 + differ) : 0);
    if (index >= SAMPLES_PER_ENTRY << entries_log2(r))
        return;
    table_sample *sample = element_at<table_sample>(r, PART_SAMPLES, index);
    if (differ && index + 1 == SAMPLES_PER_ENTRY << entries_log2(r)) {
        sample->active = 0;
        return;
    }
    sample->words[laneid()] = (uint32_t)r.address;
    if (differ) {
        sample[1].words[laneid()] = upper;
        sample[1].active = 0;
    }
    if (first_of(r.active)) {
        sample->entry = entry;
        sample->visit = visit;
        sample->iteration = iteration;
        sample->active = r.active;
        sample->upper_word = upper;
        sample->upper_words_follow = differ;
        sample->block[0] = blockIdx.x;
        sample->block[1] = blockIdx.y;
        sample->block[2] = blockIdx.z;
        sample->warp = thread_in_block() / WARP_SIZE;
    }
}

/* Counts a sampled warp's visit to the site. Gives the iteration if it is one to keep, and else
 * NO_ITERATION. For one lane. */
DEVICE uint32_t count_visit(const request &r, uint32_t &visit) {
    uint64_t key = key_of(r, warp_in_grid(), r.kind & KIND_SITE_MASK);
    visit = find_slot<table_visit>(r, PART_VISITS, SAMPLES_PER_ENTRY, key) & ~CLAIMED;
    if (visit == NO_SLOT)
        return NO_ITERATION;
    uint64_t iteration =
        atomicAdd((word *)&element_at<table_visit>(r, PART_VISITS, visit)->requests, 1);
    bool keep = iteration <= INT32_MAX / 2 &&
                iteration_is_sampled(depth_of_warp(), warp_in_grid(), (uint32_t)iteration) &&
                __ldcg(&header_of(r)->sample_count) < probing_room(entries_log2(r));
    return keep ? (uint32_t)iteration : NO_ITERATION;
}

DEVICE uint64_t thread_in_grid() {
    return block_in_grid() * MAX_BLOCK_THREADS + thread_in_block();
}

DEVICE void write_crossing(const request &r, uint64_t address) {
    uint32_t index = atomicAdd(&header_of(r)->crossing_count, 1) % TABLE_CROSSINGS;
    table_crossing *crossing =
        (table_crossing *)__cvta_global_to_generic(header_of(r)->crossings) + index;
    crossing->address = address;
    crossing->thread = thread_in_grid();
    write_origin(crossing->origin, r);
    __threadfence_system();
}

/* This lane's candidate for the extreme, as the table keeps it. */
DEVICE uint64_t extreme_value(const request &r, extreme which) {
    if (which == LOWEST)
        return ~r.address;
    bool is_bulk = kind_unpack(r.kind).instruction == INSTRUCTION_BULK;
    return is_bulk ? r.address + bulk_bytes(r.kind) - BULK_WIDTH : r.address;
}

DEVICE void raise_extreme(const request &r, space where, uint32_t slot, extreme which) {
    table_extreme *extreme = &entry_at(r, slot)->extremes[which];
    uint64_t value = extreme_value(r, which);
    if (value <= __ldcg(&extreme->value))
        return;
    uint64_t before = atomicMax((word *)&extreme->value, value);
    if (value <= before)
        return;
    uint64_t thread = thread_in_grid();
#pragma unroll
    for (uint32_t i = 0; i < WITNESS_WORDS; i++)
        if (uint64_t part = thread >> WITNESS_BITS * i & ((1U << WITNESS_BITS) - 1); part || !i)
            raise(&extreme->witness[i], value << WITNESS_BITS | part);
    if (where == SPACE_GLOBAL && ((value ^ before) >> GPU_PAGE_LOG2 || !before))
        write_crossing(r, which == LOWEST ? ~value : value);
}

/* For one lane. */
DEVICE void add_request(const request &r, uint32_t slot) {
    table_entry *entry = entry_at(r, slot);
    add(&entry->sums[SUM_REQUESTS], r.address << REQUEST_BITS | 1);
#pragma unroll
    for (uint32_t i = 1; i < SUM_COUNT; i++)
        if (uint32_t part = r.notes >> 8 * (i - 1) & 0xff)
            add(&entry->sums[i], part);
}

/* After each round, every active lane of a group holds that group's sum, and groups pair up. A
 * patch may not use the hardware's reduction. */
DEVICE uint64_t sum_of_addresses(const request &r) {
    uint64_t sum = r.address;
#pragma unroll
    for (uint32_t size = 1; size < WARP_SIZE; size *= 2) {
        uint32_t partners = r.active & lane_group(laneid() ^ size, size);
        uint64_t theirs = __shfl_sync(r.active, sum, partners ? highest_lane(partners) : laneid());
        sum += partners ? theirs : 0;
    }
    return sum;
}

DEVICE void add_addresses(const request &r, uint32_t slot) {
    if (!is_probing(r))
        return;
    uint64_t sum = sum_of_addresses(r);
    if (first_of(r.active))
        add(element_at<uint64_t>(r, PART_ADDRESS_SUMS, slot), sum);
}

/* For one lane. Returns what find_slot does. */
DEVICE uint32_t add_to_table(const request &r) {
    uint32_t slot = find_slot<table_entry>(r, PART_ENTRIES, 1, entry_key(r));
    if (slot & CLAIMED)
        write_origin(entry_at(r, slot & ~CLAIMED)->origin, r);
    if (slot == NO_SLOT)
        add(&header_of(r)->uncounted[settings_unpack(r.settings).tag], 1);
    else
        add_request(r, slot & ~CLAIMED);
    return slot;
}

/* Most requests find their entry in its first slot and move no extreme. This counts such a request
 * with one wait for memory, and returns false for any other. */
DEVICE bool count_usual_request(const request &r) {
    uint64_t key = entry_key(r);
    uint32_t slot = (uint32_t)(key >> 32) & ((1U << entries_log2(r)) - 1);
    table_entry *entry = entry_at(r, slot);
    uint32_t candidate = r.notes >> CANDIDATE_SHIFT;
    extreme which = candidate >> LOWEST & 1 ? LOWEST : HIGHEST;
    uint64_t bound = candidate ? __ldcg(&entry->extremes[which].value) : UINT64_MAX;
    bool usual = __all_sync(r.active, __ldcg(&entry->key) == key && __popc(candidate) < 2 &&
                                          (which == LOWEST ? ~r.address : r.address) <= bound);
    if (usual && first_of(r.active))
        add_request(r, slot);
    if (usual)
        add_addresses(r, slot);
    return usual;
}

DEVICE bool warp_is_sampled(const request &r) {
    return is_probing(r) && depth_of_warp() != NOT_SAMPLED;
}

DEVICE void count_request(const request &r, space where) {
    if (!warp_is_sampled(r) && count_usual_request(r))
        return;
    uint32_t slot = from_first(r, first_of(r.active) ? add_to_table(r) : 0);
    if (slot == NO_SLOT)
        return;
    add_addresses(r, slot & ~CLAIMED);
    uint32_t visit = 0;
    uint32_t iteration = NO_ITERATION;
    if (warp_is_sampled(r))
        iteration = from_first(r, first_of(r.active) ? count_visit(r, visit) : 0);
    if (slot & CLAIMED || iteration != NO_ITERATION)
        keep_sample(r, slot & ~CLAIMED, visit, iteration);
#pragma unroll 1
    for (uint32_t left = r.notes >> CANDIDATE_SHIFT; left; left &= left - 1)
        raise_extreme(r, where, slot & ~CLAIMED, left >> LOWEST & 1 ? LOWEST : HIGHEST);
}

#endif

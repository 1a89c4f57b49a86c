/* The code that the Sanitizer API calls before each memory instruction. All lanes of a request
 * arrive together, and must leave together, or the program's next request would be split.
 * A patch has 24 registers, so state is packed and special registers are read where needed. */
#include <sanitizer_patching.h>

#include "collector/lanes/table.h"

#define DEVICE static __device__ __forceinline__
typedef unsigned long long word;

struct request {
    uint64_t settings, pc, address;
    uint32_t active;
    uint32_t kind;  /* as kind_pack makes it */
    uint32_t notes; /* a byte for each sum but the first; then a bit for each extreme that this lane
                       may hold */
};

#define CANDIDATE_SHIFT 24U

#define SPECIAL_REGISTER(name, type, constraint, size)                                             \
    DEVICE type name() {                                                                           \
        type value;                                                                                \
        asm volatile("mov.u" #size " %0, %%" #name ";" : "=" #constraint(value));                  \
        return value;                                                                              \
    }
SPECIAL_REGISTER(laneid, uint32_t, r, 32)
SPECIAL_REGISTER(lanemask_lt, uint32_t, r, 32)
SPECIAL_REGISTER(smid, uint32_t, r, 32)
SPECIAL_REGISTER(gridid, uint64_t, l, 64)

DEVICE uint32_t lowest_lane(uint32_t mask) {
    return __ffs((int)mask) - 1;
}
DEVICE uint32_t highest_lane(uint32_t mask) {
    return 31 - __clz((int)mask);
}
DEVICE uint32_t count(const request &r, bool condition) {
    return __popc(__ballot_sync(r.active, condition));
}
DEVICE bool first_of(uint32_t lanes) {
    return !(lanes & lanemask_lt());
}
DEVICE uint32_t width_of(const request &r) {
    return kind_unpack(r.kind).width;
}

template <typename T> DEVICE uint32_t count_distinct(const request &r, T value) {
    return count(r, first_of(__match_any_sync(r.active, value)));
}

DEVICE void set_result(request &r, uint32_t cost, uint32_t ideal, uint32_t units, uint32_t lines) {
    r.kind |= cost << KIND_COST_SHIFT | ideal << KIND_IDEAL_SHIFT;
    r.notes |= (WARP_SIZE - __popc(r.active)) | (WARP_SIZE - units) << 8 |
               (lines - fewest_lines(cost, kind_unpack(r.kind).space)) << 16;
}

DEVICE void measure_global(request &r) {
    uint32_t below = r.active & lanemask_lt();
    uint64_t previous = __shfl_sync(r.active, r.address, below ? highest_lane(below) : laneid());
    uint32_t addresses = 1 + count(r, previous < r.address), sectors, lines;
    /* Where addresses rise from lane to lane, as most do, equal ones are neighbours. */
    bool rising = addresses == __popc(r.active) || __all_sync(r.active, previous <= r.address);
    if (rising) {
        uint64_t change = previous ^ r.address;
        sectors = 1 + count(r, change >= SECTOR_BYTES);
        lines = 1 + count(r, change >= LINE_BYTES);
    } else {
        addresses = count_distinct(r, r.address);
        sectors = count_distinct(r, r.address / SECTOR_BYTES);
        lines = count_distinct(r, r.address / LINE_BYTES);
    }
    bool may_be_lowest = !below || previous > r.address,
         may_be_highest = !rising || laneid() == highest_lane(r.active);
    r.notes = (may_be_lowest << LOWEST | may_be_highest << HIGHEST) << CANDIDATE_SHIFT;
    set_result(r, sectors, (addresses * width_of(r) + SECTOR_BYTES - 1) / SECTOR_BYTES, addresses,
               lines);
}

/* Local memory is interleaved: each 4-byte word of the threads' frames is one line, in lane order.
 */
DEVICE void measure_local(request &r) {
    uint32_t words = (width_of(r) + 3) / 4;
    uint32_t alike = __match_any_sync(r.active, (uint32_t)r.address / 4);
    uint32_t sectors = count(r, first_of(alike & lane_group(laneid(), SECTOR_BYTES / 4)));
    uint32_t lanes = __popc(r.active);
    set_result(r, words * sectors, words * ((lanes * 4 + SECTOR_BYTES - 1) / SECTOR_BYTES), lanes,
               words * count(r, first_of(alike)));
}

/* How many phases of `size` lanes have a lane in `mask`. */
DEVICE uint32_t phases_in(uint32_t mask, uint32_t size) {
    if (size == WARP_SIZE)
        return mask != 0;
    return size == WARP_SIZE / 2 ? __popc(__vcmpne2(mask, 0)) / 16 : __popc(__vcmpne4(mask, 0)) / 8;
}

/* `unit` is the lanes' width, and at least a bank's. */
template <uint32_t unit> DEVICE void measure_shared(request &r) {
    const table_kind kind = kind_unpack(r.kind);
    const uint32_t size = lanes_per_phase(unit);
    uint32_t same_unit = __match_any_sync(r.active, (uint32_t)r.address / unit);
    uint32_t same_bank = __match_any_sync(r.active, (uint32_t)r.address % LINE_BYTES / unit);
    uint32_t clashing =
        __ballot_sync(r.active, same_bank & ~same_unit & lane_group(laneid(), 2 * size));
    uint32_t ideal = phases_in(r.active, size);
    uint32_t cost = ideal;
    if (clashing || kind.op == OP_ATOMIC) {
        uint32_t phase = lane_group(laneid(), size);
        bool served = first_of(same_unit & phase) || kind.op == OP_ATOMIC;
        uint32_t turn = __popc(__ballot_sync(r.active, served) & same_bank & phase & lanemask_lt());
        for (uint32_t lanes, round = 1; (lanes = __ballot_sync(r.active, served && turn == round));
             round++)
            cost += phases_in(lanes, size);
    }
    if (unit > BANK_BYTES && kind.op == OP_LOAD && kind.instruction == INSTRUCTION_PLAIN) {
        phase_facts facts = {
            r.active,
            __ballot_sync(r.active, unlike_partner(laneid(), 1, r.active, same_unit, unit)),
            __ballot_sync(r.active, unlike_partner(laneid(), 2, r.active, same_unit, unit)),
            clashing, same_unit == r.active};
        uint32_t saved = wavefronts_saved(&facts, unit, __popc(r.active), ideal);
        cost -= saved;
        ideal -= saved;
    }
    set_result(r, cost, ideal,
               unit == BANK_BYTES && kind.width < unit ? count_distinct(r, (uint32_t)r.address)
                                                       : count(r, first_of(same_unit)),
               0);
}

DEVICE table_header *header_of(const request &r) {
    return (table_header *)__cvta_global_to_generic(settings_unpack(r.settings).address);
}

DEVICE table_entry *entry_at(const request &r, uint32_t slot) {
    return (table_entry *)(header_of(r) + 1) + slot;
}

DEVICE void write_origin(table_origin &origin, const request &r, uint32_t kind) {
    origin.pc = r.pc;
    origin.grid_id = gridid();
    origin.tag = settings_unpack(r.settings).tag;
    origin.kind = kind;
}

/* Unlike atomicAdd and atomicMax in a patch, these ask for no reply. */
DEVICE void add(uint64_t *sum, uint64_t part) {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(sum)), "l"(part));
}
DEVICE void raise(uint64_t *most, uint64_t value) {
    asm volatile("red.global.max.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(most)), "l"(value));
}

/* The products do not wait for each other. */
DEVICE uint64_t key_of(const request &r, uint32_t kind, uint32_t shard) {
    uint64_t sum = r.pc * 0x9e3779b97f4a7c15U + gridid() * 0xbf58476d1ce4e5b9U +
                   (settings_unpack(r.settings).tag << 8 | shard) * 0x94d049bb133111ebU +
                   kind * 0xd6e8feb86659fd93U;
    return (sum ^ sum >> 32) * 0x9e3779b97f4a7c15U | 1;
}

#define NO_SLOT 0x7fffffffU
#define CLAIMED 0x80000000U

/* Finds the entry's slot, or claims one and adds CLAIMED. For one lane of a request. */
DEVICE uint32_t find_slot(const request &r, uint32_t kind, uint32_t shard) {
    uint64_t key = key_of(r, kind, shard);
    uint32_t slot = (uint32_t)(key >> 32);
#pragma unroll 1
    for (uint32_t step = 1; step <= TABLE_PROBE_LIMIT; slot += step++) {
        slot &= (1U << settings_unpack(r.settings).entries_log2) - 1;
        uint64_t found = __ldcg(&entry_at(r, slot)->key);

        if (!found && !(found = atomicCAS((word *)&entry_at(r, slot)->key, 0, key))) {
            write_origin(entry_at(r, slot)->origin, r, kind);
            return slot | CLAIMED;
        }
        if (found == key)
            return slot;
    }
    return NO_SLOT;
}

DEVICE uint32_t thread_in_block() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

DEVICE void keep_sample(const request &r, uint32_t iteration) {
    uint32_t capacity = 1U << (settings_unpack(r.settings).entries_log2 - 1);
    uint32_t index = first_of(r.active) ? atomicAdd(&header_of(r)->sample_count, 1) : 0;
    index = __shfl_sync(r.active, index, lowest_lane(r.active));
    if (index >= capacity)
        return;
    table_sample *sample = (table_sample *)entry_at(r, 2 * capacity) + index;
    sample->address[laneid()] = r.address;
    if (first_of(r.active)) {
        write_origin(sample->origin, r, r.kind);
        sample->block[0] = blockIdx.x;
        sample->block[1] = blockIdx.y;
        sample->block[2] = blockIdx.z;
        sample->warp = thread_in_block() / WARP_SIZE;
        sample->iteration = iteration;
        sample->active = r.active;
    }
}

#define NOT_PROBING 32U
#define PROBE_ITERATIONS 3U

/* This warp's first bit among a site's probes. The middle warp of the middle block has several. */
DEVICE uint32_t probe_bit() {
    uint32_t dx = blockIdx.x - (gridDim.x - 1) / 2, dy = blockIdx.y - (gridDim.y - 1) / 2,
             dz = blockIdx.z - (gridDim.z - 1) / 2;
    bool near_middle = (dx | dy | dz) <= 1 && dx + dy + dz <= 1;
    bool first = !(blockIdx.x | blockIdx.y | blockIdx.z);
    bool last =
        blockIdx.x == gridDim.x - 1 && blockIdx.y == gridDim.y - 1 && blockIdx.z == gridDim.z - 1;
    if (!near_middle && !first && !last)
        return NOT_PROBING;
    uint32_t warp = thread_in_block() / WARP_SIZE;
    uint32_t last_warp = (blockDim.x * blockDim.y * blockDim.z - 1) / WARP_SIZE;
    if (dx | dy | dz)
        return warp != last_warp / 2 ? NOT_PROBING
                                     : PROBE_ITERATIONS + (near_middle ? dy + 2 * dz
                                                           : first     ? 3
                                                                       : 4);
    const uint32_t others[] = {0, last_warp / 2 + 1, blockDim.x / WARP_SIZE,
                               blockDim.x * blockDim.y / WARP_SIZE, last_warp};
    uint32_t bit = NOT_PROBING;
#pragma unroll
    for (uint32_t i = 0; i < 5; i++)
        bit = warp == others[i] ? PROBE_ITERATIONS + 5 + i : bit;
    return warp == last_warp / 2 ? 0 : bit;
}

/* Which of this warp's visits to the site this is, if it is one to keep. For one lane. */
DEVICE uint32_t probe_iteration(const request &r) {
    uint32_t bit = probe_bit();
    uint32_t slot = bit == NOT_PROBING
                        ? NO_SLOT
                        : find_slot(r, r.kind & ((1U << KIND_COST_SHIFT) - 1), 0) & ~CLAIMED;
    if (slot == NO_SLOT)
        return NO_ITERATION;
    uint32_t *taken = (uint32_t *)entry_at(r, slot)->sums;
    uint32_t left = (bit ? 1U << bit : (1U << PROBE_ITERATIONS) - 1) & ~__ldcg(taken);
    uint32_t next = left & -left;
    return next && !(atomicOr(taken, next) & next) ? lowest_lane(next) - bit : NO_ITERATION;
}

DEVICE void raise_extreme(const request &r, uint32_t slot, extreme which) {
    table_extreme *extreme = &entry_at(r, slot)->extremes[which];
    uint64_t value = which == LOWEST ? ~r.address : r.address;
    if (value <= __ldcg(&extreme->value))
        return;
    uint64_t before = atomicMax((word *)&extreme->value, value);
    if (value <= before)
        return;
    uint64_t block = blockIdx.x + gridDim.x * (blockIdx.y + (uint64_t)gridDim.y * blockIdx.z);
    uint64_t thread = block * MAX_BLOCK_THREADS + thread_in_block();
#pragma unroll
    for (uint32_t i = 0; i < WITNESS_WORDS; i++)
        if (uint64_t part = thread >> WITNESS_BITS * i & ((1U << WITNESS_BITS) - 1); part || !i)
            raise(&extreme->witness[i], value << WITNESS_BITS | part);
    if ((value ^ before) >> GPU_PAGE_LOG2 || !before) {
        uint32_t index = atomicAdd(&header_of(r)->crossing_count, 1) % TABLE_CROSSINGS;
        table_crossing *crossing =
            (table_crossing *)__cvta_global_to_generic(header_of(r)->crossings) + index;
        crossing->address = r.address;
        crossing->thread = thread;
        write_origin(crossing->origin, r, r.kind);
        __threadfence_system();
    }
}

DEVICE uint32_t own_shard(const request &r) {
    return smid() & ((1U << settings_unpack(r.settings).shards_log2) - 1);
}

/* For one lane. */
DEVICE void add_request(const request &r, table_entry *entry) {
    add(&entry->sums[SUM_REQUESTS], 1);
#pragma unroll
    for (uint32_t i = 1; i < SUM_COUNT; i++)
        if (uint32_t part = r.notes >> 8 * (i - 1) & 0xff)
            add(&entry->sums[i], part);
}

/* For one lane. Returns what find_slot does. */
DEVICE uint32_t add_to_table(const request &r) {
    uint32_t slot = find_slot(r, r.kind, own_shard(r));
    if (slot == NO_SLOT)
        add(&header_of(r)->uncounted[settings_unpack(r.settings).tag], 1);
    else
        add_request(r, entry_at(r, slot & ~CLAIMED));
    return slot;
}

/* Most requests find their entry in its first slot and move no extreme. This counts such a request
 * with one wait for memory, and returns false for any other. */
DEVICE bool count_usual_request(const request &r, space where) {
    uint64_t key = key_of(r, r.kind, own_shard(r));
    table_entry *entry =
        entry_at(r, (uint32_t)(key >> 32) & ((1U << settings_unpack(r.settings).entries_log2) - 1));
    uint32_t candidate = where == SPACE_GLOBAL ? r.notes >> CANDIDATE_SHIFT : 0;
    extreme which = candidate >> LOWEST & 1 ? LOWEST : HIGHEST;
    uint64_t bound = candidate ? __ldcg(&entry->extremes[which].value) : UINT64_MAX;
    bool usual = __all_sync(r.active, __ldcg(&entry->key) == key && __popc(candidate) < 2 &&
                                          (which == LOWEST ? ~r.address : r.address) <= bound);
    if (usual && first_of(r.active))
        add_request(r, entry);
    return usual;
}

DEVICE void count_request(const request &r, space where) {
    if (!settings_unpack(r.settings).probing && count_usual_request(r, where))
        return;
    uint32_t slot =
        __shfl_sync(r.active, first_of(r.active) ? add_to_table(r) : 0, lowest_lane(r.active));
    if (slot == NO_SLOT)
        return;
    uint32_t iteration = NO_ITERATION;
    if (settings_unpack(r.settings).probing)
        iteration = __shfl_sync(r.active, first_of(r.active) ? probe_iteration(r) : 0,
                                lowest_lane(r.active));
    if (slot & CLAIMED || iteration != NO_ITERATION)
        keep_sample(r, iteration);
#pragma unroll 1
    for (uint32_t left = where == SPACE_GLOBAL ? r.notes >> CANDIDATE_SHIFT : 0; left;
         left &= left - 1)
        raise_extreme(r, slot & ~CLAIMED, left >> LOWEST & 1 ? LOWEST : HIGHEST);
}

/* `takes_part` is false in lanes that run the instruction without accessing memory. */
DEVICE SanitizerPatchResult observe(void *data, uint64_t pc, space where, instruction how,
                                    uint32_t flags, uint64_t address, uint32_t width,
                                    bool takes_part) {
    /* After a generic access has called one callback, the Sanitizer may call another with whatever
     * the first left in its registers. The low half of `data` is then that call's result, 0. */
    if (!(uint32_t)(uint64_t)data || flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH)
        return SANITIZER_PATCH_SUCCESS;
    uint32_t together = __match_any_sync(__activemask(), (uint32_t)pc);
    bool reads = flags & SANITIZER_MEMORY_DEVICE_FLAG_READ,
         writes = flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE;
    request r = {(uint64_t)data, pc, address,
                 how == INSTRUCTION_PLAIN ? together : __ballot_sync(together, takes_part),
                 kind_pack(where,
                           reads && writes ? OP_ATOMIC
                           : writes        ? OP_STORE
                                           : OP_LOAD,
                           how, width)};
    if (takes_part) {
        if (where == SPACE_GLOBAL)
            measure_global(r);
        else if (where == SPACE_LOCAL)
            measure_local(r);
        else if (width <= BANK_BYTES)
            measure_shared<BANK_BYTES>(r);
        else if (width == 8)
            measure_shared<8>(r);
        else
            measure_shared<16>(r);
        asm volatile("" : "+r"(r.kind), "+r"(r.notes)); /* or their parts stay in registers too */
        count_request(r, where);
    }
    __syncwarp(together);
    return SANITIZER_PATCH_SUCCESS;
}

#define PATCH extern "C" __device__ __noinline__ SanitizerPatchResult

PATCH sectorlens_global(void *data, uint64_t pc, void *address, uint32_t width, uint32_t flags,
                        const void *) {
    return observe(data, pc, SPACE_GLOBAL, INSTRUCTION_PLAIN, flags, (uint64_t)address, width,
                   true);
}

PATCH sectorlens_shared(void *data, uint64_t pc, void *address, uint32_t width, uint32_t flags,
                        const void *) {
    return observe(data, pc, SPACE_SHARED, INSTRUCTION_PLAIN, flags, (uint32_t)(uint64_t)address,
                   width, true);
}

PATCH sectorlens_local(void *data, uint64_t pc, void *address, uint32_t width, uint32_t flags,
                       const void *) {
    return observe(data, pc, SPACE_LOCAL, INSTRUCTION_PLAIN, flags, (uint32_t)(uint64_t)address,
                   width, true);
}

PATCH sectorlens_async(void *data, uint64_t pc, void *source, uint32_t, uint32_t width) {
    return observe(data, pc, SPACE_GLOBAL, INSTRUCTION_ASYNC, SANITIZER_MEMORY_DEVICE_FLAG_READ,
                   (uint64_t)source, width, source != nullptr);
}

/* Each matrix takes its eight row addresses from eight lanes. */
PATCH sectorlens_matrix(void *data, uint64_t pc, uint32_t address, uint32_t width, uint32_t flags,
                        uint32_t matrices, const void *) {
    return observe(data, pc, SPACE_SHARED, INSTRUCTION_MATRIX, flags, address, width,
                   thread_in_block() % WARP_SIZE < 8 * matrices);
}

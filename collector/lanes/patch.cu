/* The code that the Sanitizer API calls before each memory instruction. All lanes of a request
 * arrive together, and must leave together, or the program's next request would be split. */
#include <sanitizer_patching.h>

#include "collector/lanes/patch_count.h"
#include "collector/lanes/patch_measure.h"

#define SHARED_START (__CUDA_ARCH__ >= 900 ? RESERVED_SHARED_BYTES : 0)
#define SHARED_BEYOND_TOTAL (__CUDA_ARCH__ >= 800 ? RESERVED_SHARED_BYTES : 0)

/* Tells the host of the first lane that is about to fault, where the address alone shows it. */
DEVICE void note_fault(const request &r, space where, uint32_t width) {
    bool faults = (uint32_t)r.address & (width - 1);
    if (where == SPACE_SHARED)
        faults |=
            ((uint32_t)r.address & SHARED_OFFSET_MASK) >= total_smem_size() + SHARED_BEYOND_TOTAL;
    uint32_t lanes = __ballot_sync(r.active, faults);
    if (faults && first_of(lanes))
        write_crossing(r, r.address);
}

/* Marks the lanes that may hold an extreme of a shared or local site, by their neighbours. A launch
 * that is not probing needs only those in the last granules of shared memory, which may overrun
 * without a fault. */
DEVICE void mark_window_candidates(request &r, space where) {
    uint32_t address = (uint32_t)r.address;
    bool lowest = false;
    bool highest =
        where == SPACE_SHARED && address + 2 * SHARED_GRANULE >= SHARED_START + total_smem_size();
    if (is_probing(r)) {
        uint32_t below = r.active & lanemask_lt(), above = r.active & ~lanemask_lt() << 1;
        uint32_t previous = __shfl_sync(r.active, address, below ? highest_lane(below) : laneid());
        uint32_t next = __shfl_sync(r.active, address, above ? lowest_lane(above) : laneid());
        lowest = (!below || previous > address) && next >= address;
        highest = (!above || next < address) && previous <= address;
    }
    r.notes |= (lowest << LOWEST | highest << HIGHEST) << CANDIDATE_SHIFT;
}

DEVICE void measure(request &r, space where, uint32_t width) {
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
    if (where != SPACE_GLOBAL)
        mark_window_candidates(r, where);
    asm volatile("" : "+r"(r.kind), "+r"(r.notes)); /* or their parts stay in registers too */
}

/* After a generic access has called one callback, the Sanitizer may call another with whatever the
 * first left in its registers. The low half of `data` is then that call's result, 0. */
DEVICE bool is_traced(void *data) {
    return (uint32_t)(uint64_t)data;
}

DEVICE uint32_t lanes_together(uint64_t pc) {
    return __match_any_sync(__activemask(), (uint32_t)pc);
}

DEVICE void record(const request &r, space where) {
    note_fault(r, where, width_of(r));
    count_request(r, where);
}

DEVICE op op_of(uint32_t flags) {
    if (!(flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE))
        return OP_LOAD;
    return flags & SANITIZER_MEMORY_DEVICE_FLAG_READ ? OP_ATOMIC : OP_STORE;
}

/* `takes_part` is false in lanes that run the instruction without accessing memory. */
DEVICE SanitizerPatchResult observe(void *data, uint64_t pc, space where, instruction how,
                                    uint32_t flags, uint64_t address, uint32_t width,
                                    bool takes_part) {
    if (!is_traced(data) || flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH)
        return SANITIZER_PATCH_SUCCESS;
    uint32_t together = lanes_together(pc);
    uint32_t active = how == INSTRUCTION_MATRIX ? __ballot_sync(together, takes_part) : together;
    if (takes_part) {
        request r = {(uint64_t)data, pc, address, active,
                     kind_pack(where, op_of(flags), how, width)};
        measure(r, where, width);
        record(r, where);
    }
    __syncwarp(together);
    return SANITIZER_PATCH_SUCCESS;
}

/* A bulk copy is one request, whose lanes all have the same operands. */
DEVICE SanitizerPatchResult observe_bulk(void *data, uint64_t pc, space where, op what,
                                         uint64_t address, uint32_t pieces) {
    if (!is_traced(data))
        return SANITIZER_PATCH_SUCCESS;
    uint32_t together = lanes_together(pc);
    if (first_of(together) && pieces) {
        request r = {(uint64_t)data,
                     pc,
                     address,
                     1U << laneid(),
                     kind_pack(where, what, INSTRUCTION_BULK, address % LINE_BYTES / BULK_WIDTH) |
                         pieces << KIND_COST_SHIFT,
                     (1U << LOWEST | 1U << HIGHEST) << CANDIDATE_SHIFT};
        note_fault(r, where, BULK_WIDTH);
        count_request(r, where);
    }
    __syncwarp(together);
    return SANITIZER_PATCH_SUCCESS;
}

#define PATCH extern "C" __device__ __noinline__ SanitizerPatchResult
#define WRITES SANITIZER_MEMORY_DEVICE_FLAG_WRITE
#define READS SANITIZER_MEMORY_DEVICE_FLAG_READ

PATCH sectorlens_global(void *data, uint64_t pc, void *address, uint32_t width, uint32_t flags,
                        const void *) {
    return observe(data, pc, SPACE_GLOBAL, INSTRUCTION_PLAIN, flags, (uint64_t)address, width,
                   true);
}

PATCH sectorlens_shared(void *data, uint64_t pc, void *address, uint32_t width, uint32_t flags,
                        const void *) {
    return observe(data, pc, SPACE_SHARED, INSTRUCTION_PLAIN, flags,
                   (uint64_t)address & SHARED_OFFSET_MASK, width, true);
}

PATCH sectorlens_local(void *data, uint64_t pc, void *address, uint32_t width, uint32_t flags,
                       const void *) {
    return observe(data, pc, SPACE_LOCAL, INSTRUCTION_PLAIN, flags, (uint32_t)(uint64_t)address,
                   width, true);
}

/* A copy is two requests, and the cost of each depends on both addresses. Lanes with no source
 * still write their zeros. */
PATCH sectorlens_async(void *data, uint64_t pc, void *source, uint32_t destination,
                       uint32_t width) {
    if (!is_traced(data))
        return SANITIZER_PATCH_SUCCESS;
    uint32_t together = lanes_together(pc);
    uint32_t reading = __ballot_sync(together, source != nullptr);
    request store = {(uint64_t)data, pc, destination & SHARED_OFFSET_MASK, together,
                     kind_pack(SPACE_SHARED, OP_STORE, INSTRUCTION_ASYNC, width)};
    measure_copy(store, (uint32_t)(uint64_t)source, reading);
    if (width == BYPASS_WIDTH) /* zeros cost what a straight copy does */
        measure_bypassing_store(store, source ? (uint64_t)source : store.address);
    if (source) {
        request load = {(uint64_t)data, pc, (uint64_t)source, reading,
                        kind_pack(SPACE_GLOBAL, OP_LOAD, INSTRUCTION_ASYNC, width)};
        if (width == BYPASS_WIDTH)
            measure_bypassing_load(load, destination);
        measure(load, SPACE_GLOBAL, width);
        record(load, SPACE_GLOBAL);
    }
    __syncwarp(together);
    mark_window_candidates(store, SPACE_SHARED);
    record(store, SPACE_SHARED);
    __syncwarp(together);
    return SANITIZER_PATCH_SUCCESS;
}

/* Each matrix takes its eight row addresses from eight lanes. */
PATCH sectorlens_matrix(void *data, uint64_t pc, uint32_t address, uint32_t width, uint32_t flags,
                        uint32_t matrices, const void *) {
    return observe(data, pc, SPACE_SHARED, INSTRUCTION_MATRIX, flags, address & SHARED_OFFSET_MASK,
                   width, thread_in_block() % WARP_SIZE < 8 * matrices);
}

/* The rest are for instructions that came with Hopper. */
#define ON_HOPPER(call) (__CUDA_ARCH__ >= 900 ? (call) : SANITIZER_PATCH_SUCCESS)

PATCH sectorlens_remote(void *data, uint64_t pc, void *address, uint32_t width, uint32_t flags,
                        const void *) {
    return ON_HOPPER(observe(data, pc, SPACE_SHARED, INSTRUCTION_REMOTE, flags,
                             (uint32_t)(uint64_t)address, width, true));
}

PATCH sectorlens_remote_store(void *data, uint64_t pc, uint32_t address, uint32_t, void *,
                              uint32_t width) {
    return ON_HOPPER(
        observe(data, pc, SPACE_SHARED, INSTRUCTION_REMOTE, WRITES, address, width, true));
}

PATCH sectorlens_remote_reduce(void *data, uint64_t pc, uint32_t address, uint32_t,
                               uint32_t width) {
    return ON_HOPPER(
        observe(data, pc, SPACE_SHARED, INSTRUCTION_REMOTE, READS | WRITES, address, width, true));
}

/* The upper half of `size` says which blocks receive the copy. */
PATCH sectorlens_bulk_load(void *data, uint64_t pc, uint64_t source, uint32_t, uint32_t,
                           uint32_t size, uint32_t) {
    return ON_HOPPER(observe_bulk(data, pc, SPACE_GLOBAL, OP_LOAD, source, size & 0xffff));
}

PATCH sectorlens_bulk_store(void *data, uint64_t pc, uint64_t destination, uint32_t,
                            uint32_t pieces) {
    return ON_HOPPER(observe_bulk(data, pc, SPACE_GLOBAL, OP_STORE, destination, pieces));
}

PATCH sectorlens_bulk_reduce(void *data, uint64_t pc, uint64_t destination, uint32_t,
                             uint32_t pieces) {
    return ON_HOPPER(observe_bulk(data, pc, SPACE_GLOBAL, OP_ATOMIC, destination, pieces));
}

PATCH sectorlens_bulk_remote_store(void *data, uint64_t pc, uint32_t, uint32_t destination,
                                   uint32_t, uint32_t pieces) {
    return ON_HOPPER(observe_bulk(data, pc, SPACE_SHARED, OP_STORE, destination, pieces));
}

PATCH sectorlens_bulk_remote_reduce(void *data, uint64_t pc, uint32_t, uint32_t destination,
                                    uint32_t, uint32_t pieces) {
    return ON_HOPPER(observe_bulk(data, pc, SPACE_SHARED, OP_ATOMIC, destination, pieces));
}

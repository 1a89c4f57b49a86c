/* The device table that the patch counts into and the host reads.
 *
 * An entry counts the requests of one launch and one instruction that had the same cost and the
 * same ideal. Totals and histograms follow from the entries exactly, so a request costs one hash
 * lookup and as a rule one atomic. Busy kernels spread each entry over shards, by SM.
 *
 * Each entry's first request is kept whole. A "probing" launch also keeps the requests that
 * common/sampling.h chooses, and sums its addresses. */
#ifndef SECTORLENS_TABLE_H
#define SECTORLENS_TABLE_H

#include "common/warp.h"

#define TABLE_TAGS 8192U /* launch calls between two drains */
#define TABLE_PROBE_LIMIT 64U
#define TABLE_CROSSINGS 32768U
#define GPU_PAGE_LOG2 21U
#define WITNESS_WORDS 3U
#define WITNESS_BITS 16U
#define MAX_BLOCK_THREADS 1024U
#define NO_ITERATION 0xffffffffU

/* From Ampere on, the driver keeps this much of a block's shared memory: after the program's own,
 * and from Hopper on before it. Shared memory is handed out in granules. */
#define RESERVED_SHARED_BYTES 1024U
#define SHARED_GRANULE 128U
#define SHARED_OFFSET_MASK 0xffffffU /* above it is the block's rank in its cluster */

/* All but the first count departures from a full, dense request, so most requests skip them. */
enum sum { SUM_REQUESTS, SUM_IDLE_LANES, SUM_REPEATED_OR_IDLE_LANES, SUM_EXTRA_LINES, SUM_COUNT };
enum extreme { LOWEST, HIGHEST };

/* Above the count of requests, the same word sums the low bits of their first addresses. That tells
 * launches with other addresses apart, and costs nothing. */
#define REQUEST_BITS 40U

/* What an entry belongs to. */
struct table_origin {
    uint64_t pc;
    uint64_t grid_id;
    uint32_t tag;
    uint32_t kind; /* a packed table_kind */
};

/* A bulk copy's cost has no room here. Its `width` holds its address within a line instead, and the
 * members from `cost` on hold its size together, both in pieces of BULK_WIDTH. */
struct table_kind {
    uint32_t space, op, instruction, width;
    uint32_t cost, ideal;
    uint32_t bypass_cost; /* of an asynchronous copy, if the host finds that it bypasses L1 */
};

#define KIND_SITE_MASK 0x7fU /* what tells the sites of one instruction apart */
#define KIND_WIDTH_SHIFT 7U
#define KIND_COST_SHIFT 13U
#define KIND_IDEAL_SHIFT 21U
#define KIND_BYPASS_SHIFT 27U /* holds one less, since there is no room for 32 */

WARP_FUNCTION uint32_t kind_pack(enum space space, enum op op, enum instruction instruction,
                                 uint32_t width) {
    return (uint32_t)space | (uint32_t)op << 2 | (uint32_t)instruction << 4 |
           width << KIND_WIDTH_SHIFT;
}

WARP_FUNCTION struct table_kind kind_unpack(uint32_t word) {
    struct table_kind kind = {word & 3,
                              word >> 2 & 3,
                              word >> 4 & 7,
                              word >> KIND_WIDTH_SHIFT & 0x3f,
                              word >> KIND_COST_SHIFT & 0xff,
                              word >> KIND_IDEAL_SHIFT & 0x3f,
                              (word >> KIND_BYPASS_SHIFT) + 1};
    return kind;
}

WARP_FUNCTION uint32_t bulk_bytes(uint32_t kind) {
    return (kind >> KIND_COST_SHIFT) * BULK_WIDTH;
}

/* Atomics and asynchronous copies may pay for a sector twice, so their cost says nothing of lines.
 */
WARP_FUNCTION uint32_t fewest_lines(struct table_kind kind) {
    bool repeats = kind.op == OP_ATOMIC || kind.instruction == INSTRUCTION_ASYNC;
    uint32_t sectors = repeats ? kind.ideal : kind.cost;
    return kind.space == SPACE_SHARED ? 0 : (sectors * SECTOR_BYTES + LINE_BYTES - 1) / LINE_BYTES;
}

/* Of an entry's addresses. The lowest is kept inverted, so that both are maxima. A thread that
 * raises `value` also raises each witness to the value with a part of its own number below it. Only
 * one thread raises it to any one value, so the parts that remain belong together.
 *
 * Shared and local addresses are followed only while probing, or near the end of shared memory. */
struct table_extreme {
    uint64_t value;
    uint64_t witness[WITNESS_WORDS];
};

/* Each group of members fills a sector of its own. */
struct table_entry {
    uint64_t key; /* a hash of origin and shard; 0 while free */
    struct table_origin origin;
    uint64_t sums[SUM_COUNT];
    struct table_extreme extremes[2];
};

/* Counts one sampled warp's requests at one site. */
struct table_visit {
    uint64_t key; /* 0 while free */
    uint64_t requests;
};

/* Lanes nearly always agree in the upper words of their addresses. Where they do not, the next
 * sample holds those words, and has no active lane. */
struct table_sample {
    uint32_t entry, visit; /* their slots */
    uint32_t block[3], warp;
    uint32_t iteration; /* NO_ITERATION, and no visit, if it was kept as its entry's first */
    uint32_t active;
    uint32_t upper_word, upper_words_follow;
    uint32_t words[WARP_SIZE];
};

/* A fault takes the GPU's memory with it. So a request that may fault is first written to a ring in
 * host memory: one that is misaligned, lies past the block's shared memory, or moves a global
 * extreme to another page, since an access can only fault in a page of its own. */
struct table_crossing {
    struct table_origin origin;
    uint64_t address;
    uint64_t thread; /* its block's number * MAX_BLOCK_THREADS + its number in the block */
};

struct table_header {
    uint64_t crossings; /* the ring's address; all that follows it is cleared at each drain */
    uint64_t uncounted[TABLE_TAGS]; /* requests that found no room */
    uint32_t sample_count;          /* may exceed the room for them */
    uint32_t crossing_count;
    uint32_t unused[60];
};

/* The parts of the table, in the order that they follow its header. */
enum table_part { PART_ENTRIES, PART_ADDRESS_SUMS, PART_VISITS, PART_SAMPLES, PART_END };

#define SAMPLES_PER_ENTRY 2U /* the room for samples, and for visits */

WARP_FUNCTION uint64_t part_offset(enum table_part part, uint32_t entries_log2) {
    uint64_t per_entry = 0;
    if (part > PART_ENTRIES)
        per_entry += sizeof(struct table_entry);
    if (part > PART_ADDRESS_SUMS)
        per_entry += sizeof(uint64_t);
    if (part > PART_VISITS)
        per_entry += SAMPLES_PER_ENTRY * sizeof(struct table_visit);
    if (part > PART_SAMPLES)
        per_entry += SAMPLES_PER_ENTRY * sizeof(struct table_sample);
    return sizeof(struct table_header) + (per_entry << entries_log2);
}

/* Probing stops here, so that entries can still keep their first requests. */
WARP_FUNCTION uint32_t probing_room(uint32_t entries_log2) {
    return (SAMPLES_PER_ENTRY << entries_log2) / 4 * 3;
}

/* A launch's settings ride in the spare bits of its callback pointer, since the table is aligned to
 * 256 bytes and lies below 2^48. */
struct table_settings {
    uint64_t address;
    uint32_t entries_log2, shards_log2, tag;
    bool probing;
};

WARP_FUNCTION uint64_t settings_pack(struct table_settings settings) {
    return settings.address | settings.entries_log2 | settings.shards_log2 << 5 |
           (uint64_t)settings.tag << 48 | (uint64_t)settings.probing << 63;
}

WARP_FUNCTION struct table_settings settings_unpack(uint64_t word) {
    struct table_settings settings = {word & 0xffffffffff00U, (uint32_t)word & 31,
                                      (uint32_t)word >> 5 & 7, (uint32_t)(word >> 48) % TABLE_TAGS,
                                      (word >> 63) != 0};
    return settings;
}

#endif

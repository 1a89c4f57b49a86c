/* Leaves in the trace table what the device patch would. */
#include "collector/lanes/table.h"
#include "tests/standin/standin.h"

#define FIRST_SITE 0x10U
#define SPRAWLING_SITES 100U
#define WIDTH 4U
#define IDEAL 4U

static struct table_extreme extreme(uint64_t value, uint64_t thread) {
    struct table_extreme made = {value};
    for (unsigned i = 0; i < WITNESS_WORDS; i++)
        made.witness[i] = value << WITNESS_BITS | (uint16_t)(thread >> WITNESS_BITS * i);
    return made;
}

/* The last lane of the last block has the highest address. */
static uint64_t last_thread(const struct grid *grid) {
    return (uint64_t)(grid->blocks - 1) * MAX_BLOCK_THREADS + WARP_SIZE - 1;
}

static uint64_t last_address(const struct grid *grid) {
    return grid->address + (WARP_SIZE - 1) * LANE_STRIDE;
}

static void *part(struct table_settings settings, enum table_part which) {
    return (void *)(uintptr_t)(settings.address + part_offset(which, settings.entries_log2));
}

/* Every request has the same addresses. The first shard holds the one sampled warp. */
static void count(const struct grid *grid, struct table_settings settings,
                  struct table_origin origin, uint64_t requests, bool sampled) {
    struct table_header *header = (void *)(uintptr_t)settings.address;
    struct table_entry *entries = part(settings, PART_ENTRIES);
    size_t size = (size_t)1 << settings.entries_log2;
    uint64_t *address_sums = part(settings, PART_ADDRESS_SUMS);
    struct table_visit *visits = part(settings, PART_VISITS);
    struct table_sample *samples = part(settings, PART_SAMPLES);
    size_t at = (origin.grid_id * 7919 + origin.pc) % size;
    for (unsigned probe = 0; entries[at].key; at = (at + 1) % size) {
        if (++probe == TABLE_PROBE_LIMIT) {
            header->uncounted[origin.tag] += requests;
            return;
        }
    }
    entries[at] = (struct table_entry){
        at + 1,
        origin,
        {[SUM_REQUESTS] = requests * (grid->address << REQUEST_BITS | 1)},
        {extreme(~grid->address, 0), extreme(last_address(grid), last_thread(grid))}};
    if (settings.probing)
        address_sums[at] = requests * WARP_SIZE * (grid->address + last_address(grid)) / 2;
    if (sampled)
        visits[at].requests = 1;
    if (header->sample_count++ >= size * SAMPLES_PER_ENTRY)
        return;
    struct table_sample *sample = &samples[header->sample_count - 1];
    *sample = (struct table_sample){.entry = (uint32_t)at,
                                    .visit = (uint32_t)at,
                                    .active = ALL_LANES,
                                    .iteration = sampled ? 0 : NO_ITERATION,
                                    .upper_word = (uint32_t)(grid->address >> 32)};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        sample->words[lane] = (uint32_t)(grid->address + lane * LANE_STRIDE);
}

void standin_trace(const struct grid *grid, uint64_t settings) {
    const struct table_settings given = settings_unpack(settings);
    struct table_header *header = (void *)(uintptr_t)given.address;
    struct table_crossing *crossings = (void *)(uintptr_t)header->crossings;
    struct table_origin origin = {
        standin_code_address(grid->function->name) + FIRST_SITE, grid->id, given.tag,
        kind_pack(SPACE_GLOBAL, OP_STORE, INSTRUCTION_PLAIN, WIDTH) |
            SECTORS_PER_BLOCK << KIND_COST_SHIFT | IDEAL << KIND_IDEAL_SHIFT};
    unsigned sites = strcmp(grid->function->name, "sprawling") == 0 ? SPRAWLING_SITES : 1;
    unsigned shards = 1U << given.shards_log2;
    crossings[header->crossing_count++ % TABLE_CROSSINGS] =
        (struct table_crossing){origin, last_address(grid), last_thread(grid)};
    for (; sites--; origin.pc += FIRST_SITE)
        for (unsigned shard = 0; shard < MIN(shards, grid->blocks); shard++)
            count(grid, given, origin, howmany(grid->blocks - shard, shards),
                  given.probing && !shard);
}

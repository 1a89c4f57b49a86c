/* A context's table on the GPU: its memory, the host's copy of it, and how launches share it
 * between two drains. All of this needs the device's lock. */
#ifndef SECTORLENS_DEVICE_TABLE_H
#define SECTORLENS_DEVICE_TABLE_H

#include "collector/lanes/modules.h"
#include "collector/lanes/share.h"

/* An entry that a running kernel has claimed, but not yet filled in, has the tag 0. */
#define FIRST_TAG 1

/* What the host knows of the table. Sums and visits are fetched only if a launch was probing. */
struct table_copy {
    struct table_header *header; /* and, in the same allocation, the rest as on the device */
    const struct table_entry *entries;
    const uint64_t *address_sums;
    const struct table_visit *visits;
    const struct table_sample *samples;
    size_t entry_count, sample_count;
    struct table_crossing *crossings; /* the ring itself, which the GPU writes */
    uint32_t shared_start;            /* where a block's own shared memory begins */
    bool has_tensor_maps;             /* the GPU can run such copies */
};

/* The room that launches are expected to need. */
struct table_load {
    size_t entries, samples;
};

struct device_table {
    char *on_device;               /* NULL if there is none that can be used */
    Sanitizer_StreamHandle stream; /* our own, so that a drain waits for nothing else */
    uint32_t entries_log2;
    struct table_copy copy;
    uint32_t tags;          /* the next one: calls since the last drain have those before it */
    struct table_load load; /* of those calls */
    bool in_graph;
    size_t graph_entries, largest_graph_entries;
    struct map shapes;
};

/* `table` starts zeroed. Free it also after a failure; its memory on the GPU goes with the context.
 */
SanitizerResult table_make(struct device_table *table, const struct context *context);
void table_free(struct device_table *table);

SanitizerResult table_fetch(struct device_table *table);

/* On failure the table is given up, since old counts would land on new launches. */
void table_clear(struct device_table *table);

/* For a call that is about to be measured; `code` may be NULL. The tag comes from table_begin_call.
 */
struct table_settings table_choose_settings(struct device_table *table, const struct call *call,
                                            const struct code *code);

/* If not, the table should be drained first. */
bool table_has_room(const struct device_table *table, const struct call *call,
                    const struct code *code, const struct table_settings *settings);

/* Needs `tags` below TABLE_TAGS. Returns the call's tag. */
uint32_t table_begin_call(struct device_table *table, const struct call *call);

/* For each grid of that call. */
void table_give_share(struct device_table *table, struct table_share *share,
                      const struct table_settings *settings, struct code *code, uint64_t grid_id);

#endif

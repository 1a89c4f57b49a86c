#include "collector/lanes/device_table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "collector/tracking/launches.h"

#define MAX_SHARDS_LOG2 5U
#define GRAPH_SHARDS_LOG2 2U
#define SHARDED_ENTRIES 1024 /* a kernel with more is spread out enough as it is */
#define WARPS_PER_SHARD 256
#define CODE_BYTES_PER_SITE 96 /* a guess, until the kernel has been traced once */
#define SAMPLES_PER_SITE 80    /* of a probing launch, as a rule */
#define CROSSING_BYTES (TABLE_CROSSINGS * sizeof(struct table_crossing))
#define MAX_SHAPES 100000
#define HOPPER 9

/* A shape's first launches are probed, and then ever fewer. Probing costs by the site, so a large
 * kernel gets fewer of both. */
#define SMALL_KERNEL_SITES 64
#define SMALL_KERNEL_PROBES 16
#define LARGE_KERNEL_PROBES 2

struct shape_launches {
    uint64_t key;
    uint64_t count, next_probe;
};

static size_t offset_of(const struct device_table *table, enum table_part part) {
    return part_offset(part, table->entries_log2);
}

static SanitizerResult clear(struct device_table *table) {
    const size_t kept = offsetof(struct table_header, uncounted);
    const struct table_copy *copy = &table->copy;
    SanitizerResult result = sanitizer.sanitizerMemset(
        table->on_device + kept, 0, offset_of(table, PART_SAMPLES) - kept, table->stream);
    if (!result &&
        copy->sample_count) /* or one that is claimed but not written would pass for whole */
        result =
            sanitizer.sanitizerMemset(table->on_device + offset_of(table, PART_SAMPLES), 0,
                                      copy->sample_count * sizeof *copy->samples, table->stream);
    memset(copy->crossings, 0,
           MIN(copy->header->crossing_count, TABLE_CROSSINGS) * sizeof *copy->crossings);
    table->tags = FIRST_TAG;
    table->load = (struct table_load){0};
    return result ? result : sanitizer.sanitizerStreamSynchronize(table->stream);
}

void table_clear(struct device_table *table) {
    if (clear(table))
        table->on_device = NULL;
}

/* Pages that are never fetched into take no memory. */
static bool make_copy(struct device_table *table, const struct device *device) {
    char *bytes = calloc(1, offset_of(table, PART_END));
    bool from_hopper = device->generation >= HOPPER;
    if (!bytes)
        return false;
    table->copy =
        (struct table_copy){.header = (void *)bytes,
                            .entries = (void *)(bytes + offset_of(table, PART_ENTRIES)),
                            .address_sums = (void *)(bytes + offset_of(table, PART_ADDRESS_SUMS)),
                            .visits = (void *)(bytes + offset_of(table, PART_VISITS)),
                            .samples = (void *)(bytes + offset_of(table, PART_SAMPLES)),
                            .entry_count = (size_t)1 << table->entries_log2,
                            .crossings = driver_host_pages(CROSSING_BYTES),
                            .shared_start = from_hopper ? RESERVED_SHARED_BYTES : 0,
                            .has_tensor_maps = from_hopper};
    return table->copy.crossings != NULL;
}

static SanitizerResult make_on_device(struct device_table *table, CUcontext context) {
    CUstream stream;
    CUdeviceptr crossings;
    if (driver.cuMemHostRegister(table->copy.crossings, CROSSING_BYTES,
                                 CU_MEMHOSTREGISTER_DEVICEMAP) ||
        driver.cuMemHostGetDevicePointer(&crossings, table->copy.crossings, 0) ||
        driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING))
        return SANITIZER_ERROR_OUT_OF_MEMORY;
    SanitizerResult result = sanitizer.sanitizerGetStreamHandle(context, stream, &table->stream);
    if (!result)
        result = sanitizer.sanitizerAlloc(context, (void **)&table->on_device,
                                          offset_of(table, PART_END));
    if (!result &&
        settings_unpack((uintptr_t)table->on_device).address != (uintptr_t)table->on_device)
        result = SANITIZER_ERROR_NOT_SUPPORTED;
    if (!result)
        result = sanitizer.sanitizerMemcpyHostToDeviceAsync(table->on_device, &crossings,
                                                            sizeof crossings, table->stream);
    return result ? result : clear(table);
}

SanitizerResult table_make(struct device_table *table, const struct context *context) {
    while (INT64_C(1) << table->entries_log2 < options.table_size)
        table->entries_log2++;
    if (!make_copy(table, context->device))
        return SANITIZER_ERROR_OUT_OF_MEMORY;
    SanitizerResult result = make_on_device(table, context->handle);
    if (result)
        table->on_device = NULL;
    return result;
}

void table_free(struct device_table *table) {
    if (table->copy.crossings) {
        driver.cuMemHostUnregister(table->copy.crossings);
        munmap(table->copy.crossings, CROSSING_BYTES);
    }
    free(table->copy.header);
    map_clear(&table->shapes, free);
}

static SanitizerResult fetch(struct device_table *table, size_t offset, size_t size) {
    return sanitizer.sanitizerMemcpyDeviceToHost((char *)table->copy.header + offset,
                                                 table->on_device + offset, size, table->stream);
}

SanitizerResult table_fetch(struct device_table *table) {
    struct table_copy *copy = &table->copy;
    SanitizerResult result =
        fetch(table, 0, offset_of(table, table->load.samples ? PART_SAMPLES : PART_ADDRESS_SUMS));
    copy->sample_count =
        result ? 0 : MIN(copy->header->sample_count, copy->entry_count * SAMPLES_PER_ENTRY);
    if (copy->sample_count)
        result = fetch(table, offset_of(table, PART_SAMPLES),
                       copy->sample_count * sizeof *copy->samples);
    return result;
}

static size_t sites_in(const struct code *code) {
    if (code && code->sites)
        return code->sites;
    return (code ? code->function->size : 0) / CODE_BYTES_PER_SITE + 8;
}

static struct table_load load_of(const struct code *code, const struct table_settings *settings) {
    size_t entries = code && code->entries ? code->entries : 2 * sites_in(code);
    return (struct table_load){.entries = entries << settings->shards_log2,
                               .samples =
                                   settings->probing ? sites_in(code) * SAMPLES_PER_SITE : 0};
}

static bool is_due_for_probing(struct device_table *table, const struct call *call,
                               const struct code *code) {
    if (table->shapes.count > MAX_SHAPES)
        map_clear(&table->shapes, free);
    struct shape_launches *shape = map_obtain(
        &table->shapes, (uint64_t)shape_id(&call->kernel->row, &call->shape), sizeof *shape);
    if (!shape || ++shape->count < shape->next_probe)
        return false;
    bool small = !call->is_graph && sites_in(code) <= SMALL_KERNEL_SITES;
    if (shape->count >= (small ? SMALL_KERNEL_PROBES : LARGE_KERNEL_PROBES))
        shape->next_probe = shape->count * (small ? 2 : 16);
    return true;
}

struct table_settings table_choose_settings(struct device_table *table, const struct call *call,
                                            const struct code *code) {
    struct table_settings settings = {.address = (uintptr_t)table->on_device,
                                      .entries_log2 = table->entries_log2,
                                      .shards_log2 = call->is_graph ? GRAPH_SHARDS_LOG2 : 0,
                                      .probing = is_due_for_probing(table, call, code)};
    uint64_t warps = volume(call->shape.grid) * howmany(volume(call->shape.block), WARP_SIZE);
    while (!call->is_graph && settings.shards_log2 < MAX_SHARDS_LOG2 &&
           warps >> settings.shards_log2 > WARPS_PER_SHARD &&
           load_of(code, &settings).entries * 2 <=
               MIN(SHARDED_ENTRIES, table->copy.entry_count / 8))
        settings.shards_log2++;
    return settings;
}

bool table_has_room(const struct device_table *table, const struct call *call,
                    const struct code *code, const struct table_settings *settings) {
    struct table_load load = load_of(code, settings);
    if (call->is_graph && settings->probing)
        return false; /* nothing is known of its size, so it gets an empty table */
    if (call->is_graph)
        load.entries = table->largest_graph_entries;
    size_t entries = table->load.entries + load.entries;
    return table->tags < TABLE_TAGS && entries <= table->copy.entry_count / 3 &&
           entries + table->load.samples + load.samples <= probing_room(table->entries_log2);
}

uint32_t table_begin_call(struct device_table *table, const struct call *call) {
    table->in_graph = call->is_graph;
    table->graph_entries = 0;
    return table->tags++;
}

void table_give_share(struct device_table *table, struct table_share *share,
                      const struct table_settings *settings, struct code *code, uint64_t grid_id) {
    struct table_load load = load_of(code, settings);
    *share = (struct table_share){.code = code,
                                  .grid_id = grid_id,
                                  .tag = settings->tag,
                                  .shards_log2 = settings->shards_log2,
                                  .traced = true,
                                  .probing = settings->probing};
    table->load.entries += load.entries;
    table->load.samples += load.samples;
    if (table->in_graph) {
        table->graph_entries += load.entries;
        table->largest_graph_entries = MAX(table->largest_graph_entries, table->graph_entries);
    }
}

/* Lanes mode: gives each launch its share of the device table, and drains the table in batches. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "collector/journal.h"
#include "collector/lanes/allocations.h"
#include "collector/lanes/harvest.h"
#include "collector/lanes/modules.h"
#include "collector/lanes/strays.h"
#include "collector/program/calls.h"
#include "collector/tracking/launches.h"

#define DRAIN_PATIENCE (2 * SECOND) /* for one launch, which may be waiting for the program */
#define MAX_SHARDS_LOG2 5U
#define GRAPH_SHARDS_LOG2 2U
#define SHARDED_ENTRIES 1024 /* a kernel with more is spread out enough as it is */
#define WARPS_PER_SHARD 256
#define CODE_BYTES_PER_SITE 96 /* a guess, until the kernel has been traced once */
#define CROSSING_BYTES (TABLE_CROSSINGS * sizeof(struct table_crossing))

/* A fault loses what has not been drained. Programs that are being debugged tend to fault early,
 * so the first launches are drained one by one, if they end soon enough. */
#define EAGER_CALLS 16
#define EAGER_PATIENCE (100 * MILLISECOND)

#define MAX_PATIENCE 4096
#define MAX_SHAPES 100000

struct lanes {
    struct table_header *table;    /* on the device */
    Sanitizer_StreamHandle stream; /* our own, so that a drain waits for nothing else */
    uint32_t entries_log2;
    struct table_copy copy;
    struct table_crossing *crossings; /* host memory that the GPU writes */
    unsigned calls;
    uint32_t tags; /* used since the last drain */
    size_t load;   /* entries and samples that those launches are expected to need */
    size_t largest_graph_load, graph_start_load;
    bool has_graphs; /* which hold on to their code, so nothing is unpatched any more */
    struct map shapes;
    struct table_settings settings; /* of the call in progress */
};

struct shape_launches {
    uint64_t key;
    unsigned count;
};

static size_t entry_count(const struct lanes *lanes) {
    return (size_t)1 << lanes->entries_log2;
}

static size_t counted_bytes(const struct lanes *lanes) {
    return sizeof(struct table_header) + entry_count(lanes) * sizeof(struct table_entry);
}

static SanitizerResult clear_table(struct lanes *lanes) {
    const size_t kept = offsetof(struct table_header, uncounted);
    SanitizerResult result = sanitizer.sanitizerMemset((char *)lanes->table + kept, 0,
                                                       counted_bytes(lanes) - kept, lanes->stream);
    memset(lanes->crossings, 0,
           MIN(lanes->copy.header.crossing_count, TABLE_CROSSINGS) * sizeof *lanes->crossings);
    lanes->tags = 0;
    lanes->load = 0;
    return result ? result : sanitizer.sanitizerStreamSynchronize(lanes->stream);
}

static SanitizerResult make_table(struct lanes *lanes, CUcontext context) {
    CUstream stream;
    CUdeviceptr crossings;
    while (entry_count(lanes) < (size_t)options.table_size)
        lanes->entries_log2++;
    size_t samples = entry_count(lanes) / 2;
    lanes->copy.entries = calloc(entry_count(lanes), sizeof(struct table_entry));
    lanes->copy.samples = calloc(samples + 1, sizeof(struct table_sample));
    lanes->crossings = driver_host_pages(CROSSING_BYTES);
    lanes->copy.header.crossing_count = TABLE_CROSSINGS;
    if (!lanes->copy.entries || !lanes->copy.samples || !lanes->crossings ||
        driver.cuMemHostRegister(lanes->crossings, CROSSING_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP) ||
        driver.cuMemHostGetDevicePointer(&crossings, lanes->crossings, 0) ||
        driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING))
        return SANITIZER_ERROR_OUT_OF_MEMORY;
    SanitizerResult result = sanitizer.sanitizerGetStreamHandle(context, stream, &lanes->stream);
    result = result ? result
                    : sanitizer.sanitizerAlloc(context, (void **)&lanes->table,
                                               counted_bytes(lanes) +
                                                   samples * sizeof(struct table_sample));
    if (!result && settings_unpack((uintptr_t)lanes->table).address != (uintptr_t)lanes->table)
        result = SANITIZER_ERROR_NOT_SUPPORTED;
    result = result ? result
                    : sanitizer.sanitizerMemcpyHostToDeviceAsync(lanes->table, &crossings,
                                                                 sizeof crossings, lanes->stream);
    return result ? result : clear_table(lanes);
}

/* NULL if the context has no table, and cannot have one now. */
static struct lanes *lanes_of(struct context *context) {
    struct lanes *lanes = context->state;
    if (!lanes && !contexts_capturing() && (lanes = context->state = calloc(1, sizeof *lanes))) {
        SanitizerResult result = make_table(lanes, context->handle);
        if (result) {
            lanes->table = NULL;
            journal_warn("no_table", "cannot put the trace table on the GPU: %s",
                         sanitizer_error_name(result));
        }
    }
    return lanes && lanes->table ? lanes : NULL;
}

static SanitizerResult copy_table(struct lanes *lanes) {
    struct table_copy *copy = &lanes->copy;
    struct table_entry *entries = (struct table_entry *)(lanes->table + 1);
    SanitizerResult result = sanitizer.sanitizerMemcpyDeviceToHost(
        &copy->header, lanes->table, sizeof copy->header, lanes->stream);
    copy->entry_count = entry_count(lanes);
    copy->sample_count = result ? 0 : MIN(copy->header.sample_count, copy->entry_count / 2);
    result = result ? result
                    : sanitizer.sanitizerMemcpyDeviceToHost(copy->entries, entries,
                                                            copy->entry_count * sizeof *entries,
                                                            lanes->stream);
    if (!result && copy->sample_count)
        result = sanitizer.sanitizerMemcpyDeviceToHost(copy->samples, entries + copy->entry_count,
                                                       copy->sample_count * sizeof *copy->samples,
                                                       lanes->stream);
    return result;
}

static void drain(struct context *context) {
    struct lanes *lanes = context->state;
    if (!lanes || !lanes->tags)
        return;
    if (context->fault) {
        strays_find_after_fault(context, lanes->crossings);
        return;
    }
    SanitizerResult result = copy_table(lanes);
    if (!result)
        harvest(context, &lanes->copy);
    if (result && !context_synchronize(context))
        return;
    if (clear_table(lanes))
        lanes->table = NULL; /* old counts would land on new launches */
    modules_sweep(context->handle);
}

static struct module *module_of(struct call *call) {
    if (call->known && !call->known->module)
        driver.cuFuncGetModule(&call->known->module, driver_function(call->function));
    return call->known && call->known->module ? modules_find(call->known->module) : NULL;
}

/* Code can only be swapped while none of it runs. */
static bool set_patched(struct context *context, struct module *module, bool patched) {
    if (module->patched == patched || module->unpatchable)
        return module->patched == patched;
    if (contexts_capturing() || !context_reached(context, context->peer_marker) ||
        (module->launched &&
         !(context_wait_for_pending(context, DRAIN_PATIENCE) && context_synchronize(context))))
        return false;
    return module_set_patched(module, patched);
}

static size_t sites_in(const struct code *code) {
    return code && code->sites ? code->sites
                               : (code ? code->function->size : 0) / CODE_BYTES_PER_SITE + 8;
}

static size_t load_of(const struct code *code, const struct table_settings *settings) {
    size_t entries = code && code->entries ? code->entries : 2 * sites_in(code);
    return (entries << settings->shards_log2) +
           (settings->probing ? sites_in(code) * PROBE_SAMPLES / 2 : 0);
}

static struct table_settings choose_settings(struct lanes *lanes, const struct call *call,
                                             const struct code *code) {
    struct table_settings settings = {(uintptr_t)lanes->table, lanes->entries_log2,
                                      call->is_graph ? GRAPH_SHARDS_LOG2 : 0};
    uint64_t warps = volume(call->shape.grid) * howmany(volume(call->shape.block), WARP_SIZE);
    while (!call->is_graph && settings.shards_log2 < MAX_SHARDS_LOG2 &&
           warps >> settings.shards_log2 > WARPS_PER_SHARD &&
           load_of(code, &settings) * 2 <= MIN(SHARDED_ENTRIES, entry_count(lanes) / 8))
        settings.shards_log2++;
    if (lanes->shapes.count > MAX_SHAPES)
        map_clear(&lanes->shapes, free);
    struct shape_launches *shape = map_obtain(
        &lanes->shapes, (uint64_t)shape_id(&call->kernel->row, &call->shape), sizeof *shape);
    settings.probing = shape && shape->count < SAMPLED_LAUNCHES;
    if (settings.probing)
        shape->count++;
    return settings;
}

static const char *before(struct context *context, struct call *call) {
    struct lanes *lanes = lanes_of(context);
    if (!lanes)
        return contexts_capturing() ? "capture_active" : "no_table";
    struct module *module = module_of(call);
    if (module) {
        if (!module->patched)
            module->patience = MIN(module->patience * 8, MAX_PATIENCE);
        module->excluded = 0;
        if (!set_patched(context, module, true))
            return "not_patched";
        module_note_variables(module, launch_clock());
    }
    const struct code *code = module ? module_kernel(module, call->kernel->row.mangled) : NULL;
    lanes->settings = choose_settings(lanes, call, code);
    /* A graph's first launch gets an empty table, since nothing is known of its size. */
    size_t load = !call->is_graph           ? load_of(code, &lanes->settings)
                  : lanes->settings.probing ? entry_count(lanes)
                                            : lanes->largest_graph_load;
    bool full = lanes->tags == TABLE_TAGS || lanes->load + load > entry_count(lanes) / 3;
    bool due = full || context_drain_is_due(context);
    bool eager = lanes->calls < EAGER_CALLS && ++lanes->calls;
    if ((due || eager) && !contexts_capturing() &&
        context_wait_for_pending(context, due ? DRAIN_PATIENCE : EAGER_PATIENCE))
        context_drain(context);
    if (context->fault || !lanes->table || lanes->tags == TABLE_TAGS)
        return context->fault ? "after_fault" : "table_full";
    lanes->settings.tag = lanes->tags++;
    lanes->graph_start_load = lanes->load;
    return NULL;
}

static void after(struct context *context, struct call *call, bool launched) {
    struct lanes *lanes = context->state;
    if (call->is_graph)
        lanes->largest_graph_load =
            MAX(lanes->largest_graph_load, lanes->load - lanes->graph_start_load);
    else if (launched && call->launches->count && !share_of(call->launches->items)->traced)
        call->launches->items[0].row.reason = "not_patched";
}

/* Patched code is slow even when it counts nothing. A module that is asked for again after being
 * unpatched waits longer the next time. */
static void pass_over(struct context *context, struct call *call) {
    const struct lanes *lanes = context->state;
    struct module *module = lanes && lanes->has_graphs ? NULL : module_of(call);
    if (module && module->patched && ++module->excluded >= module->patience)
        set_patched(context, module, false);
    if (context_drain_is_due(context) && !contexts_capturing() &&
        context_wait_for_pending(context, 0))
        context_drain(context);
}

static enum graph_rows graph_rows(struct context *context, const struct graph *graph) {
    (void)context;
    (void)graph;
    return GRAPH_NODES_REPORTED;
}

static void expect_graph(struct context *context, const struct graph *graph) {
    (void)graph;
    struct lanes *lanes = lanes_of(context);
    if (lanes)
        lanes->has_graphs = true;
    if (!modules_all_patched(context->handle) && context_synchronize(context))
        modules_patch_all(context->handle);
}

/* The table and the stream go with the context. */
static void release(struct context *context) {
    struct lanes *lanes = context->state;
    if (lanes) {
        driver.cuMemHostUnregister(lanes->crossings);
        if (lanes->crossings)
            munmap(lanes->crossings, CROSSING_BYTES);
        free(lanes->copy.entries);
        free(lanes->copy.samples);
        map_clear(&lanes->shapes, free);
    }
    free(lanes);
    context->state = NULL;
}

/* Every patched launch must be given its pointer, if only a null one. All nodes of a graph get the
 * same, so they are told apart by grid id. */
static void on_grid(const Sanitizer_LaunchData *grid, bool is_node) {
    struct call *call = launch_in_progress();
    struct launch *launch = NULL;
    struct shape shape = {{grid->gridDim_x, grid->gridDim_y, grid->gridDim_z},
                          {grid->blockDim_x, grid->blockDim_y, grid->blockDim_z}};
    if (call && is_node && call->is_graph)
        launch = launch_add_node(call, kernel_named(grid->functionName), shape);
    else if (call && !is_node && !call->is_graph && call->launches->count)
        launch = &call->launches->items[0];
    struct lanes *lanes = launch && call->measured ? call->context->state : NULL;
    struct module *module =
        launch && grid->context == call->context->handle ? modules_find(grid->module) : NULL;
    if (module)
        module->launched = true;
    if (lanes && module && module->patched) {
        share_of(launch)->code = module_kernel(module, grid->functionName);
        share_of(launch)->grid_id = grid->gridId;
        share_of(launch)->tag = lanes->settings.tag;
        share_of(launch)->shards_log2 = lanes->settings.shards_log2;
        share_of(launch)->traced = true;
        lanes->load += load_of(share_of(launch)->code, &lanes->settings);
    } else if (lanes && is_node && !launch->row.reason) {
        launch->row.reason = "not_patched";
    }
    if (!module || module->patched)
        sanitizer.sanitizerSetLaunchCallbackData(
            grid->hLaunch, grid->function, grid->hStream,
            lanes && grid->context == call->context->handle
                ? (void *)(uintptr_t)settings_pack(lanes->settings)
                : NULL);
}

static void on_allocation(const Sanitizer_ResourceMemoryData *memory, bool host) {
    bool internal = calls_are_ours() ||
                    memory->flags & (SANITIZER_MEMORY_FLAG_CG_RUNTIME | SANITIZER_MEMORY_FLAG_CNP);
    const char *kind = memory->flags & SANITIZER_MEMORY_FLAG_MODULE    ? "variable"
                       : internal                                      ? "driver"
                       : memory->flags & SANITIZER_MEMORY_FLAG_MANAGED ? "managed"
                       : host                                          ? "host"
                                                                       : "device";
    allocations_add(memory->address, memory->size, kind, launch_clock());
}

static void on_resource(Sanitizer_CallbackId id, const void *data) {
    switch (id) {
    case SANITIZER_CBID_RESOURCE_MODULE_LOADED:
        modules_loaded(data);
        break;
    case SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
        modules_unloading(((const Sanitizer_ResourceModuleData *)data)->module);
        break;
    case SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
        calls_context_ends(((const Sanitizer_ResourceContextData *)data)->context);
        break;
    case SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_FINISHED:
        modules_context_ends(((const Sanitizer_ResourceContextData *)data)->context);
        break;
    case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC:
    case SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC:
    case SANITIZER_CBID_RESOURCE_MEMORY_ALLOC_ASYNC:
        on_allocation(data, id == SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC);
        break;
    case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE:
    case SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE:
    case SANITIZER_CBID_RESOURCE_MEMORY_FREE_ASYNC:
        allocations_remove(((const Sanitizer_ResourceMemoryData *)data)->address, launch_clock());
        break;
    default:
        break;
    }
}

static void on_node(const Sanitizer_GraphNodeLaunchData *node) {
    if (node->nodeType == CU_GRAPH_NODE_TYPE_KERNEL)
        on_grid(&node->launchData, !node->isGraphUpload);
    else if (node->nodeType ==
             CU_GRAPH_NODE_TYPE_MEM_ALLOC) /* it may be reported after its users */
        allocations_add(node->memAllocData.address, node->memAllocData.size, "device", 0);
}

static void SANITIZERAPI on_callback(void *unused, Sanitizer_CallbackDomain domain,
                                     Sanitizer_CallbackId id, const void *data) {
    (void)unused;
    const Sanitizer_CallbackData *call = data;
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH)
        on_grid(data, false);
    else if (domain == SANITIZER_CB_DOMAIN_GRAPHS)
        on_node(data);
    else if (domain == SANITIZER_CB_DOMAIN_RESOURCE && collecting)
        on_resource(id, data);
    else if (domain != SANITIZER_CB_DOMAIN_RESOURCE)
        calls_observe(&(struct api_call){
            domain == SANITIZER_CB_DOMAIN_RUNTIME_API, call->callbackSite == SANITIZER_API_ENTER,
            id, call->functionName, &call->symbolName, call->functionParams,
            (void *)call->functionReturnValue, call->context});
}

static bool subscribe(struct run_row *run, struct error *error) {
    Sanitizer_SubscriberHandle subscriber;
    if (!sanitizer_load(error))
        return false;
    run->library = sanitizer_path;
    SanitizerResult result = sanitizer.sanitizerSubscribe(&subscriber, on_callback, NULL);
    result = result
                 ? result
                 : sanitizer.sanitizerEnableDomain(1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API);
    result = result ? result
                    : sanitizer.sanitizerEnableDomain(1, subscriber, SANITIZER_CB_DOMAIN_RESOURCE);
    result = result ? result
                    : sanitizer.sanitizerEnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_LAUNCH,
                                                        SANITIZER_CBID_LAUNCH_BEGIN);
    result = result ? result
                    : sanitizer.sanitizerEnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_GRAPHS,
                                                        SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN);
    for (size_t i = 0; !result && i < runtime_call_count; i++) /* an older library lacks some */
        sanitizer.sanitizerEnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_RUNTIME_API,
                                          runtime_call_ids[i]);
    return !result ||
           fail(error, "the Sanitizer API refuses a subscriber (%s): is another tool attached?",
                sanitizer_error_name(result));
}

const struct instrument lanes_instrument = {
    .launch_state_size = sizeof(struct table_share),
    .subscribe = subscribe,
    .graph_rows = graph_rows,
    .expect_graph = expect_graph,
    .before = before,
    .pass_over = pass_over,
    .after = after,
    .drain = drain,
    .release = release,
};

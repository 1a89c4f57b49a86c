/* Lanes mode: gives each launch its share of the device table, and drains the table in batches. */
#include <stdlib.h>

#include "collector/journal.h"
#include "collector/lanes/allocations.h"
#include "collector/lanes/arguments.h"
#include "collector/lanes/device_table.h"
#include "collector/lanes/harvest.h"
#include "collector/lanes/modules.h"
#include "collector/lanes/strays.h"
#include "collector/program/calls.h"
#include "collector/tracking/launches.h"

#define DRAIN_PATIENCE (2 * SECOND) /* for one launch, which may be waiting for the program */

/* A fault loses what has not been drained. Programs that are being debugged tend to fault early,
 * so the first launches are drained one by one, if they end soon enough. */
#define EAGER_CALLS 16
#define EAGER_PATIENCE (100 * MILLISECOND)

/* An unmeasured launch is held up no longer than this, for its code to become fast again. */
#define UNPATCH_PATIENCE SECOND

#define MAX_PATIENCE 4096

struct lanes {
    struct device_table table;
    struct argument_store arguments;
    unsigned calls;
    bool has_graphs; /* which hold on to their code, so nothing is unpatched any more */
    struct table_settings settings; /* of the call in progress */
};

/* NULL if the context has no table, and cannot have one now. */
static struct lanes *lanes_of(struct context *context) {
    struct lanes *lanes = context->state;
    if (!lanes && !contexts_capturing() && (lanes = context->state = calloc(1, sizeof *lanes))) {
        SanitizerResult result = table_make(&lanes->table, context);
        if (result)
            journal_warn("no_table", "cannot put the trace table on the GPU: %s",
                         sanitizer_error_name(result));
    }
    return lanes && lanes->table.on_device ? lanes : NULL;
}

static void collect(struct context *context) {
    struct lanes *lanes = context->state;
    if (table_fetch(&lanes->table))
        context_is_idle(context); /* which notices a fault */
    else
        harvest(context, &lanes->table.copy);
}

static void drain(struct context *context) {
    struct lanes *lanes = context->state;
    if (!lanes || lanes->table.tags <= FIRST_TAG)
        return;
    if (context->fault) {
        strays_find_after_fault(context, &lanes->table.copy);
        return;
    }
    collect(context);
    if (context->fault)
        return;
    table_clear(&lanes->table);
    lanes->arguments.used = 0;
    modules_sweep(context->handle);
}

/* The table can be read while kernels run, but not cleared. */
static void catch_up(struct context *context) {
    if (context_wait_for_pending(context, 0))
        context_drain(context);
    else if (!context->fault)
        context_drain_ended(context, collect);
}

/* Drains if each pending launch ends within `patience`, and keeps the first from growing old while
 * it waits for the last. */
static void drain_within(struct context *context, int64_t patience) {
    for (size_t i = 0; i < context->pending.count;) {
        if (!context_wait_for(context, context->pending.items[i++].marker, patience))
            return;
        if (i < context->pending.count && now_ns() - context->oldest_pending_at > DRAIN_AGE) {
            catch_up(context);
            i = 0;
        }
    }
    context_drain(context);
}

static struct module *module_of(struct call *call) {
    if (call->known && !call->known->module)
        driver.cuFuncGetModule(&call->known->module, driver_function(call->function));
    return call->known && call->known->module ? modules_find(call->known->module) : NULL;
}

/* Code can only be swapped while none of it runs. */
static bool can_swap(const struct context *context, const struct module *module) {
    return !module->unpatchable && !contexts_capturing() &&
           context_reached(context, context->peer_marker);
}

/* Returns NULL, or the reason why the call cannot be traced. */
static const char *patch_for(struct call *call, struct module *module) {
    module->excluded = 0;
    if (module->patched)
        return NULL;
    module->patience = MIN(module->patience * 8, MAX_PATIENCE);
    if (!can_swap(call->context, module))
        return "not_patched";
    const char *reason = module->launched ? call_wait_for_earlier_work(call) : NULL;
    if (reason)
        return reason;
    return module_set_patched(module, true) ? NULL : "not_patched";
}

static const char *before(struct context *context, struct call *call) {
    struct lanes *lanes = lanes_of(context);
    if (!lanes)
        return contexts_capturing() ? "capture_active" : "no_table";
    if (call->graph && graph_launches_graphs(call->graph)) /* those were given no table */
        return "dynamic_graph";
    struct module *module = module_of(call);
    const char *reason = module ? patch_for(call, module) : NULL;
    if (reason)
        return reason;
    if (module)
        module_note_variables(module, launch_clock());
    struct code *code = module ? module_kernel(module, call->kernel->row.mangled) : NULL;
    if (code && call_launches_from_device(call)) /* later, the driver holds a lock that it needs */
        module_locate_all(module);
    if (code)
        arguments_learn_layout(code, call->function);
    lanes->settings = table_choose_settings(&lanes->table, call, code);
    bool full = !table_has_room(&lanes->table, call, code, &lanes->settings);
    bool eager = lanes->calls < EAGER_CALLS && ++lanes->calls;
    if ((full || eager) && !contexts_capturing())
        drain_within(context, full ? DRAIN_PATIENCE : EAGER_PATIENCE);
    if (context_drain_is_due(context) && !contexts_capturing())
        catch_up(context);
    if (context->fault || !lanes->table.on_device || lanes->table.tags == TABLE_TAGS)
        return context->fault ? "after_fault" : "table_full";
    lanes->settings.tag = table_begin_call(&lanes->table, call);
    return NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the interface's */
static void after(struct context *context, struct call *call, int *code) {
    (void)context;
    struct launch *launch = call->launches->count == 1 ? call->launches->items : NULL;
    if (!*code && launch && !launch->row.reason && !share_of(launch)->traced)
        launch->row.reason = "not_patched";
}

/* Patched code is slow even when it counts nothing. A module that is asked for again after being
 * unpatched waits longer the next time. */
static void pass_over(struct context *context, struct call *call) {
    const struct lanes *lanes = context->state;
    struct module *module = lanes && lanes->has_graphs ? NULL : module_of(call);
    if (module && module->patched && ++module->excluded >= module->patience &&
        can_swap(context, module) &&
        (!module->launched || context_wait_idle(context, UNPATCH_PATIENCE)))
        module_set_patched(module, false);
    if (context_drain_is_due(context) && !contexts_capturing())
        catch_up(context);
}

/* Nodes are reported once, however often they run, and grids that are launched from the device not
 * at all. Such a graph can only have a total. */
static enum graph_rows graph_rows(struct context *context, const struct graph *graph) {
    (void)context;
    return graph->counted && !graph_launches_from_device(graph) ? GRAPH_NODES_REPORTED
                                                                : GRAPH_TOTAL;
}

static void expect_graph(struct context *context, const struct graph *graph) {
    (void)graph;
    struct lanes *lanes = lanes_of(context);
    if (lanes)
        lanes->has_graphs = true;
    if (!modules_all_patched(context->handle) &&
        context_wait_idle(context, options.patience * SECOND))
        modules_patch_all(context->handle);
}

/* The table and the stream go with the context. */
static void release(struct context *context) {
    struct lanes *lanes = context->state;
    if (lanes) {
        table_free(&lanes->table);
        free(lanes->arguments.bytes);
    }
    free(lanes);
    context->state = NULL;
}

/* The row that a grid's requests go to; NULL if there is none. */
static struct launch *launch_of(struct call *call, const Sanitizer_LaunchData *grid, bool is_node) {
    struct shape shape = {{grid->gridDim_x, grid->gridDim_y, grid->gridDim_z},
                          {grid->blockDim_x, grid->blockDim_y, grid->blockDim_z}};
    if (!call || is_node != call->is_graph)
        return NULL;
    if (is_node && call->graph_rows == GRAPH_NODES_REPORTED)
        return launch_add_node(call, kernel_named(grid->functionName), shape);
    return call->launches->count ? call->launches->items : NULL;
}

/* Every patched launch must be given its pointer, if only a null one. All nodes of a graph get the
 * same, so they are told apart by grid id. */
static void on_grid(const Sanitizer_LaunchData *grid, bool is_node) {
    struct call *call = launch_in_progress();
    struct launch *launch = launch_of(call, grid, is_node);
    struct lanes *lanes = launch && call->measured ? call->context->state : NULL;
    struct module *module =
        launch && grid->context == call->context->handle ? modules_find(grid->module) : NULL;
    if (module)
        module->launched = true;
    if (lanes && module && module->patched) {
        table_give_share(&lanes->table, share_of(launch), &lanes->settings,
                         module_kernel(module, grid->functionName), grid->gridId);
        if (launch->row.kind == KIND_GRAPH && call_launches_from_device(call))
            module_locate_all(module); /* a graph's code was loaded with it */
        if (!is_node)
            arguments_keep(&lanes->arguments, share_of(launch), call);
    } else if (lanes && is_node && !launch->row.reason &&
               (module || launch->row.kind != KIND_GRAPH)) {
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
    const Sanitizer_ResourceModuleData *module = data;
    switch (id) {
    case SANITIZER_CBID_RESOURCE_MODULE_LOADED:
        modules_loaded(module);
        kernels_module_loaded(module->pCubin, module->cubinSize);
        break;
    case SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
        modules_unloading(module->module);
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
    if (result == SANITIZER_ERROR_MAX_LIMIT_REACHED)
        return fail(error, "the Sanitizer API takes one subscriber, and another tool is attached");
    return !result ||
           fail(error,
                "%s refuses a subscriber (%s). It may not suit this driver, which supports CUDA "
                "%d.%d: set SECTORLENS_SANITIZER to a copy from that version",
                sanitizer_path, sanitizer_error_name(result), driver_version() / 1000,
                driver_version() % 1000 / 10);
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
    .catch_up = catch_up,
    .release = release,
};

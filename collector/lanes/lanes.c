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

static void drain(struct context *context) {
    struct lanes *lanes = context->state;
    if (!lanes || !lanes->table.tags)
        return;
    if (context->fault) {
        strays_find_after_fault(context, &lanes->table.copy);
        return;
    }
    SanitizerResult result = table_fetch(&lanes->table);
    if (!result)
        harvest(context, &lanes->table.copy);
    if (result && !context_synchronize(context))
        return;
    table_clear(&lanes->table);
    lanes->arguments.used = 0;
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
    struct code *code = module ? module_kernel(module, call->kernel->row.mangled) : NULL;
    if (code)
        arguments_learn_layout(code, call->function);
    lanes->settings = table_choose_settings(&lanes->table, call, code);
    bool full = !table_has_room(&lanes->table, call, code, &lanes->settings);
    bool due = full || context_drain_is_due(context);
    bool eager = lanes->calls < EAGER_CALLS && ++lanes->calls;
    if ((due || eager) && !contexts_capturing() &&
        context_wait_for_pending(context, due ? DRAIN_PATIENCE : EAGER_PATIENCE))
        context_drain(context);
    if (context->fault || !lanes->table.on_device || lanes->table.tags == TABLE_TAGS)
        return context->fault ? "after_fault" : "table_full";
    lanes->settings.tag = table_begin_call(&lanes->table, call);
    return NULL;
}

static void after(struct context *context, struct call *call, bool launched) {
    (void)context;
    if (!call->is_graph && launched && call->launches->count &&
        !share_of(call->launches->items)->traced)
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
        table_free(&lanes->table);
        free(lanes->arguments.bytes);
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
        table_give_share(&lanes->table, share_of(launch), &lanes->settings,
                         module_kernel(module, grid->functionName), grid->gridId);
        if (!is_node)
            arguments_keep(&lanes->arguments, share_of(launch), call);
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

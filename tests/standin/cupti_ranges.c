/* CUPTI's callbacks and its Range Profiler. A profiler has no lock of its own, so that the thread
 * sanitizer sees whether the collector's lock covers it. */
#include <stdbool.h>

#include <cupti_callbacks.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <stdio.h>

#include "tests/standin/image.h"
#include "tests/standin/standin.h"

#define MAX_RANGES 4096

struct CUpti_RangeProfiler_Object {
    CUcontext context; /* NULL while disabled */
    bool running, user_ranges, replay, in_range, ruined, miscounted, shifted;
    struct image *image;
    size_t capacity, count;
    size_t blocks[MAX_RANGES];
};

static CUpti_RangeProfiler_Object profilers[MAX_DEVICES];
static CUpti_CallbackFunc callback;

static void on_call(struct driver_call *call, bool entering) {
    CUpti_CallbackData data = {.callbackSite = entering ? CUPTI_API_ENTER : CUPTI_API_EXIT,
                               .functionName = call->name,
                               .functionParams = call->arguments,
                               .functionReturnValue = &call->result,
                               .context = standin_context(),
                               .correlationId = call->correlation};
    callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, call->id, &data);
}

static void add_range(CUpti_RangeProfiler_Object *profiler, size_t blocks) {
    if (profiler->count < MAX_RANGES)
        profiler->blocks[profiler->count++] = blocks;
}

/* Automatic ranges cannot take a graph unless kernels are replayed, and then count nothing of a
 * loop. Without replay, a parent puts each range one place later. */
static void on_run(CUcontext context, const struct grid *grids, size_t count, bool graph) {
    CUpti_RangeProfiler_Object *profiler = &profilers[context->device];
    bool automatic = profiler->running && !profiler->user_ranges;
    if (automatic)
        standin_wait_idle();
    for (size_t i = 0; profiler->running && i < count; i++) {
        bool is_parent = strstr(grids[i].function->name, "parent");
        size_t blocks = grids[i].blocks * MAX(grids[i].turns, 1) + is_parent * CHILD_BLOCKS;
        profiler->ruined |= automatic && !profiler->replay && graph;
        profiler->shifted |= automatic && !profiler->replay && is_parent;
        if (automatic && (profiler->in_range || !standin_setting("STANDIN_CUPTI", 0))) /* as 12 */
            add_range(profiler, grids[i].turns ? 0 : blocks);
        else if (profiler->in_range)
            profiler->blocks[profiler->count - 1] += blocks;
    }
}

static void on_module(CUmodule module, const char *cubin, size_t size) {
    CUpti_ModuleResourceData loaded = {.cubinSize = size, .pCubin = cubin};
    callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
             &(CUpti_ResourceData){.context = module->context, .resourceDescriptor = &loaded});
}

static void on_context_end(CUcontext context) {
    callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
             &(CUpti_ResourceData){.context = context});
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *userdata) {
    static const struct tool tool = {on_call, on_run, on_context_end, on_module};
    CUptiResult result = (CUptiResult)standin_setting("STANDIN_SUBSCRIBE_ERROR", 0);
    *subscriber = userdata;
    callback = function;
    standin_tool = result ? NULL : &tool;
    return result;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain) {
    (void)subscriber;
    return enable && domain ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
    return cbid ? cuptiEnableDomain(enable, subscriber, domain) : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *pParams) {
    return pParams->structSize ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult
cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *pParams) {
    pParams->counterAvailabilityImageSize = 1;
    if (pParams->pCounterAvailabilityImage)
        *pParams->pCounterAvailabilityImage = standin_setting("STANDIN_NEW_CHIP", 0) == 1;
    return standin_context() ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *pParams) {
    CUpti_RangeProfiler_Object *profiler = &profilers[pParams->ctx->device];
    if (profiler->context)
        return CUPTI_ERROR_INVALID_OPERATION;
    profiler->context = pParams->ctx;
    pParams->pRangeProfilerObject = profiler;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *pParams) {
    CUpti_RangeProfiler_Object *profiler = pParams->pRangeProfilerObject;
    profiler->context = NULL;
    profiler->count = 0;
    profiler->ruined = false;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *pParams) {
    pParams->pRangeProfilerObject->capacity = pParams->maxNumOfRanges;
    pParams->counterDataSize = sizeof(struct image) + pParams->maxNumOfRanges * sizeof(size_t);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params *pParams) {
    memset(pParams->pCounterData, 0, pParams->counterDataSize);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *pParams) {
    CUpti_RangeProfiler_Object *profiler = pParams->pRangeProfilerObject;
    profiler->image = (void *)pParams->pCounterDataImage;
    profiler->user_ranges = pParams->range == CUPTI_UserRange;
    profiler->replay = pParams->replayMode == CUPTI_KernelReplay;
    if (standin_setting("STANDIN_SHOW_SESSIONS", 0))
        printf("session of %zu\n", pParams->maxRangesPerPass);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *pParams) {
    CUpti_RangeProfiler_Object *profiler = pParams->pRangeProfilerObject;
    CUdevice device = profiler->context->device;
    CUptiResult result = standin_setting("STANDIN_START_DEVICE", device) == device
                             ? (CUptiResult)standin_setting("STANDIN_START_ERROR", 0)
                             : CUPTI_SUCCESS;
    standin_wait_idle();
    profiler->running = !result;
    return result;
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *pParams) {
    standin_wait_idle();
    pParams->pRangeProfilerObject->running = false;
    return pParams->pRangeProfilerObject->context->fault ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params *pParams) {
    standin_wait_idle();
    if (pParams->pRangeProfilerObject->user_ranges)
        add_range(pParams->pRangeProfilerObject, 0);
    pParams->pRangeProfilerObject->in_range = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params *pParams) {
    pParams->pRangeProfilerObject->in_range = false;
    return CUPTI_SUCCESS;
}

/* Ranges are added to those that the image already has. */
CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *pParams) {
    CUpti_RangeProfiler_Object *profiler = pParams->pRangeProfilerObject;
    struct image *image = profiler->image;
    long error = profiler->miscounted ? 0 : standin_setting("STANDIN_RANGE_ERROR", 0);
    profiler->miscounted = true;
    if (profiler->shifted)
        error = 2;
    profiler->shifted = false;
    if (error > 0)
        image->blocks[image->count++] = 999;
    profiler->count -= error == 2;
    for (size_t i = error < 0; i < profiler->count; i++) {
        if (image->count < profiler->capacity)
            image->blocks[image->count++] = profiler->blocks[i];
        else
            pParams->numOfRangeDropped++;
    }
    profiler->count = 0;
    return profiler->ruined ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult
cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *pParams) {
    pParams->numTotalRanges = ((const struct image *)pParams->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

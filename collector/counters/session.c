#include "collector/counters/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE 4096
#define CUPTI_13_0 1300

/* CUPTI takes ten times as long to blank an image as copying one does. The copy leaves out pages
 * of zeros, which is nearly all of them, so that it takes next to no memory. */
static void keep_blank_image(struct session *session) {
    static const uint8_t zeros[PAGE];
    for (size_t at = 0; at < session->image_size; at += PAGE) {
        size_t size = MIN(PAGE, session->image_size - at);
        if (memcmp(session->image + at, zeros, size) != 0)
            memcpy(session->blank_image + at, session->image + at, size);
    }
}

static CUptiResult make_image(struct session *session) {
    CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, size,
                 .pRangeProfilerObject = session->profiler, .pMetricNames = session->plan->names,
                 .numMetrics = session->plan->name_count, .maxNumOfRanges = session->capacity,
                 .maxNumRangeTreeNodes = (uint32_t)session->capacity);
    CUptiResult result = cupti.cuptiRangeProfilerGetCounterDataSize(&size);
    if (result)
        return result;
    session->image_size = size.counterDataSize;
    session->image = calloc(1, session->image_size);
    session->blank_image = calloc(1, session->image_size);
    if (!session->image || !session->blank_image)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    CUPTI_PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, blank,
                 .pRangeProfilerObject = session->profiler, .counterDataSize = session->image_size,
                 .pCounterData = session->image);
    result = cupti.cuptiRangeProfilerCounterDataImageInitialize(&blank);
    keep_blank_image(session);
    return result;
}

CUptiResult session_open(struct session *session, struct plan *plan, CUcontext context,
                         bool user_ranges, size_t size, bool fill_up) {
    CUPTI_PARAMS(CUpti_RangeProfiler_Enable_Params, enable, .ctx = context);
    CUptiResult result = cupti.cuptiRangeProfilerEnable(&enable);
    if (result)
        return result;
    fill_up &= !user_ranges && !plan->replay && cupti.version / 100 == CUPTI_13_0;
    *session = (struct session){plan, enable.pRangeProfilerObject, user_ranges, .size = size,
                                .capacity = fill_up ? 2 * size : size};
    result = make_image(session);
    CUPTI_PARAMS(CUpti_RangeProfiler_SetConfig_Params, config,
                 .pRangeProfilerObject = session->profiler, .configSize = plan->config.size,
                 .pConfig = plan->config.image, .counterDataImageSize = session->image_size,
                 .pCounterDataImage = session->image,
                 .range = user_ranges ? CUPTI_UserRange : CUPTI_AutoRange,
                 .replayMode = plan->replay ? CUPTI_KernelReplay : CUPTI_UserReplay,
                 .maxRangesPerPass = size, .numNestingLevels = 1, .minNestingLevel = 1,
                 .targetNestingLevel = 1);
    result = result ? result : cupti.cuptiRangeProfilerSetConfig(&config);
    if (result)
        session_close(session);
    return result;
}

void session_close(struct session *session) {
    CUPTI_PARAMS(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = session->profiler);
    CUPTI_PARAMS(CUpti_RangeProfiler_Disable_Params, disable,
                 .pRangeProfilerObject = session->profiler);
    if (session->running)
        cupti.cuptiRangeProfilerStop(&stop);
    if (session->profiler)
        cupti.cuptiRangeProfilerDisable(&disable);
    free(session->image);
    free(session->blank_image);
    *session = (struct session){0};
}

CUptiResult session_start(struct session *session) {
    CUPTI_PARAMS(CUpti_RangeProfiler_Start_Params, start,
                 .pRangeProfilerObject = session->profiler);
    CUptiResult result = session->running ? CUPTI_SUCCESS : cupti.cuptiRangeProfilerStart(&start);
    session->running = !result;
    return result;
}

/* CUPTI 12 makes even an automatic range only inside a pushed one. */
static bool pushes_ranges(const struct session *session) {
    return session->user_ranges || cupti.version / 100 < CUPTI_13_0;
}

CUptiResult session_push(struct session *session) {
    char name[24];
    if (!pushes_ranges(session))
        return CUPTI_SUCCESS;
    snprintf(name, sizeof name, "%zu", session->used);
    CUPTI_PARAMS(CUpti_RangeProfiler_PushRange_Params, push,
                 .pRangeProfilerObject = session->profiler, .pRangeName = name);
    return cupti.cuptiRangeProfilerPushRange(&push);
}

CUptiResult session_pop(struct session *session) {
    CUPTI_PARAMS(CUpti_RangeProfiler_PopRange_Params, pop,
                 .pRangeProfilerObject = session->profiler);
    return pushes_ranges(session) ? cupti.cuptiRangeProfilerPopRange(&pop) : CUPTI_SUCCESS;
}

CUptiResult session_stop(struct session *session, size_t *ranges) {
    CUPTI_PARAMS(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = session->profiler);
    CUPTI_PARAMS(CUpti_RangeProfiler_DecodeData_Params, decode,
                 .pRangeProfilerObject = session->profiler);
    CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataInfo_Params, info,
                 .pCounterDataImage = session->image, .counterDataImageSize = session->image_size);
    session->running = false;
    CUptiResult result = cupti.cuptiRangeProfilerStop(&stop);
    result = result ? result : cupti.cuptiRangeProfilerDecodeData(&decode);
    result = result ? result : cupti.cuptiRangeProfilerGetCounterDataInfo(&info);
    *ranges = info.numTotalRanges + decode.numOfRangeDropped;
    return result;
}

CUptiResult session_read(const struct session *session, size_t range, double *values) {
    CUPTI_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluate,
                 .pHostObject = session->plan->config.host, .pCounterDataImage = session->image,
                 .counterDataImageSize = session->image_size, .rangeIndex = range,
                 .ppMetricNames = session->plan->names, .numMetrics = session->plan->name_count,
                 .pMetricValues = values);
    return cupti.cuptiProfilerHostEvaluateToGpuValues(&evaluate);
}

void session_clear(struct session *session) {
    memcpy(session->image, session->blank_image, session->image_size);
    session->used = 0;
}

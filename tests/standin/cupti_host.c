/* CUPTI's host API: a chip with a few metrics, whose values follow from a range's blocks. */
#include <stdbool.h>

#include <cupti_profiler_host.h>
#include <cupti_target.h>
#include <cupti_version.h>
#include <math.h>

#include "tests/standin/image.h"
#include "tests/standin/standin.h"

#define L1(what, op) "l1tex__t_" what "_pipe_lsu_mem_global_op_" op
#define METRICS(X)                                                                                 \
    X("gpu__time_duration", 1000)                                                                  \
    X(L1("sectors", "ld"), 0)                                                                      \
    X(L1("sectors", "st"), SECTORS_PER_BLOCK)                                                      \
    X(L1("requests", "ld"), 0)                                                                     \
    X(L1("requests", "st"), 1)                                                                     \
    X("smsp__inst_executed_op_global_ld_pred_on_any", 0)                                           \
    X("smsp__inst_executed_op_global_st_pred_on_any", 1)                                           \
    X("smsp__inst_executed_op_ldgsts_pred_on_any", 0)                                              \
    X("lts__t_sectors_srcunit_tex_op_read", 0)                                                     \
    X("lts__t_sectors_srcunit_tex_op_write", SECTORS_PER_BLOCK)                                    \
    X("lts__t_requests_srcunit_tex_op_read", 0)                                                    \
    X("lts__t_requests_srcunit_tex_op_write", 2)                                                   \
    X("lts__t_sectors_op_write", 12)                                                               \
    X("dram__sectors_read", 0)                                                                     \
    X("dram__sectors_write", 3)                                                                    \
    X("gr__ctas_launched", 1)                                                                      \
    X("sm__inst_executed", 17)
#define NAME(name, value) name,
#define VALUE(name, value) value,

static const char *names[] = {METRICS(NAME)};
static const unsigned per_block[] = {METRICS(VALUE)};
static const char *const chips[] = {"GH100"};

struct CUpti_Profiler_Host_Object {
    uint8_t passes;
    bool samples;
};

/* -1 for a metric that cannot be sampled. */
static double sampled_value(const char *name, const struct sampled *sample) {
    if (strcmp(name, "gpu__gr_cycles_active_cmd_ctxsw.sum") == 0)
        return 0;
    if (strcmp(name, "gr__ctas_launched.sum") == 0)
        return (double)sample->blocks;
    if (strcmp(name, L1("sectors", "st") ".sum") == 0 || strcmp(name, "lts__t_sectors.sum") == 0)
        return (double)sample->sectors;
    if (strcmp(name, "lts__average_t_sector_srcunit_tex_op_write.ratio") == 0)
        return sample->sectors ? 1 : NAN;
    return -1;
}

static int find_metric(const char *name) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncmp(name, names[i], strlen(names[i])) == 0 &&
            strcmp(name + strlen(names[i]), ".sum") == 0)
            return (int)i;
    return -1;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = (uint32_t)standin_setting("STANDIN_CUPTI", 130001);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str) {
    *str = result ? "CUPTI_ERROR_STAND_IN" : "CUPTI_SUCCESS";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *pParams) {
    pParams->pChipName = standin_setting("STANDIN_NEW_CHIP", 0) ? "GX900" : chips[0];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *pParams) {
    if (strcmp(pParams->pChipName, chips[0]) != 0 &&
        !(pParams->pCounterAvailabilityImage && *pParams->pCounterAvailabilityImage))
        return CUPTI_ERROR_INVALID_PARAMETER;
    pParams->pHostObject = calloc(1, sizeof *pParams->pHostObject);
    if (!pParams->pHostObject)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    pParams->pHostObject->samples = pParams->profilerType == CUPTI_PROFILER_TYPE_PM_SAMPLING;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params *pParams) {
    free(pParams->pHostObject);
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerHostGetSupportedChips(CUpti_Profiler_Host_GetSupportedChips_Params *pParams) {
    pParams->numChips = COUNT_OF(chips);
    pParams->ppChipNames = chips;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetBaseMetrics(CUpti_Profiler_Host_GetBaseMetrics_Params *pParams) {
    pParams->ppMetricNames = names;
    pParams->numMetrics = pParams->metricType == CUPTI_METRIC_TYPE_COUNTER ? COUNT_OF(names) : 0;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerHostGetMetricProperties(CUpti_Profiler_Host_GetMetricProperties_Params *pParams) {
    pParams->pDescription = "a stand-in metric";
    pParams->pHwUnit = pParams->pDimUnit = "";
    return CUPTI_SUCCESS;
}

/* As on a real chip, the true request counters take further passes. */
CUptiResult
cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *pParams) {
    pParams->pHostObject->passes = 1;
    for (size_t i = 0; i < pParams->numMetrics; i++) {
        const char *name = pParams->ppMetricNames[i];
        if (pParams->pHostObject->samples ? sampled_value(name, &(struct sampled){0}) < 0
                                          : find_metric(name) < 0)
            return CUPTI_ERROR_INVALID_PARAMETER;
        if (strstr(pParams->ppMetricNames[i], "l1tex__t_requests"))
            pParams->pHostObject->passes = 3;
    }
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params *pParams) {
    pParams->configImageSize = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params *pParams) {
    pParams->pConfigImage[0] = pParams->pHostObject->passes;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params *pParams) {
    pParams->numOfPasses = pParams->pConfigImage[0];
    return CUPTI_SUCCESS;
}

static CUptiResult evaluate_sample(CUpti_Profiler_Host_EvaluateToGpuValues_Params *pParams) {
    const struct sampled_image *image = (const void *)pParams->pCounterDataImage;
    for (size_t i = 0; i < pParams->numMetrics; i++)
        pParams->pMetricValues[i] =
            sampled_value(pParams->ppMetricNames[i], &image->samples[pParams->rangeIndex]);
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *pParams) {
    if (pParams->pHostObject->samples)
        return evaluate_sample(pParams);
    const struct image *image = (const void *)pParams->pCounterDataImage;
    for (size_t i = 0; i < pParams->numMetrics; i++) {
        int metric = find_metric(pParams->ppMetricNames[i]);
        if (metric < 0 || pParams->rangeIndex >= image->count)
            return CUPTI_ERROR_INVALID_PARAMETER;
        pParams->pMetricValues[i] =
            (double)(per_block[metric] * image->blocks[pParams->rangeIndex]);
    }
    return CUPTI_SUCCESS;
}

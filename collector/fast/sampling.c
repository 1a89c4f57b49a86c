#include "collector/fast/sampling.h"

#include <stdlib.h>
#include <string.h>

#include "collector/vendor/driver.h"

#define HARDWARE_BUFFER_BYTES ((size_t)64 << 20)
#define IMAGE_BYTES ((size_t)96 << 20)
#define TRIAL_SAMPLES 256

static CUptiResult configure(struct sampling *sampling, int64_t interval) {
    const struct configuration *config = &sampling->metrics.config;
    CUPTI_PARAMS(CUpti_PmSampling_SetConfig_Params, set, .pPmSamplingObject = sampling->object,
                 .configSize = config->size, .pConfig = config->image,
                 .hardwareBufferSize = HARDWARE_BUFFER_BYTES,
                 .samplingInterval = (uint64_t)interval,
                 .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    if (sampling->counts_cycles) { /* of a clock that varies, around 1.5 GHz */
        set.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
        set.samplingInterval += set.samplingInterval / 2;
    }
    sampling->interval = interval;
    return cupti.sampling.cuptiPmSamplingSetConfig(&set);
}

static CUptiResult size_image(struct sampling *sampling, size_t capacity) {
    CUPTI_PARAMS(CUpti_PmSampling_GetCounterDataSize_Params, size,
                 .pPmSamplingObject = sampling->object, .pMetricNames = sampling->metrics.names,
                 .numMetrics = sampling->metrics.name_count, .maxSamples = (uint32_t)capacity);
    CUptiResult result = cupti.sampling.cuptiPmSamplingGetCounterDataSize(&size);
    sampling->capacity = capacity;
    sampling->image_size = size.counterDataSize;
    return result;
}

static CUptiResult make_blank_image(struct sampling *sampling) {
    CUptiResult result = size_image(sampling, TRIAL_SAMPLES);
    if (!result)
        result =
            size_image(sampling, TRIAL_SAMPLES * IMAGE_BYTES / MAX(sampling->image_size, 1 << 20));
    if (result)
        return result;
    uint8_t *image = malloc(sampling->image_size);
    CUPTI_PARAMS(CUpti_PmSampling_CounterDataImage_Initialize_Params, blank,
                 .pPmSamplingObject = sampling->object, .counterDataSize = sampling->image_size,
                 .pCounterData = image);
    result = image ? cupti.sampling.cuptiPmSamplingCounterDataImageInitialize(&blank)
                   : CUPTI_ERROR_OUT_OF_MEMORY;
    if (!result && !(sampling->blank_image = keep_blank_image(image, sampling->image_size)))
        result = CUPTI_ERROR_OUT_OF_MEMORY;
    free(image);
    return result;
}

/* Turing and GA100. */
static bool lacks_timer(int device) {
    int major = driver_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = driver_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return major < 8 || (major == 8 && minor == 0);
}

const char *sampling_open(struct sampling *sampling, int device, int64_t interval,
                          struct error *error) {
    struct chip chip;
    *sampling = (struct sampling){.counts_cycles = lacks_timer(device)};
    CUptiResult result = catalog_chip_of(device, &chip);
    if (result)
        return cupti_explain(result, error);
    if (!cupti_load_sampling(error) || !metrics_choose(&sampling->metrics, chip, error))
        return "counters_failed";
    CUPTI_PARAMS(CUpti_PmSampling_Enable_Params, enable, .deviceIndex = (size_t)device);
    result = cupti.sampling.cuptiPmSamplingEnable(&enable);
    if (!result) {
        sampling->object = enable.pPmSamplingObject;
        result = configure(sampling, interval);
    }
    if (!result)
        result = make_blank_image(sampling);
    if (!result)
        return NULL;
    sampling_close(sampling);
    return cupti_explain(result, error);
}

void sampling_close(struct sampling *sampling) {
    CUPTI_PARAMS(CUpti_PmSampling_Disable_Params, disable, .pPmSamplingObject = sampling->object);
    if (sampling->object)
        cupti.sampling.cuptiPmSamplingDisable(&disable);
    configuration_forget(&sampling->metrics.config);
    free(sampling->blank_image);
    *sampling = (struct sampling){0};
}

CUptiResult sampling_start(struct sampling *sampling, int64_t interval) {
    CUPTI_PARAMS(CUpti_PmSampling_Start_Params, start, .pPmSamplingObject = sampling->object);
    CUptiResult result = interval == sampling->interval ? 0 : configure(sampling, interval);
    return result ? result : cupti.sampling.cuptiPmSamplingStart(&start);
}

void sampling_stop(const struct sampling *sampling) {
    CUPTI_PARAMS(CUpti_PmSampling_Stop_Params, stop, .pPmSamplingObject = sampling->object);
    cupti.sampling.cuptiPmSamplingStop(&stop);
}

void sampling_clear(const struct sampling *sampling, uint8_t *image) {
    memcpy(image, sampling->blank_image, sampling->image_size);
}

bool sampling_decode(const struct sampling *sampling, uint8_t *image, size_t *count) {
    CUPTI_PARAMS(CUpti_PmSampling_DecodeData_Params, decode, .pPmSamplingObject = sampling->object,
                 .pCounterDataImage = image, .counterDataImageSize = sampling->image_size);
    CUPTI_PARAMS(CUpti_PmSampling_GetCounterDataInfo_Params, info, .pCounterDataImage = image,
                 .counterDataImageSize = sampling->image_size);
    bool sound = !cupti.sampling.cuptiPmSamplingDecodeData(&decode) && !decode.overflow;
    *count = cupti.sampling.cuptiPmSamplingGetCounterDataInfo(&info) ? 0 : info.numCompletedSamples;
    return sound;
}

bool sampling_read(const struct sampling *sampling, const uint8_t *image, size_t index,
                   struct sample *sample) {
    const struct sampled_metrics *metrics = &sampling->metrics;
    double values[MOST_SAMPLED_METRICS];
    CUPTI_PARAMS(CUpti_PmSampling_CounterData_GetSampleInfo_Params, times,
                 .pPmSamplingObject = sampling->object, .pCounterDataImage = image,
                 .counterDataImageSize = sampling->image_size, .sampleIndex = index);
    CUPTI_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluate,
                 .pHostObject = metrics->config.host, .pCounterDataImage = image,
                 .counterDataImageSize = sampling->image_size, .rangeIndex = index,
                 .ppMetricNames = (const char **)metrics->names, .numMetrics = metrics->name_count,
                 .pMetricValues = values);
    if (cupti.sampling.cuptiPmSamplingCounterDataGetSampleInfo(&times) ||
        cupti.cuptiProfilerHostEvaluateToGpuValues(&evaluate))
        return false;
    sample->start = (int64_t)times.startTimestamp;
    sample->end = (int64_t)times.endTimestamp;
    metrics_to_counts(metrics, values, sample->counts);
    return true;
}

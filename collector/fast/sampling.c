#include "collector/fast/sampling.h"

#include <stdlib.h>
#include <string.h>

#include "collector/vendor/driver.h"

#define HARDWARE_BUFFER_BYTES ((size_t)48 << 20)
#define IMAGE_BYTES ((size_t)88 << 20)
#define TRIAL_SAMPLES 256
#define HEADER_SAMPLES 4 /* an image's header is smaller than this many samples */

/* Turing and GA100. */
static bool lacks_timer(int device) {
    int major = driver_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = driver_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return major < 8 || (major == 8 && minor == 0);
}

static void disable(struct sampling *sampling) {
    CUPTI_PARAMS(CUpti_PmSampling_Disable_Params, end, .pPmSamplingObject = sampling->object);
    if (sampling->object)
        cupti.fast.cuptiPmSamplingDisable(&end);
    sampling->object = NULL;
}

/* CUPTI ignores a second configuration, so each needs an object of its own. */
static CUptiResult configure(struct sampling *sampling, int64_t interval) {
    CUPTI_PARAMS(CUpti_PmSampling_Enable_Params, enable, .deviceIndex = (size_t)sampling->device);
    disable(sampling);
    CUptiResult result = cupti.fast.cuptiPmSamplingEnable(&enable);
    if (result)
        return result;
    sampling->object = enable.pPmSamplingObject;
    const struct configuration *config = &sampling->metrics.config;
    CUPTI_PARAMS(CUpti_PmSampling_SetConfig_Params, set, .pPmSamplingObject = sampling->object,
                 .configSize = config->size, .pConfig = config->image,
                 .hardwareBufferSize = HARDWARE_BUFFER_BYTES,
                 .samplingInterval = (uint64_t)interval,
                 .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    if (lacks_timer(sampling->device)) { /* of a clock that varies, around 1.5 GHz */
        set.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
        set.samplingInterval += set.samplingInterval / 2;
    }
    sampling->interval = interval;
    return cupti.fast.cuptiPmSamplingSetConfig(&set);
}

static CUptiResult size_image(struct sampling *sampling, size_t capacity) {
    CUPTI_PARAMS(CUpti_PmSampling_GetCounterDataSize_Params, size,
                 .pPmSamplingObject = sampling->object, .pMetricNames = sampling->metrics.names,
                 .numMetrics = sampling->metrics.name_count, .maxSamples = (uint32_t)capacity);
    CUptiResult result = cupti.fast.cuptiPmSamplingGetCounterDataSize(&size);
    sampling->capacity = capacity;
    sampling->image_size = size.counterDataSize;
    return result;
}

static CUptiResult make_blank(const struct sampling *sampling, uint8_t *image) {
    CUPTI_PARAMS(CUpti_PmSampling_CounterDataImage_Initialize_Params, blank,
                 .pPmSamplingObject = sampling->object, .counterDataSize = sampling->image_size,
                 .pCounterData = image);
    return cupti.fast.cuptiPmSamplingCounterDataImageInitialize(&blank);
}

static size_t blank_start_size(const struct sampling *sampling) {
    return sampling->image_size / 2;
}

/* Images have about IMAGE_BYTES, whatever a sample takes on this chip. */
static CUptiResult make_images(struct sampling *sampling) {
    CUptiResult result = size_image(sampling, TRIAL_SAMPLES);
    if (!result)
        result = size_image(sampling, TRIAL_SAMPLES * IMAGE_BYTES / MAX(sampling->image_size, 1));
    for (size_t i = 0; !result && i < IMAGES; i++) {
        sampling->images[i] = calloc(1, sampling->image_size);
        result = sampling->images[i] ? make_blank(sampling, sampling->images[i])
                                     : CUPTI_ERROR_OUT_OF_MEMORY;
    }
    if (!result && (sampling->blank_start = malloc(blank_start_size(sampling))))
        memcpy(sampling->blank_start, sampling->images[0], blank_start_size(sampling));
    return result;
}

/* Having CUPTI blank a whole image takes longer than filling it did. Samples lie in order from its
 * start, so copying that part of a blank one is enough. */
void sampling_clear(const struct sampling *sampling, uint8_t *image, size_t count) {
    size_t used = sampling->image_size / sampling->capacity * (count + HEADER_SAMPLES);
    if (sampling->blank_start && used <= blank_start_size(sampling))
        memcpy(image, sampling->blank_start, used);
    else
        make_blank(sampling, image);
}

/* Times the decoder on this host. CUPTI does not promise the layout that sampling_clear counts on,
 * so this also checks it. */
static CUptiResult try_out(struct sampling *sampling) {
    uint8_t *image = sampling->images[0];
    size_t count;
    CUptiResult result = sampling_start(sampling, SHORTEST_INTERVAL);
    if (result)
        return result;
    sleep_us(TRIAL_SAMPLES * SHORTEST_INTERVAL / 1000);
    sampling_stop(sampling);
    int64_t began = now_ns();
    sampling_decode(sampling, image, &count);
    sampling->trial_cost = (now_ns() - began) / (int64_t)MAX(count, TRIAL_SAMPLES);
    sampling_clear(sampling, image, count);
    if (memcmp(image, sampling->images[1], sampling->image_size) == 0)
        return CUPTI_SUCCESS;
    free(sampling->blank_start);
    sampling->blank_start = NULL;
    return make_blank(sampling, image);
}

const char *sampling_open(struct sampling *sampling, int device, struct error *error) {
    *sampling = (struct sampling){.device = device};
    CUptiResult result = catalog_chip_of(device, &sampling->chip);
    if (result)
        return cupti_explain(result, error);
    if (!metrics_choose(&sampling->metrics, sampling->chip, error))
        return "counters_failed";
    result = configure(sampling, SHORTEST_INTERVAL);
    if (!result)
        result = make_images(sampling);
    for (int trial = 0; !result && trial < 2; trial++) /* the first warms it up */
        result = try_out(sampling);
    if (!result)
        return NULL;
    sampling_close(sampling);
    return cupti_explain(result, error);
}

void sampling_close(struct sampling *sampling) {
    disable(sampling);
    configuration_forget(&sampling->metrics.config);
    for (size_t i = 0; i < IMAGES; i++)
        free(sampling->images[i]);
    free(sampling->blank_start);
    *sampling = (struct sampling){.chip = sampling->chip};
}

CUptiResult sampling_start(struct sampling *sampling, int64_t interval) {
    CUptiResult result =
        interval == sampling->interval ? CUPTI_SUCCESS : configure(sampling, interval);
    CUPTI_PARAMS(CUpti_PmSampling_Start_Params, start, .pPmSamplingObject = sampling->object);
    return result ? result : cupti.fast.cuptiPmSamplingStart(&start);
}

void sampling_stop(const struct sampling *sampling) {
    CUPTI_PARAMS(CUpti_PmSampling_Stop_Params, stop, .pPmSamplingObject = sampling->object);
    cupti.fast.cuptiPmSamplingStop(&stop);
}

bool sampling_decode(const struct sampling *sampling, uint8_t *image, size_t *count) {
    CUPTI_PARAMS(CUpti_PmSampling_DecodeData_Params, decode, .pPmSamplingObject = sampling->object,
                 .pCounterDataImage = image, .counterDataImageSize = sampling->image_size);
    CUPTI_PARAMS(CUpti_PmSampling_GetCounterDataInfo_Params, info, .pCounterDataImage = image,
                 .counterDataImageSize = sampling->image_size);
    bool sound = !cupti.fast.cuptiPmSamplingDecodeData(&decode) && !decode.overflow;
    *count = cupti.fast.cuptiPmSamplingGetCounterDataInfo(&info) ? 0 : info.numCompletedSamples;
    return sound;
}

bool sampling_read(const struct sampling *sampling, const uint8_t *image, size_t index,
                   struct sample *sample, int64_t *gpu_time) {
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
    if (cupti.fast.cuptiPmSamplingCounterDataGetSampleInfo(&times) ||
        cupti.cuptiProfilerHostEvaluateToGpuValues(&evaluate))
        return false;
    sample->start = (int64_t)times.startTimestamp;
    sample->end = (int64_t)times.endTimestamp;
    for (size_t i = 0; i < COUNT_KINDS; i++)
        sample->counts[i] = formula_value(&metrics->formulas[i], values);
    *gpu_time = formula_value(&metrics->end_time, values);
    return true;
}

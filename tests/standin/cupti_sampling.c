/* CUPTI's PM sampling, over the work that cupti_activity.c has given times. */
#include <cupti_pmsampling.h>
#include <pthread.h>
#include <stdio.h>

#include "tests/standin/image.h"
#include "tests/standin/standin.h"

#define SAMPLE_BYTES 256 /* so that an image holds seconds, and a busy machine makes no hole */

struct CUpti_PmSampling_Object {
    struct sampled *events; /* what happened at `start` */
    size_t event_count, event_capacity;
    size_t capacity;
    int64_t interval, decoded_until, stopped_at;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_PmSampling_Object objects[MAX_DEVICES];

/* The clock is read under the lock. Else a thread that is held up could count into a sample that
 * has been decoded meanwhile, which hardware never does. */
int64_t standin_begin(CUdevice device, int64_t not_before, uint64_t blocks, uint64_t sectors) {
    CUpti_PmSampling_Object *object = &objects[device];
    blocks += (long)blocks == standin_setting("STANDIN_OTHER_AT", 0);
    pthread_mutex_lock(&lock);
    int64_t time = MAX(now_ns(), not_before) + LAUNCH_LATENCY;
    if (reserve(&object->events, &object->event_capacity, object->event_count,
                sizeof *object->events))
        object->events[object->event_count++] = (struct sampled){time, time, blocks, sectors};
    pthread_mutex_unlock(&lock);
    return time;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *pParams) {
    pParams->pPmSamplingObject = &objects[pParams->deviceIndex];
    return (CUptiResult)standin_setting("STANDIN_START_ERROR", 0);
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params *pParams) {
    pParams->pPmSamplingObject->interval = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *pParams) {
    if (!pParams->pPmSamplingObject->interval) /* a second one is ignored */
        pParams->pPmSamplingObject->interval = (int64_t)pParams->samplingInterval;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *pParams) {
    pParams->pPmSamplingObject->decoded_until = now_ns();
    pParams->pPmSamplingObject->stopped_at = INT64_MAX;
    if (standin_setting("STANDIN_SHOW_SESSIONS", 0))
        printf("sampling every %lld\n", (long long)pParams->pPmSamplingObject->interval);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *pParams) {
    pParams->pPmSamplingObject->stopped_at = now_ns();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *pParams) {
    pParams->pPmSamplingObject->capacity = pParams->maxSamples;
    pParams->counterDataSize =
        (size_t)pParams->maxSamples * (size_t)standin_setting("STANDIN_SAMPLE_BYTES", SAMPLE_BYTES);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params *pParams) {
    memset(pParams->pCounterData, 0, pParams->counterDataSize);
    return CUPTI_SUCCESS;
}

/* Takes the events before `until`. A sample at a hole runs on for one more, and has no counts. */
static void share_out(CUpti_PmSampling_Object *object, struct sampled_image *image, int64_t until) {
    size_t kept = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < object->event_count; i++) {
        const struct sampled *event = &object->events[i];
        size_t at = (size_t)((event->start - object->decoded_until) / object->interval);
        if (event->start >= until) {
            object->events[kept++] = *event;
        } else if (event->start < object->decoded_until || at >= image->count) {
            continue;
        } else if ((long)event->blocks != standin_setting("STANDIN_HOLE_AT", 0)) {
            image->samples[at].blocks += event->blocks;
            image->samples[at].sectors += event->sectors;
        } else {
            image->samples[at].start -= object->interval;
        }
    }
    object->event_count = kept;
    pthread_mutex_unlock(&lock);
}

/* What does not fit the image is dropped. */
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *pParams) {
    CUpti_PmSampling_Object *object = pParams->pPmSamplingObject;
    struct sampled_image *image = (void *)pParams->pCounterDataImage;
    int64_t count = (MIN(now_ns(), object->stopped_at) - object->decoded_until) / object->interval;
    int64_t until = object->decoded_until + count * object->interval;
    if (image->count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    image->count = MIN((size_t)count, object->capacity);
    for (int64_t i = 0; i < (int64_t)image->count; i++) {
        image->samples[i].start = object->decoded_until + i * object->interval;
        image->samples[i].end = image->samples[i].start + object->interval;
    }
    share_out(object, image, until);
    object->decoded_until = until;
    if (object->stopped_at == INT64_MAX) /* the trial does not show it */
        sleep_us((long)image->count * standin_setting("STANDIN_DECODE_NS", 0) / 1000);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *pParams) {
    pParams->numCompletedSamples =
        ((const struct sampled_image *)pParams->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params *pParams) {
    const struct sampled_image *image = (const void *)pParams->pCounterDataImage;
    pParams->startTimestamp = (uint64_t)image->samples[pParams->sampleIndex].start;
    pParams->endTimestamp = (uint64_t)image->samples[pParams->sampleIndex].end;
    return CUPTI_SUCCESS;
}

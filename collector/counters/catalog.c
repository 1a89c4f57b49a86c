#include "collector/counters/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/counters/plan.h"

#define L1(what, op) "l1tex__t_" what "_pipe_lsu_mem_global_op_" op ".sum"
#define L2_ATOMICS ",lts__t_sectors_op_atom.sum,lts__t_sectors_op_red.sum"

const struct older_name older_names[] = {
    {"gld_transactions", L1("sectors", "ld")},
    {"gst_transactions", L1("sectors", "st")},
    {"global_load_requests", L1("requests", "ld")},
    {"global_store_requests", L1("requests", "st")},
    {"gld_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio"},
    {"gst_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_st.ratio"},
    {"gld_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"},
    {"gst_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct"},
    {"l2_read_transactions", "lts__t_sectors_op_read.sum" L2_ATOMICS},
    {"l2_write_transactions", "lts__t_sectors_op_write.sum" L2_ATOMICS},
    {"l2_tex_read_transactions", "lts__t_sectors_srcunit_tex_op_read.sum"},
    {"l2_tex_write_transactions", "lts__t_sectors_srcunit_tex_op_write.sum"},
    {"dram_read_transactions", "dram__sectors_read.sum"},
    {"dram_write_transactions", "dram__sectors_write.sum"},
    {"lts__request_tex_write_sectors_global_nonatom", "lts__t_sectors_srcunit_tex_op_write.sum"},
};
const size_t older_name_count = COUNT_OF(older_names);

CUpti_Profiler_Host_Object *catalog_open(const struct chip *chip, struct error *error) {
    CUPTI_PARAMS(CUpti_Profiler_Host_Initialize_Params, host, .profilerType = chip->profiler,
                 .pChipName = chip->name, .pCounterAvailabilityImage = chip->availability);
    CUptiResult result = cupti.cuptiProfilerHostInitialize(&host);
    if (result && error)
        fail(error, "%s does not know the chip '%s' (%s, error %d)", cupti.path, chip->name,
             cupti_error_name(result), result);
    return result ? NULL : host.pHostObject;
}

/* NULL if there is none. It lasts as long as the process. */
static const uint8_t *read_availability(void) {
    CUPTI_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, image, .ctx = NULL);
    if (cupti.cuptiProfilerGetCounterAvailability(&image))
        return NULL;
    uint8_t *bytes = image.pCounterAvailabilityImage = malloc(image.counterAvailabilityImageSize);
    if (bytes && !cupti.cuptiProfilerGetCounterAvailability(&image))
        return bytes;
    free(bytes);
    return NULL;
}

/* Reading the availability image needs the counters to be free, so only a chip that CUPTI does not
 * know by name is asked for it. */
CUptiResult catalog_chip_of(int device, struct chip *chip) {
    CUPTI_PARAMS(CUpti_Profiler_Initialize_Params, start, .pPriv = NULL);
    CUPTI_PARAMS(CUpti_Device_GetChipName_Params, name, .deviceIndex = (size_t)device);
    CUptiResult result = cupti.cuptiProfilerInitialize(&start);
    if (result)
        return result;
    bool named = !cupti.cuptiDeviceGetChipName(&name) && name.pChipName;
    *chip = (struct chip){.name = named ? name.pChipName : ""};
    CUpti_Profiler_Host_Object *host = catalog_open(chip, NULL);
    if (!host)
        chip->availability = read_availability();
    catalog_close(host);
    return CUPTI_SUCCESS;
}

void catalog_close(CUpti_Profiler_Host_Object *host) {
    CUPTI_PARAMS(CUpti_Profiler_Host_Deinitialize_Params, end, .pHostObject = host);
    if (host)
        cupti.cuptiProfilerHostDeinitialize(&end);
}

void configuration_forget(struct configuration *configuration) {
    catalog_close(configuration->host);
    free(configuration->image);
    *configuration = (struct configuration){0};
}

size_t catalog_configure(struct configuration *configuration, const struct chip *chip,
                         const char **names, size_t count) {
    configuration_forget(configuration);
    CUpti_Profiler_Host_Object *host = configuration->host = catalog_open(chip, NULL);
    CUPTI_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = host,
                 .ppMetricNames = names, .numMetrics = count);
    CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, .pHostObject = host);
    if (!host || cupti.cuptiProfilerHostConfigAddMetrics(&add) ||
        cupti.cuptiProfilerHostGetConfigImageSize(&size) ||
        !(configuration->image = malloc(size.configImageSize)))
        return 0;
    configuration->size = size.configImageSize;
    CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, image, .pHostObject = host,
                 .configImageSize = configuration->size, .pConfigImage = configuration->image);
    CUPTI_PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes,
                 .configImageSize = configuration->size, .pConfigImage = configuration->image);
    if (!cupti.cuptiProfilerHostGetConfigImage(&image) &&
        !cupti.cuptiProfilerHostGetNumOfPasses(&passes))
        configuration->passes = passes.numOfPasses;
    return configuration->passes;
}

void catalog_each(CUpti_Profiler_Host_Object *host,
                  void (*visit)(void *data, const char *name, const char *suffix), void *data) {
    static const char *const suffixes[] = {".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"};
    for (unsigned type = 0; host && type < COUNT_OF(suffixes); type++) {
        CUPTI_PARAMS(CUpti_Profiler_Host_GetBaseMetrics_Params, list, .pHostObject = host,
                     .metricType = (CUpti_MetricType)type);
        if (cupti.cuptiProfilerHostGetBaseMetrics(&list) == CUPTI_SUCCESS)
            for (size_t i = 0; i < list.numMetrics; i++)
                visit(data, list.ppMetricNames[i], suffixes[type]);
    }
}

#define SUGGESTIONS 3

struct search {
    struct slice wanted;
    size_t distances[SUGGESTIONS];
    char names[SUGGESTIONS][MAX_METRIC_NAME];
};

static size_t edit_distance(struct slice wanted, const char *name) {
    size_t row[MAX_METRIC_NAME + 1];
    for (size_t j = 0; j <= wanted.length; j++)
        row[j] = j;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= wanted.length; j++) {
            size_t best =
                MIN(diagonal + (*name != wanted.text[j - 1]), MIN(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[wanted.length];
}

static void consider(void *data, const char *name, const char *suffix) {
    struct search *search = data;
    size_t distance = edit_distance(search->wanted, name);
    size_t at = SUGGESTIONS;
    for (; at && distance < search->distances[at - 1]; at--) {
        if (at < SUGGESTIONS) {
            search->distances[at] = search->distances[at - 1];
            memcpy(search->names[at], search->names[at - 1], MAX_METRIC_NAME);
        }
    }
    if (at < SUGGESTIONS) {
        search->distances[at] = distance;
        snprintf(search->names[at], MAX_METRIC_NAME, "%s%s", name, suffix);
    }
}

bool catalog_refuse(const struct chip *chip, const char *name, struct error *error) {
    struct search search = {{name, MIN(strcspn(name, "."), MAX_METRIC_NAME)},
                            {SIZE_MAX, SIZE_MAX, SIZE_MAX}};
    CUpti_Profiler_Host_Object *host = catalog_open(chip, NULL);
    catalog_each(host, consider, &search);
    catalog_close(host);
    for (size_t i = 0; i < older_name_count; i++)
        consider(&search, older_names[i].name, "");
    consider(&search, THREAD_COUNT_METRIC, "");
    return fail(error, "%s has no metric '%s'; the nearest are %s, %s and %s", chip->name, name,
                search.names[0], search.names[1], search.names[2]);
}

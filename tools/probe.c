#include "tools/probe.h"

#include <libgen.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/counters/catalog.h"
#include "collector/counters/session.h"
#include "collector/vendor/driver.h"
#include "tools/util.h"

int probe_devices(struct error *error) {
    char name[64];
    int count = 0;
    unsetenv("CUDA_INJECTION64_PATH"); /* this process is not to be recorded */
    if (!driver_load(error))
        return 0;
    CUresult result = driver.cuInit(0);
    result = result ? result : driver.cuDeviceGetCount(&count);
    driver_error_name((int)result, name, sizeof name);
    fail(error, "the driver finds no GPU (%s)", name);
    return count;
}

static bool use_device(int device, struct error *error) {
    CUcontext context;
    return (!driver.cuDevicePrimaryCtxRetain(&context, device) &&
            !driver.cuCtxPushCurrent(context)) ||
           fail(error, "cannot make a context on GPU %d: it may be full, or in exclusive mode",
                device);
}

/* A context is slow to make, and only a chip that CUPTI does not know by name needs one. */
bool probe_chip(struct chip *chip) {
    struct error error;
    if (!probe_devices(&error) || catalog_chip_of(0, chip))
        return false;
    CUpti_Profiler_Host_Object *host = catalog_open(chip, NULL);
    catalog_close(host);
    return host || !use_device(0, &error) || !catalog_chip_of(0, chip);
}

bool probe_launch(int device, struct error *error) {
    static const char code[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                               ".visible .entry trial(.param .u64 out) {\n"
                               "    .reg .u32 %lane;\n"
                               "    .reg .u64 %at;\n"
                               "    ld.param.u64 %at, [out];\n"
                               "    mov.u32 %lane, %tid.x;\n"
                               "    mad.wide.u32 %at, %lane, 8, %at;\n"
                               "    st.global.u32 [%at], %lane;\n"
                               "}\n";
    char name[64];
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr out;
    if (!driver_load(error))
        return false;
    CUresult result = driver.cuInit(0);
    if (!result && !use_device(device, error))
        return false;
    if (!result)
        result = driver.cuModuleLoadData(&module, code);
    if (!result)
        result = driver.cuModuleGetFunction(&kernel, module, "trial");
    if (!result)
        result = driver.cuMemAlloc(&out, (size_t)TRIAL_SECTORS * SECTOR_BYTES);
    if (!result)
        result = driver.cuLaunchKernel(kernel, 1, 1, 1, WARP_SIZE, 1, 1, 0, NULL, (void *[]){&out},
                                       NULL);
    if (!result)
        result = driver.cuCtxSynchronize();
    driver_error_name((int)result, name, sizeof name);
    return !result || fail(error, "a small kernel cannot run on GPU %d (%s)", device, name);
}

const char *probe_counters(int device, struct error *error) {
    struct session session = {0};
    struct chip chip;
    CUcontext context;
    if (!use_device(device, error) || driver.cuCtxGetCurrent(&context))
        return "counters_failed";
    CUptiResult result = catalog_chip_of(device, &chip);
    struct plan *plan = result ? NULL : plan_new(&chip, MODE_LEAN, "", error);
    if (!result && !plan)
        return "counters_failed";
    result = result ? result : session_open(&session, plan, context, false, 1, false);
    result = result ? result : session_start(&session);
    session_close(&session);
    plan_free(plan);
    return result ? cupti_explain(result, error) : NULL;
}

/* The number after `key` in a file of /proc, or UNKNOWN. */
static int64_t proc_value(const char *path, const char *key, int base) {
    char line[256];
    int64_t value = UNKNOWN;
    FILE *file = fopen(path, "re");
    while (file && value == UNKNOWN && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtoll(line + strlen(key), NULL, base);
    if (file)
        fclose(file);
    return value;
}

bool counters_surely_allowed(void) {
    int64_t restricted = proc_value("/proc/driver/nvidia/params", "RmProfilingAdminOnly:", 10);
    int64_t capabilities = proc_value("/proc/self/status", "CapEff:", 16);
    return restricted == 0 ||
           (restricted != UNKNOWN && capabilities != UNKNOWN && capabilities >> CAP_SYS_ADMIN & 1);
}

bool find_collector(char path[PATH_MAX], struct error *error) {
    char own[PATH_MAX] = "";
    library_own_path(own);
    snprintf(path, PATH_MAX, "%s/lib/libsectorlens.so", dirname(dirname(own)));
    return access(path, R_OK) == 0 ||
           fail(error, "the collector is missing from %s: install bin/ and lib/ together", path);
}

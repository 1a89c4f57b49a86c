#include "tools/verbs/stages.h"

#include <pthread.h>
#include <string.h>

#include "tools/analysis/time/gains.h"
#include "tools/load/load.h"

struct profile *read_profile(struct recording *opened) {
    recording_read(opened);
    return profile_of(opened);
}

static void *read_on_thread(void *opened) {
    return read_profile(opened);
}

void read_profiles(struct recording *const opened[2], struct profile *profiles[2]) {
    pthread_t thread;
    void *second;
    int cause = pthread_create(&thread, NULL, read_on_thread, opened[1]);
    if (cause)
        die("cannot start a thread: %s", strerror(cause));
    profiles[0] = read_profile(opened[0]);
    pthread_join(thread, &second);
    profiles[1] = second;
}

static int by_site_id(const void *left, const void *right) {
    return ORDER((*(struct site *const *)left)->row->id, (*(struct site *const *)right)->row->id);
}

/* Gives each site of the kernel its samples and its access. */
static void attach(struct kernel *kernel, const struct explanation *explanation) {
    LIST(struct site *) sites = {0};
    EACH_ITEM (site, kernel->sites)
        *APPEND(sites) = site;
    SORT(sites, by_site_id);
    for (size_t i = 0; i < explanation->launch.site_count; i++) {
        const struct traced_site *traced = &explanation->launch.sites[i];
        const struct site *wanted = &(struct site){.row = traced->site};
        struct site **found =
            bsearch(&wanted, sites.items, sites.count, sizeof(struct site *), by_site_id);
        (*found)->example = traced;
        (*found)->access = explanation->of_site[i];
    }
    free(sites.items);
}

void explain_kernel(const struct profile *profile, struct kernel *kernel) {
    LIST(const struct trace_use *) traces = {0};
    if (kernel->explained_by || warps_in(&kernel->recorded->shape) <= 0)
        return;
    EACH_ITEM (trace, kernel->recorded->traces)
        *APPEND(traces) = *trace;
    SORT(traces, by_representativeness);
    EACH_ITEM (trace, traces) {
        struct traced_launch launch;
        if (load_traced_launch(profile->recording, kernel->recorded, *trace, &launch)) {
            kernel->explanation = explain_launch(&launch);
            attach(kernel, kernel->explanation);
            kernel->explained_by = *trace;
            predict_gains(kernel);
            break;
        }
    }
    free(traces.items);
}

void explain_kernels(const struct profile *profile, size_t count) {
    for (size_t i = 0; i < profile->kernels.count && (!count || i < count); i++)
        explain_kernel(profile, profile->kernels.items[i]);
}

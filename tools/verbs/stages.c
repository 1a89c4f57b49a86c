#include "tools/verbs/stages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "tools/analysis/layout.h"
#include "tools/load/load.h"
#include "tools/wording/names.h"

#define MOST_THREADS 8
#define MOST_EXPLAINED 12 /* launches of one kernel */
#define MOST_EXAMINED 500 /* kernels and shapes */

static void *read_on_thread(void *opened) {
    recording_read(opened);
    return profile_of(opened);
}

static struct profile *with_names_known(struct profile *profile) {
    EACH_ITEM (kernel, profile->recording->kernels)
        expect_name((*kernel)->name);
    return profile;
}

struct profile *read_profile(struct recording *opened) {
    return with_names_known(read_on_thread(opened));
}

void read_profiles(struct recording *const opened[2], struct profile *profiles[2]) {
    pthread_t thread;
    void *second;
    int cause = pthread_create(&thread, NULL, read_on_thread, opened[1]);
    if (cause)
        die("cannot start a thread: %s", strerror(cause));
    profiles[0] = read_profile(opened[0]);
    pthread_join(thread, &second);
    profiles[1] = with_names_known(second);
}

static int by_site_id(const void *left, const void *right) {
    return ORDER((*(struct site *const *)left)->row->id, (*(struct site *const *)right)->row->id);
}

/* Gives each site of the kernel that has none yet its samples and its access. */
static void attach(struct kernel *kernel, const struct explanation *explanation,
                   const struct trace_use *trace) {
    LIST(struct site *) sites = {0};
    EACH_ITEM (site, kernel->sites)
        *APPEND(sites) = site;
    SORT(sites, by_site_id);
    for (size_t i = 0; sites.count && i < explanation->launch.site_count; i++) {
        const struct traced_site *traced = &explanation->launch.sites[i];
        const struct site *wanted = &(struct site){.row = traced->site};
        struct site **found =
            bsearch(&wanted, sites.items, sites.count, sizeof(struct site *), by_site_id);
        if ((*found)->example)
            continue;
        (*found)->explained_by = trace;
        (*found)->example = traced;
        (*found)->access = explanation->of_site[i];
    }
    free(sites.items);
}

/* A connection serves one thread at a time. */
static bool load_alone(const struct profile *profile, const struct kernel *kernel,
                       const struct trace_use *trace, struct traced_launch *launch) {
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&loading);
    const bool found = load_traced_launch(profile->recording, kernel->recorded, trace, launch);
    pthread_mutex_unlock(&loading);
    return found;
}

static bool has_unexplained_site(const struct kernel *kernel) {
    EACH_ITEM (site, kernel->sites)
        if (!site->example)
            return true;
    return false;
}

/* One launch stands for all. Others are asked only about code that it did not run. */
static void explain_kernel(const struct profile *profile, struct kernel *kernel) {
    LIST(const struct trace_use *) traces = {0};
    size_t explained = 0;
    if (warps_in(&kernel->recorded->shape) <= 0)
        return;
    EACH_ITEM (trace, kernel->recorded->traces)
        *APPEND(traces) = *trace;
    SORT(traces, by_representativeness);
    EACH_ITEM (trace, traces) {
        struct traced_launch launch;
        if (!load_alone(profile, kernel, *trace, &launch))
            continue;
        const bool is_library = kernel_is_library(kernel);
        struct explanation *explanation =
            is_library ? judge_launch(&launch) : explain_launch(&launch);
        attach(kernel, explanation, *trace);
        if (!explained++) {
            kernel->explanation = explanation;
            if (is_library)
                predict_layout_gain(profile, kernel);
            else
                predict_gains(kernel);
        }
        if (explained == MOST_EXPLAINED || !has_unexplained_site(kernel))
            break;
    }
    free(traces.items);
}

struct queue {
    const struct profile *profile;
    kernel_list kernels;
    atomic_size_t next;
};

static void *work_off(void *shared) {
    struct queue *queue = shared;
    for (size_t i; (i = queue->next++) < queue->kernels.count;)
        explain_kernel(queue->profile, queue->kernels.items[i]);
    return NULL;
}

/* The largest first, so that no thread is left alone with one at the end. */
static int by_sites(const void *left, const void *right) {
    const struct kernel *a = *(struct kernel *const *)left;
    const struct kernel *b = *(struct kernel *const *)right;
    return a->sites.count != b->sites.count ? ORDER(b->sites.count, a->sites.count) : ORDER(a, b);
}

void explain_kernels(const struct profile *profile, const kernel_list *kernels) {
    struct queue queue = {.profile = profile};
    pthread_t helpers[MOST_THREADS];
    size_t started = 0;
    EACH_ITEM (kernel, *kernels) {
        if (!(*kernel)->examined)
            *APPEND(queue.kernels) = *kernel;
        (*kernel)->examined = true;
    }
    SORT(queue.kernels, by_sites);
    const size_t threads = MIN(MIN((size_t)get_nprocs(), MOST_THREADS), queue.kernels.count);
    while (started + 1 < threads && pthread_create(&helpers[started], NULL, work_off, &queue) == 0)
        started++;
    work_off(&queue);
    while (started)
        pthread_join(helpers[--started], NULL);
    free(queue.kernels.items);
}

void explain_first_kernels(const struct profile *profile, size_t count) {
    const size_t all = profile->kernels.count;
    explain_kernels(profile, &(kernel_list){.items = profile->kernels.items,
                                            .count = count ? MIN(count, all) : all});
}

const struct advice *advise(struct profile *profile, bool every_kernel) {
    kernel_list kernels = {0};
    EACH_ITEM (kernel, profile->kernels)
        if (needs_explaining(*kernel) && (every_kernel || kernels.count < MOST_EXAMINED))
            *APPEND(kernels) = *kernel;
    explain_kernels(profile, &kernels);
    free(kernels.items);
    return advice_of(profile);
}

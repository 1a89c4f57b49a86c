#include "collector/tracking/stalls.h"

#include <inttypes.h>
#include <stdio.h>

#include "collector/journal.h"
#include "common/command.h"

#define MAX_REPORTS 10

struct watched {
    const struct context *context;
    bool in_call;
    uint32_t marker;
    const struct kernel_row *kernel;
    int64_t seq;
    enum launch_kind kind;
    int64_t first_in_line_at; /* 0 while an earlier launch of its context has not ended */
    bool reported;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watched *list; /* in the order of their launching */
static size_t count, capacity;

void stalls_watch(const struct context *context, const struct launch *launch) {
    if (!instrument->stall_cause)
        return;
    pthread_mutex_lock(&lock);
    if (reserve(&list, &capacity, count, sizeof *list))
        list[count++] = (struct watched){.context = context,
                                         .in_call = true,
                                         .kernel = launch->row.kernel,
                                         .seq = launch->row.seq,
                                         .kind = launch->row.kind};
    pthread_mutex_unlock(&lock);
}

void stalls_marked(const struct context *context, uint32_t marker) {
    pthread_mutex_lock(&lock);
    size_t at = count;
    while (at && list[at - 1].context != context)
        at--;
    if (at && list[at - 1].in_call) {
        list[at - 1].in_call = false;
        list[at - 1].marker = marker;
    }
    pthread_mutex_unlock(&lock);
}

void stalls_forget(const struct context *context) {
    pthread_mutex_lock(&lock);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (list[i].context != context)
            list[kept++] = list[i];
    count = kept;
    pthread_mutex_unlock(&lock);
}

/* A replayed graph is one call, so which of its nodes is stuck cannot be told. */
static void report(const struct watched *stuck, const char *command) {
    char name[1100] = "";
    char text[4096];
    bool is_kernel = stuck->kind == KIND_KERNEL;
    command_append(name, sizeof name, is_kernel ? stuck->kernel->base_name : "KERNEL");
    snprintf(text, sizeof text,
             "launch %" PRId64 " (%.1024s) has not ended after %" PRId64
             " s. Unless it is just slow, it waits for the host or for another kernel, and %s. "
             "To leave it out, run `sectorlens record --mode %s --exclude-kernel %s -- %.1024s`; "
             "--mode fast and --mode lanes can measure it",
             stuck->seq, is_kernel ? stuck->kernel->base_name : "a graph", options.patience,
             instrument->stall_cause, mode_names[options.modes[0]], name, command);
    journal_say("stall", text);
}

static bool is_first_of_its_context(size_t at) {
    size_t earlier = at;
    while (earlier && list[earlier - 1].context != list[at].context)
        earlier--;
    return !earlier;
}

/* Measured launches run one at a time, so each one's clock starts when those before it end. */
void stalls_check(const char *command) {
    static unsigned reports;
    struct watched stuck = {0};
    int64_t now = now_ns();
    size_t kept = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count; i++) {
        if (!list[i].in_call && context_reached(list[i].context, list[i].marker))
            continue;
        struct watched *launch = &list[kept];
        *launch = list[i];
        if (!is_first_of_its_context(kept++))
            continue;
        if (!launch->first_in_line_at)
            launch->first_in_line_at = now;
        if (!launch->reported && !stuck.context &&
            now - launch->first_in_line_at > options.patience * SECOND) {
            launch->reported = true;
            stuck = *launch;
        }
    }
    count = kept;
    pthread_mutex_unlock(&lock);
    if (stuck.context && reports++ < MAX_REPORTS)
        report(&stuck, command);
}

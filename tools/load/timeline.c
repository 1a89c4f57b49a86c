/* What fast mode records beside launches: copies, memsets, and the traffic of overlapping work. */
#include "tools/load/reader.h"

void add_span(struct recording *recording, const struct run *run, int64_t device, int64_t start_ns,
              int64_t duration_ns) {
    if (start_ns != UNKNOWN && duration_ns != UNKNOWN)
        *APPEND(recording->spans) = (struct span){.run = (int32_t)run->id,
                                                  .device = (int32_t)device,
                                                  .start_ns = start_ns,
                                                  .duration_ns = duration_ns};
}

static struct transfer_sums *sums_for(struct recording *recording, const char *kind,
                                      const char *direction) {
    EACH_ITEM (sums, recording->transfers)
        if (same_transfers(sums, kind, direction))
            return sums;
    struct transfer_sums *sums = APPEND(recording->transfers);
    sums->kind = format("%s", kind);
    sums->direction = direction ? format("%s", direction) : NULL;
    return sums;
}

struct transfer_loader {
    struct recording *recording;
    const struct run *run;
};

/* There may be millions, so they are summed here, as launches are. */
static void add_transfer(void *context, sqlite3_value **row) {
    enum { KIND, DIRECTION, DEVICE, BYTES, START, DURATION };
    const struct transfer_loader *loader = context;
    struct transfer_sums *sums =
        sums_for(loader->recording, (const char *)sqlite3_value_text(row[KIND]),
                 (const char *)sqlite3_value_text(row[DIRECTION]));
    const int64_t bytes = value_count(row[BYTES]);
    const int64_t duration = value_count(row[DURATION]);
    sums->count++;
    sums->bytes += bytes;
    if (duration == UNKNOWN)
        return;
    sums->timed++;
    sums->timed_bytes += bytes;
    sums->duration_ns += duration;
    add_span(loader->recording, loader->run, value_count(row[DEVICE]), value_count(row[START]),
             duration);
}

static int by_duration(const void *left, const void *right) {
    const struct transfer_sums *a = left;
    const struct transfer_sums *b = right;
    const int order = ORDER(b->duration_ns, a->duration_ns);
    return order ? order : ORDER(b->bytes, a->bytes);
}

void read_transfers(struct recording *recording) {
    recording->has_transfers = recording->has_mode[MODE_FAST] && !picks_kernels(recording);
    EACH_ITEM (run, recording->runs) {
        if (!recording->has_transfers || run->mode != MODE_FAST)
            continue;
        sqlite3_stmt *rows = statement(recording->reader->database, "transfers");
        visit_rows(rows, run->id, add_transfer,
                   &(struct transfer_loader){.recording = recording, .run = run});
        sqlite3_finalize(rows);
    }
    SORT(recording->transfers, by_duration);
}

void read_joint_traffic(struct recording *recording) {
    EACH_ROW (row, recording->reader->database, "joint_traffic", recording->id) {
        recording->joint.stretches = named_count(row, "stretches");
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            recording->joint.sums[figure] = named_count(row, figure_names[figure]);
    }
}

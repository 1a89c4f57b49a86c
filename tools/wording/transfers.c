#include "tools/wording/transfers.h"

#include <ctype.h>
#include <string.h>

#include "tools/analysis/totals.h"
#include "tools/wording/numbers.h"

const struct transfer_row transfer_headings = {
    {"Copies and memsets", "count", "bytes", "time", "GB/s"}};

const char *transfer_name(const struct transfer_sums *sums) {
    if (!sums->direction)
        return strcmp(sums->kind, "memset") == 0 ? "Memsets" : "Other copies";
    if (strcmp(sums->direction, "peer") == 0)
        return "Between GPUs";
    char *name = format("%s", sums->direction);
    for (char *blank = name; (blank = strchr(blank, '_'));)
        *blank = ' ';
    *name = (char)toupper((unsigned char)*name);
    return name;
}

struct transfer_row transfer_row(const struct transfer_sums *sums) {
    return (struct transfer_row){{[TRANSFER_NAME] = transfer_name(sums),
                                  [TRANSFER_COUNT] = count_text(sums->count),
                                  [TRANSFER_BYTES] = memory_size_text((double)sums->bytes),
                                  [TRANSFER_TIME] = duration_text(transfer_time_ns(sums)),
                                  [TRANSFER_RATE] = ratio_text(transfer_gigabytes_per_s(sums))}};
}

const char *overlap_text(const struct profile *profile) {
    if (!overlaps(profile))
        return NULL;
    return format("Work overlapped: its durations add up to %s, and the GPU was busy for %s. Times "
                  "and shares are sums of durations, so a saving may shorten the program by less.",
                  duration_text(profile->busy_ns + profile->overlap_ns),
                  duration_text(profile->busy_ns));
}

const char *joint_text(const struct recording *recording, int64_t launches) {
    static const struct {
        enum figure figure;
        const char *name;
    } levels[] = {{LOAD_SECTORS, "L1 loads"},         {STORE_SECTORS, "L1 stores"},
                  {L1_OTHER_SECTORS, "other L1"},     {L2_READ_SECTORS, "L2 reads"},
                  {L2_WRITE_SECTORS, "L2 writes"},    {DRAM_READ_SECTORS, "DRAM reads"},
                  {DRAM_WRITE_SECTORS, "DRAM writes"}};
    struct sentences parts = {0};
    const char *text =
        format("%s only a duration: %s beside other work, or in a graph.",
               launches == 1 ? "1 launch has" : format("%s have", counted(launches, "launch")),
               launches == 1 ? "it ran" : "they ran");
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (recording->joint.sums[levels[i].figure] != UNKNOWN)
            SAY(&parts, "%s %s", levels[i].name,
                brief_number((double)recording->joint.sums[levels[i].figure]));
    if (!parts.count || picks_kernels(recording))
        return text;
    return format("%s The sectors of all such work together: %s.", text,
                  joined(&parts, ", ", ", "));
}

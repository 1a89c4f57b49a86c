/* Gives the launches of a batch their ranges' values.
 *
 * CUPTI's automatic ranges carry no launch's name, so launches are matched to them by position. A
 * kernel that the driver slips in adds a range, and one that is launched from the device can take
 * one away, so equal numbers prove nothing. Each range therefore also counts the blocks that ran in
 * it, which its launch fixes; if one range of a batch is not its launch's, none is trusted. */
#ifndef SECTORLENS_BATCH_H
#define SECTORLENS_BATCH_H

#include "collector/counters/session.h"
#include "collector/tracking/launches.h"

/* A launch's place in its batch. */
struct place {
    uint32_t first_range, range_count;
    double fewest_blocks, most_blocks; /* that its ranges can have counted */
};

/* Notes the ranges that the call's launches have taken. */
void batch_add(struct session *session, const struct call *call);

/* `ranges` is how many the decoded batch holds. Returns false if they are not the launches'. */
bool batch_fill_in(const struct session *session, size_t ranges, struct launch_list *launches);

#endif

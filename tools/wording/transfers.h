/* GPU work that is no one kernel's: copies, memsets, and what overlapped. */
#ifndef SECTORLENS_WORDING_TRANSFERS_H
#define SECTORLENS_WORDING_TRANSFERS_H

#include "tools/analysis/profile.h"

enum transfer_cell {
    TRANSFER_NAME,
    TRANSFER_COUNT,
    TRANSFER_BYTES,
    TRANSFER_TIME,
    TRANSFER_RATE,
    TRANSFER_CELLS
};

struct transfer_row {
    const char *cells[TRANSFER_CELLS];
};

extern const struct transfer_row transfer_headings;

/* "Host to device", "Memsets". */
const char *transfer_name(const struct transfer_sums *sums);
struct transfer_row transfer_row(const struct transfer_sums *sums);

/* What the sum of the durations means. NULL unless work overlapped. */
const char *overlap_text(const struct profile *profile);

/* Why `launches` have no counts, and the traffic that they are part of. */
const char *joint_text(const struct recording *recording, int64_t launches);

#endif

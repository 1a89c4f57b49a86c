/* Who launched a kernel, in words. Each gives NULL where there is nothing to say. */
#ifndef SECTORLENS_WORDING_ORIGINS_H
#define SECTORLENS_WORDING_ORIGINS_H

#include "tools/load/recording.h"

/* "train.py:57". */
const char *origin_place(const struct launch_origin *origin);

/* "aten::add", or "aten::mm in AddmmBackward0". */
const char *operator_text(const struct launch_origin *origin);

/* "aten::add at train.py:57". */
const char *origin_text(const struct launch_origin *origin);

/* What --group-by keeps it apart by: "in step/forward", "from aten::add". A range that is wider
 * than `width` keeps its innermost part. */
const char *group_text(const struct kernel_shape *kernel, size_t width);

#endif

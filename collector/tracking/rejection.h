#ifndef SECTORLENS_REJECTION_H
#define SECTORLENS_REJECTION_H

#include "collector/tracking/launches.h"

/* Marks `row` as rejected, with the limit that the call broke as its reason and detail. */
void rejection_explain(const struct call *call, int code, struct launch_row *row);

/* Whether the kernel's own limits rule the launch out. */
bool rejection_is_certain(const struct call *call);

#endif

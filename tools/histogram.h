/* Requests, counted by their cost and their ideal. */
#ifndef SECTORLENS_HISTOGRAM_H
#define SECTORLENS_HISTOGRAM_H

#include "tools/util.h"

typedef LIST(struct cost_class) cost_classes;

void histogram_add(cost_classes *sums, const struct cost_class *parts, size_t count, int64_t times);

/* Most requests first. */
void histogram_sort(cost_classes *classes);

#endif

#include "tools/histogram.h"

static void add_class(cost_classes *sums, const struct cost_class *part, int64_t times) {
    EACH_ITEM (sum, *sums) {
        if (sum->cost == part->cost && sum->ideal == part->ideal) {
            sum->requests += part->requests * times;
            return;
        }
    }
    *APPEND(*sums) = (struct cost_class){
        .cost = part->cost, .ideal = part->ideal, .requests = part->requests * times};
}

void histogram_add(cost_classes *sums, const struct cost_class *parts, size_t count,
                   int64_t times) {
    for (size_t i = 0; i < count; i++)
        add_class(sums, &parts[i], times);
}

static int by_requests(const void *left, const void *right) {
    const struct cost_class *a = left;
    const struct cost_class *b = right;
    return a->requests != b->requests ? ORDER(b->requests, a->requests) : ORDER(b->cost, a->cost);
}

void histogram_sort(cost_classes *classes) {
    SORT(*classes, by_requests);
}

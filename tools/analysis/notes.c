/* What is worth knowing about an access, and is neither its cause nor a fix. */
#include <stdlib.h>

#include "tools/analysis/explanation.h"

#define FORMAT_1_ITERATIONS 3

/* As in a stencil: another access runs beside this one, and is aligned. */
static void note_aligned_neighbour(struct access *access) {
    const struct sample_row *own = earliest_sample(access->copies->site);
    EACH_ACCESS (other, access->array) {
        for (size_t i = 0; i < other->copy_count; i++) {
            const struct traced_site *site = other->copies[i].site;
            const struct sample_row *its = earliest_sample(site);
            if (!its || !same_warp(own, its) ||
                8 * excess_of(&site->totals) > site->totals.requests)
                continue;
            const int64_t distance = llabs((int64_t)(first_address(its) - first_address(own)));
            if (distance % SECTOR_BYTES && distance < LINE_BYTES) {
                *APPEND(access->notes) = (struct note){
                    .kind = NOTE_ALIGNED_NEIGHBOUR, .number = distance, .site = site->site};
                return;
            }
        }
    }
}

/* Sorted, lanes that read one address become neighbours, which lets a wide load merge its phases.
 */
static void note_paired_lanes(struct access *access) {
    struct sample_row sorted = *access->verdict.sample;
    if (sorted.active != ALL_LANES)
        return;
    qsort(sorted.address, WARP_SIZE, sizeof *sorted.address, by_number);
    const int64_t paired = warp_footprint(access->sum.site, sorted.address, ALL_LANES).cost;
    if (paired < sorted.cost)
        *APPEND(access->notes) = (struct note){.kind = NOTE_PAIRED_LANES, .number = paired};
}

void add_notes(struct access *access) {
    const struct site_row *site = access->sum.site;
    const struct site_totals *totals = &access->sum.totals;
    const enum cause cause = access->verdict.cause;
    if (!access->verdict.sample)
        return;
    if (cause == CAUSE_MISALIGNED && !access->fixes.count)
        note_aligned_neighbour(access);
    if (cause == CAUSE_BROADCAST && site->space == SPACE_SHARED && site->width > BANK_BYTES)
        note_paired_lanes(access);
    if (cause == CAUSE_IDEAL && site->space == SPACE_GLOBAL &&
        excess_lines_of(totals) >= totals->requests)
        *APPEND(access->notes) = (struct note){.kind = NOTE_MANY_LINES};
    if (!access->spread && access->rule.pattern.address &&
        access->rule.pattern.iterations > FORMAT_1_ITERATIONS * (int64_t)access->copy_count)
        *APPEND(access->notes) = (struct note){.kind = NOTE_EARLY_ITERATIONS};
}

#include "tools/wording/line.h"

#include <math.h>

#include "tools/analysis/figures.h"
#include "tools/wording/names.h"
#include "tools/wording/numbers.h"

#define MIXTURE_PARTS 4

const char *request_cost_text(enum space space, double cost, double lines) {
    if (space == SPACE_SHARED)
        return amount_text(cost, "wavefront");
    return format("%s in %s", amount_text(cost, "sector"), amount_text(lines, "line"));
}

const char *part_summary(const struct line_part *part) {
    const struct site_totals *totals = &part->totals;
    const struct site_row *row = part->site->row;
    const char *kind = site_kind(row);
    if (part->instructions > 1)
        kind = format("%s (%s)", kind, counted(part->instructions, "instruction"));
    const char *text = format("%s, block %s, %s: %s each", kind,
                              size_text(part->site->line->kernel->recorded->shape.block),
                              counted(totals->requests, "request"),
                              request_cost_text(row->space, ratio(totals->cost, totals->requests),
                                                ratio(totals->lines, totals->requests)));
    if (!excess_of(totals) && row->space == SPACE_LOCAL)
        return format("%s, which registers would not need.", text);
    if (!excess_of(totals))
        return format("%s, the fewest possible.", text);
    text = format("%s, where %s would do.", text,
                  amount_text(ratio(totals->ideal, totals->requests), cost_unit(row->space)));
    if (row->space == SPACE_SHARED)
        return text;
    return format("%s %s of the bytes moved are used.", text,
                  percent_text(ratio(totals->bytes, totals->cost * SECTOR_BYTES)));
}

const char *part_mixture(const struct line_part *part) {
    struct sentences shares = {0};
    int64_t rest = part->totals.requests;
    if (part->classes.count < 2)
        return NULL;
    for (size_t i = 0; i < MIN(part->classes.count, MIXTURE_PARTS); i++) {
        const struct cost_class *kind = &part->classes.items[i];
        SAY(&shares, "%s take %u (ideal %u)",
            percent_text(ratio(kind->requests, part->totals.requests)), kind->cost, kind->ideal);
        rest -= kind->requests;
    }
    if (rest)
        SAY(&shares, "and %s are of %s", percent_text(ratio(rest, part->totals.requests)),
            counted((int64_t)part->classes.count - MIXTURE_PARTS, "other kind"));
    return format("Of the requests, %s.", joined(&shares, ", ", ", "));
}

const char *line_check(const struct source_line *line) {
    const struct kernel *kernel = line->kernel;
    enum op op = line->row->op;
    if (line->row->space != SPACE_GLOBAL || op == OP_ATOMIC ||
        (kernel->agreement != AGREE && kernel->agreement != DISAGREE))
        return NULL;
    double l1 = figure_mean(kernel->counted, directions[op].sectors);
    double traced = figure_mean(kernel->traced, directions[op].sectors);
    double reach = excess_reaching_l2(kernel, op);
    const char *at_l2 = ratio_text(figure_mean(kernel->counted, directions[op].l2_sectors));
    const char *text = format("Counters, for all of the kernel's %ss: %s a launch, %s. L2 saw %s",
                              op_names[op], amount_text(l1, "L1 sector"),
                              l1 == traced ? "the same as traced"
                                           : format("where %s were traced", ratio_text(traced)),
                              at_l2);
    if (isnan(l1))
        text = format("Counters, for all of the kernel's %ss: of %s a launch, L2 saw %s",
                      op_names[op], amount_text(traced, "traced sector"), at_l2);
    if (isnan(reach))
        return format("%s.", text);
    if (reach >= 0.25)
        return format("%s, so %s of the excess got that far.", text, percent_text(reach));
    return format("%s, because L1 %s.", text,
                  op == OP_LOAD ? "already held the rest" : "merged neighbouring stores");
}

#include "tools/wording/access.h"

#include <inttypes.h>
#include <math.h>

#include "tools/parked/explain.h"
#include "tools/wording/line.h"

static struct worded_access word_unexplained(const struct site_totals *totals) {
    if (!excess_of(totals))
        return (struct worded_access){.cause = cause_names[CAUSE_IDEAL],
                                      .cause_text = "Nothing is wasted."};
    return (struct worded_access){.cause_text =
                                      "No request was sampled here. Trace a launch that runs this "
                                      "line by itself, with -k, -s and -c, to get one."};
}

static struct worded_fix word_fix(const struct fix *fix, const struct site *site,
                                  const struct site_totals *totals) {
    double times = ratio(totals->cost, site->example->totals.cost);
    struct worded_fix words = {.kind = fix->kind,
                               .text = fix->text,
                               .assumes = fix->assumes,
                               .cost = llround((double)fix->cost * times),
                               .lines = llround((double)fix->lines * times),
                               .scaled =
                                   !fix->exact || site->line->kernel->recorded->traces.count > 1,
                               .block = {fix->block[0], fix->block[1], fix->block[2]}};
    words.prediction =
        format("%s per request (predicted%s): %s in all, from %s.",
               request_cost_text(site->row->space, fix->request_cost, fix->request_lines),
               words.scaled ? ", scaled from the rule" : "", count_text(words.cost),
               count_text(totals->cost));
    return words;
}

struct worded_access word_access(const struct site *site, const struct site_totals *totals) {
    const struct kernel *kernel = site->line->kernel;
    if (!site->access || (excess_of(totals) && !excess_of(&site->example->totals)))
        return word_unexplained(totals);
    const struct explained_site *own = site->access->sites.items;
    while (own->traced->site != site->row)
        own++;
    struct worded_access words = {.rule = own->rule,
                                  .cause = cause_names[own->verdict.cause],
                                  .cause_text = own->verdict.text};
    EACH_ITEM (fix, own->advice.fixes)
        *APPEND(words.fixes) = word_fix(fix, site, totals);
    EACH_ITEM (note, own->advice.notes)
        *APPEND(words.notes) = *note;
    if (kernel->recorded->traces.count > 1 && excess_of(totals))
        SAY(&words.notes,
            "The launches differ. This is launch %" PRId64 ", whose kind wastes most.",
            kernel->explained_by->first_launch % IDS_PER_RUN);
    return words;
}

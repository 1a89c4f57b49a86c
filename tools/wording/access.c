#include "tools/wording/access.h"

#include <inttypes.h>
#include <math.h>

#include "tools/wording/line.h"
#include "tools/wording/names.h"
#include "tools/wording/notation.h"
#include "tools/wording/numbers.h"
#include "tools/wording/time.h"

static struct worded_access word_unexplained(const struct site_totals *totals) {
    if (!excess_of(totals))
        return (struct worded_access){.cause = cause_names[CAUSE_IDEAL],
                                      .cause_text = "Nothing is wasted."};
    return (struct worded_access){.cause_text =
                                      "No request was sampled here. Trace a launch that runs this "
                                      "line by itself, with -k, -s and -c, to get one."};
}

/* What a rule's offsets count from. A loaded value takes in whole rows of a constant. */
static int64_t base_of(const struct access *access) {
    const struct rule *rule = &access->rule;
    int64_t base = (int64_t)array_start(&access->allocation);
    if (access->sum.site->space == SPACE_GLOBAL && !access->allocation.number)
        return rule->origin;
    if (rule->row)
        base += (rule->origin - base) / rule->row_bytes * rule->row_bytes;
    return base;
}

static const char *base_name(const struct access *access) {
    const enum space space = access->sum.site->space;
    if (space == SPACE_GLOBAL && !access->allocation.number)
        return address_text(space, &access->allocation, (uint64_t)access->rule.origin);
    return array_name(space, &access->allocation);
}

static const char *legend_of(expression index, const struct access *access) {
    struct sentences parts = {0};
    if (uses_variable(index, GLOBAL_X))
        SAY(&parts, "i is the global thread index%s",
            uses_variable(index, GLOBAL_Y) ? " in x" : "");
    if (uses_variable(index, GLOBAL_Y))
        SAY(&parts, "j is the global thread index in y");
    if (uses_variable(index, ITERATION) && access->rule.ragged)
        SAY(&parts, "k counts to each row's own length");
    else if (uses_variable(index, ITERATION))
        SAY(&parts, "k counts to %s", count_text(access->rule.pattern.iterations - 1));
    if (uses_operation(index, LOADED))
        SAY(&parts, "loaded[] follows no rule");
    return parts.count ? format(", where %s", joined(&parts, ", ", " and ")) : "";
}

static void word_rule(struct worded_access *words, const struct site *site) {
    const struct access *access = site->access;
    const struct pattern *pattern = &access->rule.pattern;
    const int64_t base = base_of(access);
    if (!access->spread && access->rule.row && lanes_part(&access->rule)) {
        /* Format 1's samples are too few to say more. */
        words->rule =
            bytes_text("(a start that varies)", lanes_part(&access->rule), &pattern->shape);
        words->rule_text = format("address = %s", words->rule);
        return;
    }
    if (!pattern->address || access->rule.rough)
        return;
    /* Nothing says where a shared or local array starts, so its lowest element stands in. */
    const int64_t start = site->row->space == SPACE_GLOBAL ? base : (int64_t)access->array->lowest;
    const expression index = divided_exactly(offset_by(pattern->address, -start), site->row->width);
    words->rule = bytes_text(
        base_name(access), offset_by(rule_of_site(access, site->example), -base), &pattern->shape);
    words->index = index ? index_text(index) : NULL;
    words->rule_text =
        index ? format("%s[%s]%s", base_name(access), words->index, legend_of(index, access))
              : format("address = %s", words->rule);
}

/* What the fix does beyond this access, where that changes the picture. */
static const char *net_text(const struct fix *fix, const struct worded_fix *words) {
    if (!fix->harmed || fix->harmed->sum.site->space != fix->target->sum.site->space)
        return "";
    return format(" The %s at %s gets dearer; over all accesses that change, that is %s from %s.",
                  op_names[fix->harmed->sum.site->op], site_place(fix->harmed->sum.site),
                  count_text(words->net_after), count_text(words->net_before));
}

static const char *prediction_text(const struct fix *fix, const struct site *site,
                                   const struct worded_fix *words,
                                   const struct site_totals *totals) {
    const struct site_totals *after = &fix_prediction_at(fix, site->access)->totals;
    const double fewer = ratio(site->access->sum.totals.requests, after->requests);
    if (!after->requests)
        return format("None of these %s would be left (predicted).",
                      counted(totals->cost, cost_unit(site->row->space)));
    return format("%s per request (predicted%s)%s: %s in all, from %s.%s",
                  request_cost_text(site->row->space, ratio(after->cost, after->requests),
                                    ratio(after->lines, after->requests)),
                  words->scaled ? ", scaled from the rule" : "",
                  fewer >= 1.5 ? format(", in %s times fewer requests", ratio_text(fewer)) : "",
                  count_text(words->cost), count_text(totals->cost), net_text(fix, words));
}

static struct worded_fix word_fix(const struct fix *fix, const struct site *site,
                                  const struct site_totals *totals) {
    const struct prediction *prediction = fix_prediction_at(fix, site->access);
    const bool whole = totals->requests != site->totals.requests;
    const struct site_totals after =
        whole ? prediction->totals : fix_totals_at(fix, site->access, site->example);
    const double launches = ratio(site->totals.requests, site->example->totals.requests);
    const uint32_t *block = fix->edit.block;
    struct worded_fix words = {.kind = fix_kind_names[fix->edit.kind],
                               .text = fix_text(fix),
                               .assumes = fix_assumes(fix),
                               .cost = llround((double)after.cost * launches),
                               .lines = llround((double)after.lines * launches),
                               .net_before = llround((double)fix->net_before.cost * launches),
                               .net_after = llround((double)fix->net_after.cost * launches),
                               .scaled = !prediction->exact ||
                                         site->line->kernel->recorded->traces.count > 1,
                               .block = {block[0], block[1], block[2]}};
    words.gain = gain_of(site->line->kernel, fix);
    words.time = words.gain ? gain_speedup_text(site->line->kernel, words.gain) : NULL;
    words.prediction = prediction_text(fix, site, &words, totals);
    return words;
}

const char *brief_cause(const struct line_part *part, const char *unknown) {
    const char *cause = word_access(part->site, &part->totals).cause;
    if (part->site->row->space == SPACE_LOCAL && !excess_of(&part->totals))
        return "avoidable";
    return cause ? cause : unknown;
}

struct worded_access word_access(const struct site *site, const struct site_totals *totals) {
    const struct kernel *kernel = site->line->kernel;
    const struct access *access = site->access;
    if (!access || (excess_of(totals) && !excess_of(&site->example->totals)))
        return word_unexplained(totals);
    const struct verdict verdict = verdict_of_site(access, site->example);
    struct worded_access words = {.cause = cause_names[verdict.cause],
                                  .cause_text = cause_text(access, &verdict)};
    word_rule(&words, site);
    EACH_ITEM (fix, access->fixes)
        *APPEND(words.fixes) = word_fix(*fix, site, totals);
    EACH_ITEM (note, access->notes)
        if (verdict.cause == access->verdict.cause)
            *APPEND(words.notes) = note_text(access, note);
    if (kernel->recorded->traces.count > 1 && (excess_of(totals) || words.rule))
        SAY(&words.notes,
            "The launches differ. This is launch %" PRId64 ", whose kind wastes most.",
            site->explained_by->first_launch % IDS_PER_RUN);
    return words;
}

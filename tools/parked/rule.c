#include "tools/parked/rule.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/wording/names.h"
#include "tools/wording/numbers.h"

/* One lane of one sample. */
struct point {
    int64_t terms[TERM_COUNT];
    uint64_t address;
};

/* The difference between two points. */
typedef LIST(struct point) equations;

struct evidence {
    const struct traced_site *site;
    const struct shape *shape;
    bool loops; /* else every sample is of iteration 0, counted or not */
};

void rule_terms(const struct rule *rule, const uint32_t thread[3], int64_t terms[TERM_COUNT]) {
    terms[X] = rule->split ? thread[0] % rule->split : thread[0];
    terms[X_HIGH] = rule->split ? thread[0] / rule->split : 0;
    terms[Y] = thread[1];
    terms[Z] = thread[2];
}

/* Unsigned, so that wild addresses wrap. */
static uint64_t evaluate(const struct rule *rule, const int64_t terms[TERM_COUNT]) {
    uint64_t sum = 0;
    for (int term = 0; term < TERM_COUNT; term++)
        sum += (uint64_t)rule->bytes[term] * (uint64_t)terms[term];
    return sum;
}

int64_t rule_thread_offset(const struct rule *rule, const uint32_t thread[3]) {
    int64_t terms[TERM_COUNT] = {0};
    rule_terms(rule, thread, terms);
    return (int64_t)evaluate(rule, terms);
}

uint64_t rule_block_origin(const struct rule *rule, const struct sample_row *sample,
                           const uint32_t block[3]) {
    uint32_t thread[3];
    thread_of_lane(block, sample->warp, first_lane(sample), thread);
    return first_address(sample) - (uint64_t)rule_thread_offset(rule, thread);
}

static struct point point_of(const struct rule *rule, const struct evidence *evidence,
                             const struct sample_row *sample, unsigned lane) {
    struct point point = {{[BLOCK_X] = sample->block[0],
                           sample->block[1],
                           sample->block[2],
                           MAX(sample->iteration, 0)},
                          sample->address[lane]};
    uint32_t thread[3];
    thread_of_lane(evidence->shape->block, sample->warp, lane, thread);
    rule_terms(rule, thread, point.terms);
    return point;
}

static void add_difference(equations *list, struct point a, const struct point *b) {
    for (int term = 0; term < TERM_COUNT; term++)
        a.terms[term] -= b->terms[term];
    a.address -= b->address;
    *APPEND(*list) = a;
}

static bool is_placed(const struct evidence *evidence, const struct sample_row *sample) {
    return sample->iteration != UNKNOWN || !evidence->loops;
}

static void between_lanes(equations *list, const struct rule *rule, const struct evidence *evidence,
                          const struct sample_row *sample) {
    struct point previous = point_of(rule, evidence, sample, first_lane(sample));
    EACH_LANE (lane, sample->active & (sample->active - 1)) {
        struct point point = point_of(rule, evidence, sample, lane);
        add_difference(list, point, &previous);
        previous = point;
    }
}

static void between_samples(equations *list, const struct rule *rule,
                            const struct evidence *evidence, const struct sample_row *a,
                            enum reach reach) {
    struct point own = point_of(rule, evidence, a, first_lane(a));
    for (const struct sample_row *b = evidence->site->samples; b < a && is_placed(evidence, a);
         b++) {
        struct point other = point_of(rule, evidence, b, first_lane(b));
        bool together =
            a->block[0] == b->block[0] && a->block[1] == b->block[1] && a->block[2] == b->block[2];
        if (is_placed(evidence, b) &&
            (reach == FITS_ALL || (together && own.terms[STEP] == other.terms[STEP])))
            add_difference(list, own, &other);
    }
}

static int unknowns_in(const struct rule *rule, const struct point *equation, int *last) {
    int unknowns = 0;
    for (int term = 0; term < TERM_COUNT; term++) {
        if (equation->terms[term] && !rule->known[term]) {
            unknowns++;
            *last = term;
        }
    }
    return unknowns;
}

/* Solves equations that have one unknown until none is left. Where terms only ever move together,
 * as on a diagonal, the samples cannot tell them apart, and the later one is taken as 0. */
static bool solve(struct rule *rule, const equations *list) {
    for (;;) {
        int stuck = -1;
        bool progress = false;
        EACH_ITEM (equation, *list) {
            int term = -1;
            int unknowns = unknowns_in(rule, equation, &term);
            int64_t rest = (int64_t)(equation->address - evaluate(rule, equation->terms));
            if (unknowns > 1) {
                stuck = term;
            } else if (unknowns ? rest == INT64_MIN || rest % equation->terms[term] : rest) {
                return false;
            } else if (unknowns) {
                rule->bytes[term] = rest / equation->terms[term];
                rule->known[term] = progress = true;
            }
        }
        if (stuck < 0)
            return true;
        rule->known[stuck] |= !progress;
    }
}

static uint64_t origin_by(const struct rule *rule, const struct evidence *evidence,
                          const struct sample_row *sample) {
    struct point point = point_of(rule, evidence, sample, first_lane(sample));
    return point.address - evaluate(rule, point.terms);
}

/* A sample whose iteration was not counted must fit at some iteration. */
static bool loose_samples_fit(const struct rule *rule, const struct evidence *evidence) {
    for (size_t i = 0; i < evidence->site->sample_count; i++) {
        int64_t rest =
            (int64_t)(origin_by(rule, evidence, &evidence->site->samples[i]) - rule->origin);
        if (rest && (!rule->bytes[STEP] || rest == INT64_MIN || rest % rule->bytes[STEP] ||
                     rest / rule->bytes[STEP] < 0))
            return false;
    }
    return true;
}

static struct rule extend(struct rule rule, const struct evidence *evidence) {
    const struct sample_row *samples = evidence->site->samples;
    const struct sample_row *anchor = NULL;
    equations list = {0};
    for (size_t i = evidence->site->sample_count; i--;)
        anchor = is_placed(evidence, &samples[i]) ? &samples[i] : anchor;
    rule.reach = FITS_NOTHING;
    for (enum reach reach = FITS_LANES; reach <= (anchor ? FITS_ALL : FITS_LANES); reach++) {
        struct rule wider = rule;
        list.count = 0;
        for (size_t i = 0; i < evidence->site->sample_count; i++) {
            if (reach == FITS_LANES)
                between_lanes(&list, &rule, evidence, &samples[i]);
            else
                between_samples(&list, &rule, evidence, &samples[i], reach);
        }
        if (!solve(&wider, &list))
            break;
        wider.origin = origin_by(&wider, evidence, anchor ? anchor : samples);
        if (reach == FITS_ALL && !loose_samples_fit(&wider, evidence))
            break;
        rule = wider;
        rule.reach = reach;
    }
    free(list.items);
    return rule;
}

static struct evidence evidence_of(const struct traced_site *site, const struct shape *shape) {
    struct evidence evidence = {site, shape, site->totals.requests > warps_in(shape)};
    for (size_t i = 0; i < site->sample_count; i++)
        evidence.loops |= site->samples[i].iteration > 0;
    return evidence;
}

struct rule rule_fit(const struct traced_site *site, const struct shape *shape) {
    static const uint32_t splits[] = {0, 32, 16, 8, 4, 2, 3, 64, 128};
    struct evidence evidence = evidence_of(site, shape);
    struct rule best = {0};
    for (size_t i = 0; site->sample_count && i < COUNT_OF(splits) && best.reach != FITS_ALL; i++) {
        struct rule rule = splits[i] < shape->block[0]
                               ? extend((struct rule){.split = splits[i]}, &evidence)
                               : best;
        if (rule.reach > best.reach)
            best = rule;
    }
    return best;
}

bool rule_fits(const struct rule *rule, const struct traced_site *site, const struct shape *shape) {
    struct evidence evidence = evidence_of(site, shape);
    struct rule fixed = *rule;
    bool placed = false;
    for (size_t i = 0; i < site->sample_count; i++)
        placed |= is_placed(&evidence, &site->samples[i]);
    for (int term = 0; term < (rule->reach == FITS_ALL     ? TERM_COUNT
                               : rule->reach == FITS_BLOCK ? BLOCK_X
                                                           : 0);
         term++)
        fixed.known[term] = true;
    return !site->sample_count ||
           extend(fixed, &evidence).reach >= (placed ? rule->reach : FITS_LANES);
}

static const char *signed_part(const char *text, int64_t value, const char *name) {
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (!value)
        return text;
    return format("%s %c %" PRIu64 "%s%s", text, value < 0 ? '-' : '+', size, *name ? "*" : "",
                  name);
}

const char *rule_text(const struct rule *rule, const struct traced_site *site) {
    const char *names[TERM_COUNT] = {"threadIdx.x", "",           "threadIdx.y", "threadIdx.z",
                                     "blockIdx.x",  "blockIdx.y", "blockIdx.z",  "iteration"};
    if (rule->reach == FITS_NOTHING)
        return NULL;
    if (rule->split) {
        names[X] = format("(threadIdx.x%%%u)", rule->split);
        names[X_HIGH] = format("(threadIdx.x/%u)", rule->split);
    }
    const char *text =
        rule->reach == FITS_ALL
            ? address_text(site->site->space, &site->samples->allocation, rule->origin)
            : "(a start that varies)";
    for (int term = 0; term < TERM_COUNT; term++)
        text = signed_part(text, rule->bytes[term], names[term]);
    return text;
}

/* Every kind of fix proposes changes for the costliest accesses. Each change is worked out for all
 * accesses of the launch, and kept if it does its target good and the others little harm. */
#include <math.h>
#include <string.h>

#include "tools/analysis/fixes/method.h"

#define MAX_TARGETS 12 /* for each kind */
#define MANY_ACCESSES 100
#define MAX_FIXES_AN_ACCESS 4
#define LEAST_GAIN 0.04       /* of an access's score */
#define LEAST_SCALED_GAIN 0.1 /* where the prediction is an estimate */
#define GAIN_OVER_HARM 4
#define CLEARLY_LESS 0.15
#define ATOMIC_WEIGHT 6
#define CUSTOMARY_WEIGHT 3
#define LEFTOVER_SHARE 0.02

#define KIND_NAME(constant, name) #name,
#define KIND_METHOD(constant, name) &name##_method,
const char *const fix_kind_names[FIX_KIND_COUNT] = {FIX_KINDS(KIND_NAME)};
static const struct method *const methods[FIX_KIND_COUNT] = {FIX_KINDS(KIND_METHOD)};

/* Roughly the work that the memory system does. It only has to order fixes; the time model says
 * what they are worth. An atomic's sector always goes to L2, which is slower with it. */
static double score_of(const struct site_row *site, const struct site_totals *totals) {
    if (site->space == SPACE_SHARED)
        return 2 * (double)totals->cost;
    const double weight = site->op == OP_ATOMIC ? ATOMIC_WEIGHT : 1;
    return weight * (double)(totals->cost + totals->lines + totals->requests);
}

static double score_before(const struct access *access) {
    return score_of(access->sum.site, &access->sum.totals);
}

const struct prediction *fix_prediction_at(const struct fix *fix, const struct access *access) {
    return &fix->predictions[access - fix->accesses];
}

static double gain_at(const struct fix *fix, const struct access *access) {
    return score_before(access) -
           score_of(access->sum.site, &fix_prediction_at(fix, access)->totals);
}

static bool helps(const struct fix *fix, const struct access *access) {
    const double least = fix_prediction_at(fix, access)->exact ? LEAST_GAIN : LEAST_SCALED_GAIN;
    return gain_at(fix, access) > least * score_before(access);
}

/* Exchanging axes is no answer where another access then runs across rows, as in a transpose. */
static bool only_moves_the_trouble(const struct fix *fix) {
    if (!fix->edit.axis || !fix->harmed)
        return false;
    const struct site_totals *after = &fix_prediction_at(fix, fix->harmed)->totals;
    return 2 * excess_of(after) > after->ideal;
}

/* Fills in the fix's sums, and says whether it is worth offering. */
static bool weigh(struct fix *fix, const struct draft *draft) {
    double gain = 0;
    double harm = 0;
    double added = 0;
    EACH_ITEM (access, draft->explanation->accesses) {
        const struct prediction *prediction = fix_prediction_at(fix, access);
        const double own = gain_at(fix, access);
        gain += fmax(own, 0);
        harm += fmax(-own, 0);
        const double noise = prediction->exact ? 0 : LEAST_SCALED_GAIN;
        if (ratio(prediction->totals.cost, access->sum.totals.cost) > 1 + noise &&
            (!fix->harmed || own < gain_at(fix, fix->harmed)))
            fix->harmed = access;
        if (prediction->changed && access->sum.site->space == fix->target->sum.site->space) {
            totals_add(&fix->net_before, &access->sum.totals, 1);
            totals_add(&fix->net_after, &prediction->totals, 1);
        }
    }
    EACH_ITEM (site, draft->added)
        added += score_of(site->site, &site->totals);
    struct site_totals ideal = fix->target->sum.totals;
    ideal.cost = ideal.ideal;
    ideal.lines = ideal.requests;
    fix->gain = gain - harm - added;
    const double effort = methods[fix->edit.kind]->effort * score_of(fix->target->sum.site, &ideal);
    fix->merit = fix->edit.is_customary ? CUSTOMARY_WEIGHT * fix->gain : fix->gain - effort;
    return fix->gain > 0 && gain >= GAIN_OVER_HARM * harm && !only_moves_the_trouble(fix);
}

struct site_totals fix_totals_at(const struct fix *fix, const struct access *access,
                                 const struct traced_site *site) {
    const struct prediction *prediction = fix_prediction_at(fix, access);
    int64_t lanes = 0;
    if (!prediction->changed)
        return site->totals;
    for (const struct copy *copy = access->copies; copy->site != site; copy++)
        lanes += copy->site->totals.lanes;
    const int64_t all = MAX(access->sum.totals.lanes, 1);
    const struct site_totals before = totals_scaled(&prediction->totals, ratio(lanes, all));
    struct site_totals share =
        totals_scaled(&prediction->totals, ratio(lanes + site->totals.lanes, all));
    totals_add(&share, &before, -1);
    return share;
}

static void make_launch(struct fix *fix, const struct draft *draft) {
    LIST(struct traced_site) sites = {0};
    EACH_ITEM (access, draft->explanation->accesses) {
        const uint32_t width = fix_prediction_at(fix, access)->width;
        for (const struct copy *copy = access->copies; copy < access->copies + access->copy_count;
             copy++) {
            struct traced_site site = *copy->site;
            site.totals = fix_totals_at(fix, access, copy->site);
            if (width != site.site->width) {
                struct site_row *row = allocate(1, sizeof *row);
                *row = *site.site;
                row->width = width;
                site.site = row;
            }
            if (site.totals.requests || site.totals.cost)
                *APPEND(sites) = site;
        }
    }
    EACH_ITEM (site, draft->added)
        *APPEND(sites) = *site;
    fix->added_sites = draft->added.count;
    fix->after = (struct traced_launch){
        .shape = draft->shape, .sites = sites.items, .site_count = sites.count};
}

/* The plainest form of a change is proposed first, and stays unless another leaves clearly less. */
static bool is_clearly_better(const struct fix *fix, const struct fix *best) {
    return !best->target || fix->gain - best->gain >
                                CLEARLY_LESS * score_of(best->target->sum.site, &best->net_after);
}

/* An asynchronous copy's two sites share their code offset. */
static void cure_other_sides(struct fix *fix, const struct explanation *explanation) {
    EACH_ITEM (access, explanation->accesses) {
        if (access->verdict.cause != CAUSE_OTHER_SIDE)
            continue;
        EACH_ITEM (other, explanation->accesses) {
            const struct prediction *its = fix_prediction_at(fix, other);
            if (other == access || other->sum.site->pc != access->sum.site->pc || !its->changed ||
                excess_of(&its->totals))
                continue;
            struct site_totals totals = access->sum.totals;
            totals.cost = totals.ideal;
            fix->predictions[access - fix->accesses] = predict_totals(access, totals, false);
        }
    }
}

/* Works the change out, and puts it in `best` if it is worth offering and better. */
static void try_edit(struct fix *best, const struct explanation *explanation,
                     const struct access *target, const struct edit *edit) {
    const struct method *method = methods[edit->kind];
    struct draft draft = {.explanation = explanation,
                          .target = target,
                          .edit = *edit,
                          .shape = explanation->launch.shape};
    struct fix fix = {.edit = *edit,
                      .target = target,
                      .accesses = explanation->accesses.items,
                      .predictions =
                          allocate(explanation->accesses.count, sizeof *fix.predictions)};
    draft.at_target = fix.predictions[target - fix.accesses] = method->rewrite(&draft, target);
    if (helps(&fix, target)) {
        EACH_ITEM (access, explanation->accesses)
            if (access != target)
                fix.predictions[access - fix.accesses] = method->rewrite(&draft, access);
        cure_other_sides(&fix, explanation);
        fix.unjudged = draft.unjudged;
        if (weigh(&fix, &draft) && is_clearly_better(&fix, best)) {
            make_launch(&fix, &draft);
            const struct fix beaten = *best;
            *best = fix;
            fix = beaten;
        }
    }
    free(fix.predictions);
    free(fix.after.sites);
    free(draft.added.items);
}

static bool is_helped_by_kind(const struct explanation *explanation, const struct access *access,
                              enum fix_kind kind) {
    EACH_ITEM (fix, explanation->fixes)
        if ((*fix)->edit.kind == kind && helps(*fix, access))
            return true;
    return false;
}

/* What an unrolled loop leaves over has no story of its own. */
static bool is_leftover(const struct access *access) {
    const struct site_row *site = access->sum.site;
    EACH_ACCESS (other, access->array)
        if (site->line > 0 && other->sum.site->line == site->line &&
            other->sum.site->op == site->op &&
            score_before(access) < LEFTOVER_SHARE * score_before(other))
            return true;
    return false;
}

static void try_kind(struct explanation *explanation, const struct access *const *targets,
                     enum fix_kind kind) {
    const size_t most = explanation->accesses.count > MANY_ACCESSES ? 1 : MAX_TARGETS;
    struct proposals proposals = {0};
    for (size_t i = 0, tried = 0; i < explanation->accesses.count && tried < most; i++) {
        struct fix best = {0};
        proposals.count = 0;
        if (targets[i]->verdict.sample && !is_leftover(targets[i]) &&
            !is_helped_by_kind(explanation, targets[i], kind))
            methods[kind]->propose(&proposals, explanation, targets[i]);
        tried += proposals.count > 0;
        EACH_ITEM (edit, proposals) {
            edit->kind = kind;
            try_edit(&best, explanation, targets[i], edit);
        }
        if (best.target)
            *(*APPEND(explanation->fixes) = allocate(1, sizeof best)) = best;
    }
    free(proposals.items);
}

static int by_score(const void *left, const void *right) {
    const struct access *a = *(const struct access *const *)left;
    const struct access *b = *(const struct access *const *)right;
    return score_before(a) != score_before(b) ? ORDER(score_before(b), score_before(a))
                                              : ORDER(a, b);
}

static int by_merit(const void *left, const void *right) {
    const struct fix *a = *(struct fix *const *)left;
    const struct fix *b = *(struct fix *const *)right;
    if (a->merit != b->merit)
        return ORDER(b->merit, a->merit);
    return a->edit.kind != b->edit.kind ? ORDER(a->edit.kind, b->edit.kind)
                                        : ORDER(a->target, b->target);
}

/* Whether it leaves the access next to no excess, and leaves the data where it is. */
static bool settles(const struct fix *fix, const struct access *access) {
    const struct site_totals *before = &access->sum.totals;
    const struct site_totals *after = &fix_prediction_at(fix, access)->totals;
    return fix->edit.kind != FIX_TRANSPOSE_LAYOUT &&
           16 * (excess_of(after) + excess_lines_of(after)) <=
               excess_of(before) + excess_lines_of(before);
}

/* A later fix is worth naming only as a real alternative to the first. An access that wastes
 * nothing is told only of the fix that its neighbour gets first. */
static bool is_worth_listing(const struct fix *fix, const struct access *access) {
    const bool is_alternative = fix->target->fixes.count && fix->target->fixes.items[0] != fix;
    if (!helps(fix, access) || (is_alternative && is_leftover(access)) ||
        access->fixes.count == MAX_FIXES_AN_ACCESS ||
        (is_alternative && access != fix->target && !excess_of(&access->sum.totals)))
        return false;
    EACH_ITEM (better, access->fixes)
        if ((*better)->edit.kind == fix->edit.kind ||
            (methods[fix->edit.kind]->is_last_resort &&
             ((*better)->edit.is_customary || settles(*better, access))) ||
            gain_at(fix, access) < gain_at(*better, access) / 2)
            return false;
    return true;
}

void find_fixes(struct explanation *explanation) {
    const size_t count = explanation->accesses.count;
    const struct access **targets = allocate(count, sizeof(const struct access *));
    for (size_t i = 0; i < count; i++)
        targets[i] = &explanation->accesses.items[i];
    qsort(targets, count, sizeof(const struct access *), by_score);
    for (enum fix_kind kind = 0; kind < FIX_KIND_COUNT; kind++)
        try_kind(explanation, targets, kind);
    free(targets);

    size_t kept = 0;
    SORT(explanation->fixes, by_merit);
    EACH_ITEM (fix, explanation->fixes) {
        if (!is_worth_listing(*fix, (*fix)->target))
            continue;
        explanation->fixes.items[kept++] = *fix;
        EACH_ITEM (access, explanation->accesses)
            if (is_worth_listing(*fix, access))
                *APPEND(access->fixes) = *fix;
    }
    explanation->fixes.count = kept;
}

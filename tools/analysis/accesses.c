/* Finds the subscripts behind a launch's instructions. Those that do the same to one allocation on
 * one line are first taken for copies of one. If no rule fits them together, they are split. */
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/explanation.h"
#include "tools/analysis/rules/rows.h"

#define MAX_COPIES 256
#define MAX_BODIES 16
#define LEAST_UNROLLED 5
#define MOST_FIELDS 8 /* to be assumed, where there is no source */
#define MANY_SITES 128
#define MAX_INDEX_LOADS 32
#define NO_STEP INT64_MIN

static int64_t allocation_number(const struct traced_site *site) {
    return site->sample_count ? site->samples->allocation.number : UNKNOWN;
}

/* One allocation may hold several arrays, as a pool does. */
static int64_t argument_number(const struct traced_site *site) {
    const struct pointer_argument *argument =
        site->sample_count ? site->samples->allocation.argument : NULL;
    return argument ? (int64_t)argument->order : UNKNOWN;
}

static int by_subscript(const struct traced_site *left, const struct traced_site *right) {
    const struct site_row *a = left->site;
    const struct site_row *b = right->site;
    const int64_t keys[][2] = {{a->line, b->line},
                               {a->space, b->space},
                               {a->op, b->op},
                               {a->instruction, b->instruction},
                               {a->width, b->width},
                               {allocation_number(left), allocation_number(right)},
                               {argument_number(left), argument_number(right)}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return ORDER(keys[i][0], keys[i][1]);
    int order = strcmp(a->file ? a->file : "", b->file ? b->file : "");
    return order ? order : strcmp(a->function ? a->function : "", b->function ? b->function : "");
}

static int by_subscript_and_code(const void *left, const void *right) {
    const struct traced_site *a = ((const struct copy *)left)->site;
    const struct traced_site *b = ((const struct copy *)right)->site;
    int order = by_subscript(a, b);
    return order ? order : ORDER(a->site->pc, b->site->pc);
}

static int64_t lane_step(const struct copy *copy) {
    const struct sample_row *sample = earliest_sample(copy->site);
    int64_t step;
    return sample && usual_step(sample->address, sample->active, &step) ? step : NO_STEP;
}

/* While they are being sorted, `first` holds a copy's lane step. */
static int by_lane_step(const void *left, const void *right) {
    int order = ORDER(((const struct copy *)left)->first, ((const struct copy *)right)->first);
    return order ? order : by_subscript_and_code(left, right);
}

/* The rounds of an unrolled tree have fewer and fewer lanes. */
static int by_round(const void *left, const void *right) {
    const struct traced_site *a = ((const struct copy *)left)->site;
    const struct traced_site *b = ((const struct copy *)right)->site;
    if (a->totals.lanes != b->totals.lanes)
        return ORDER(b->totals.lanes, a->totals.lanes);
    return ORDER(first_address(earliest_sample(a)), first_address(earliest_sample(b)));
}

/* Copies, and the loop that they were last folded into. */
struct attempt {
    struct copy *copies;
    size_t count;
    const struct traced_launch *launch;
    struct loop loop;
    struct rule rule;
    struct rule rough; /* for the copies in the order of their addresses; may be empty */
};

/* A tuned kernel has thousands of instructions, and their rules would lead to no advice. */
static bool is_hurried(const struct traced_launch *launch, const struct site_totals *totals) {
    return launch->site_count > MANY_SITES && 8 * excess_of(totals) < totals->cost;
}

static void fold(struct attempt *attempt, enum copy_order order) {
    free(attempt->loop.requests.items);
    attempt->loop = loop_fold(attempt->copies, attempt->count, order, &attempt->launch->shape);
    attempt->loop.hurried = is_hurried(attempt->launch, &attempt->loop.sum.totals);
}

static bool is_in_code_order(const struct attempt *attempt) {
    for (size_t i = 1; i < attempt->count; i++)
        if (attempt->copies[i].site->site->pc < attempt->copies[i - 1].site->site->pc)
            return false;
    return true;
}

/* A stencil's points may fit a rule too, but some are aligned and some not, and it helps nobody. */
static bool is_a_stencil(const struct attempt *attempt) {
    const struct traced_site *first = attempt->copies->site;
    bool mixed = false;
    for (size_t i = 1; i < attempt->count; i++)
        mixed |= !excess_of(&attempt->copies[i].site->totals) != !excess_of(&first->totals);
    return mixed && attempt->loop.straight && attempt->count <= 9 &&
           first->site->space == SPACE_GLOBAL && lane_step(attempt->copies) == first->site->width;
}

/* Whether some copies run less often than others, but in no warp by more than once. */
static bool ends_within_a_body(const struct attempt *attempt) {
    int64_t least = INT64_MAX;
    int64_t most = 0;
    for (size_t i = 0; i < attempt->count; i++) {
        least = MIN(least, attempt->copies[i].site->totals.requests);
        most = MAX(most, attempt->copies[i].site->totals.requests);
    }
    return least < most && most - least <= warps_in(&attempt->launch->shape) &&
           !attempt->loop.straight;
}

static bool fits_folded(struct attempt *attempt, enum copy_order order) {
    fold(attempt, order);
    return rule_fit(&attempt->rule, &attempt->loop);
}

/* For loops whose rounds are not the same in all warps. */
static bool fits_renumbered(struct attempt *attempt, bool (*renumber)(struct loop *)) {
    if (!renumber(&attempt->loop))
        return false;
    if (!rule_fit(&attempt->rule, &attempt->loop)) {
        fold(attempt, BY_ADDRESS);
        return false;
    }
    for (size_t i = 0; i < attempt->count; i++)
        attempt->copies[i].first = UNKNOWN;
    return true;
}

/* A compiler may reorder a body's instructions, so their addresses are the better guide. */
static bool fits_one_rule(struct attempt *attempt) {
    fold(attempt, BY_ADDRESS);
    if (is_a_stencil(attempt))
        return false;
    if (rule_fit(&attempt->rule, &attempt->loop))
        return true;
    attempt->rough = attempt->rule;
    if (attempt->loop.hurried)
        return false;
    if (fits_renumbered(attempt, loop_pad_inner_rounds) ||
        (attempt->loop.iterations <= MAX_ROUNDS && fits_renumbered(attempt, loop_align_ends)))
        return true;
    const bool in_code_order = is_in_code_order(attempt);
    const bool has_bodies = body_size(attempt->copies, attempt->count) < attempt->count;
    return (ends_within_a_body(attempt) && fits_folded(attempt, AS_ONE_BODY)) ||
           (has_bodies && attempt->loop.spread && fits_folded(attempt, IN_OUTER_LOOP)) ||
           (!in_code_order && fits_folded(attempt, BY_CODE));
}

/* For copies that fits_one_rule has refused. */
static bool fits_roughly(struct attempt *attempt) {
    fold(attempt, BY_ADDRESS);
    attempt->rule = attempt->rough;
    return attempt->rule.rough ||
           (!is_a_stencil(attempt) && rule_fit_most(&attempt->rule, &attempt->loop));
}

/* The instructions cannot tell, so the line has to: a loop's body computes with fewer subscripts
 * than it has copies, where a struct is copied whole or has its members named. */
static bool looks_like_fields(const struct attempt *attempt) {
    const char *line = attempt->copies->site->site->source;
    size_t subscripts = 0;
    if (!attempt->loop.straight)
        return false;
    if (!line)
        return attempt->count < MOST_FIELDS;
    for (const char *at = line; (at = strchr(at, '[')); at++)
        subscripts++;
    return attempt->count < LEAST_UNROLLED || !subscripts || subscripts >= attempt->count ||
           !strpbrk(line, "+-*(") || strstr(line, "].") || strstr(line, "->");
}

static void add_access(struct explanation *explanation, struct attempt *attempt) {
    const struct traced_site *site = attempt->copies->site;
    *APPEND(explanation->accesses) = (struct access){
        .copies = attempt->copies,
        .copy_count = attempt->count,
        .sum = attempt->loop.sum,
        .straight = attempt->loop.straight,
        .spread = attempt->loop.spread,
        .is_fields = looks_like_fields(attempt),
        .allocation = site->sample_count ? site->samples->allocation : (struct allocation_row){0},
        .rule = attempt->rule};
    free(attempt->loop.requests.items);
}

static bool busiest_has_a_rule(const struct attempt *attempt) {
    struct copy busiest = attempt->copies[0];
    for (size_t i = 1; i < attempt->count; i++)
        if (attempt->copies[i].site->totals.lanes > busiest.site->totals.lanes)
            busiest = attempt->copies[i];
    struct attempt alone = {.copies = &busiest, .count = 1, .launch = attempt->launch};
    bool fits = fits_one_rule(&alone) || (attempt->loop.straight && fits_roughly(&alone));
    free(alone.loop.requests.items);
    return fits;
}

/* Two subscripts in one unrolled tree, as in `s[2*k*t] += s[2*k*t + k]`. */
static bool add_alternating(struct explanation *explanation, const struct attempt *whole) {
    const size_t half = whole->count / 2;
    struct attempt parts[2];
    bool fits = whole->count % 2 == 0 && half > 2 && whole->loop.straight;
    if (!fits)
        return false;
    qsort(whole->copies, whole->count, sizeof *whole->copies, by_round);
    struct copy *dealt = allocate(whole->count, sizeof *dealt);
    for (size_t i = 0; i < whole->count; i++)
        dealt[i % 2 * half + i / 2] = whole->copies[i];
    for (size_t i = 0; i < 2; i++) {
        parts[i] =
            (struct attempt){.copies = dealt + i * half, .count = half, .launch = whole->launch};
        fold(&parts[i], AS_GIVEN);
        fits = fits && dealt[0].site->totals.lanes > dealt[1].site->totals.lanes &&
               rule_fit(&parts[i].rule, &parts[i].loop);
    }
    for (size_t i = 0; i < 2; i++) {
        if (fits)
            add_access(explanation, &parts[i]);
        else
            free(parts[i].loop.requests.items);
    }
    if (!fits)
        free(dealt);
    return fits;
}

static void add_accesses(struct explanation *explanation, struct copy *copies, size_t count);

static bool split_by_lane_step(struct explanation *explanation, struct copy *copies, size_t count) {
    for (size_t i = 0; i < count; i++)
        copies[i].first = lane_step(&copies[i]);
    qsort(copies, count, sizeof *copies, by_lane_step);
    if (copies[0].first == copies[count - 1].first)
        return false;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && copies[end].first == copies[start].first)
            end++;
        add_accesses(explanation, copies + start, end - start);
    }
    return true;
}

/* A single body falls into its instructions. */
static void split_by_body(struct explanation *explanation, struct copy *copies, size_t count) {
    const bool one_body = body_size(copies, count) == count;
    for (size_t start = 0, size; start < count; start += size) {
        size = one_body ? 1 : body_size(copies + start, count - start);
        add_accesses(explanation, copies + start, size);
    }
}

static size_t count_bodies(const struct copy *copies, size_t count) {
    size_t bodies = 0;
    for (size_t at = 0; at < count; at += body_size(copies + at, count - at))
        bodies++;
    return bodies;
}

static void add_accesses(struct explanation *explanation, struct copy *copies, size_t count) {
    struct attempt attempt = {.copies = copies, .count = count, .launch = &explanation->launch};
    if (count_bodies(copies, count) > MAX_BODIES) {
        split_by_body(explanation, copies, count);
        return;
    }
    if (fits_one_rule(&attempt) || !attempt.loop.requests.count) {
        add_access(explanation, &attempt);
        return;
    }
    const bool regular = count > 1 && busiest_has_a_rule(&attempt);
    if (!regular && !attempt.loop.hurried &&
        (fits_roughly(&attempt) || rule_fit_rows(&attempt.rule, &attempt.loop, copies, count))) {
        add_access(explanation, &attempt);
        return;
    }
    fold(&attempt, BY_ADDRESS);
    if ((regular && add_alternating(explanation, &attempt)) ||
        split_by_lane_step(explanation, copies, count)) {
        free(attempt.loop.requests.items);
    } else if (regular) {
        free(attempt.loop.requests.items);
        split_by_body(explanation, copies, count);
    } else {
        add_access(explanation, &attempt);
    }
}

/* These rules come last, since a row's number may come from any of the other loads. */
static void fit_the_rest(struct explanation *explanation) {
    const struct rule *loads[MAX_INDEX_LOADS];
    size_t count = 0;
    EACH_ITEM (access, explanation->accesses)
        if (rule_is_plain(&access->rule) && access->sum.site->op == OP_LOAD &&
            count < MAX_INDEX_LOADS)
            loads[count++] = &access->rule;
    EACH_ITEM (access, explanation->accesses) {
        if (access->rule.pattern.address || is_hurried(&explanation->launch, &access->sum.totals))
            continue;
        struct loop loop =
            loop_fold(access->copies, access->copy_count, BY_ADDRESS, &explanation->launch.shape);
        if (loop.requests.count && !rule_fit_lanes(&access->rule, &loop))
            rule_fit_columns(&access->rule, &loop, loads, count);
        free(loop.requests.items);
    }
}

/* Format 1 keeps no range, but a rule without conditions gives it. */
static void widen_range(struct access *access) {
    const struct pattern *pattern = &access->rule.pattern;
    if (access->sum.has_range || !access->rule.confirmed || pattern->condition_count)
        return;
    struct region launch = whole_launch(&pattern->shape, pattern->iterations);
    struct range range = range_of(pattern->address, &launch);
    access->sum.lowest = (uint64_t)range.low;
    access->sum.highest = (uint64_t)range.high;
}

static int by_place(const void *left, const void *right) {
    const struct access *a = left;
    const struct access *b = right;
    if (a->sum.site->space != b->sum.site->space)
        return ORDER(a->sum.site->space, b->sum.site->space);
    if (a->sum.lowest != b->sum.lowest)
        return ORDER(a->sum.lowest, b->sum.lowest);
    return ORDER(a->sum.site->pc, b->sum.site->pc);
}

static void find_arrays(struct explanation *explanation) {
    struct array *array = NULL;
    EACH_ITEM (access, explanation->accesses)
        widen_range(access);
    SORT(explanation->accesses, by_place);
    EACH_ITEM (access, explanation->accesses) {
        if (!array || access->sum.lowest > array->highest ||
            access->sum.site->space != array->accesses->sum.site->space) {
            array = allocate(1, sizeof *array);
            *array = (struct array){.accesses = access, .lowest = access->sum.lowest};
        }
        array->access_count++;
        array->highest = MAX(array->highest, access->sum.highest);
        array->widest = MAX(array->widest, access->sum.site->width);
        access->array = array;
    }
}

void find_accesses(struct explanation *explanation) {
    const struct traced_launch *launch = &explanation->launch;
    struct copy *copies = allocate(launch->site_count, sizeof *copies);
    for (size_t i = 0; i < launch->site_count; i++)
        copies[i].site = &launch->sites[i];
    qsort(copies, launch->site_count, sizeof *copies, by_subscript_and_code);
    for (size_t start = 0, end = 0; start < launch->site_count; start = end) {
        while (end < launch->site_count && end - start < MAX_COPIES &&
               !by_subscript(copies[start].site, copies[end].site))
            end++;
        add_accesses(explanation, copies + start, end - start);
    }
    fit_the_rest(explanation);
    find_arrays(explanation);
    explanation->of_site = allocate(launch->site_count, sizeof(struct access *));
    EACH_ITEM (access, explanation->accesses)
        for (size_t i = 0; i < access->copy_count; i++)
            explanation->of_site[access->copies[i].site - launch->sites] = access;
}

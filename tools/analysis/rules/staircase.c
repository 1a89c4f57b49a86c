/* Stairs are found from the bottom. The lowest rise that those found so far do not explain holds
 * the next stair's first step, which brackets its divisor. Of the divisors in the bracket, the true
 * one explains all further rises up to the stair after it, so only those that get furthest are
 * kept. Where that leaves several, the likeliest are tried in turn. */
#include "tools/analysis/rules/staircase.h"

#include <stdlib.h>

#include "tools/util.h"

#define MAX_TRIES 48
#define MAX_CHOICES 12
#define MAX_DIVISOR_SEARCH 20000

struct search {
    struct staircase *staircase;
    struct rise *rises; /* `bytes` is what is still unexplained */
    size_t count;
    const struct stair_hints *hints;
    int tries_left;
};

int64_t staircase_at(const struct staircase *staircase, int64_t value) {
    int64_t bytes = 0;
    for (size_t i = 0; i < staircase->count; i++)
        bytes +=
            (value + staircase->shift) / staircase->stairs[i].divisor * staircase->stairs[i].bytes;
    return bytes;
}

bool staircase_is_nested(const struct staircase *staircase) {
    for (size_t i = 1; i < staircase->count; i++)
        if (staircase->stairs[i].divisor % staircase->stairs[i - 1].divisor)
            return false;
    return true;
}

int64_t staircase_digit_bytes(const struct staircase *staircase, size_t number) {
    return staircase_at(staircase, staircase->stairs[number].divisor - staircase->shift);
}

static int64_t steps_in(const struct rise *rise, int64_t divisor) {
    return rise->to / divisor - rise->from / divisor;
}

static void take_off(struct search *search, int64_t divisor, int64_t bytes) {
    for (size_t i = 0; i < search->count; i++)
        search->rises[i].bytes -= bytes * steps_in(&search->rises[i], divisor);
}

/* The largest divisor that gives `value` the same quotient. */
static int64_t last_alike(int64_t value, int64_t divisor) {
    return value < divisor ? BOUNDLESS : value / (value / divisor);
}

/* Divisors that behave alike on the rises that they explain, and on the first that they do not. */
struct bracket {
    struct range divisors;
    int64_t bytes;
    size_t reach;
};

static struct bracket try_divisor(const struct search *search, size_t first, int64_t divisor) {
    const struct rise *rises = search->rises;
    struct bracket bracket = {.divisors = {divisor, rises[first].to},
                              .bytes = rises[first].bytes / steps_in(&rises[first], divisor)};
    for (bracket.reach = first; bracket.reach < search->count; bracket.reach++) {
        const struct rise *rise = &rises[bracket.reach];
        bracket.divisors.high = MIN(bracket.divisors.high, last_alike(rise->to, divisor));
        bracket.divisors.high = MIN(bracket.divisors.high, last_alike(rise->from, divisor));
        if (rise->bytes != bracket.bytes * steps_in(rise, divisor))
            break;
    }
    return bracket;
}

/* The divisors that get furthest. Neighbouring brackets that do equally well are joined. */
static struct bracket best_bracket(const struct search *search, size_t first, int64_t above) {
    struct bracket best = {0};
    for (size_t i = 0; search->rises[i].to < search->rises[first].to; i++)
        above = MAX(above, search->rises[i].to);
    int64_t divisor = MAX(search->rises[first].from, above) + 1;
    for (int left = MAX_DIVISOR_SEARCH; left && divisor <= search->rises[first].to; left--) {
        struct bracket next = try_divisor(search, first, divisor);
        if (next.reach > best.reach)
            best = next;
        else if (next.reach == best.reach && next.bytes == best.bytes)
            best.divisors.high = next.divisors.high;
        divisor = next.divisors.high + 1;
    }
    return best;
}

struct choices {
    struct range within;
    int64_t divisors[MAX_CHOICES];
    size_t count, reasoned; /* the first `reasoned` have something that speaks for them */
};

static void choose(struct choices *choices, int64_t divisor) {
    for (size_t i = 0; i < choices->count; i++)
        if (choices->divisors[i] == divisor)
            return;
    if (choices->count < MAX_CHOICES && divisor >= choices->within.low &&
        divisor <= choices->within.high)
        choices->divisors[choices->count++] = divisor;
}

/* Where neighbouring lanes differ by just this stair, the divisor divides their place. */
static void choose_by_seen_steps(struct choices *choices, const struct search *search,
                                 int64_t bytes) {
    int64_t places = 0;
    for (size_t i = 0; i < search->count; i++)
        if (search->rises[i].to - search->rises[i].from == 1 && search->rises[i].bytes == bytes)
            places = common_divisor(places, search->rises[i].to);
    if (places)
        choose(choices, places / howmany(places, choices->within.high));
}

/* After a whole `v % d`, an index mostly starts again, or does so one element further on. */
static void choose_by_bytes(struct choices *choices, const struct search *search, int64_t bytes) {
    const struct staircase *staircase = search->staircase;
    int64_t below = staircase->count ? staircase_digit_bytes(staircase, staircase->count - 1) : 0;
    for (int64_t next = 0; below && next <= search->hints->width; next += search->hints->width)
        if ((next - bytes) % below == 0)
            choose(choices,
                   (next - bytes) / below * staircase->stairs[staircase->count - 1].divisor);
}

static void choose_by_total(struct choices *choices, int64_t total, int64_t unit) {
    const struct range within = choices->within;
    const int64_t fewest = howmany(total, within.high);
    if (range_size(within) <= MAX_DIVISOR_SEARCH) {
        for (int64_t divisor = roundup(within.low, unit); divisor <= within.high; divisor += unit)
            if (total % divisor == 0)
                choose(choices, divisor);
        return;
    }
    for (int64_t parts = fewest; parts <= MIN(total / within.low, fewest + MAX_DIVISOR_SEARCH);
         parts++)
        if (total % parts == 0 && total / parts % unit == 0)
            choose(choices, total / parts);
}

static struct choices choices_in(const struct search *search, const struct bracket *bracket) {
    const struct staircase *staircase = search->staircase;
    const int64_t unit = staircase->count ? staircase->stairs[staircase->count - 1].divisor : 1;
    const struct range within = bracket->divisors;
    struct choices choices = {.within = within};
    if (range_size(within) == 1) {
        choose(&choices, within.low);
    } else {
        choose_by_seen_steps(&choices, search, bracket->bytes);
        choose_by_bytes(&choices, search, bracket->bytes);
        choose_by_total(&choices, search->hints->total, unit);
        if (roundup(within.low, unit) + unit > within.high)
            choose(&choices, roundup(within.low, unit));
    }
    choices.reasoned = choices.count;
    int64_t round = unit;
    while (roundup(within.low, 2 * round) <= within.high)
        round *= 2;
    for (; round >= unit; round /= 2)
        for (int64_t divisor = roundup(within.low, round);
             divisor <= within.high && choices.count < MAX_CHOICES; divisor += round)
            choose(&choices, divisor);
    return choices;
}

static bool climb(struct search *search);

static struct stair slope_as_stair(int64_t slope) {
    return (struct stair){.divisor = 1, .bytes = slope, .bracket = {1, 1}};
}

static bool climb_with(struct search *search, struct stair stair) {
    struct staircase *staircase = search->staircase;
    staircase->stairs[staircase->count++] = stair;
    take_off(search, stair.divisor, stair.bytes);
    if (climb(search))
        return true;
    take_off(search, stair.divisor, -stair.bytes);
    staircase->count--;
    return false;
}

static bool climb(struct search *search) {
    struct staircase *staircase = search->staircase;
    size_t first = 0;
    while (first < search->count && !search->rises[first].bytes)
        first++;
    if (first == search->count)
        return true;
    if (staircase->count == MAX_STAIRS || search->tries_left-- <= 0)
        return false;
    struct bracket bracket = best_bracket(
        search, first, staircase->count ? staircase->stairs[staircase->count - 1].divisor : 1);
    if (bracket.reach <= first)
        return false;
    struct choices choices = choices_in(search, &bracket);
    for (size_t i = 0; i < choices.count; i++) {
        const struct stair stair = {
            .divisor = choices.divisors[i], .bytes = bracket.bytes, .bracket = bracket.divisors};
        if (climb_with(search, stair)) {
            staircase->guessed |= i >= choices.reasoned;
            return true;
        }
    }
    return false;
}

static bool climb_from_slope(struct search *search, int64_t slope) {
    search->tries_left = MAX_TRIES;
    return slope ? climb_with(search, slope_as_stair(slope)) : climb(search);
}

static int64_t slope_of(const struct rise *rise) {
    return rise->bytes / (rise->to - rise->from);
}

/* For `(v + s) % d` and `(v + s) / d`, whose first step comes early. It must lie between
 * neighbouring values. The distance to the next step, or its height, gives d. */
static int64_t find_shift(const struct search *search, int64_t slope) {
    const struct rise *step = NULL;
    for (const struct rise *rise = search->rises; rise < search->rises + search->count; rise++) {
        if (rise->to - rise->from != 1 || rise->bytes == slope || (step && rise->to == step->to))
            continue;
        if (slope && (rise->bytes - slope) % slope == 0 && rise->bytes / slope < 0)
            return (1 - rise->bytes / slope) - rise->to % (1 - rise->bytes / slope);
        if (step)
            return (rise->to - step->to) - step->to % (rise->to - step->to);
        step = rise;
    }
    return 0;
}

static int by_place(const void *left, const void *right) {
    const struct rise *a = left;
    const struct rise *b = right;
    return a->to != b->to ? ORDER(a->to, b->to) : ORDER(b->from, a->from);
}

/* Sorts them and drops repeats. Returns 0 if two contradict each other. */
static size_t put_in_order(struct rise *rises, size_t count) {
    size_t kept = 1;
    qsort(rises, count, sizeof *rises, by_place);
    for (size_t i = 1; i < count; i++) {
        if (by_place(&rises[i], &rises[kept - 1]))
            rises[kept++] = rises[i];
        else if (rises[i].bytes != rises[kept - 1].bytes)
            return 0;
    }
    return kept;
}

static void shift_to(struct search *search, int64_t shift) {
    for (size_t i = 0; i < search->count; i++) {
        search->rises[i].from += shift - search->staircase->shift;
        search->rises[i].to += shift - search->staircase->shift;
    }
    search->staircase->shift = shift;
}

/* Starts afresh. */
static bool climb_shifted(struct search *search, int64_t slope, int64_t shift) {
    struct staircase *staircase = search->staircase;
    while (staircase->count) {
        const struct stair stair = staircase->stairs[--staircase->count];
        take_off(search, stair.divisor, -stair.bytes);
    }
    staircase->guessed = false;
    shift_to(search, shift);
    return climb_from_slope(search, slope);
}

/* `(v + s) % d` starts s steps above its lowest address. */
static bool climb_rotated(struct search *search, int64_t slope) {
    const int64_t start = search->hints->start;
    const struct staircase *staircase = search->staircase;
    return slope > 0 && start > 0 && start % slope == 0 &&
           climb_shifted(search, slope, start / slope) && staircase->count == 2 &&
           !staircase_digit_bytes(staircase, 1);
}

/* From one value to the next, each stair gives the function one more way to step. */
static bool has_too_many_steps(const struct search *search) {
    int64_t steps[MAX_STAIRS + 1];
    size_t count = 0;
    for (size_t i = 0; i < search->count && count <= MAX_STAIRS; i++) {
        const struct rise *rise = &search->rises[i];
        size_t at = 0;
        while (at < count && steps[at] != rise->bytes)
            at++;
        if (at == count && rise->to - rise->from == 1)
            steps[count++] = rise->bytes;
    }
    return count > MAX_STAIRS;
}

bool staircase_fit(struct staircase *staircase, struct rise *rises, size_t count,
                   const struct stair_hints *hints) {
    const int64_t slope = count ? slope_of(rises) : 0;
    size_t straight = 0;
    while (straight < count &&
           rises[straight].bytes == slope * (rises[straight].to - rises[straight].from))
        straight++;
    *staircase =
        (struct staircase){.stairs[0] = slope_as_stair(slope), .count = straight == count && slope};
    if (straight == count || hints->only_linear)
        return straight == count;
    struct search search = {.staircase = staircase,
                            .rises = rises,
                            .count = put_in_order(rises, count),
                            .hints = hints};
    if (!search.count || has_too_many_steps(&search))
        return false;
    const int64_t slopes[] = {slope_of(rises), slope_of(rises + (search.count > 1))};
    const int64_t shifts[] = {find_shift(&search, slopes[0]), find_shift(&search, slopes[1])};
    if (climb_rotated(&search, slopes[0]) ||
        (climb_shifted(&search, slopes[0], 0) && staircase_is_nested(staircase)))
        return true;

    /* Stairs that are not nested can be a shifted one in disguise, which is the simpler answer. */
    const struct staircase unshifted = *staircase;
    for (size_t i = 0; i < COUNT_OF(shifts); i++)
        if (shifts[i] && climb_shifted(&search, slopes[i], shifts[i]))
            return true;
    *staircase = unshifted;
    return staircase->count > 0;
}

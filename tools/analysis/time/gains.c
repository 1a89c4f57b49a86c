/* Each fix is first timed alone, which ranks them. Then the best fix of each trouble is chosen, and
 * those are timed together, since two bad lines can hide each other's gain. */
#include "tools/analysis/time/gains.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/fixes/method.h"
#include "tools/analysis/time/average.h"

#define CLEARLY_FASTER 1.25 /* beyond the model's usual error */
#define WORTH_A_BREAK 1.5   /* with the form that experts use */
#define WORTH_A_LAYOUT 2    /* an array's layout also has to change in every other kernel */
#define WORTH_ADDING 1.1    /* what a fix must add to the others' speed-up, */
#define WORTH_NAMING 0.05   /* and the share of the kernel's present time that it must save */

void time_kernel(struct kernel *kernel) {
    struct kernel_time *time = kernel->time ? kernel->time : allocate(1, sizeof *time);
    free(time->launch.traced.sites);
    *time = (struct kernel_time){
        .launch = average_launch(kernel), .together = no_prediction, .saving_ns = NAN};
    time->account = time_account(&time->launch);
    kernel->time = time;
}

struct traced_launch with_gain(const struct kernel *kernel, const struct traced_launch *launch,
                               const struct gain *gain) {
    return gain->grid ? with_grid_fix(launch, gain->grid) : with_fix(kernel, launch, gain->fix);
}

typedef LIST(struct gain *) gain_set;

/* All of `set` but `without`. A change of the grid is made last, to what the others leave. */
static struct time_prediction predict_set(const struct kernel *kernel, const gain_set *set,
                                          const struct gain *without) {
    const struct timed_launch *launch = &kernel->time->launch;
    struct traced_launch after = launch->traced;
    struct traced_site *owned = NULL;
    for (int grids = 0; grids <= 1; grids++) {
        EACH_ITEM (gain, *set) {
            if (*gain == without || ((*gain)->grid != NULL) != grids)
                continue;
            after = with_gain(kernel, &after, *gain);
            free(owned);
            owned = after.sites;
        }
    }
    const struct time_prediction prediction = time_predict(launch, &after);
    free(owned);
    return prediction;
}

static double saving_of(const struct kernel *kernel, double speedup) {
    return kernel->time_ns * (1 - 1 / speedup);
}

static void add_gain(struct kernel *kernel, struct gain gain) {
    const gain_set alone = {.items = &(struct gain *){&gain}, .count = 1};
    gain.prediction = predict_set(kernel, &alone, NULL);
    gain.saving_ns = saving_of(kernel, gain.prediction.speedup);
    *APPEND(kernel->time->gains) = gain;
}

/* Moves an item forward, and keeps the others' order. */
static void bring_forward(struct gain *item, struct gain *place) {
    const struct gain moved = *item;
    memmove(place + 1, place, (size_t)(item - place) * sizeof *item);
    *place = moved;
}

static bool changes_global_layout(const struct gain *gain) {
    return gain->fix && gain->site->space == SPACE_GLOBAL &&
           (gain->fix->edit.kind == FIX_TRANSPOSE_LAYOUT ||
            gain->fix->edit.kind == FIX_STRUCT_OF_ARRAYS);
}

/* Fixes come with the simple and customary ones first, so a later one has to be clearly better. */
static bool overtakes(const struct gain *later, const struct gain *earlier) {
    double margin = CLEARLY_FASTER;
    if (earlier->fix && earlier->fix->edit.is_customary)
        margin = WORTH_A_BREAK;
    if (changes_global_layout(later))
        margin = WORTH_A_LAYOUT;
    if (later->prediction.pays && !earlier->prediction.pays)
        margin = WORTH_ADDING;
    return later->prediction.speedup > margin * earlier->prediction.speedup;
}

static void rank_gains(struct kernel_time *time) {
    const struct gain *end = time->gains.items + time->gains.count;
    EACH_ITEM (place, time->gains) {
        struct gain *best = place;
        for (struct gain *later = place + 1; later < end; later++)
            best = overtakes(later, best) ? later : best;
        bring_forward(best, place);
    }
}

static bool changes_shape(const struct kernel *kernel, const struct gain *gain) {
    return gain->grid || fix_changes_shape(gain->fix, kernel);
}

/* Whether two fixes are alternatives: each was worked out for what the other one changes. */
static bool compete(const struct kernel *kernel, const struct gain *a, const struct gain *b) {
    if (changes_shape(kernel, a) && changes_shape(kernel, b))
        return true;
    if (a->grid || b->grid)
        return false;
    EACH_ITEM (access, kernel->explanation->accesses)
        if (fix_changes_access(a->fix, access) && fix_changes_access(b->fix, access))
            return true;
    return false;
}

static gain_set choose_gains(const struct kernel *kernel) {
    gain_set chosen = {0};
    EACH_ITEM (gain, kernel->time->gains) {
        gain->chosen = true;
        EACH_ITEM (better, chosen)
            gain->chosen = gain->chosen && !compete(kernel, *better, gain);
        if (gain->chosen)
            *APPEND(chosen) = gain;
    }
    return chosen;
}

/* Takes out, worst first, each fix that the others hardly need. Many small losses would add up, so
 * each is judged against the best speed-up seen. */
static void drop_needless(const struct kernel *kernel, gain_set *set) {
    double best = predict_set(kernel, set, NULL).speedup;
    for (size_t i = set->count; i-- > 0 && set->count > 1;) {
        struct gain *gain = set->items[i];
        const double without = predict_set(kernel, set, gain).speedup;
        const bool decides = best > PAYING_SPEEDUP && without <= PAYING_SPEEDUP;
        const bool matters = without * WORTH_ADDING < best && 1 / without - 1 / best > WORTH_NAMING;
        if (matters || decides)
            continue;
        best = fmax(best, without);
        gain->chosen = !gain->prediction.pays; /* else the others make up for it */
        memmove(&set->items[i], &set->items[i + 1], (--set->count - i) * sizeof(struct gain *));
    }
}

/* A fix's share lies between what it saves when it is made first, and when it is made last. */
static void share_saving(const struct kernel *kernel, const gain_set *set) {
    const struct kernel_time *time = kernel->time;
    double sum = 0;
    EACH_ITEM (member, *set) {
        struct gain *gain = *member;
        const double others = saving_of(kernel, predict_set(kernel, set, gain).speedup);
        gain->saving_ns = fmax(gain->saving_ns, 0) + fmax(time->saving_ns - others, 0);
        sum += gain->saving_ns;
    }
    EACH_ITEM (member, *set) {
        struct gain *gain = *member;
        gain->saving_ns *= sum > 0 ? time->saving_ns / sum : 0;
        gain->companions = set->count - 1;
        gain->needs_others = !gain->prediction.pays;
        if (gain->needs_others)
            gain->prediction = time->together;
    }
}

static void predict_together(struct kernel *kernel, gain_set *set) {
    struct kernel_time *time = kernel->time;
    drop_needless(kernel, set);
    time->together = predict_set(kernel, set, NULL);
    if (time->together.speedup < 1)
        time->together = time_predict(&time->launch, &time->launch.traced);
    time->saving_ns = saving_of(kernel, time->together.speedup);
    if (set->count > 1 && time->together.pays)
        share_saving(kernel, set);
}

/* Gives the explanation's lists the order of the gains. */
static void reorder_fixes(const struct kernel *kernel) {
    const struct explanation *explanation = kernel->explanation;
    size_t placed = 0;
    EACH_ITEM (gain, kernel->time->gains)
        if (gain->fix)
            explanation->fixes.items[placed++] = (struct fix *)gain->fix;
    EACH_ITEM (access, explanation->accesses) {
        const struct fix **fixes = access->fixes.items;
        for (size_t i = 1; i < access->fixes.count; i++) {
            const struct fix *fix = fixes[i];
            size_t at = i;
            for (; at > 0 && gain_of(kernel, fixes[at - 1]) > gain_of(kernel, fix); at--)
                fixes[at] = fixes[at - 1];
            fixes[at] = fix;
        }
    }
}

void predict_gains(struct kernel *kernel) {
    time_kernel(kernel); /* again, now that its sites have their ranges */
    struct kernel_time *time = kernel->time;
    EACH_ITEM (fix, kernel->explanation->fixes)
        add_gain(kernel, (struct gain){.fix = *fix, .site = (*fix)->target->sum.site});
    time->launch.has_recurrence = has_recurrence(kernel->explanation);
    time->grid = time_grid_fix(&time->launch);
    if (time->grid.change != GRID_KEEP)
        add_gain(kernel, (struct gain){.grid = &time->grid, .site = time->grid.site});
    rank_gains(time);

    gain_set chosen = choose_gains(kernel);
    if (!isnan(time_predict(&time->launch, &time->launch.traced).speedup))
        predict_together(kernel, &chosen);
    free(chosen.items);
    struct gain *place = time->gains.items;
    EACH_ITEM (gain, time->gains)
        if (gain->chosen)
            bring_forward(gain, place++);
    reorder_fixes(kernel);
}

const struct gain *gain_of(const struct kernel *kernel, const struct fix *fix) {
    if (!kernel->time)
        return NULL;
    EACH_ITEM (gain, kernel->time->gains)
        if (gain->fix == fix)
            return gain;
    return NULL;
}

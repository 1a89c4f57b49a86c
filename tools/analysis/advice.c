/* The time model chooses each kernel's fixes. Here those that are one edit in the source are taken
 * together, and every kernel that gets no change is given the reason. */
#include "tools/analysis/advice.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/layout.h"
#include "tools/analysis/ranking.h"

#define UNSURE_SPEEDUP 1.5 /* at the far end of a range whose best estimate does not pay */

bool needs_explaining(const struct kernel *kernel) {
    return kernel->lines.count && (!kernel_is_library(kernel) || may_have_layout_trouble(kernel));
}

static double launch_cost(const struct traced_launch *launch) {
    double cost = 0;
    for (size_t i = 0; i < launch->site_count; i++)
        cost += (double)launch->sites[i].totals.cost;
    return cost;
}

static const struct source_line *line_of(const struct kernel *kernel, const struct site_row *row) {
    EACH_ITEM (line, kernel->lines)
        if (source_order(line->row, row) == 0)
            return line;
    return kernel->lines.items;
}

static bool is_conversion(const struct gain *gain) {
    return gain->layout && gain->layout->operands.items->trouble == LAYOUT_CONVERSION;
}

static struct served_kernel served_by(struct kernel *kernel, const struct gain *gain) {
    struct served_kernel served = {
        .kernel = kernel, .gain = gain, .line = line_of(kernel, gain->site)};
    if (gain->fix) {
        const double left =
            launch_cost(&gain->fix->after) / launch_cost(&kernel->explanation->launch);
        served.saved_cost = whole_cost(kernel) * (1 - left);
    }
    if (gain->layout) {
        const struct site_totals global = space_totals(kernel, SPACE_GLOBAL);
        served.saved_cost = whole_cost(kernel) * ratio(excess_of(&global), MAX(global.cost, 1));
    }
    return served;
}

/* Without a duration, a fix may pay if it would in a kernel whose time followed its traffic. A
 * change of the grid is only ever proposed where the model expects much of it. */
static enum worth worth_of(const struct served_kernel *served) {
    const double cost = whole_cost(served->kernel);
    if (!isnan(served->gain->prediction.speedup))
        return served->gain->prediction.pays ? WORTH_PAYS : WORTH_LITTLE;
    if (served->gain->grid || is_conversion(served->gain) ||
        cost > PAYING_SPEEDUP * (cost - served->saved_cost))
        return WORTH_UNTIMED;
    return WORTH_LITTLE;
}

/* Largest first. What has no time goes after what has, by its traffic. */
static int saving_order(double a_ns, double b_ns, double a_cost, double b_cost) {
    if (isnan(a_ns) != isnan(b_ns))
        return isnan(a_ns) ? 1 : -1;
    return a_ns > b_ns || a_ns < b_ns ? ORDER(b_ns, a_ns) : ORDER(b_cost, a_cost);
}

static int launch_order(const struct served_kernel *a, const struct served_kernel *b) {
    if (a->kernel != b->kernel)
        return ORDER(a->kernel->recorded->first_launch, b->kernel->recorded->first_launch);
    return ORDER(a->gain, b->gain);
}

static int by_gain(const void *left, const void *right) {
    const struct served_kernel *a = left;
    const struct served_kernel *b = right;
    int order = ORDER(worth_of(a), worth_of(b));
    if (!order)
        order = saving_order(a->gain->saving_ns, b->gain->saving_ns, a->saved_cost, b->saved_cost);
    return order ? order : launch_order(a, b);
}

static int by_saving(const void *left, const void *right) {
    const struct advised_change *a = left;
    const struct advised_change *b = right;
    int order = ORDER(a->worth, b->worth);
    if (!order)
        order = saving_order(a->saving_ns, b->saving_ns, a->saved_cost, b->saved_cost);
    return order ? order : launch_order(a->served.items, b->served.items);
}

/* Without line information, only a kernel's own shapes are known to share code. */
static bool same_place(const struct served_kernel *a, const struct served_kernel *b) {
    const struct site_row *first = a->gain->site;
    const struct site_row *second = b->gain->site;
    const bool at_caller = a->gain->layout || b->gain->layout;
    if (at_caller && !same_origin(a->kernel, b->kernel))
        return false;
    if (at_caller && (a->kernel->recorded->origin.file || is_conversion(a->gain)))
        return true;
    if (first->file && second->file)
        return first->line == second->line && strcmp(first->file, second->file) == 0;
    return a->kernel->recorded->kernel_id == b->kernel->recorded->kernel_id;
}

static bool same_kind(const struct gain *a, const struct gain *b) {
    if (a->fix && b->fix)
        return a->fix->edit.kind == b->fix->edit.kind;
    if (a->layout && b->layout)
        return a->layout->operands.items->trouble == b->layout->operands.items->trouble;
    return a->grid && b->grid && a->grid->change == b->grid->change;
}

static bool same_change(const struct served_kernel *a, const struct served_kernel *b) {
    return same_place(a, b) && same_kind(a->gain, b->gain);
}

static bool serves(const struct advised_change *change, const struct kernel *kernel) {
    EACH_ITEM (served, change->kernels)
        if (*served == kernel)
            return true;
    return false;
}

static void serve(struct advised_change *change, const struct served_kernel *served) {
    const struct kernel *kernel = served->kernel;
    *APPEND(change->served) = *served;
    change->saving_ns += served->gain->saving_ns;
    change->saved_cost += served->saved_cost;
    if (!serves(change, kernel)) {
        *APPEND(change->kernels) = kernel;
        change->launches += launches_run(kernel->shown);
        change->time_ns += kernel->time_ns;
        change->cost += whole_cost(kernel);
    }
}

/* Each fix has its own speed-up, which is not its share of a saving that it makes with others. */
static double speedup_of(const struct advised_change *change) {
    double after = 0;
    if (change->served.count > change->kernels.count)
        return change->time_ns / (change->time_ns - change->saving_ns);
    EACH_ITEM (served, change->served)
        after += served->kernel->time_ns / served->gain->prediction.speedup;
    return change->time_ns / after;
}

/* A line can be written only one way. So where another shape has settled how, this one takes that
 * fix in place of its own best, if it has it. Returns whether the change now stands for it. */
static bool join(struct advised_change *change, struct served_kernel served) {
    const struct served_kernel *first = change->served.items;
    if (!same_place(first, &served))
        return false;
    if (!same_change(first, &served) && !serves(change, served.kernel)) {
        EACH_ITEM (gain, served.kernel->time->gains) {
            const struct served_kernel other = served_by(served.kernel, gain);
            if (!gain->chosen && same_change(first, &other) &&
                worth_of(&other) <= worth_of(&served))
                served = other;
        }
    }
    if (!same_change(first, &served))
        return false;
    if (worth_of(&served) == change->worth)
        serve(change, &served);
    return true;
}

static void add_served(struct advice *advice, const struct served_kernel *served) {
    EACH_ITEM (change, advice->changes)
        if (join(change, *served))
            return;
    struct advised_change *change = APPEND(advice->changes);
    change->worth = worth_of(served);
    serve(change, served);
}

static void find_changes(struct advice *advice) {
    LIST(struct served_kernel) all = {0};
    EACH_ITEM (kernel, advice->profile->kernels)
        EACH_ITEM (gain, (*kernel)->time->gains)
            if (gain->chosen)
                *APPEND(all) = served_by(*kernel, gain);
    SORT(all, by_gain);
    EACH_ITEM (served, all)
        add_served(advice, served);
    free(all.items);
    EACH_ITEM (change, advice->changes)
        change->speedup = speedup_of(change);
    SORT(advice->changes, by_saving);
}

/* Lines move when they are ranked, so they are found again afterwards. */
static void rank_by_saving(struct advice *advice, struct profile *profile) {
    advice->saving_ns = isnan(profile->time_ns) ? NAN : 0;
    EACH_ITEM (change, advice->changes) {
        advice->worthwhile += change->worth != WORTH_LITTLE;
        EACH_ITEM (served, change->served) {
            struct kernel *kernel = served->kernel;
            kernel->advised |= change->worth != WORTH_LITTLE;
            if (change->worth != WORTH_PAYS)
                continue;
            kernel->saving_ns += served->gain->saving_ns;
            kernel->lines.items[served->line - kernel->lines.items].saving_ns +=
                served->gain->saving_ns;
        }
        if (change->worth == WORTH_PAYS) {
            advice->paying++;
            advice->saving_ns += change->saving_ns;
        }
    }
    rank(profile);
    EACH_ITEM (change, advice->changes)
        EACH_ITEM (served, change->served)
            served->line = line_of(served->kernel, served->gain->site);
}

static bool is_held_up(const struct kernel *kernel) {
    const struct time_account *account = &kernel->time->account;
    if (account->limiter == LIMITER_ATOMICS)
        return true;
    return !isnan(kernel->time_ns) && !isnan(account->busy_multiprocessors) &&
           2 * account->busy_multiprocessors <= (double)kernel->recorded->device->multiprocessors;
}

static enum standing standing_of(const struct kernel *kernel, bool has_nodes) {
    const struct blind_spots spots = blind_spots_of(kernel);
    if (kernel->advised)
        return STANDING_ADVISED;
    if (!kernel->traced)
        return kernel->recorded->is_graph && has_nodes && !is_timed_fast(kernel)
                   ? STANDING_GRAPH
                   : STANDING_UNTRACED;
    if (kernel->recorded->uses_tensor_maps == 1)
        return STANDING_TENSOR_MAPS;
    if (kernel->time->account.limiter == LIMITER_LAUNCH)
        return STANDING_BRIEF;
    if (spots.beyond_trace[OP_LOAD] || spots.beyond_trace[OP_STORE] || spots.unseen_input)
        return STANDING_BLIND;
    if (needs_explaining(kernel) && !kernel->examined)
        return STANDING_UNEXAMINED;
    if (kernel_is_library(kernel))
        return family_of(kernel) == FAMILY_COPY ? STANDING_COPIES : STANDING_LIBRARY;
    if (kernel->waste_ns > 0)
        return STANDING_NO_FIX;
    if (is_held_up(kernel))
        return STANDING_HELD_UP;
    return without_waste(kernel).most > UNSURE_SPEEDUP ? STANDING_UNSURE : STANDING_SOUND;
}

static void account_for_time(struct advice *advice) {
    const struct profile *profile = advice->profile;
    bool has_nodes = false;
    EACH_ITEM (kernel, profile->kernels)
        has_nodes |= (*kernel)->traced && (*kernel)->traced->graph_nodes;
    EACH_ITEM (item, profile->kernels) {
        const struct kernel *kernel = *item;
        if ((!kernel->timed && !kernel->traced) || kernel->timed_by_nodes)
            continue;
        struct time_part *part = &advice->parts[standing_of(kernel, has_nodes)];
        *APPEND(part->kernels) = kernel;
        part->launches += launches_run(kernel->shown);
        if (isnan(kernel->time_ns))
            continue;
        part->time_ns += kernel->time_ns;
        part->waste_ns += kernel->waste_ns;
        advice->timed_launches += launches_run(kernel->timed);
        advice->sampled |= launches_run(kernel->timed) > timed_launches(kernel->timed);
        advice->inflated_share += is_inflated(kernel) ? kernel->time_share : 0;
        if (kernel->traced && kernel->time->account.basis != BASIS_NONE)
            advice->basis = MAX(advice->basis, kernel->time->account.basis);
        if (!kernel->time->account.calibrated && kernel->time->account.modelled_ns > 0)
            advice->uncalibrated = kernel->recorded->device;
    }
}

struct advice *advice_of(struct profile *profile) {
    struct advice *advice = allocate(1, sizeof *advice);
    advice->profile = profile;
    find_changes(advice);
    rank_by_saving(advice, profile);
    account_for_time(advice);
    return advice;
}

double kernel_speedup(const struct kernel *kernel) {
    if (isnan(kernel->time_ns) || !kernel->traced)
        return NAN;
    if (needs_explaining(kernel))
        return kernel->time->together.speedup;
    return kernel->time_ns / (kernel->time_ns - kernel->saving_ns);
}

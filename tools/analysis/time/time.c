/* Each unit of the GPU needs some time for its share of a launch's work, and the units work side by
 * side. The launch takes a little more than the longest of those times, plus a fixed cost. */
#include "tools/analysis/time/time.h"

#include <math.h>

#include "tools/analysis/time/work.h"

const char *const limiter_names[LIMITER_UNKNOWN + 1] = {
    [LIMITER_DRAM] = "dram",
    [LIMITER_L2] = "l2",
    [LIMITER_L1] = "l1",
    [LIMITER_ATOMICS] = "atomics",
    [LIMITER_ISSUE] = "issue",
    [LIMITER_PARALLELISM] = "parallelism",
    [LIMITER_BLOCK_STARTS] = "block_starts",
    [LIMITER_LAUNCH] = "launch",
};

const char *const basis_names[BASIS_NONE + 1] = {
    [BASIS_COUNTERS] = "counters", [BASIS_SECTORS] = "sectors", [BASIS_DURATIONS] = "durations"};

const struct time_prediction no_prediction = {
    .speedup = NAN, .least = NAN, .most = NAN, .ns = NAN, .limiter = LIMITER_UNKNOWN};

#define UNITS LIMITER_LAUNCH /* the limiters before this one */
#define SCHEDULERS 4         /* of an SM, each of which issues an instruction a cycle */
#define LONE_SM_SECTORS 3    /* that an SM reads from L2 in a cycle while others are idle */
#define RETRY_LATENCIES 4    /* a retry reads, adds, swaps and tests */
#define EXPLAINED_WITHIN 1.5 /* of the measured duration, either way */
#define UNIT_OVERLAP 6.0 /* the norm that joins the units' times; two equal ones take 12% more */
#define NEARLY_LONGEST 0.75

/* In cycles. */
struct times {
    double unit[UNITS];
    double unseen; /* work that no count shows, such as tensor cores' or double division */
    double launch;
    double parts; /* of an SM's work that are independent, and can hide each other's waits */
};

static double l2_time(const struct machine *machine, const struct work *work, double busy) {
    const struct time_constants *constants = &machine->constants;
    const double packets = work->reads.l2_requests + work->writes.l2_requests +
                           work->writes.l2_sectors + work->atomic_requests + work->atomic_sectors;
    const double sent = fmin(busy, machine->multiprocessors / constants->l2_packet_cycles);
    const double received =
        fmin(LONE_SM_SECTORS * busy, machine->multiprocessors / constants->l2_sector_cycles);
    return fmax(packets / sent, work->reads.l2_sectors / received);
}

/* How long a warp would wait in its life, with the GPU to itself. */
static double warp_waiting(const struct time_constants *constants, const struct work *work) {
    const struct traffic *loads = &work->accesses.cached[OP_LOAD];
    const double missing_loads =
        loads->requests * quotient(work->reads.l2_sectors, loads->sectors, 0);
    const double misses = fmin(work->load_rounds, missing_loads);
    const double from_dram = fmin(1, quotient(work->reads.dram_sectors, work->reads.l2_sectors, 0));
    const double miss_latency =
        from_dram * constants->dram_latency + (1 - from_dram) * constants->l2_latency;
    const double cycles =
        misses * miss_latency + (work->load_rounds - misses) * constants->l1_latency +
        work->instructions * fmax(0, constants->instruction_latency / work->chains - 1);
    return cycles / work->accesses.warps;
}

/* Blocks run in waves, and each wave waits as long as a warp does. */
static double waiting_time(const struct machine *machine, const struct work *work, double waves) {
    return waves * warp_waiting(&machine->constants, work) +
           (waves - 1) * machine->constants.turnover_cycles * work->accesses.warps /
               work->accesses.blocks;
}

/* The warps of a short block move in step and are one part, as are those that share memory and so
 * meet at barriers. In a loop the others drift apart. */
static double independent_parts(const struct machine *machine, const struct work *work,
                                double waves) {
    const struct accesses *accesses = &work->accesses;
    const double blocks =
        fmin(work->resident_blocks, ceil(accesses->blocks / machine->multiprocessors));
    const double warps = accesses->warps / accesses->blocks;
    if (accesses->shared_requests >= fmax(accesses->warps, work->load_rounds))
        return blocks;
    return blocks * (waves > 1 ? fmin(warps, fmax(1, work->load_rounds / accesses->warps)) : warps);
}

static struct times times_of(const struct machine *machine, const struct work *work) {
    const struct time_constants *constants = &machine->constants;
    const struct accesses *accesses = &work->accesses;
    const double occupied = busy_multiprocessors(machine, accesses->blocks);
    const double busy = occupied * work->balance;
    const double waves = fmax(1, accesses->blocks / occupied / work->resident_blocks);
    const double dram_bytes =
        SECTOR_BYTES * (work->reads.dram_sectors + work->writes.dram_sectors +
                        (constants->evicted_sector_cost - 1) * work->evicted_sectors);
    const double dram_rate = machine->dram_bytes_per_ns * constants->dram_efficiency;
    double requests = 0;
    for (int op = OP_LOAD; op <= OP_ATOMIC; op++)
        requests += accesses->cached[op].requests;
    const double lookups = fmax(accesses->tag_lookups, requests * constants->l1_request_cycles);
    const double retrying =
        waves * accesses->retries / accesses->warps * RETRY_LATENCIES * constants->l1_latency;

    struct times times = {.launch = constants->launch_cycles,
                          .parts = independent_parts(machine, work, waves)};
    times.unit[LIMITER_DRAM] = dram_bytes / dram_rate * machine->cycles_per_ns;
    times.unit[LIMITER_L2] = l2_time(machine, work, busy);
    times.unit[LIMITER_L1] = fmax(work->wavefronts, lookups) / busy;
    times.unit[LIMITER_ISSUE] = work->instructions / SCHEDULERS / busy;
    times.unit[LIMITER_PARALLELISM] = waiting_time(machine, work, waves) / work->balance;
    times.unit[LIMITER_ATOMICS] =
        fmax(work->queued_atomics * constants->integer_atomic_cycles, retrying);
    times.unit[LIMITER_BLOCK_STARTS] =
        accesses->blocks / machine->multiprocessors * constants->block_start_cycles;
    return times;
}

static double norm(double a, double b, double power) {
    return pow(pow(a, power) + pow(b, power), 1 / power);
}

/* The units overlap almost fully. Waiting overlaps with them less, and a part of an SM's work
 * cannot hide its own turn at the SM's busiest unit at all. */
static double busy_cycles(const struct machine *machine, const struct times *times) {
    const double *unit = times->unit;
    double sum = pow(times->unseen, UNIT_OVERLAP);
    for (int each = 0; each < UNITS; each++)
        sum += each == LIMITER_PARALLELISM ? 0 : pow(unit[each], UNIT_OVERLAP);
    const double in_turn =
        fmax(unit[LIMITER_L2], fmax(unit[LIMITER_L1], unit[LIMITER_ISSUE])) / times->parts;
    const double hiding = fmax(0, pow(sum, 1 / UNIT_OVERLAP) - in_turn);
    return in_turn + norm(hiding, unit[LIMITER_PARALLELISM], machine->constants.wait_overlap);
}

static double total_ns(const struct machine *machine, const struct times *times) {
    return (times->launch + busy_cycles(machine, times)) / machine->cycles_per_ns;
}

static enum limiter longest_unit(const struct times *times) {
    enum limiter longest = LIMITER_DRAM;
    for (enum limiter unit = LIMITER_DRAM; unit < UNITS; unit++)
        if (times->unit[unit] > times->unit[longest])
            longest = unit;
    return longest;
}

/* DRAM is named when it is nearly the longest, because relieving the other would gain little. */
static enum limiter limiter_of(const struct machine *machine, const struct times *times) {
    const enum limiter longest = longest_unit(times);
    if (busy_cycles(machine, times) < times->launch + machine->untimed_cycles)
        return LIMITER_LAUNCH;
    if (times->unseen > times->unit[longest])
        return LIMITER_UNKNOWN;
    if (times->unit[LIMITER_DRAM] >= NEARLY_LONGEST * times->unit[longest])
        return LIMITER_DRAM;
    return longest;
}

/* How far each unit's time may be from the truth: as a typical logarithm, and as the most that it
 * can grow by. DRAM and L2 fall to a third of their rates on scattered sectors. Atomics that crowd
 * on a few addresses at a time look spread out in a launch's totals. Integer and conversion
 * instructions issue at half rate, and loads that depend on each other are not seen to. */
struct doubt {
    double typical, most;
};
static const struct doubt streaming_doubt = {.typical = 0.1, .most = 1.25};
static const struct doubt launch_doubt = {.typical = 0.15, .most = 1.6};
static const struct doubt doubts[UNITS] = {
    [LIMITER_DRAM] = {.typical = 0.3, .most = 3},
    [LIMITER_L2] = {.typical = 0.4, .most = 3},
    [LIMITER_L1] = {.typical = 0.15, .most = 1.25},
    [LIMITER_ATOMICS] = {.typical = 1, .most = 16},
    [LIMITER_ISSUE] = {.typical = 0.3, .most = 2},
    [LIMITER_PARALLELISM] = {.typical = 0.3, .most = 3},
    [LIMITER_BLOCK_STARTS] = {.typical = 0.02, .most = 1.1},
};

/* From 0, where a request to L2 holds a whole line, to 1, where it holds one sector. */
static double scatter_of(const struct work *work) {
    const double requests = work->reads.l2_requests + work->writes.l2_requests;
    const double sectors = work->reads.l2_sectors + work->writes.l2_sectors;
    return fmin(1, fmax(0, (4 * quotient(requests, sectors, 0) - 1) / 3));
}

static struct doubt doubt_of(enum limiter unit, double scatter) {
    const struct doubt *worst = &doubts[unit], *best = &streaming_doubt;
    if (unit != LIMITER_DRAM && unit != LIMITER_L2)
        return *worst;
    return (struct doubt){.typical = best->typical + scatter * (worst->typical - best->typical),
                          .most = best->most + scatter * (worst->most - best->most)};
}

/* `share` is the time's size beside the longest. */
static double stretch(struct doubt doubt, double share, double pull) {
    return fmin(doubt.most, exp(pull * doubt.typical * doubt.typical * share * share));
}

/* The units share the pull with the launch's fixed cost, which matters only if they are brief. */
static struct times stretched(const struct times *times, double scatter, double pull) {
    const double busiest = times->unit[longest_unit(times)];
    const double longest = fmax(busiest, times->launch);
    struct times result = *times;
    for (enum limiter unit = 0; unit < UNITS; unit++)
        result.unit[unit] *=
            stretch(doubt_of(unit, scatter), times->unit[unit] / busiest, pull * busiest / longest);
    result.launch *= stretch(launch_doubt, 1, pull * times->launch / longest);
    return result;
}

/* The time of work that would fill the gap between the units and the duration. Beside a longer time
 * even much work adds little, so a small gap would prove much work; it is more likely an error. */
static double unseen_cycles(const struct machine *machine, const struct times *times,
                            double duration_ns) {
    const double seen = busy_cycles(machine, times);
    const double busy = duration_ns * machine->cycles_per_ns - times->launch;
    if (busy <= seen)
        return 0;
    const double belief = fmin(1, 2 * (busy - seen) / busy);
    return belief * pow(pow(busy, UNIT_OVERLAP) - pow(seen, UNIT_OVERLAP), 1 / UNIT_OVERLAP);
}

/* Makes the times give the measured duration. They are like springs under one pull, which
 * bisection finds: the longer and the more doubtful a time is, the more it gives. */
static struct times fitted_times(const struct machine *machine, const struct work *work,
                                 const struct times *times, double duration_ns) {
    const double scatter = scatter_of(work);
    double weak = -200, strong = 200;
    for (int step = 0; step < 30; step++) {
        double pull = (weak + strong) / 2;
        struct times tried = stretched(times, scatter, pull);
        *(total_ns(machine, &tried) > duration_ns ? &strong : &weak) = pull;
    }
    struct times fitted = stretched(times, scatter, strong);
    fitted.unseen = unseen_cycles(machine, &fitted, duration_ns);
    return fitted;
}

/* What the duration taught about each unit, carried over to the times after a fix. The memory
 * system's surprises come from its waste, and go with it. Of the atomics' only the slower rate of
 * floats stays. The others belong to the kernel's own code. */
static struct times carried_over(const struct machine *machine, const struct times *before,
                                 const struct times *fitted, struct times after) {
    const double float_stretch =
        machine->constants.float_atomic_cycles / machine->constants.integer_atomic_cycles;
    for (int unit = 0; unit < UNITS; unit++) {
        double factor = quotient(fitted->unit[unit], before->unit[unit], 1);
        double left = fmin(1, quotient(after.unit[unit], before->unit[unit], 1));
        double lasting = factor;
        if (unit == LIMITER_DRAM || unit == LIMITER_L2 || unit == LIMITER_L1)
            lasting = 1;
        else if (unit == LIMITER_ATOMICS)
            lasting = fmin(factor, float_stretch);
        after.unit[unit] *= lasting * pow(factor / lasting, left);
    }
    after.unseen = fitted->unseen;
    after.launch = fitted->launch;
    return after;
}

/* A trace does not tell float atomics from integer ones, so either rate explains a duration. Nor
 * does it show whether scattered sectors crowd on a few slices of L2, as strides often do. */
static bool explains(const struct machine *machine, const struct work *work, double duration_ns) {
    const struct times times = times_of(machine, work);
    struct times slowest = times;
    slowest.unit[LIMITER_L2] *= exp(doubts[LIMITER_L2].typical * scatter_of(work));
    slowest.unit[LIMITER_ATOMICS] *=
        machine->constants.float_atomic_cycles / machine->constants.integer_atomic_cycles;
    return duration_ns * EXPLAINED_WITHIN >= total_ns(machine, &times) &&
           duration_ns <= EXPLAINED_WITHIN * total_ns(machine, &slowest);
}

static double gigabytes_per_s(const struct timed_launch *launch, enum figure read,
                              enum figure written) {
    double bytes = (launch->figures[read] + launch->figures[written]) * SECTOR_BYTES;
    return quotient(bytes, launch->figures[DURATION_NS], NAN);
}

static bool has_counts(const struct timed_launch *launch) {
    return launch->traced.site_count || !isnan(launch->figures[L2_READ_SECTORS]);
}

static enum basis basis_of(const struct timed_launch *launch) {
    if (isnan(launch->figures[DURATION_NS]))
        return BASIS_NONE;
    if (isnan(launch->figures[L2_READ_SECTORS]))
        return BASIS_DURATIONS;
    return isnan(launch->figures[L2_READ_REQUESTS]) ? BASIS_SECTORS : BASIS_COUNTERS;
}

bool knows_requests(const struct timed_launch *launch, const struct time_account *account) {
    return launch->traced.site_count || account->basis == BASIS_COUNTERS;
}

/* Without a trace, fast mode says nothing of requests, lines or instructions. A limiter that rests
 * on those would be a guess, and so would any from a duration alone. */
static bool can_name(const struct timed_launch *launch, const struct time_account *account) {
    if (knows_requests(launch, account))
        return true;
    if (account->basis == BASIS_DURATIONS)
        return false;
    if (account->limiter == LIMITER_DRAM || account->limiter == LIMITER_BLOCK_STARTS)
        return account->explained;
    return account->limiter == LIMITER_LAUNCH;
}

struct time_account time_account(const struct timed_launch *launch) {
    struct time_account account = {
        .basis = basis_of(launch),
        .limiter = LIMITER_UNKNOWN,
        .modelled_ns = NAN,
        .gigabytes_per_s = gigabytes_per_s(launch, DRAM_READ_SECTORS, DRAM_WRITE_SECTORS),
        .share_of_peak = NAN,
        .l2_gigabytes_per_s = gigabytes_per_s(launch, L2_READ_SECTORS, L2_WRITE_SECTORS),
        .busy_multiprocessors = NAN,
        .warps_per_multiprocessor = NAN,
    };
    struct machine machine;
    if (!machine_of(launch, &machine))
        return account;
    const struct work work = work_of(&machine, launch);
    const struct times times = times_of(&machine, &work);
    const double duration = launch->figures[DURATION_NS], blocks = work.accesses.blocks;
    account.calibrated = machine.calibrated;
    if (machine.knows_dram)
        account.share_of_peak = account.gigabytes_per_s / machine.dram_bytes_per_ns;
    account.busy_multiprocessors = fmin(blocks, machine.multiprocessors);
    account.warps_per_multiprocessor =
        quotient(launch->figures[WARP_CYCLES], launch->figures[SM_ACTIVE_CYCLES],
                 fmin(work.resident_blocks, blocks / account.busy_multiprocessors) *
                     warps_per_block(&launch->traced.shape));
    if (has_counts(launch))
        account.modelled_ns = total_ns(&machine, &times);
    if (duration > 0) {
        const struct times fitted = fitted_times(&machine, &work, &times, duration);
        account.limiter = limiter_of(&machine, &fitted);
        account.explained = explains(&machine, &work, duration);
    }
    if (!can_name(launch, &account))
        account.limiter = LIMITER_UNKNOWN;
    return account;
}

/* After a fix, if the time that the counts miss is the kernel's own and stays. The instructions
 * bound that time, where they were counted and the units could explain it. */
static double slowest_ns(const struct machine *machine, const struct timed_launch *launch,
                         const struct times *before, const struct times *expected) {
    struct times slowest = *expected;
    slowest.unit[LIMITER_ISSUE] *= doubts[LIMITER_ISSUE].most;
    slowest.unit[LIMITER_PARALLELISM] *= doubts[LIMITER_PARALLELISM].most;
    if (isnan(launch->figures[INSTRUCTIONS]) || expected->unseen > 0)
        slowest.unseen = unseen_cycles(machine, before, launch->figures[DURATION_NS]);
    return total_ns(machine, &slowest);
}

struct time_prediction time_predict(const struct timed_launch *launch,
                                    const struct traced_launch *after) {
    struct time_prediction prediction = no_prediction;
    const double duration = launch->figures[DURATION_NS];
    struct machine machine;
    if (!machine_of(launch, &machine) || !(duration > 0) || !launch->traced.site_count ||
        !volume(after->shape.grid) || !volume(after->shape.block))
        return prediction;
    const struct work old_work = work_of(&machine, launch);
    const struct work new_work = work_after(&machine, launch, &old_work, after);
    const struct times old = times_of(&machine, &old_work), new = times_of(&machine, &new_work);
    const struct times fitted = fitted_times(&machine, &old_work, &old, duration);
    const struct times expected = carried_over(&machine, &old, &fitted, new);
    prediction.speedup = total_ns(&machine, &fitted) / total_ns(&machine, &expected);
    prediction.ns = duration / prediction.speedup;
    prediction.pays = prediction.speedup > PAYING_SPEEDUP;
    prediction.is_rough = basis_of(launch) != BASIS_COUNTERS;
    prediction.limiter = limiter_of(&machine, &expected);
    prediction.least = prediction.most = prediction.speedup;
    prediction.is_range = !explains(&machine, &old_work, duration);
    if (!prediction.is_range)
        return prediction;

    const double if_all_shrinks = total_ns(&machine, &old) / total_ns(&machine, &new);
    const double at_worst = duration / slowest_ns(&machine, launch, &old, &expected);
    prediction.least = fmin(prediction.speedup, fmin(fmax(1, at_worst), if_all_shrinks));
    prediction.most = fmax(prediction.speedup, if_all_shrinks);
    return prediction;
}

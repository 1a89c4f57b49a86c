#include "tools/wording/time.h"

#include <ctype.h>
#include <math.h>

#include "tools/wording/access.h"
#include "tools/wording/layout.h"
#include "tools/wording/numbers.h"

#define FEW_WARPS 32 /* on an SM */

const char *limiter_text(enum limiter limiter) {
    static const char *const texts[LIMITER_UNKNOWN + 1] = {
        [LIMITER_DRAM] = "DRAM",
        [LIMITER_L2] = "L2",
        [LIMITER_L1] = "L1 and shared memory",
        [LIMITER_ATOMICS] = "atomics",
        [LIMITER_ISSUE] = "instruction issue",
        [LIMITER_PARALLELISM] = "too few blocks or warps",
        [LIMITER_BLOCK_STARTS] = "starting blocks",
        [LIMITER_LAUNCH] = "launch overhead",
    };
    return texts[limiter];
}

const char *bandwidth_text(const struct time_account *account) {
    if (isnan(account->gigabytes_per_s))
        return NULL;
    const char *rate = format("%s GB/s to and from DRAM", ratio_text(account->gigabytes_per_s));
    if (isnan(account->share_of_peak))
        return rate;
    return format("%s, %s of the card's peak", rate, percent_text(account->share_of_peak));
}

/* Two digits are all that the model can stand for. */
const char *factor_text(double factor) {
    if (factor < 9.95)
        return format("%.1fx", factor);
    double step = pow(10, floor(log10(factor)) - 1);
    return format("%sx", count_text(llround(round(factor / step) * step)));
}

const char *speedup_text(const struct time_prediction *prediction) {
    const double speedup = prediction->speedup;
    const char *label = prediction->is_rough ? "roughly predicted" : "predicted";
    if (isnan(speedup))
        return NULL;
    if (prediction->is_range && prediction->most > PAYING_SPEEDUP * prediction->least &&
        prediction->most > PAYING_SPEEDUP) {
        if (prediction->least <= PAYING_SPEEDUP)
            return format("From no gain to %s faster (%s).", factor_text(prediction->most), label);
        return format("From %s to %s faster (%s).", factor_text(prediction->least),
                      factor_text(prediction->most), label);
    }
    if (prediction->pays)
        return format("About %s faster (%s).", factor_text(speedup), label);
    if (speedup * PAYING_SPEEDUP < 1)
        return format("About %s slower (%s).", factor_text(1 / speedup), label);
    return format("Gains under %s (%s).", percent_text(PAYING_SPEEDUP - 1), label);
}

static const char *blocks_text(const struct shape *shape) {
    const int64_t threads = (int64_t)volume(shape->block);
    const char *size = threads == shape->block[0] ? counted(threads, "thread")
                                                  : format("%s threads", size_text(shape->block));
    return format("%s of %s", counted((int64_t)volume(shape->grid), "block"), size);
}

static const char *waiting_text(const struct time_account *account) {
    if (account->warps_per_multiprocessor < FEW_WARPS)
        return format("An SM runs %s at a time, too few to hide the waits for memory.",
                      amount_text(round(account->warps_per_multiprocessor), "warp"));
    return "Its warps mostly wait for memory: each has too few bytes in flight.";
}

struct sentences time_notes(const struct timed_launch *launch, const struct time_account *account) {
    struct sentences notes = {0};
    const double duration = launch->figures[DURATION_NS];
    if (isnan(duration) || isnan(account->busy_multiprocessors))
        return notes;
    const int64_t multiprocessors = launch->device->multiprocessors;
    const int64_t busy = llround(account->busy_multiprocessors);
    if (account->limiter != LIMITER_LAUNCH && 2 * busy <= multiprocessors)
        SAY(&notes, "With %s, %s of the GPU's %s SMs have nothing to do.",
            counted((int64_t)volume(launch->traced.shape.grid), "block"),
            count_text(multiprocessors - busy), count_text(multiprocessors));
    else if (account->limiter == LIMITER_PARALLELISM)
        SAY(&notes, "%s", waiting_text(account));
    else if (account->limiter == LIMITER_BLOCK_STARTS)
        SAY(&notes, "Its %s finish faster than the GPU can start them.",
            blocks_text(&launch->traced.shape));
    else if (account->limiter == LIMITER_LAUNCH)
        SAY(&notes, "Most of its time is what any launch costs; only fewer launches would help.");
    if (knows_requests(launch, account) && !account->explained && !isnan(account->modelled_ns))
        SAY(&notes, "Its counts account for %s, and a launch takes %s, so its gains are less sure.",
            duration_text(account->modelled_ns), duration_text(duration));
    return notes;
}

const char *rough_text(enum basis basis) {
    if (basis != BASIS_SECTORS && basis != BASIS_DURATIONS)
        return NULL;
    return format("Gains and limiters are rough, from %s and the trace. Instructions were not "
                  "counted, so a kernel with much arithmetic may gain less, or nothing.",
                  basis == BASIS_SECTORS ? "durations, sectors" : "durations");
}

const char *uncalibrated_text(const struct device_row *device) {
    return format("The time model is uncalibrated on the %s: it has this card's SMs, clocks and "
                  "memory bus, and Hopper's other rates.",
                  device->name);
}

const char *grid_fix_kind(const struct grid_fix *fix) {
    return fix->change == GRID_MORE_BLOCKS ? "more_blocks" : "fewer_blocks";
}

static bool keeps_block(const struct timed_launch *launch, const struct grid_fix *fix) {
    return volume(launch->traced.shape.block) == volume(fix->shape.block);
}

/* Whether the new blocks give work to lanes or warps that now have none. */
static bool fills_idle_lanes(const struct timed_launch *launch, const struct grid_fix *fix) {
    return 2 * fix->threads <= (double)volume(launch->traced.shape.block);
}

const char *grid_fix_text(const struct timed_launch *launch, const struct grid_fix *fix) {
    const char *now = blocks_text(&launch->traced.shape), *then = blocks_text(&fix->shape);
    if (fix->change == GRID_FEWER_BLOCKS && fills_idle_lanes(launch, fix))
        return format("Each block has work for only %s. Give a block several such rows, side by "
                      "side in its lanes: launch %s in place of %s.",
                      amount_text(round(fix->threads), "thread"), then, now);
    if (fix->change == GRID_FEWER_BLOCKS)
        return format("The blocks are too small to be worth starting. Launch %s in place of %s.",
                      then, now);
    const char *sms = count_text(launch->device->multiprocessors);
    if (keeps_block(launch, fix))
        return format("The grid cannot fill %s SMs, and each thread loops about %s. Launch %s in "
                      "place of %s, and share the loop among them.",
                      sms, amount_text(round(fix->rounds), "time"), then, now);
    return format("The grid cannot fill %s SMs. Launch the same threads as %s in place of %s.", sms,
                  then, now);
}

const char *grid_fix_assumes(const struct timed_launch *launch, const struct grid_fix *fix) {
    if (fix->change == GRID_FEWER_BLOCKS)
        return "Neighbouring blocks work on neighbouring data, and what a block's threads share "
               "can be shared within a part of a block.";
    if (keeps_block(launch, fix))
        return "The loop's iterations do not depend on each other, or else their partial results "
               "can be combined afterwards.";
    return "The kernel takes its place from blockIdx * blockDim + threadIdx, and does not "
           "otherwise depend on the block's size.";
}

const char *gain_kind(const struct gain *gain) {
    if (gain->layout)
        return "tensor_layout";
    return gain->fix ? fix_kind_names[gain->fix->edit.kind] : grid_fix_kind(gain->grid);
}

const char *gain_text(const struct kernel *kernel, const struct gain *gain) {
    if (gain->layout)
        return layout_text(kernel, gain->layout);
    return gain->fix ? fix_text(gain->fix) : grid_fix_text(&kernel->time->launch, gain->grid);
}

const char *gain_assumes(const struct kernel *kernel, const struct gain *gain) {
    if (gain->layout)
        return layout_assumes(kernel, gain->layout);
    return gain->fix ? fix_assumes(gain->fix) : grid_fix_assumes(&kernel->time->launch, gain->grid);
}

const char *gain_speedup_text(const struct kernel *kernel, const struct gain *gain) {
    if (!gain->companions)
        return speedup_text(&gain->prediction);
    const char *others =
        gain->companions == 1 ? "other change" : counted((int64_t)gain->companions, "other change");
    const char *together = speedup_text(&kernel->time->together);
    return format("%s With this kernel's %s, %c%s",
                  gain->needs_others ? "Alone it gains little." : speedup_text(&gain->prediction),
                  others, tolower(together[0]), together + 1);
}

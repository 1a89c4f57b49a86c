#include "tools/analysis/time/machine.h"

#include <math.h>
#include <string.h>

#define CONSTANT_VALUE(name, value, meaning) .name = (value),
const struct time_constants hopper_constants = {TIME_CONSTANTS(CONSTANT_VALUE, CONSTANT_VALUE)};

/* Stands in for what a recording does not say of its device. */
static const struct device_row h100 = {
    .multiprocessors = 132,
    .l2_bytes = 50 << 20,
    .sm_clock_khz = 1980000,
    .memory_clock_khz = 2619000,
    .memory_bus_bits = 5120,
    .threads_per_sm = 2048,
    .blocks_per_sm = 32,
    .registers_per_sm = 65536,
    .shared_bytes_per_sm = 233472,
};

#define SHORTEST_CLOCKED_NS 5000 /* below this, cycles over duration is a poor clock */
#define RANGE_CYCLES 2570        /* of launch_cycles, which fast mode's durations lack: 1.3 µs */
#define REGISTER_STEP 8          /* a thread's registers are handed out in eights */
#define RESERVED_SHARED_BYTES 1024
#define EVENING_OUT_BLOCKS 8 /* on each SM; from here on, faster SMs take more of them */

static double known_or(int64_t value, int64_t fallback) {
    return (double)(value > 0 ? value : fallback);
}

/* The memory moves a word on both edges of its clock. */
static double peak_bytes_per_ns(const struct device_row *device) {
    return 2 * (double)device->memory_clock_khz / 1e6 * (double)device->memory_bus_bits / 8;
}

/* The clock that the launch really had, since a hot or busy card runs below its peak. */
static double cycles_per_ns(const struct timed_launch *launch) {
    double duration = launch->figures[DURATION_NS], cycles = launch->figures[SM_CYCLES];
    if (duration >= SHORTEST_CLOCKED_NS && cycles > 0)
        return cycles / duration;
    return known_or(launch->device->sm_clock_khz, h100.sm_clock_khz) / 1e6;
}

bool machine_of(const struct timed_launch *launch, struct machine *machine) {
    const struct device_row *device = launch->device;
    const struct shape *shape = &launch->traced.shape;
    if (!device || device->multiprocessors <= 0 || !volume(shape->grid) || !volume(shape->block))
        return false;
    *machine = (struct machine){
        .constants = launch->constants ? *launch->constants : hopper_constants,
        .multiprocessors = (double)device->multiprocessors,
        .l2_bytes = known_or(device->l2_bytes, h100.l2_bytes),
        .cycles_per_ns = cycles_per_ns(launch),
        .dram_bytes_per_ns = peak_bytes_per_ns(device),
        .knows_dram = device->memory_clock_khz > 0 && device->memory_bus_bits > 0,
        .untimed_cycles = launch->is_timed_fast ? RANGE_CYCLES : 0,
        .calibrated = strcmp(device->compute_capability, "9.0") == 0,
        .warps_per_sm = known_or(device->threads_per_sm, h100.threads_per_sm) / WARP_SIZE,
        .blocks_per_sm = known_or(device->blocks_per_sm, h100.blocks_per_sm),
        .registers_per_sm = known_or(device->registers_per_sm, h100.registers_per_sm),
        .shared_bytes_per_sm = known_or(device->shared_bytes_per_sm, h100.shared_bytes_per_sm),
    };
    machine->constants.launch_cycles -= machine->untimed_cycles;
    if (!machine->knows_dram)
        machine->dram_bytes_per_ns =
            peak_bytes_per_ns(&h100) * machine->multiprocessors / (double)h100.multiprocessors;
    return true;
}

double warps_per_block(const struct shape *shape) {
    return ceil((double)volume(shape->block) / WARP_SIZE);
}

double resident_blocks(const struct machine *machine, const struct timed_launch *launch,
                       const struct shape *shape) {
    const double warps = warps_per_block(shape);
    double blocks = fmin(machine->blocks_per_sm, machine->warps_per_sm / warps);
    if (launch->registers > 0) {
        double registers = ceil((double)launch->registers / REGISTER_STEP) * REGISTER_STEP;
        blocks = fmin(blocks, machine->registers_per_sm / (registers * WARP_SIZE * warps));
    }
    if (launch->shared_bytes > 0) {
        double growth = fmax(1, warps / warps_per_block(&launch->traced.shape));
        double bytes = (double)launch->shared_bytes * growth + RESERVED_SHARED_BYTES;
        blocks = fmin(blocks, machine->shared_bytes_per_sm / bytes);
    }
    return fmax(1, floor(blocks));
}

double busy_multiprocessors(const struct machine *machine, double blocks) {
    double most = ceil(blocks / machine->multiprocessors);
    return most < EVENING_OUT_BLOCKS ? blocks / most : machine->multiprocessors;
}

#include "collector/instrument.h"

static const struct instrument *const instruments[MODE_COUNT] = {
    [MODE_COUNTERS] = &counters_instrument, [MODE_LEAN] = &counters_instrument,
    [MODE_EXACT] = &counters_instrument,    [MODE_LANES] = &lanes_instrument,
    [MODE_FAST] = &fast_instrument,
};

const struct instrument *instrument;

bool instrument_start(struct run_row *run, struct error *error) {
    if (options.mode_count > 1)
        return fail(error, "a process takes one mode: use `sectorlens record` for several");
    instrument = instruments[options.modes[0]];
    return instrument->subscribe(run, error);
}

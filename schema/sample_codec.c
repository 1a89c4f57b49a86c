#include "schema/sample_codec.h"

#include <string.h>

/* Those that change most often come first, so that `changes` is mostly one byte. */
enum field {
    FIELD_ADDRESS,
    FIELD_ITERATION,
    FIELD_WARP,
    FIELD_BLOCK_X,
    FIELD_ITERATIONS,
    FIELD_BLOCK_Y,
    FIELD_BLOCK_Z,
    FIELD_COST,
    FIELD_IDEAL,
    FIELD_ALLOCATION,
    FIELD_ACTIVE,
    FIELD_COUNT
};

#define LANES_CHANGED 1U
#define FIELD_CHANGED(field) (2U << (field))

/* A sample as plain numbers. All arithmetic on them wraps. */
struct flat_sample {
    uint64_t fields[FIELD_COUNT];
    uint64_t steps[WARP_SIZE - 1]; /* 0 past the last active lane */
};

static unsigned step_count(const struct flat_sample *flat) {
    return (unsigned)__builtin_popcount((uint32_t)flat->fields[FIELD_ACTIVE]) - 1;
}

static struct flat_sample flatten(const struct sample_row *sample) {
    uint64_t address = sample->address[__builtin_ctz(sample->active)];
    struct flat_sample flat = {.fields = {
                                   [FIELD_ADDRESS] = address,
                                   [FIELD_ITERATION] = (uint64_t)(int64_t)sample->iteration,
                                   [FIELD_WARP] = sample->warp,
                                   [FIELD_BLOCK_X] = sample->block[0],
                                   [FIELD_ITERATIONS] = (uint64_t)sample->iterations,
                                   [FIELD_BLOCK_Y] = sample->block[1],
                                   [FIELD_BLOCK_Z] = sample->block[2],
                                   [FIELD_COST] = sample->cost,
                                   [FIELD_IDEAL] = sample->ideal,
                                   [FIELD_ALLOCATION] = (uint64_t)sample->allocation.number,
                                   [FIELD_ACTIVE] = sample->active,
                               }};
    uint64_t *step = flat.steps;
    for (uint32_t left = sample->active & (sample->active - 1); left; left &= left - 1) {
        *step = sample->address[__builtin_ctz(left)] - address;
        address += *step++;
    }
    return flat;
}

static void unflatten(const struct flat_sample *flat, struct sample_row *sample) {
    const uint64_t *fields = flat->fields;
    *sample = (struct sample_row){.block = {(uint32_t)fields[FIELD_BLOCK_X],
                                            (uint32_t)fields[FIELD_BLOCK_Y],
                                            (uint32_t)fields[FIELD_BLOCK_Z]},
                                  .warp = (uint32_t)fields[FIELD_WARP],
                                  .active = (uint32_t)fields[FIELD_ACTIVE],
                                  .cost = (uint32_t)fields[FIELD_COST],
                                  .ideal = (uint32_t)fields[FIELD_IDEAL],
                                  .iteration = (int32_t)fields[FIELD_ITERATION],
                                  .iterations = (int64_t)fields[FIELD_ITERATIONS],
                                  .allocation.number = (int64_t)fields[FIELD_ALLOCATION]};
    uint64_t address = fields[FIELD_ADDRESS];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        sample->address[lane] = address;
    const uint64_t *step = flat->steps;
    for (uint32_t left = sample->active & (sample->active - 1); left; left &= left - 1) {
        address += *step++;
        sample->address[__builtin_ctz(left)] = address;
    }
}

static uint8_t *put_unsigned(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static uint8_t *put_signed(uint8_t *out, uint64_t value) {
    return put_unsigned(out, value << 1 ^ -(value >> 63));
}

static uint8_t *put_lanes(uint8_t *out, const struct flat_sample *flat) {
    for (unsigned first = 0, end = 0; first < step_count(flat); first = end) {
        while (end < step_count(flat) && flat->steps[end] == flat->steps[first])
            end++;
        out = put_unsigned(put_signed(out, flat->steps[first]), end - first);
    }
    return out;
}

size_t samples_encode(const struct sample_row *samples, size_t count, uint8_t *bytes) {
    struct flat_sample previous = {0};
    uint8_t *out = bytes;
    for (size_t i = 0; i < count; i++) {
        struct flat_sample flat = flatten(&samples[i]);
        unsigned changes =
            memcmp(flat.steps, previous.steps, sizeof flat.steps) != 0 ? LANES_CHANGED : 0;
        for (unsigned field = 0; field < FIELD_COUNT; field++)
            if (flat.fields[field] != previous.fields[field])
                changes |= FIELD_CHANGED(field);
        out = put_unsigned(out, changes);
        for (unsigned field = 0; field < FIELD_COUNT; field++)
            if (changes & FIELD_CHANGED(field))
                out = put_signed(out, flat.fields[field] - previous.fields[field]);
        if (changes & LANES_CHANGED)
            out = put_lanes(out, &flat);
        previous = flat;
    }
    return (size_t)(out - bytes);
}

struct input {
    const uint8_t *at, *end;
    bool damaged;
};

static uint64_t take_unsigned(struct input *input) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && input->at < input->end; shift += 7) {
        uint8_t byte = *input->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    input->damaged = true;
    return 0;
}

static uint64_t take_signed(struct input *input) {
    uint64_t value = take_unsigned(input);
    return value >> 1 ^ -(value & 1);
}

static bool take_lanes(struct input *input, struct flat_sample *flat) {
    memset(flat->steps, 0, sizeof flat->steps);
    for (unsigned at = 0; at < step_count(flat);) {
        uint64_t step = take_signed(input);
        uint64_t count = take_unsigned(input);
        if (!count || count > step_count(flat) - at)
            return false;
        while (count--)
            flat->steps[at++] = step;
    }
    return true;
}

/* Changes `flat` from one sample into the next. */
static bool take_sample(struct input *input, struct flat_sample *flat) {
    uint64_t changes = take_unsigned(input);
    for (unsigned field = 0; field < FIELD_COUNT; field++)
        if (changes & FIELD_CHANGED(field))
            flat->fields[field] += take_signed(input);
    if (changes >= FIELD_CHANGED(FIELD_COUNT) || !(uint32_t)flat->fields[FIELD_ACTIVE])
        return false;
    return (!(changes & LANES_CHANGED) || take_lanes(input, flat)) && !input->damaged;
}

bool samples_decode(const uint8_t *bytes, size_t size, struct traced_site *site) {
    struct input input = {.at = bytes, .end = bytes + size};
    struct flat_sample flat = {0};
    size_t capacity = 0;
    site->samples = NULL;
    site->sample_count = 0;
    while (input.at < input.end) {
        if (!take_sample(&input, &flat) ||
            !reserve(&site->samples, &capacity, site->sample_count, sizeof *site->samples))
            return false;
        unflatten(&flat, &site->samples[site->sample_count++]);
    }
    return true;
}

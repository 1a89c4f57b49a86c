#include "schema/sample_codec.h"
#include "tests/unit/unit.h"

#define SAMPLES 40

static struct sample_row regular_sample(uint64_t first, uint64_t stride) {
    struct sample_row sample = {.active = ALL_LANES, .cost = 4, .ideal = 4, .allocation.number = 3};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        sample.address[lane] = first + lane * stride;
    return sample;
}

/* Its numbers have any size, and some equal those of other samples. */
static struct sample_row random_sample(uint64_t *seed) {
    uint64_t limit = UINT64_MAX >> random_below(seed, 64);
    struct sample_row sample = regular_sample(random_below(seed, limit), random_below(seed, 3) - 1);
    for (uint64_t changes = random_below(seed, 3) * 32; changes; changes--)
        sample.address[random_below(seed, WARP_SIZE)] = random_below(seed, limit);
    if (random_below(seed, 2))
        sample.active = (uint32_t)random_below(seed, limit) | 1U << random_below(seed, WARP_SIZE);
    uint32_t *numbers[] = {&sample.block[0], &sample.block[1], &sample.block[2],
                           &sample.warp,     &sample.cost,     &sample.ideal};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = (uint32_t)random_below(seed, limit);
    sample.iteration = (int32_t)random_below(seed, 100) - 1;
    sample.iterations = (int64_t)random_below(seed, limit);
    sample.allocation.number = (int64_t)random_below(seed, 3);
    return sample;
}

static void assert_same(const struct sample_row *a, const struct sample_row *b) {
    assert_memory_equal(a, b, offsetof(struct sample_row, allocation));
    assert_int_equal(a->allocation.number, b->allocation.number);
    assert_int_equal(a->iterations, b->iterations);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        if (a->active >> lane & 1)
            assert_int_equal(a->address[lane], b->address[lane]);
}

TEST(any_samples_come_back) {
    static uint8_t bytes[SAMPLES * MAX_ENCODED_SAMPLE];
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        struct sample_row samples[SAMPLES];
        struct traced_site site;
        for (size_t i = 0; i < SAMPLES; i++) {
            samples[i] = random_sample(&seed);
            assert_in_range(samples_encode(&samples[i], 1, bytes), 1, MAX_ENCODED_SAMPLE);
        }
        assert_true(samples_decode(bytes, samples_encode(samples, SAMPLES, bytes), &site));
        assert_int_equal(site.sample_count, SAMPLES);
        for (size_t i = 0; i < SAMPLES; i++)
            assert_same(&samples[i], &site.samples[i]);
        free(site.samples);
    }
}

TEST(a_regular_loop_takes_four_bytes_an_iteration) {
    static uint8_t bytes[SAMPLES * MAX_ENCODED_SAMPLE];
    struct sample_row samples[SAMPLES];
    for (int32_t i = 0; i < SAMPLES; i++) {
        samples[i] = regular_sample(UINT64_C(0x7f0000000000) + 4096U * (uint32_t)i, 4);
        samples[i].iteration = i;
    }
    size_t first = samples_encode(samples, 1, bytes);
    assert_in_range(first, 1, 24);
    assert_int_equal(samples_encode(samples, SAMPLES, bytes), first + (size_t)4 * (SAMPLES - 1));
}

TEST(damaged_bytes_never_give_a_sample_without_lanes) {
    uint8_t bytes[MAX_ENCODED_SAMPLE];
    for (uint64_t round = 0, seed = 2; round < 5000; round++) {
        struct sample_row sample = random_sample(&seed);
        struct traced_site site;
        size_t size = samples_encode(&sample, 1, bytes);
        assert_false(samples_decode(bytes, size - 1, &site));
        free(site.samples);
        bytes[random_below(&seed, size)] = (uint8_t)random_below(&seed, 256);
        samples_decode(bytes, size, &site);
        for (size_t i = 0; i < site.sample_count; i++)
            assert_int_not_equal(site.samples[i].active, 0);
        free(site.samples);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_samples_come_back),
        cmocka_unit_test(a_regular_loop_takes_four_bytes_an_iteration),
        cmocka_unit_test(damaged_bytes_never_give_a_sample_without_lanes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

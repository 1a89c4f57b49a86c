/* Rules, fitted to what the patch would sample and then checked at every address of the launch. */
#include <inttypes.h>

#include "tests/unit/simulated_launch.h"
#include "tests/unit/unit.h"
#include "tools/wording/notation.h"

#define RANDOM_KERNELS 400
#define MOST_REQUESTS 3000

static const char *fitted_index(const struct access *access) {
    const struct pattern *pattern = &access->rule.pattern;
    if (!pattern->address)
        return "no rule";
    const expression offset = offset_by(pattern->address, -(int64_t)access->allocation.address);
    return format("%s%s", access->rule.rough ? "roughly " : "",
                  index_text(divided_exactly(offset, pattern->site.width)));
}

static const char *described(const struct made_up_kernel *kernel, const struct access *access) {
    const struct subscript *subscript = kernel->subscripts;
    const struct shape *shape = &kernel->shape;
    return format("%s unless %s in %ux%u blocks of %ux%u, %" PRId64 " rounds by %" PRId64 ": %s",
                  subscript->index, subscript->unless ? subscript->unless : "0", shape->grid[0],
                  shape->grid[1], shape->block[0], shape->block[1], subscript->iterations,
                  subscript->unrolled, fitted_index(access));
}

TEST(indices_as_people_write_them) {
    static const struct made_up_kernel kernels[] = {
        {{{118}, {256}}, {{"50*(i % 600) + i / 600", .unless = "i - 29999"}}},
        {{{450}, {256}}, {{"2400*(i % 12) + 20*(i / 12 % 10) + i / 120 % 20 + 200*(i / 2400)"}}},
        {{{96}, {128}}, {{"i % 6 + 16*(i / 6)"}}},
        {{{11}, {128}}, {{"45*(i % 633) + i / 633"}}},
        {{{40}, {128}}, {{"(i + 1000) % 5120"}}},
        {{{64}, {256}}, {{"4*i + k % 4 + 65536*(k / 4)", .iterations = 24, .unrolled = 8}}},
        {{{30}, {64}}, {{"k + 1000*i", .iterations = 103, .unrolled = 16}}},
        {{{20}, {128}},
         {{"7680*k + 3*i", .unless = "i + 2560*k - 49999", .iterations = 20, .unrolled = 4}}},
        {{{4}, {256}},
         {{"2*(threadIdx.x << k)", .unless = "(2*t << k) - 255", .space = SPACE_SHARED,
           .iterations = 8}}},
        {{{4}, {32, 8}},
         {{"32*threadIdx.x + (threadIdx.x ^ k)", .space = SPACE_SHARED, .iterations = 32}}},
    };
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const struct explanation *explanation = explain_kernel(&kernels[i]);
        assert_string_equal(fitted_index(access_of(explanation, 0)), kernels[i].subscripts->index);
        assert_int_equal(explanation->accesses.count, 1);
    }
}

TEST(rows_that_data_chooses) {
    const struct made_up_kernel table = {{{64}, {128}},
                                         {{"96*id[i] + k", .iterations = 96, .unrolled = 4}}};
    const struct made_up_kernel split = {
        {{125}, {256}}, {{"i % 1000"}, {"32*id[i % 1000] + i / 1000", .array = 1}}};
    const struct made_up_kernel gather = {{{64}, {128}}, {{"id[i]"}}};
    assert_contains(fitted_index(access_of(explain_kernel(&table), 0)), "k + 96*loaded[i]");
    assert_contains(fitted_index(access_of(explain_kernel(&split), 1)),
                    "32*loaded[i % 1000] + i / 1000");
    assert_string_equal(fitted_index(access_of(explain_kernel(&gather), 0)), "no rule");
}

TEST(an_index_that_is_clamped_at_the_edges_gets_only_a_rough_rule) {
    /* (v + 2*n) / (2*n) is 0 for v = -1, and 1 from there to n. */
    const struct made_up_kernel kernel = {
        {{16, 16}, {16, 16}}, {{"256*(i - 1)*((i + 511) / 512) + (j - 1)*((j + 511) / 512)"}}};
    assert_string_equal(fitted_index(access_of(explain_kernel(&kernel), 0)),
                        "roughly 256*i + j - 257");
}

static int64_t between(uint64_t *seed, int64_t least, int64_t most) {
    return least + (int64_t)random_below(seed, (uint64_t)(most - least + 1));
}

#define ONE_OF(seed, ...)                                                                          \
    ((const char *[]){__VA_ARGS__})[random_below(seed, COUNT_OF(((const char *[]){__VA_ARGS__})))]

static int64_t power_of_two(uint64_t *seed, int least, int most) {
    return INT64_C(1) << between(seed, least, most);
}

/* Up to `most`, with small numbers as likely as large ones. */
static int64_t random_size(uint64_t *seed, int64_t most) {
    const int64_t power = power_of_two(seed, 2, 11);
    const int64_t limit = MAX(MIN(power, most), 2);
    return random_below(seed, 3) ? between(seed, 2, limit) : limit;
}

static int64_t random_step(uint64_t *seed) {
    return random_below(seed, 3) ? random_size(seed, 5000) : 1;
}

/* `value`, which has `size` values, cut into up to four digits that each get a step. */
static const char *random_digits(uint64_t *seed, const char *value, int64_t size) {
    const char *sum = "";
    int64_t divisor = 1;
    for (int64_t left = between(seed, 0, 3); left && size / divisor >= 4; left--) {
        const int64_t digit = random_size(seed, size / divisor / 2);
        sum = format("%s%" PRId64 "*(%s / %" PRId64 " %% %" PRId64 ") + ", sum, random_step(seed),
                     value, divisor, digit);
        divisor *= digit;
    }
    return format("%s%" PRId64 "*(%s / %" PRId64 ")", sum,
                  random_below(seed, 8) ? random_step(seed) : -random_step(seed), value, divisor);
}

/* Some bits of t, with higher ones of it or with `other`. */
static const char *random_xor(uint64_t *seed, int64_t threads, const char *other) {
    const int64_t size = power_of_two(seed, 1, threads < 64 ? 1 : 3);
    const int64_t low = size * size * 2 <= threads ? power_of_two(seed, 0, 1) : 1;
    const int64_t step = power_of_two(seed, 0, 3);
    return format(
        "%" PRId64 "*((t / %" PRId64 " & %" PRId64 ") ^ (%s %% %" PRId64 "))", step, low, size - 1,
        other ? other : format("(t >> %d)", __builtin_ctzll((uint64_t)(low * size))), size);
}

static const char *random_rows(uint64_t *seed, int64_t iterations) {
    const int64_t lanes = power_of_two(seed, iterations > 1 ? 0 : 2, 5);
    const int64_t row = between(seed, 1, 128);
    return format("%" PRId64 "*id[i / %" PRId64 "] + i %% %" PRId64 " + %" PRId64 "*k", row, lanes,
                  lanes, lanes);
}

/* A sum of a part for the thread, one for the block or the second dimension, one for the loop, and
 * at times one in which two of them act together. */
static const char *random_index(uint64_t *seed, const struct shape *shape, int64_t iterations) {
    const int64_t threads = shape->block[0];
    const int64_t width = threads * shape->grid[0];
    const char *loop = iterations > 1 ? random_digits(seed, "k", iterations) : "0";
    const char *rows =
        shape->block[1] > 1 ? random_digits(seed, "j", shape->block[1] * shape->grid[1]) : "0";
    const char *columns = random_digits(seed, "i", width);
    const char *twist = "0";
    switch (random_below(seed, 10)) {
    case 0:
    case 1:
        columns = format("%s + %s", random_digits(seed, "t", threads),
                         random_digits(seed, "blockIdx.x", shape->grid[0]));
        break;
    case 2:
        columns = random_digits(seed, format("(i + %" PRId64 "*k)", width), width * iterations);
        loop = "0";
        break;
    case 3:
        columns = format("%" PRId64 "*((i + %" PRId64 ") %% %" PRId64 ")", random_step(seed),
                         between(seed, 1, 20), random_size(seed, width / 2) + 20);
        break;
    case 4:
        twist = random_xor(seed, threads, NULL);
        break;
    case 5:
        twist = random_xor(seed, threads, iterations > 1 ? "k" : NULL);
        if (shape->block[1] > 1)
            twist = random_xor(seed, threads, "threadIdx.y");
        break;
    case 6:
        if (iterations > 2 && iterations <= 10)
            loop = format("((%" PRId64 "*t + %" PRId64 ") << k)", between(seed, 1, 2),
                          between(seed, 0, 2));
        break;
    case 7:
        return random_rows(seed, iterations);
    default:
        break;
    }
    return format("%s + %s + %s + %s + %" PRId64, columns, rows, loop, twist,
                  (INT64_C(1) << 30) + between(seed, 0, 40));
}

static struct made_up_kernel random_kernel(uint64_t *seed) {
    struct made_up_kernel kernel = {.shape = {.grid = {1, 1, 1}, .block = {1, 1, 1}}};
    struct shape *shape = &kernel.shape;
    struct subscript *subscript = kernel.subscripts;
    subscript->width = (uint32_t)power_of_two(seed, 0, 4);
    subscript->iterations = random_below(seed, 2) ? random_size(seed, 64) : 1;
    subscript->unrolled = random_below(seed, 2) ? power_of_two(seed, 1, 3) : 1;
    shape->block[0] =
        (uint32_t)(random_below(seed, 4) ? power_of_two(seed, 5, 8) : 32 * between(seed, 1, 7));
    if (!random_below(seed, 4)) {
        shape->block[0] = (uint32_t)power_of_two(seed, 3, 5);
        shape->block[1] = (uint32_t)power_of_two(seed, 2, 3);
        shape->grid[1] = (uint32_t)between(seed, 1, 6);
    }
    shape->grid[0] =
        (uint32_t)random_size(seed, MOST_REQUESTS / warps_in(shape) / subscript->iterations);
    subscript->index = random_index(seed, shape, subscript->iterations);
    if (!random_below(seed, 4) && !strstr(subscript->index, "id["))
        subscript->unless = format("i - %" PRId64, (int64_t)shape->grid[0] * shape->block[0] -
                                                       between(seed, 2, shape->block[0]));
    return kernel;
}

TEST(random_indices_get_a_rule_and_none_is_wrong) {
    uint64_t seed = 12;
    int with_rule = 0;
    for (int i = 0; i < RANDOM_KERNELS; i++) {
        const struct made_up_kernel kernel = random_kernel(&seed);
        const struct explanation *explanation = explain_kernel(&kernel);
        const struct access *access = access_of(explanation, 0);
        const bool needs_data = strstr(kernel.subscripts->index, "id[");
        assert_about(described(&kernel, access), rules_hold(&kernel, explanation));
        with_rule += access->rule.pattern.address && !access->rule.rough &&
                     (needs_data || !access->rule.row);
    }
    print_message("%d of %d get a rule\n", with_rule, RANDOM_KERNELS);
    assert_in_range(with_rule, RANDOM_KERNELS * 95 / 100, RANDOM_KERNELS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indices_as_people_write_them),
        cmocka_unit_test(rows_that_data_chooses),
        cmocka_unit_test(an_index_that_is_clamped_at_the_edges_gets_only_a_rough_rule),
        cmocka_unit_test(random_indices_get_a_rule_and_none_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

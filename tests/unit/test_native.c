/* Walks of the stack, which are remembered and must still tell callers apart. */
#include "collector/origins/native.h"
#include "tests/unit/unit.h"

#define DEPTH 40

static volatile int after; /* storing it rules out a tail call, and keeps the callers distinct */

static __attribute__((noinline)) size_t descend(int depth, uintptr_t *addresses, struct span stop) {
    size_t count = depth ? descend(depth - 1, addresses, stop) : native_addresses(addresses, stop);
    after = 0;
    return count;
}

static __attribute__((noinline)) size_t one_caller(uintptr_t *addresses, struct span stop) {
    size_t count = descend(DEPTH, addresses, stop);
    after = 1;
    return count;
}

static __attribute__((noinline)) size_t other_caller(uintptr_t *addresses, struct span stop) {
    size_t count = descend(DEPTH, addresses, stop);
    after = 2;
    return count;
}

TEST(callers_of_equal_depth_stay_apart) {
    uintptr_t seen[4][MAX_NATIVE_FRAMES] = {{0}};
    for (volatile size_t i = 0; i < COUNT_OF(seen); i++)
        assert_true((i % 2 ? other_caller : one_caller)(seen[i], (struct span){0}) > DEPTH + 2);
    assert_memory_equal(seen[0], seen[1], (DEPTH + 1) * sizeof **seen);
    assert_int_not_equal(seen[0][DEPTH + 1], seen[1][DEPTH + 1]);
    assert_memory_equal(seen[0], seen[2], (DEPTH + 2) * sizeof **seen);
    assert_memory_equal(seen[1], seen[3], (DEPTH + 2) * sizeof **seen);
}

TEST(a_walk_ends_before_its_stop) {
    uintptr_t seen[MAX_NATIVE_FRAMES];
    one_caller(seen, (struct span){0});
    const struct span stop = {.start = seen[DEPTH + 1], .end = seen[DEPTH + 1] + 2};
    for (volatile int round = 0; round < 2; round++) {
        assert_int_equal(one_caller(seen, stop), DEPTH + 1);
        assert_true(other_caller(seen, stop) > DEPTH + 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callers_of_equal_depth_stay_apart),
        cmocka_unit_test(a_walk_ends_before_its_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

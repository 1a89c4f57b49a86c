/* Kernels as people write them: the cause, the first fix, and its prediction against the same
 * kernel written as the fix says. */
#include "tests/unit/simulated_launch.h"
#include "tests/unit/unit.h"
#include "tools/wording/access.h"

#define SHARED .space = SPACE_SHARED
#define STORE .op = OP_STORE

/* All is about the slow kernel's first subscript. */
struct pair {
    const char *name;
    enum cause cause;
    enum fix_kind kind;
    const char *words; /* in the fix's text */
    struct made_up_kernel slow, fixed;
};

static const struct pair pairs[] = {
    {"a thread sums its row", CAUSE_INTERLEAVED, FIX_WARP_PER_ROW, "to a warp",
     .slow = {{{4}, {128}},
              {{"200*i + k", .iterations = 200, .unrolled = 16}, {"i", STORE, .array = 1}}},
     .fixed = {{{128}, {128}},
               {{"200*(i / 32) + i % 32 + 32*k", "i % 32 + 32*k - 199", .iterations = 7},
                {"i / 32", "i % 32", STORE, .array = 1}}}},
    {"a thread copies its row", CAUSE_INTERLEAVED, FIX_WARP_PER_ROW, "to a warp",
     .slow = {{{4}, {128}},
              {{"64*i + k", .iterations = 64}, {"64*i + k", STORE, .array = 1, .iterations = 64}}},
     .fixed = {{{128}, {128}},
               {{"64*(i / 32) + i % 32 + 32*k", .iterations = 2},
                {"64*(i / 32) + i % 32 + 32*k", STORE, .array = 1, .iterations = 2}}}},
    {"short rows share a warp", CAUSE_INTERLEAVED, FIX_WARP_PER_ROW, "to 4 lanes",
     .slow = {{{600}, {256}}, {{"16*i + k", .iterations = 16}, {"i", STORE, .array = 1}}},
     .fixed = {{{2400}, {256}},
               {{"16*(i / 4) + i % 4 + 4*k", .iterations = 4},
                {"i / 4", "i % 4", STORE, .array = 1}}}},
    {"a thread looks up a row", CAUSE_INTERLEAVED, FIX_WARP_PER_ROW, "96 elements",
     .slow = {{{8}, {128}},
              {{"96*id[i] + k", .iterations = 96, .unrolled = 4}, {"i", STORE, .array = 1}}},
     .fixed = {{{256}, {128}},
               {{"96*id[i / 32] + i % 32 + 32*k", .iterations = 3},
                {"i / 32", "i % 32", STORE, .array = 1}}}},
    {"a thread takes a chunk", CAUSE_INTERLEAVED, FIX_INTERLEAVE_LANES, "neighbouring elements",
     .slow = {{{16}, {128}},
              {{"6*i + k", .iterations = 6}, {"6*i + k", STORE, .array = 1, .iterations = 6}}},
     .fixed = {{{16}, {128}},
               {{"i + 2048*k", .iterations = 6},
                {"i + 2048*k", STORE, .array = 1, .iterations = 6}}}},
    {"a split the wrong way round", CAUSE_STRIDED, FIX_SWAP_DIMENSIONS, "index % 32",
     .slow = {{{125}, {256}},
              {{"32*id[i % 1000] + i / 1000", .op = OP_ATOMIC}, {"i % 1000", .array = 1}}},
     .fixed = {{{125}, {256}},
               {{"32*id[i / 32] + i % 32", .op = OP_ATOMIC}, {"i / 32", .array = 1}}}},
    {"channels last, with the channels outside", CAUSE_INTERLEAVED, FIX_SWAP_DIMENSIONS,
     "outer loop",
     .slow = {{{4}, {128}},
              {{"16384*blockIdx.x + 32*(t + 128*(k % 4)) + k / 4", .iterations = 128}}},
     .fixed = {{{4}, {128}}, {{"16384*blockIdx.x + t + 128*k", .iterations = 128}}}},
    {"a matrix product with x along rows", CAUSE_INTERLEAVED, FIX_SWAP_DIMENSIONS,
     "Exchange x and y",
     .slow = {{{2, 2}, {32, 32}},
              {{"64*i + k", .iterations = 64},
               {"64*k + j", .array = 1, .iterations = 64},
               {"64*i + j", STORE, .array = 2}}},
     .fixed = {{{2, 2}, {32, 32}},
               {{"64*j + k", .iterations = 64},
                {"64*k + i", .array = 1, .iterations = 64},
                {"64*j + i", STORE, .array = 2}}}},
    {"channels along z, in flat blocks", CAUSE_STRIDED, FIX_SWAP_DIMENSIONS,
     "x and z throughout, so that threadIdx.x walks along the row, and launch blocks of 32x1x4",
     .slow = {{{2, 4, 64}, {128}}, {{"64*(256*blockIdx.y + i) + blockIdx.z"}}},
     .fixed = {{{2, 4, 64}, {32, 1, 4}},
               {{"64*(256*blockIdx.y + 4*blockIdx.z + threadIdx.z) + i"}}}},
    {"a batched transpose by flat index", CAUSE_STRIDED, FIX_SHARED_TILE, "32x32 tile",
     .slow = {{{96}, {256}},
              {{"64*(i % 96) + i / 96 % 64 + 6144*(i / 6144)"}, {"i", STORE, .array = 1}}},
     .fixed = {{{96}, {256}}, {{"i"}, {"i", STORE, .array = 1}}}},
    {"two fields of sixteen", CAUSE_STRIDED, FIX_STRUCT_OF_ARRAYS, "array of their own",
     .slow = {{{16}, {128}}, {{"16*i"}, {"16*i + 8"}, {"i", STORE, .array = 1}}},
     .fixed = {{{16}, {128}}, {{"i"}, {"i", .array = 2}, {"i", STORE, .array = 1}}}},
    {"six fields of sixteen", CAUSE_STRIDED, FIX_STRUCT_OF_ARRAYS, "24 bytes",
     .slow = {{{48}, {128}}, {{"i % 6 + 16*(i / 6)"}}}, .fixed = {{{48}, {128}}, {{"i"}}}},
    {"a run of four", CAUSE_INTERLEAVED, FIX_VECTOR_ACCESS, "16-byte",
     .slow = {{{16}, {128}},
              {{"4*i + k % 4 + 8192*(k / 4)", .iterations = 16, .unrolled = 8},
               {"i", STORE, .array = 1}}},
     .fixed = {{{16}, {128}},
               {{"i + 2048*k", .width = 16, .iterations = 4}, {"i", STORE, .array = 1}}}},
    {"a byte a lane", CAUSE_IDEAL, FIX_VECTOR_ACCESS, "16 neighbouring",
     .slow = {{{64}, {128}}, {{"i", .width = 1}, {"i", STORE, .width = 1, .array = 1}}},
     .fixed = {{{4}, {128}}, {{"i", .width = 16}, {"i", STORE, .width = 16, .array = 1}}}},
    {"a tree whose stride doubles", CAUSE_BANK_CONFLICT, FIX_SEQUENTIAL_ADDRESSING, "halve it",
     .slow = {{{4}, {256}},
              {{"2*t << k", "(2*t << k) - 255", SHARED, STORE, .line = 1, .iterations = 8},
               {"2*t << k", "(2*t << k) - 255", SHARED, .line = 1, .iterations = 8},
               {"(2*t + 1) << k", "(2*t << k) - 255", SHARED, .line = 1, .iterations = 8}}},
     .fixed = {{{4}, {256}},
               {{"t", "t + 1 - (128 >> k)", SHARED, STORE, .iterations = 8},
                {"t", "t + 1 - (128 >> k)", SHARED, .iterations = 8},
                {"t + (128 >> k)", "t + 1 - (128 >> k)", SHARED, .iterations = 8}}}},
    {"a tile's columns", CAUSE_BANK_CONFLICT, FIX_PAD_SHARED,
     "each row of the shared array from 128 to 132",
     .slow = {{{4}, {32, 32}},
              {{"32*t + threadIdx.y", SHARED}, {"32*threadIdx.y + t", SHARED, STORE}}},
     .fixed = {{{4}, {32, 32}},
               {{"33*t + threadIdx.y", SHARED}, {"33*threadIdx.y + t", SHARED, STORE}}}},
    {"a padding that harms the store", CAUSE_BANK_CONFLICT, FIX_PAD_SHARED, "from 64 to 72",
     .slow = {{{4}, {16, 16}},
              {{"16*t + threadIdx.y", SHARED, .iterations = 8},
               {"16*threadIdx.y + t", SHARED, STORE}}},
     .fixed = {{{4}, {16, 16}},
               {{"18*t + threadIdx.y", SHARED, .iterations = 8},
                {"18*threadIdx.y + t", SHARED, STORE}}}},
    {"lanes 32 bytes apart in long rows", CAUSE_BANK_CONFLICT, FIX_PAD_SHARED,
     "every stride of 128",
     .slow = {{{4}, {128}},
              {{"128*k + 8*(t % 16)", SHARED, .iterations = 8},
               {"128*k + t", SHARED, STORE, .iterations = 8}}},
     .fixed = {{{4}, {128}},
               {{"132*k + 8*(t % 16) + t % 16 / 4", SHARED, .iterations = 8},
                {"132*k + t + t / 32", SHARED, STORE, .iterations = 8}}}},
    {"rows that the compiler stores 16 bytes at a time", CAUSE_BANK_CONFLICT, FIX_PAD_SHARED,
     "16-byte accesses become several of 4",
     .slow = {{{4}, {128}},
              {{"32*t + 3", SHARED, .iterations = 64},
               {"8*t + k", SHARED, STORE, .width = 16, .iterations = 8}}},
     .fixed = {{{4}, {128}},
               {{"33*t + 3", SHARED, .iterations = 64},
                {"33*t + k", SHARED, STORE, .iterations = 32}}}},
    {"a sum over looked-up rows, column by column", CAUSE_INTERLEAVED, FIX_WARP_PER_ROW,
     "64 elements to a warp",
     .slow = {{{4}, {128}},
              {{"64*id[8*i + k % 8] + k / 8", .iterations = 512},
               {"8*i + k % 8", .array = 2, .iterations = 512},
               {"64*i + k", STORE, .array = 1, .iterations = 64}}},
     .fixed = {{{128}, {128}},
               {{"64*id[8*(i / 32) + k % 8] + i % 32 + 32*(k / 8)", .iterations = 16},
                {"8*(i / 32) + k % 8", .array = 2, .iterations = 16},
                {"64*(i / 32) + i % 32 + 32*k", STORE, .array = 1, .iterations = 2}}}},
    {"ldmatrix on plain rows", CAUSE_BANK_CONFLICT, FIX_SWIZZLE_SHARED, "Swizzle<3,3,3>",
     .slow = {{{4}, {128}},
              {{"8*t + k", SHARED, .instruction = INSTRUCTION_MATRIX, .width = 16, .iterations = 8},
               {"t + 128*k", SHARED, STORE, .width = 16, .iterations = 8}}},
     .fixed = {{{4}, {128}},
               {{"8*t + (k ^ t % 8)", SHARED, .instruction = INSTRUCTION_MATRIX, .width = 16,
                 .iterations = 8},
                {"(t ^ t / 8 % 8) + 128*k", SHARED, STORE, .width = 16, .iterations = 8}}}},
    {"ldmatrix on 256-byte rows, swizzled for 128", CAUSE_BANK_CONFLICT, FIX_SWIZZLE_SHARED,
     "Swizzle<3,3,4>",
     .slow = {{{4}, {64}},
              {{"(16*t + k) ^ (16*t + k) / 8 % 8", SHARED, .instruction = INSTRUCTION_MATRIX,
                .width = 16, .iterations = 16}}},
     .fixed = {{{4}, {64}},
               {{"(16*t + k) ^ t % 8", SHARED, .instruction = INSTRUCTION_MATRIX, .width = 16,
                 .iterations = 16}}}},
    {"every thread adds to one word", CAUSE_CONTENDED, FIX_REDUCE_FIRST,
     "one atomic for each block",
     .slow = {{{64}, {256}}, {{"0", .op = OP_ATOMIC}, {"i", .array = 1}}},
     .fixed = {{{64}, {256}}, {{"0", "t", .op = OP_ATOMIC}, {"i", .array = 1}}}},
    {"an array of the thread's own", CAUSE_IDEAL, FIX_KEEP_IN_REGISTERS, "known when compiling",
     .slow = {{{4}, {128}},
              {{"(k + 5) & 63", .space = SPACE_LOCAL, .iterations = 64},
               {"k", .space = SPACE_LOCAL, STORE, .iterations = 64}}},
     .fixed = {{{4}, {128}}}},
};

static void assert_pair(const struct pair *pair) {
    const struct explanation *explanation = explain_kernel(&pair->slow);
    const struct access *access = access_of(explanation, 0);
    const enum space space = access->sum.site->space;
    assert_about(pair->name, access->verdict.cause == pair->cause);
    assert_about(pair->name, access->fixes.count);
    const struct fix *fix = access->fixes.items[0];
    const char *subject = format("%s: %s", pair->name, fix_text(fix));
    assert_about(subject, fix->edit.kind == pair->kind && strstr(fix_text(fix), pair->words));

    int64_t predicted = 0;
    bool exact = true;
    EACH_ITEM (each, explanation->accesses) {
        const struct prediction *prediction = fix_prediction_at(fix, each);
        predicted += each->sum.site->space == space ? prediction->totals.cost : 0;
        exact &= prediction->exact;
    }
    const int64_t real = kernel_totals(&pair->fixed, space).cost;
    assert_about(format("%s %ld for %ld", subject, (long)predicted, (long)real),
                 llabs(predicted - real) <= (exact ? 0 : real / 10));
}

TEST(the_first_fix_is_an_experts_and_its_prediction_holds) {
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_pair(&pairs[i]);
}

static const struct pair *pair_named(const char *name) {
    const struct pair *pair = pairs;
    while (strcmp(pair->name, name) != 0)
        pair++;
    return pair;
}

static const struct access *slow_access(const char *name) {
    return access_of(explain_kernel(&pair_named(name)->slow), 0);
}

TEST(gaps_are_called_unused_only_if_nothing_uses_them) {
    assert_int_equal(slow_access("two fields of sixteen")->verdict.gaps, GAPS_UNUSED);
    assert_int_equal(slow_access("a batched transpose by flat index")->verdict.gaps,
                     GAPS_OTHER_THREADS);
    assert_int_equal(slow_access("channels last, with the channels outside")->verdict.gaps,
                     GAPS_OWN_ITERATIONS);
}

TEST(only_the_layout_can_help_where_most_of_each_sector_is_unused) {
    assert_int_equal(slow_access("two fields of sixteen")->fixes.count, 1);
}

TEST(a_recurrence_keeps_its_thread) {
    static const struct made_up_kernel kernels[] = {
        {{{4}, {128}},
         {{"200*i + k + 1", STORE, .iterations = 199}, {"200*i + k", .iterations = 199}}},
        {{{4}, {128}}, {{"200*i + k + 1", STORE, .iterations = 199}, {"200*i"}}},
        {{{4}, {128}}, {{"200*i + 198 - k", STORE, .iterations = 199}, {"200*i + 199"}}},
    };
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const struct explanation *explanation = explain_kernel(&kernels[i]);
        EACH_ITEM (fix, explanation->fixes)
            assert_int_not_equal((*fix)->edit.kind, FIX_WARP_PER_ROW);
    }
}

TEST(a_tree_gets_one_story) {
    const struct explanation *explanation =
        explain_kernel(&pair_named("a tree whose stride doubles")->slow);
    EACH_ITEM (access, explanation->accesses)
        assert_ptr_equal(access->fixes.items[0], explanation->fixes.items[0]);
}

TEST(a_padding_names_the_access_that_it_harms) {
    const struct fix *fix = slow_access("a padding that harms the store")->fixes.items[0];
    assert_non_null(fix->harmed);
    assert_int_equal(fix->harmed->sum.site->op, OP_STORE);
}

TEST(wide_broadcasts_are_told_of_paired_lanes) {
    const struct made_up_kernel kernel = {{{4}, {128}}, {{"t % 4", SHARED, .width = 16}}};
    const struct access *access = access_of(explain_kernel(&kernel), 0);
    assert_int_equal(access->notes.count, 1);
    assert_int_equal(access->notes.items->kind, NOTE_PAIRED_LANES);
    assert_int_equal(2 * access->notes.items->number, access->verdict.sample->cost);
}

TEST(sound_kernels_and_gathers_get_no_fix) {
    static const struct made_up_kernel kernels[] = {
        {{{16}, {256}}, {{"i + 4096*k", .iterations = 10}, {"i", STORE, .array = 1}}},
        {{{16}, {256}},
         {{"i + 31", .line = 1},
          {"i + 32", .line = 1},
          {"i + 33", .line = 1},
          {"i + 32", STORE, .array = 1}}},
        {{{16}, {256}}, {{"id[i]"}, {"i", STORE, .array = 1}}},
        {{{16}, {256}}, {{"i", .op = OP_ATOMIC}}},
        {{{16}, {256}}, {{"0", "t", .op = OP_ATOMIC}}},
        {{{4}, {32, 32}}, {{"33*t + threadIdx.y", SHARED}}},
    };
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        assert_about(kernels[i].subscripts->index, !explain_kernel(&kernels[i])->fixes.count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_fix_is_an_experts_and_its_prediction_holds),
        cmocka_unit_test(gaps_are_called_unused_only_if_nothing_uses_them),
        cmocka_unit_test(only_the_layout_can_help_where_most_of_each_sector_is_unused),
        cmocka_unit_test(a_recurrence_keeps_its_thread),
        cmocka_unit_test(a_tree_gets_one_story),
        cmocka_unit_test(a_padding_names_the_access_that_it_harms),
        cmocka_unit_test(wide_broadcasts_are_told_of_paired_lanes),
        cmocka_unit_test(sound_kernels_and_gathers_get_no_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/unit.h"

#include "collector/lanes/cubin.h"
#include "collector/program/names.h"
#include "tests/unit/file.h"

#define MUTANTS 3000

static size_t load(struct cubin *cubin, const char *path) {
    size_t size;
    char *bytes = read_file(path, &size);
    cubin_read(cubin, bytes, size);
    free(bytes);
    return size;
}

static const struct line_row *first_line(const struct cubin *cubin) {
    const struct cubin_function *kernel = cubin_find(cubin, "first_kernel");
    assert_about("first_kernel", kernel && kernel->is_kernel);
    return line_table_find(&cubin->lines, kernel->section, 0);
}

TEST(cubins_of_equal_size_are_told_apart) {
    struct cubin one;
    struct cubin other;
    assert_int_equal(load(&one, CUBINS "/lineinfo_90.cubin"),
                     load(&other, CUBINS "/shifted_90.cubin"));
    assert_int_not_equal(one.hash, other.hash);
    assert_int_not_equal(first_line(&one)->line, first_line(&other)->line);
    cubin_free(&one);
    cubin_free(&other);
}

TEST(without_line_information_there_are_only_functions) {
    struct cubin cubin;
    load(&cubin, CUBINS "/plain_90.cubin");
    assert_null(first_line(&cubin));
    assert_null(cubin_find(&cubin, "absent"));
    cubin_free(&cubin);
}

TEST(linked_cubin_has_readable_kernels_and_a_callee) {
    struct cubin cubin;
    size_t found = 0;
    load(&cubin, CUBINS "/linked_90.cubin");
    for (size_t i = 0; i < cubin.function_count; i++) {
        char *name = name_readable(cubin.functions[i].name);
        found += strcmp(name, cubin.functions[i].is_kernel ? "static_kernel" : "not_inlined") == 0;
        free(name);
    }
    assert_int_equal(found, 2);
    cubin_free(&cubin);
}

TEST(copies_through_a_tensor_map_or_around_l1_are_found) {
    struct cubin cubin;
    load(&cubin, CUBINS "/copies_90.cubin");
    assert_int_equal(cubin.function_count, 13);
    for (size_t i = 0; i < cubin.function_count; i++) {
        const struct cubin_function *kernel = &cubin.functions[i];
        assert_about(kernel->name,
                     kernel->uses_tensor_maps == (strstr(kernel->name, "mapped_") != NULL));
        assert_about(kernel->name,
                     kernel->bypassing_copy_count == (strstr(kernel->name, "bypassing") != NULL));
    }
    cubin_free(&cubin);
}

/* Returns how many lines were found. The bytes are copied, so that a sanitizer knows their end. */
static size_t read_mutant(const char *original, size_t size, uint64_t *seed) {
    static const char telling[] = {0, 1, 0x7f, (char)0x80, (char)0x90, (char)0xff};
    struct cubin cubin;
    size_t lines = 0;
    size = random_below(seed, 10) ? size : 1 + random_below(seed, size);
    char *bytes = memcpy(malloc(size), original, size);
    for (uint64_t changes = random_below(seed, 64); changes--;)
        bytes[random_below(seed, size)] =
            (char)(changes % 2 ? telling[random_below(seed, sizeof telling)]
                               : (char)random_below(seed, 256));
    cubin_read(&cubin, bytes, size);
    free(bytes);
    for (size_t i = 0; i < cubin.function_count; i++) {
        assert_non_null(cubin_find(&cubin, cubin.functions[i].name));
        for (uint64_t offset = 0; offset < 512; offset += 16) {
            const struct line_row *row =
                line_table_find(&cubin.lines, cubin.functions[i].section, offset);
            assert_true(!row || (row->line && row->file < cubin.lines.file_count));
            lines += row != NULL;
        }
    }
    cubin_free(&cubin);
    return lines;
}

TEST(damaged_cubins_are_read_safely) {
    static const char *const paths[] = {CUBINS "/lineinfo_75.cubin", CUBINS "/linked_90.cubin",
                                        CUBINS "/debug_90.cubin"};
    uint64_t seed = 3;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        size_t size;
        size_t with_lines = 0;
        char *original = read_file(paths[i], &size);
        for (int mutant = 0; mutant < MUTANTS; mutant++)
            with_lines += read_mutant(original, size, &seed) > 0;
        free(original);
        assert_in_range(with_lines, MUTANTS / 10,
                        MUTANTS - 1); /* the damage is neither total nor nil */
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cubins_of_equal_size_are_told_apart),
        cmocka_unit_test(without_line_information_there_are_only_functions),
        cmocka_unit_test(linked_cubin_has_readable_kernels_and_a_callee),
        cmocka_unit_test(copies_through_a_tensor_map_or_around_l1_are_found),
        cmocka_unit_test(damaged_cubins_are_read_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/unit.h"

#include <elf.h>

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

/* The cubin as it would be with thousands of kernels more: all of its sections have a second header
 * past SHN_LORESERVE, and its symbols name those. Its first header has the count. */
static char *with_extended_numbers(const char *original, size_t *size) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)original;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(original + header->e_shoff);
    const size_t offset = 1 << 16;
    const size_t count = offset + header->e_shnum + 1;
    uint32_t table = 0;
    while (sections[table].sh_type != SHT_SYMTAB)
        table++;
    const size_t symbol_count = sections[table].sh_size / sizeof(Elf64_Sym);
    const size_t headers_at = roundup(*size, sizeof(Elf64_Shdr));
    const size_t numbers_at = headers_at + count * sizeof(Elf64_Shdr);
    char *bytes = memcpy(calloc(1, numbers_at + symbol_count * sizeof(uint32_t)), original, *size);
    *size = numbers_at + symbol_count * sizeof(uint32_t);

    Elf64_Shdr *extended = memcpy(bytes + headers_at, sections, header->e_shnum * sizeof *sections);
    memcpy(extended + offset, sections, header->e_shnum * sizeof *sections);
    extended[0] = (Elf64_Shdr){.sh_size = count, .sh_link = (uint32_t)offset + header->e_shstrndx};
    extended[count - 1] = (Elf64_Shdr){.sh_type = SHT_SYMTAB_SHNDX,
                                       .sh_link = table,
                                       .sh_offset = numbers_at,
                                       .sh_size = *size - numbers_at};
    Elf64_Sym *symbols = (Elf64_Sym *)(bytes + sections[table].sh_offset);
    for (size_t i = 0; i < symbol_count; i++) {
        if (symbols[i].st_shndx) {
            ((uint32_t *)(bytes + numbers_at))[i] = (uint32_t)offset + symbols[i].st_shndx;
            symbols[i].st_shndx = SHN_XINDEX;
        }
    }
    Elf64_Ehdr *changed = (Elf64_Ehdr *)bytes;
    changed->e_shoff = headers_at;
    changed->e_shnum = 0;
    changed->e_shstrndx = SHN_XINDEX;
    return bytes;
}

TEST(extended_section_numbers_give_the_same_functions_and_lines) {
    struct cubin plain;
    struct cubin extended;
    size_t size;
    char *original = read_file(CUBINS "/lineinfo_90.cubin", &size);
    cubin_read(&plain, original, size);
    char *bytes = with_extended_numbers(original, &size);
    cubin_read(&extended, bytes, size);
    assert_int_equal(extended.function_count, plain.function_count);
    assert_int_equal(first_line(&extended)->line, first_line(&plain)->line);
    assert_true(extended.functions->section > SHN_LORESERVE);
    assert_int_equal(extended.functions->size, plain.functions->size);
    cubin_free(&plain);
    cubin_free(&extended);
    free(original);
    free(bytes);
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
        cmocka_unit_test(extended_section_numbers_give_the_same_functions_and_lines),
        cmocka_unit_test(damaged_cubins_are_read_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "collector/lanes/cubin.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define STO_CUDA_ENTRY 0x10

struct span {
    const char *bytes;
    size_t size;
};

struct elf {
    struct span file, headers, section_names, symbols, symbol_names;
    struct span symbol_sections; /* for those whose number does not fit in the symbol */
    size_t section_count;
};

static struct span part(struct span whole, uint64_t offset, uint64_t size) {
    if (offset > whole.size || size > whole.size - offset || !size)
        return (struct span){"", 0};
    return (struct span){whole.bytes + offset, size};
}

/* Copies element `index` of a table, or zeros if it has none. */
static bool element(struct span table, size_t index, void *value, size_t size) {
    struct span found = part(table, index * size, size);
    memset(value, 0, size);
    memcpy(value, found.bytes, found.size);
    return found.size != 0;
}

static const char *string_at(struct span table, uint64_t offset) {
    return offset < table.size && memchr(table.bytes + offset, '\0', table.size - offset)
               ? table.bytes + offset
               : "";
}

static Elf64_Shdr section_header(const struct elf *elf, size_t index) {
    Elf64_Shdr header;
    element(elf->headers, index, &header, sizeof header);
    return header;
}

static struct span section(const struct elf *elf, size_t index) {
    Elf64_Shdr header = section_header(elf, index);
    return part(elf->file, header.sh_offset, header.sh_size);
}

/* 0, the empty section, if there is none. */
static size_t section_named(const struct elf *elf, const char *name) {
    for (size_t i = 1; i < elf->section_count; i++)
        if (strcmp(string_at(elf->section_names, section_header(elf, i).sh_name), name) == 0)
            return i;
    return 0;
}

static bool open_elf(struct elf *elf, struct span file) {
    Elf64_Ehdr header;
    element(file, 0, &header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    /* From 65,280 sections on, about 13,000 kernels, the first section's header has their number.
     */
    Elf64_Shdr first;
    element(part(file, header.e_shoff, sizeof first), 0, &first, sizeof first);
    uint64_t count = header.e_shnum ? header.e_shnum : MIN(first.sh_size, file.size);
    *elf = (struct elf){.file = file, .headers = part(file, header.e_shoff, count * sizeof first)};
    elf->section_count = elf->headers.size / sizeof first;
    elf->section_names =
        section(elf, header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx);
    size_t symbols = section_named(elf, ".symtab");
    elf->symbols = section(elf, symbols);
    elf->symbol_names = section(elf, section_header(elf, symbols).sh_link);
    for (size_t i = 1; i < elf->section_count; i++)
        if (section_header(elf, i).sh_type == SHT_SYMTAB_SHNDX &&
            section_header(elf, i).sh_link == symbols)
            elf->symbol_sections = section(elf, i);
    return true;
}

/* The number of the section that holds symbol `index`; 0 if none does. */
static uint32_t home_of(const struct elf *elf, size_t index) {
    Elf64_Sym symbol;
    uint32_t extended;
    element(elf->symbols, index, &symbol, sizeof symbol);
    if (symbol.st_shndx != SHN_XINDEX)
        return symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : 0;
    element(elf->symbol_sections, index, &extended, sizeof extended);
    return extended;
}

static int by_name(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* An instruction has 16 bytes, and starts with 9 bits that name its operation. The names are
 * nvdisasm's; UTMASTG lies between the last two. */
enum { LDGSTS = 0x1ae, UTMALDG = 0x1b4, UTMAREDG = 0x1b6 };
#define KEEPS_IN_L1 (UINT64_C(1) << 17) /* in the second word of an LDGSTS */

static void find_copies(struct cubin_function *function, struct span code) {
    size_t capacity = 0;
    uint64_t words[2];
    for (size_t i = 0; element(code, i, words, sizeof words); i++) {
        uint64_t operation = words[0] & 0x1ff;
        function->uses_tensor_maps |= operation >= UTMALDG && operation <= UTMAREDG;
        if (operation == LDGSTS && !(words[1] & KEEPS_IN_L1) &&
            reserve(&function->bypassing_copies, &capacity, function->bypassing_copy_count,
                    sizeof *function->bypassing_copies))
            function->bypassing_copies[function->bypassing_copy_count++] = i * sizeof words;
    }
}

static void read_functions(struct cubin *cubin, const struct elf *elf) {
    size_t capacity = 0;
    Elf64_Sym symbol;
    for (size_t i = 0; element(elf->symbols, i, &symbol, sizeof symbol); i++) {
        uint32_t home = home_of(elf, i);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_value || !home ||
            !reserve(&cubin->functions, &capacity, cubin->function_count, sizeof *cubin->functions))
            continue;
        char *name = strdup(string_at(elf->symbol_names, symbol.st_name));
        if (!name)
            continue;
        struct cubin_function *function = &cubin->functions[cubin->function_count++];
        *function = (struct cubin_function){.name = name,
                                            .size = section_header(elf, home).sh_size,
                                            .section = home,
                                            .is_kernel = symbol.st_other & STO_CUDA_ENTRY};
        find_copies(function, section(elf, function->section));
    }
    if (cubin->function_count)
        qsort(cubin->functions, cubin->function_count, sizeof *cubin->functions, by_name);
}

static void read_variables(struct cubin *cubin, const struct elf *elf) {
    size_t capacity = 0;
    Elf64_Sym symbol;
    for (size_t i = 0; element(elf->symbols, i, &symbol, sizeof symbol); i++) {
        const char *home =
            string_at(elf->section_names, section_header(elf, home_of(elf, i)).sh_name);
        bool is_variable =
            symbol.st_size && (strstr(home, ".nv.global") || strcmp(home, ".nv.constant3") == 0);
        if (is_variable &&
            reserve(&cubin->variables, &capacity, cubin->variable_count, sizeof(char *)) &&
            (cubin->variables[cubin->variable_count] =
                 strdup(string_at(elf->symbol_names, symbol.st_name))))
            cubin->variable_count++;
    }
}

/* Every function's lines start at address 0; only the relocations say whose they are. */
static void read_lines(struct cubin *cubin, const struct elf *elf) {
    static const struct {
        const char *name;
        size_t size;
    } kinds[] = {{".rela.debug_line", sizeof(Elf64_Rela)}, {".rel.debug_line", sizeof(Elf64_Rel)}};
    struct span program = section(elf, section_named(elf, ".debug_line"));
    struct relocation *relocations = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (size_t kind = 0; program.size && kind < COUNT_OF(kinds); kind++) {
        struct span table = section(elf, section_named(elf, kinds[kind].name));
        Elf64_Rela entry = {0};
        Elf64_Sym symbol;
        for (size_t i = 0; element(table, i, &entry, kinds[kind].size); i++)
            if (element(elf->symbols, ELF64_R_SYM(entry.r_info), &symbol, sizeof symbol) &&
                reserve(&relocations, &capacity, count, sizeof *relocations))
                relocations[count++] =
                    (struct relocation){entry.r_offset, symbol.st_value + (uint64_t)entry.r_addend,
                                        home_of(elf, ELF64_R_SYM(entry.r_info))};
    }
    if (count)
        line_table_read(&cubin->lines, program.bytes, program.size, relocations, count);
    free(relocations);
}

void cubin_read(struct cubin *cubin, const void *bytes, size_t size) {
    struct elf elf;
    *cubin = (struct cubin){.hash = hash_bytes(0, bytes, size)};
    if (!open_elf(&elf, (struct span){bytes, size}))
        return;
    read_functions(cubin, &elf);
    read_variables(cubin, &elf);
    read_lines(cubin, &elf);
}

void cubin_free(struct cubin *cubin) {
    for (size_t i = 0; i < cubin->function_count; i++) {
        free(cubin->functions[i].name);
        free(cubin->functions[i].bypassing_copies);
    }
    for (size_t i = 0; i < cubin->variable_count; i++)
        free(cubin->variables[i]);
    free(cubin->variables);
    free(cubin->functions);
    line_table_free(&cubin->lines);
}

const struct cubin_function *cubin_find(const struct cubin *cubin, const char *name) {
    return cubin->function_count ? bsearch(&name, cubin->functions, cubin->function_count,
                                           sizeof *cubin->functions, by_name)
                                 : NULL;
}

bool cubin_copy_bypasses_l1(const struct cubin_function *function, uint64_t offset) {
    for (size_t i = 0; i < function->bypassing_copy_count; i++)
        if (function->bypassing_copies[i] == offset)
            return true;
    return false;
}

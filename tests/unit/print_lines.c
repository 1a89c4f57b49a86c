/* print_lines CUBIN prints, for every instruction that has a line, its function and offset, then
 * the line and file of its site, and then those of each frame of its inline chain. */
#include "collector/lanes/sources.h"
#include "tests/unit/file.h"

#define INSTRUCTION_BYTES 16

static void print_site(const struct cubin *cubin, const struct cubin_function *function,
                       uint32_t offset) {
    struct site_row site = {.pc = offset};
    sources_describe_site(&site, cubin, function->section);
    if (site.file) {
        printf("%s\t%u\t%u\t%s", function->name, offset, site.line, site.file);
        for (size_t i = 0; i < site.frame_count; i++)
            printf("\t%u\t%s", site.frames[i].line, site.frames[i].file->path);
        putchar('\n');
    }
    free(site.frames);
}

int main(int argc, char **argv) {
    struct cubin cubin;
    size_t size;
    char *bytes = read_file(argv[argc - 1], &size);
    cubin_read(&cubin, bytes, size);
    free(bytes);
    for (size_t i = 0; i < cubin.function_count; i++)
        for (uint32_t offset = 0; offset < cubin.functions[i].size; offset += INSTRUCTION_BYTES)
            print_site(&cubin, &cubin.functions[i], offset);
    cubin_free(&cubin);
    return EXIT_SUCCESS;
}

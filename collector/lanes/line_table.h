/* A cubin's .debug_line: DWARF 2 to 4, with NVIDIA's opcode for inlined calls. */
#ifndef SECTORLENS_LINE_TABLE_H
#define SECTORLENS_LINE_TABLE_H

#include "common/base.h"

struct relocation {
    uint64_t offset; /* in .debug_line */
    uint64_t value;
    uint32_t section;
};

struct source_file {
    char *path;
    uint64_t size; /* when it was compiled; 0 if not recorded */
    bool from_library;
};

/* One frame at one place in the code. */
struct line_row {
    uint64_t address;
    uint32_t file, line;
    uint32_t caller; /* 1 + the index of the row that it is inlined at, or 0 */
};

struct line_table {
    struct source_file *files;
    struct line_row *rows;
    struct line_sequence {
        uint32_t section;
        size_t first, count;
        uint64_t end;
    } * sequences;
    size_t file_count, row_count, sequence_count;
    size_t file_capacity, row_capacity, sequence_capacity;
};

/* Sorts `relocations`. Stops, keeping what it has, at anything that it cannot read. */
void line_table_read(struct line_table *table, const char *bytes, size_t size,
                     struct relocation *relocations, size_t count);
void line_table_free(struct line_table *table);

/* Both give NULL where there is no such frame. A frame's line may be 0, for none. */
const struct line_row *line_table_innermost(const struct line_table *table, uint32_t section,
                                            uint64_t offset);
const struct line_row *line_table_caller(const struct line_table *table,
                                         const struct line_row *row);

/* The innermost frame that is the user's own, or else the outermost. NULL without line information.
 */
const struct line_row *line_table_find(const struct line_table *table, uint32_t section,
                                       uint64_t offset);

#endif

#include "collector/lanes/line_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/paths.h"

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS, NVIDIA_INLINED_CALL = 0x90 };

/* Reading past `end` gives zeros. */
struct reader {
    const char *at, *end;
};

static struct reader take(struct reader *reader, uint64_t size) {
    struct reader taken = {reader->at,
                           reader->at + MIN(size, (uint64_t)(reader->end - reader->at))};
    reader->at = taken.end;
    return taken;
}

static uint64_t fixed(struct reader *reader, size_t size) {
    struct reader bytes = take(reader, size);
    uint64_t value = 0;
    memcpy(&value, bytes.at, (size_t)(bytes.end - bytes.at));
    return value;
}

static uint64_t leb128(struct reader *reader, bool is_signed) {
    uint64_t value = 0;
    uint64_t byte;
    unsigned shift = 0;
    do {
        byte = fixed(reader, 1);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
        shift = MIN(shift + 7, 64);
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | ~UINT64_C(0) << shift : value;
}

static const char *string(struct reader *reader) {
    const char *terminator = memchr(reader->at, '\0', (size_t)(reader->end - reader->at));
    struct reader text =
        take(reader, terminator ? (uint64_t)(terminator - reader->at) + 1 : UINT64_MAX);
    return terminator ? text.at : "";
}

/* One unit's header, and its state machine. */
struct machine {
    struct line_table *table;
    const char *section_start;
    const struct relocation *relocations;
    size_t relocation_count;
    uint64_t instruction_size, line_range, opcode_base;
    int line_base;
    struct reader operand_counts;
    size_t first_file;
    struct state {
        uint64_t address, file, line, context;
        uint32_t section;
        size_t first_row;
    } state;
};

static bool read_files(struct line_table *table, struct reader *header) {
    struct reader directories = *header;
    while (*string(header))
        continue;
    for (const char *name; *(name = string(header));) {
        struct reader cursor = directories;
        const char *directory = "";
        for (uint64_t index = leb128(header, false); index && *(directory = string(&cursor));
             index--)
            continue;
        leb128(header, false); /* modification time */
        struct source_file file = {.size = leb128(header, false)};
        bool joined = *directory && *name != '/';
        if (!reserve(&table->files, &table->file_capacity, table->file_count, sizeof file) ||
            asprintf(&file.path, "%s%s%s", joined ? directory : "", joined ? "/" : "", name) < 0)
            return false;
        file.from_library = path_is_toolkit(file.path);
        table->files[table->file_count++] = file;
    }
    return true;
}

static bool read_header(struct machine *machine, struct reader *unit) {
    uint64_t version = fixed(unit, 2);
    struct reader header = take(unit, fixed(unit, 4));
    machine->instruction_size = fixed(&header, 1);
    take(&header, version == 4 ? 2 : 1);
    uint64_t line_base = fixed(&header, 1);
    machine->line_base = (int)line_base - (line_base < 128 ? 0 : 256);
    machine->line_range = fixed(&header, 1);
    machine->opcode_base = fixed(&header, 1);
    machine->operand_counts = take(&header, machine->opcode_base - 1);
    machine->first_file = machine->table->file_count;
    return version >= 2 && version <= 4 && machine->line_range && machine->opcode_base &&
           read_files(machine->table, &header);
}

static void restart(struct machine *machine) {
    machine->state = (struct state){.file = 1, .line = 1, .first_row = machine->table->row_count};
}

/* An inlined call's context counts the rows of its sequence, from 1. */
static bool add_row(struct machine *machine) {
    struct line_table *table = machine->table;
    const struct state *state = &machine->state;
    bool known_file = state->file && state->file <= table->file_count - machine->first_file;
    bool inlined = state->context && state->context <= table->row_count - state->first_row;
    if (!reserve(&table->rows, &table->row_capacity, table->row_count, sizeof *table->rows))
        return false;
    table->rows[table->row_count++] = (struct line_row){
        state->address, known_file ? (uint32_t)(machine->first_file + state->file - 1) : 0,
        known_file ? (uint32_t)state->line : 0,
        inlined ? (uint32_t)(state->first_row + state->context) : 0};
    return true;
}

static int by_offset(const void *left, const void *right) {
    uint64_t a = ((const struct relocation *)left)->offset;
    uint64_t b = ((const struct relocation *)right)->offset;
    return (a > b) - (a < b);
}

static bool run_extended(struct machine *machine, struct reader operands) {
    struct line_table *table = machine->table;
    struct state *state = &machine->state;
    uint64_t opcode = fixed(&operands, 1);
    if (opcode == SET_ADDRESS) {
        struct relocation wanted = {.offset = (uint64_t)(operands.at - machine->section_start)};
        const struct relocation *found = bsearch(
            &wanted, machine->relocations, machine->relocation_count, sizeof wanted, by_offset);
        state->address = fixed(&operands, 8) + (found ? found->value : 0);
        state->section = found ? found->section : 0;
    } else if (opcode == NVIDIA_INLINED_CALL) {
        state->context = leb128(&operands, false);
    } else if (opcode == END_SEQUENCE) {
        if (!reserve(&table->sequences, &table->sequence_capacity, table->sequence_count,
                     sizeof *table->sequences))
            return false;
        table->sequences[table->sequence_count++] = (struct line_sequence){
            state->section, state->first_row, table->row_count - state->first_row, state->address};
        restart(machine);
    }
    return true;
}

static bool run_opcode(struct machine *machine, struct reader *program) {
    struct state *state = &machine->state;
    uint64_t opcode = fixed(program, 1);
    if (opcode >= machine->opcode_base) {
        opcode -= machine->opcode_base;
        state->address += opcode / machine->line_range * machine->instruction_size;
        state->line += (uint64_t)machine->line_base + opcode % machine->line_range;
        return add_row(machine);
    }
    struct reader counts = machine->operand_counts;
    switch (opcode) {
    case EXTENDED:
        return run_extended(machine, take(program, leb128(program, false)));
    case COPY:
        return add_row(machine);
    case ADVANCE_PC:
        state->address += leb128(program, false) * machine->instruction_size;
        break;
    case ADVANCE_LINE:
        state->line += leb128(program, true);
        break;
    case SET_FILE:
        state->file = leb128(program, false);
        break;
    case CONST_ADD_PC:
        state->address +=
            (255 - machine->opcode_base) / machine->line_range * machine->instruction_size;
        break;
    case FIXED_ADVANCE_PC:
        state->address += fixed(program, 2);
        break;
    default:
        take(&counts, opcode - 1);
        for (uint64_t operands = fixed(&counts, 1); operands; operands--)
            leb128(program, false);
    }
    return true;
}

void line_table_read(struct line_table *table, const char *bytes, size_t size,
                     struct relocation *relocations, size_t count) {
    struct machine machine = {table, bytes, relocations, count};
    struct reader section = {bytes, bytes + size};
    qsort(relocations, count, sizeof *relocations, by_offset);
    while (section.at < section.end) {
        struct reader unit = take(&section, fixed(&section, 4));
        if (!read_header(&machine, &unit))
            return;
        restart(&machine);
        while (unit.at < unit.end)
            if (!run_opcode(&machine, &unit))
                return;
    }
}

void line_table_free(struct line_table *table) {
    for (size_t i = 0; i < table->file_count; i++)
        free(table->files[i].path);
    free(table->files);
    free(table->rows);
    free(table->sequences);
}

/* The last row at or before `offset`: where several share an address, it is the innermost frame. */
static const struct line_row *row_at(const struct line_row *rows, size_t count, uint64_t offset) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (rows[middle].address <= offset)
            low = middle + 1;
        else
            count = middle;
    }
    return low ? &rows[low - 1] : NULL;
}

const struct line_row *line_table_innermost(const struct line_table *table, uint32_t section,
                                            uint64_t offset) {
    const struct line_row *row = NULL;
    for (size_t i = 0; i < table->sequence_count && !row; i++) {
        const struct line_sequence *sequence = &table->sequences[i];
        if (sequence->section == section && sequence->count && offset < sequence->end)
            row = row_at(table->rows + sequence->first, sequence->count, offset);
    }
    return row;
}

const struct line_row *line_table_caller(const struct line_table *table,
                                         const struct line_row *row) {
    return row->caller ? &table->rows[row->caller - 1] : NULL;
}

const struct line_row *line_table_find(const struct line_table *table, uint32_t section,
                                       uint64_t offset) {
    const struct line_row *row = line_table_innermost(table, section, offset);
    while (row && row->caller && (!row->line || table->files[row->file].from_library))
        row = line_table_caller(table, row);
    return row && row->line ? row : NULL;
}

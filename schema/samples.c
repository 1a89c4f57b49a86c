#include "schema/samples.h"

#include <stdlib.h>
#include <string.h>

#include "schema/sample_codec.h"

extern const char samples_sql[];

struct sample_reader {
    sqlite3_stmt *exist, *encoded, *format_1, *allocation;
    int64_t last_id; /* of `last`, since a site's samples mostly lie in one allocation */
    struct allocation_row last;
};

struct sample_reader *sample_reader_new(sqlite3 *database) {
    struct sample_reader *reader = calloc(1, sizeof *reader);
    if (reader && (reader->exist = sql_prepare(database, samples_sql, "exist")) &&
        (reader->encoded = sql_prepare(database, samples_sql, "encoded")) &&
        (reader->format_1 = sql_prepare(database, samples_sql, "format_1")) &&
        (reader->allocation = sql_prepare(database, samples_sql, "allocation")))
        return reader;
    sample_reader_free(reader);
    return NULL;
}

void sample_reader_free(struct sample_reader *reader) {
    if (!reader)
        return;
    sqlite3_finalize(reader->exist);
    sqlite3_finalize(reader->encoded);
    sqlite3_finalize(reader->format_1);
    sqlite3_finalize(reader->allocation);
    free(reader);
}

bool trace_has_samples(struct sample_reader *reader, int64_t trace_id) {
    sql_bind_cells(reader->exist, CELLS(integer_cell(":trace", trace_id)));
    /* On a failure, samples_read is the one to say so. */
    bool found = sqlite3_step(reader->exist) != SQLITE_ROW || sqlite3_column_int(reader->exist, 0);
    sqlite3_reset(reader->exist);
    return found;
}

/* A constant, which outlives the reader. */
static const char *allocation_kind(const char *text) {
    static const char *const kinds[] = {"device", "managed", "host", "variable", "driver"};
    for (size_t i = 0; text && i < COUNT_OF(kinds); i++)
        if (strcmp(text, kinds[i]) == 0)
            return kinds[i];
    return "other";
}

/* Its number is 0 if there is none. */
static struct allocation_row allocation_with(struct sample_reader *reader, int64_t id) {
    enum { KIND, ADDRESS, SIZE };
    sqlite3_stmt *row = reader->allocation;
    if (id == reader->last_id)
        return reader->last;
    reader->last_id = id;
    reader->last = (struct allocation_row){0};
    sql_bind_cells(row, CELLS(integer_cell(":id", id)));
    if (sqlite3_step(row) == SQLITE_ROW)
        reader->last = (struct allocation_row){
            .number = id % IDS_PER_RUN,
            .kind = allocation_kind((const char *)sqlite3_column_text(row, KIND)),
            .address = (uint64_t)sqlite3_column_int64(row, ADDRESS),
            .size = (uint64_t)sqlite3_column_int64(row, SIZE)};
    sqlite3_reset(row);
    return reader->last;
}

static bool read_encoded(struct sample_reader *reader, struct traced_site *site) {
    enum { RUN, LOWEST, HIGHEST, ADDRESS_SUM, SAMPLES };
    sqlite3_stmt *row = reader->encoded;
    site->has_range = sqlite3_column_type(row, LOWEST) != SQLITE_NULL;
    site->has_address_sum = sqlite3_column_type(row, ADDRESS_SUM) != SQLITE_NULL;
    site->lowest = (uint64_t)sqlite3_column_int64(row, LOWEST);
    site->highest = (uint64_t)sqlite3_column_int64(row, HIGHEST);
    site->address_sum = (uint64_t)sqlite3_column_int64(row, ADDRESS_SUM);
    const uint8_t *bytes = sqlite3_column_blob(row, SAMPLES);
    if (!bytes || !samples_decode(bytes, (size_t)sqlite3_column_bytes(row, SAMPLES), site))
        return false;
    uint64_t first_id = (uint64_t)sqlite3_column_int64(row, RUN) * IDS_PER_RUN;
    for (size_t i = 0; i < site->sample_count; i++) {
        struct allocation_row *allocation = &site->samples[i].allocation;
        if (allocation->number)
            *allocation =
                allocation_with(reader, (int64_t)(first_id + (uint64_t)allocation->number));
    }
    return true;
}

/* `offsets` is a JSON array, with null for an inactive lane. */
static void read_lanes(struct sample_row *sample, uint64_t first, const char *offsets) {
    for (unsigned lane = 0; offsets && lane < WARP_SIZE; lane++) {
        char *end;
        offsets += strspn(offsets, "[, ");
        sample->address[lane] = first + (uint64_t)strtoll(offsets, &end, 10);
        sample->active |= (uint32_t)(end != offsets) << lane;
        offsets = end + strcspn(end, ",");
    }
}

static bool read_format_1(struct sample_reader *reader, struct traced_site *site) {
    enum { BLOCK_X, BLOCK_Y, BLOCK_Z, WARP, ITERATION, COST, IDEAL, ALLOCATION, ADDRESS, OFFSETS };
    sqlite3_stmt *row = reader->format_1;
    size_t capacity = 0;
    while (sqlite3_step(row) == SQLITE_ROW) {
        struct sample_row sample = {
            .block = {(uint32_t)sqlite3_column_int(row, BLOCK_X),
                      (uint32_t)sqlite3_column_int(row, BLOCK_Y),
                      (uint32_t)sqlite3_column_int(row, BLOCK_Z)},
            .warp = (uint32_t)sqlite3_column_int(row, WARP),
            .cost = (uint32_t)sqlite3_column_int(row, COST),
            .ideal = (uint32_t)sqlite3_column_int(row, IDEAL),
            .iteration = sqlite3_column_int(row, ITERATION),
            .allocation = allocation_with(reader, sqlite3_column_int64(row, ALLOCATION))};
        read_lanes(&sample, (uint64_t)sqlite3_column_int64(row, ADDRESS),
                   (const char *)sqlite3_column_text(row, OFFSETS));
        if (!sample.active ||
            !reserve(&site->samples, &capacity, site->sample_count, sizeof sample))
            return false;
        site->samples[site->sample_count++] = sample;
    }
    return true;
}

bool samples_read(struct sample_reader *reader, int64_t trace_id, struct traced_site *site) {
    const struct cell *key =
        CELLS(integer_cell(":trace", trace_id), integer_cell(":site", site->site->id));
    site->samples = NULL;
    site->sample_count = 0;
    site->has_range = site->has_address_sum = false;
    sql_bind_cells(reader->encoded, key);
    sql_bind_cells(reader->format_1, key);
    bool read = sqlite3_step(reader->encoded) == SQLITE_ROW ? read_encoded(reader, site)
                                                            : read_format_1(reader, site);
    read &= sqlite3_reset(reader->encoded) == SQLITE_OK;
    read &= sqlite3_reset(reader->format_1) == SQLITE_OK;
    return read;
}

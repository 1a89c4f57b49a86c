/* Reads sites, their totals and their samples. */
#include <string.h>

#include "tools/load/reader.h"

#define MAX_WIDTH 32

struct known_site {
    uint64_t key;
    struct site_row row;
    bool in_library;
    const struct kernel_shape *kernel; /* the last one that it was added to, and where */
    size_t position;
};

static _Noreturn void die_damaged(const struct reader *reader) {
    die("%s is damaged: a trace cannot be read", sqlite3_db_filename(reader->database, "main"));
}

static struct known_site *site_for(struct reader *reader, int64_t id) {
    struct known_site *site = map_entry(&reader->sites, (uint64_t)id, sizeof *site);
    sqlite3_stmt *row = reader->site;
    if (site->row.function)
        return site;
    sql_bind(row, "i", id);
    if (!next_row(row))
        die_damaged(reader);
    int64_t width = named_count(row, "width");
    if (width < 1 || width > MAX_WIDTH)
        die_damaged(reader);
    site->row = (struct site_row){
        .id = id,
        .function = named_text(row, "function"),
        .file = named_text(row, "file"),
        .source = named_text(row, "source"),
        .pc = (uint32_t)named_count(row, "pc"),
        .line = (uint32_t)named_count(row, "line"),
        .width = (uint32_t)width,
        .space = (enum space)NAMED_WORD(row, "space", space_names),
        .op = (enum op)NAMED_WORD(row, "op", op_names),
        .instruction = (enum instruction)NAMED_WORD(row, "instruction", instruction_names)};
    site->in_library = named_flag(row, "in_library");
    sqlite3_reset(row);
    return site;
}

/* Steps through a JSON array of numbers and nulls, however nested. False for a null or the end. */
static bool next_number(const char **cursor, int64_t *value) {
    char *end;
    *cursor += strspn(*cursor, "[], ");
    *value = strtoll(*cursor, &end, 10);
    bool found = end != *cursor;
    *cursor = end + strcspn(end, ",");
    return found;
}

/* The caller frees its classes. */
static struct traced_site traced_site_of(struct reader *reader) {
    sqlite3_stmt *row = reader->trace;
    cost_classes classes = {0};
    const char *cursor = (const char *)sqlite3_column_text(row, column_named(row, "histogram"));
    int64_t cost;
    int64_t ideal;
    int64_t requests;
    while (next_number(&cursor, &cost) && next_number(&cursor, &ideal) &&
           next_number(&cursor, &requests))
        *APPEND(classes) = (struct cost_class){
            .cost = (uint32_t)cost, .ideal = (uint32_t)ideal, .requests = requests};
    return (struct traced_site){.site = &site_for(reader, named_count(row, "site_id"))->row,
                                .totals = {.requests = named_count(row, "requests"),
                                           .lanes = named_count(row, "lanes"),
                                           .bytes = named_count(row, "bytes"),
                                           .cost = named_count(row, "cost"),
                                           .ideal = named_count(row, "ideal"),
                                           .lines = named_count(row, "lines")},
                                .classes = classes.items,
                                .class_count = classes.count};
}

static void add_trace(struct reader *reader, struct kernel_shape *kernel, struct trace_use *use) {
    sql_bind(reader->trace_facts, "i", use->id);
    while (next_row(reader->trace_facts)) {
        kernel->uses_tensor_maps =
            MAX(kernel->uses_tensor_maps, named_count(reader->trace_facts, "uses_tensor_maps"));
        kernel->child_grids =
            MAX(kernel->child_grids, named_count(reader->trace_facts, "child_grids"));
    }
    sql_bind(reader->trace, "i", use->id);
    while (next_row(reader->trace)) {
        struct traced_site traced = traced_site_of(reader);
        struct known_site *known = site_for(reader, traced.site->id);
        if (known->kernel != kernel) {
            known->kernel = kernel;
            known->position = kernel->sites.count;
            *APPEND(kernel->sites) =
                (struct site_sums){.row = traced.site, .in_library = known->in_library};
        }
        struct site_sums *sums = &kernel->sites.items[known->position];
        totals_add(&sums->totals, &traced.totals, use->launches);
        histogram_add(&sums->classes, traced.classes, traced.class_count, use->launches);
        use->cost += traced.totals.cost;
        use->excess += traced.totals.cost - traced.totals.ideal;
        free(traced.classes);
    }
}

void read_sites(struct recording *recording) {
    struct reader *reader = recording->reader;
    reader->trace = statement(reader->database, "trace");
    reader->trace_facts = statement(reader->database, "trace_facts");
    reader->site = statement(reader->database, "site");
    reader->samples = sample_reader_new(reader->database);
    if (!reader->samples)
        die("cannot read %s: %s", recording->path, sqlite3_errmsg(reader->database));
    EACH_ITEM (kernel, recording->kernels) {
        EACH_ITEM (use, (*kernel)->traces)
            add_trace(reader, *kernel, *use);
        EACH_ITEM (site, (*kernel)->sites)
            histogram_sort(&site->classes);
    }
}

bool load_traced_launch(const struct recording *recording, const struct kernel_shape *kernel,
                        const struct trace_use *trace, struct traced_launch *launch) {
    struct reader *reader = recording->reader;
    LIST(struct traced_site) sites = {0};
    if (!trace_has_samples(reader->samples, trace->id))
        return false;
    sql_bind(reader->trace, "i", trace->id);
    while (next_row(reader->trace)) {
        struct traced_site *site = APPEND(sites);
        *site = traced_site_of(reader);
        if (!samples_read(reader->samples, trace->id, site))
            die_damaged(reader);
    }
    *launch = (struct traced_launch){
        .shape = kernel->shape, .sites = sites.items, .site_count = sites.count};
    name_arrays(reader, kernel, trace->id, launch);
    return true;
}

source_text load_source(const struct recording *recording, const struct kernel_shape *kernel) {
    source_text text = {0};
    sqlite3_stmt *row = statement(recording->reader->database, "source_text");
    sqlite3_str *ids = sqlite3_str_new(NULL);
    sqlite3_str_appendall(ids, "[null");
    EACH_ITEM (site, kernel->sites)
        sqlite3_str_appendf(ids, ",%lld", (long long)site->row->id);
    sqlite3_str_appendall(ids, "]");
    sqlite3_bind_text(row, 1, sqlite3_str_finish(ids), -1, sqlite3_free);
    while (next_row(row))
        *APPEND(text) = (struct text_line){.file = named_text(row, "path"),
                                           .line = (uint32_t)named_count(row, "line"),
                                           .text = named_text(row, "text")};
    sqlite3_finalize(row);
    return text;
}

/* Rows that go to the output as they are: lists of launches, and the user's own queries. */
#include "tools/load/reader.h"

static struct sentences columns_of(sqlite3_stmt *rows) {
    struct sentences columns = {0};
    for (int i = 0; i < sqlite3_column_count(rows); i++)
        SAY(&columns, "%s", sqlite3_column_name(rows, i));
    return columns;
}

/* Its text lasts until the statement's next step. */
static struct value cell_of(sqlite3_stmt *row, int column) {
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_NULL)
        return (struct value){.type = VALUE_NULL};
    if (type == SQLITE_INTEGER)
        return (struct value){.type = VALUE_INTEGER, .integer = sqlite3_column_int64(row, column)};
    struct value cell = {.type = VALUE_TEXT};
    if (type == SQLITE_FLOAT)
        cell = (struct value){.type = VALUE_REAL, .real = sqlite3_column_double(row, column)};
    cell.text = (const char *)sqlite3_column_text(row, column);
    return cell;
}

struct table table_of(sqlite3_stmt *rows) {
    struct table table = {.columns = columns_of(rows)};
    while (next_row(rows)) {
        for (int i = 0; i < sqlite3_column_count(rows); i++) {
            struct value *cell = APPEND(table.cells);
            *cell = cell_of(rows, i);
            cell->text = column_text(rows, i);
        }
    }
    sqlite3_finalize(rows);
    return table;
}

struct statement_stream {
    struct row_stream stream;
    sqlite3_stmt *rows;
    struct value cells[];
};

static const struct value *next_cells(struct row_stream *stream) {
    struct statement_stream *own = (struct statement_stream *)stream;
    if (!next_row(own->rows))
        return NULL;
    for (size_t i = 0; i < stream->columns.count; i++)
        own->cells[i] = cell_of(own->rows, (int)i);
    return own->cells;
}

static struct row_stream *stream_of(sqlite3_stmt *rows) {
    struct sentences columns = columns_of(rows);
    struct statement_stream *own = allocate(1, sizeof *own + columns.count * sizeof *own->cells);
    own->stream = (struct row_stream){.columns = columns, .next = next_cells};
    own->rows = rows;
    return &own->stream;
}

static void is_wanted(sqlite3_context *context, int count, sqlite3_value **values) {
    const char *name = (const char *)sqlite3_value_text(values[0]);
    (void)count;
    sqlite3_result_int(context, kernel_filter_matches(sqlite3_user_data(context), name));
}

struct row_stream *stream_launches(const struct recording *recording) {
    sqlite3 *database = recording->reader->database;
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_stmt *rows;
    sqlite3_create_function(database, "is_wanted", 1, SQLITE_UTF8,
                            (void *)&recording->selection->filter, is_wanted, NULL, NULL);
    const bool has_details = recording->has_mode[MODE_FAST];
    sqlite3_str_appendall(sql, "SELECT l.*");
    EACH_ITEM (metric, recording->requested_metrics)
        sqlite3_str_appendf(sql,
                            ", (SELECT value FROM launch_metric WHERE launch_id = l.launch_id AND "
                            "metric = %Q) AS \"%w\"",
                            metric->name, metric->name);
    if (has_details)
        sqlite3_str_appendall(sql, ", d.l1_other_sectors, d.start_ns, d.joint");
    sqlite3_str_appendall(sql, " FROM launch_summary l");
    if (has_details)
        sqlite3_str_appendall(sql, " CROSS JOIN launch_detail d USING (launch_id)");
    sqlite3_str_appendf(sql, " WHERE recording_id = %lld AND is_wanted(%s)",
                        (long long)recording->id,
                        filtered_name(&recording->selection->filter, "base_name", "kernel"));
    if (sqlite3_prepare_v2(database, sqlite3_str_finish(sql), -1, &rows, NULL) != SQLITE_OK)
        die("cannot list the launches: %s", sqlite3_errmsg(database));
    return stream_of(rows);
}

static const char *passing_text(sqlite3_stmt *row, const char *name) {
    return (const char *)sqlite3_column_text(row, column_named(row, name));
}

void list_launches(const struct recording *recording, const struct run *run,
                   void (*visit)(void *context, const struct listed_launch *launch),
                   void *context) {
    const bool is_fast = run->mode == MODE_FAST;
    EACH_ROW (row, recording->reader->database,
              is_fast ? "listed_fast_launches" : "listed_launches", run->id) {
        const struct kernel_filter *filter = &recording->selection->filter;
        if (!kernel_filter_matches(filter,
                                   passing_text(row, filtered_name(filter, "base_name", "kernel"))))
            continue;
        struct listed_launch launch = {
            .seq = named_count(row, "seq"),
            .duration_ns = named_count(row, "duration_ns"),
            .requests = {named_count(row, "load_requests"), named_count(row, "store_requests")},
            .sectors = {named_count(row, "load_sectors"), named_count(row, "store_sectors")},
            .kernel = passing_text(row, "kernel"),
            .status = passing_text(row, "status"),
            .reason = passing_text(row, "reason"),
            .is_graph = named_count(row, "block_x") == UNKNOWN,
            .inflated = named_flag(row, "duration_inflated"),
            .estimated = named_flag(row, "estimated")};
        named_triple(row, "block", launch.block);
        if (is_fast) {
            launch.other_sectors = named_count(row, "l1_other_sectors");
            launch.l2_sectors = named_count(row, "l2_sectors");
            launch.dram_sectors = named_count(row, "dram_sectors");
            launch.joint = named_count(row, "joint");
        }
        visit(context, &launch);
    }
}

struct query {
    sqlite3 *database;
    const char *rest;
};

struct query *query_open(const char *path, const char *sql) {
    struct query *query = allocate(1, sizeof *query);
    *query = (struct query){.database = open_database(path), .rest = sql};
    return query;
}

/* NULL for one that is only blanks or a comment. */
static sqlite3_stmt *next_statement(struct query *query) {
    sqlite3_stmt *rows;
    if (sqlite3_prepare_v2(query->database, query->rest, -1, &rows, &query->rest) != SQLITE_OK)
        die("the SQL cannot be run: %s", sqlite3_errmsg(query->database));
    if (rows && !sqlite3_stmt_readonly(rows))
        die("query only reads; use sqlite3 to change a database");
    return rows;
}

struct row_stream *query_next(struct query *query) {
    while (*query->rest) {
        sqlite3_stmt *rows = next_statement(query);
        if (sqlite3_column_count(rows))
            return stream_of(rows);
        if (rows)
            next_row(rows);
        sqlite3_finalize(rows);
    }
    return NULL;
}

bool query_has_more(const struct query *query) {
    struct query ahead = *query;
    bool found = false;
    while (*ahead.rest && !found) {
        sqlite3_stmt *rows = next_statement(&ahead);
        found = sqlite3_column_count(rows) > 0;
        sqlite3_finalize(rows);
    }
    return found;
}

#include "schema/merge.h"

extern const char merge_sql[];

static bool run(const struct merge *merge, const char *name) {
    return sql_run(merge->target, merge_sql, name, CELLS(integer_cell(":joined", merge->joined))) ==
           SQLITE_OK;
}

static bool read_number(const struct merge *merge, const char *name, int64_t *number) {
    sqlite3_stmt *row = sql_prepare(merge->target, merge_sql, name);
    sql_bind_cells(row, CELLS(integer_cell(":joined", merge->joined)));
    bool found = sqlite3_step(row) == SQLITE_ROW;
    if (found)
        *number = sqlite3_column_int64(row, 0);
    sqlite3_finalize(row);
    return found;
}

static bool copy_tables(sqlite3 *target) {
    sqlite3_stmt *row = sql_prepare(target, merge_sql, "copy_script");
    char *script = NULL;
    if (sqlite3_step(row) == SQLITE_ROW)
        script = sqlite3_mprintf("%s", sqlite3_column_text(row, 0));
    sqlite3_finalize(row);
    bool copied = script && sql_run_script(target, script) == SQLITE_OK;
    sqlite3_free(script);
    return copied;
}

static bool join(struct merge *merge) {
    return read_number(merge, "join_into", &merge->joined) && run(merge, "join") &&
           read_number(merge, "joined_runs", &merge->joined_runs);
}

/* The prefix keeps a name such as ":memory:" a file's. */
static bool attach(sqlite3 *target, const char *path) {
    char *sql = sqlite3_mprintf("ATTACH '%s%q' AS source", path[0] == '/' ? "" : "./", path);
    bool attached = sql && sqlite3_exec(target, sql, NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_free(sql);
    return attached;
}

bool merge_database(struct merge *merge, const char *path, struct error *error) {
    int64_t added = 0;
    bool merged = attach(merge->target, path) && run(merge, "runs") && copy_tables(merge->target) &&
                  (!merge->join || join(merge)) && read_number(merge, "added", &added) &&
                  run(merge, "finish");
    if (merged) {
        merge->added += added;
    } else {
        fail(error, "cannot merge %s: %s", path, sqlite3_errmsg(merge->target));
        sqlite3_exec(merge->target, "ROLLBACK", NULL, NULL, NULL);
    }
    sqlite3_exec(merge->target, "DETACH source", NULL, NULL, NULL);
    return merged;
}

bool merge_join_newest(struct merge *merge, struct error *error) {
    return (read_number(merge, "newest", &merge->joined) &&
            read_number(merge, "joined_runs", &merge->joined_runs)) ||
           fail(error, "cannot read %s: %s", sqlite3_db_filename(merge->target, "main"),
                sqlite3_errmsg(merge->target));
}

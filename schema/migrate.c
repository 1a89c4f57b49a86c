#include "schema/migrate.h"

#include "schema/database.h"

extern const char format_1_sql[], format_2_sql[], views_sql[], migrate_sql[];

static const char *const migrations[] = {format_1_sql, format_2_sql};
_Static_assert(COUNT_OF(migrations) == DATABASE_FORMAT, "each format needs its migration");

/* A table or view of the model. */
struct object {
    sqlite3 *model;
    const char *name, *definition;
    bool is_view;
};

/* Appends to `script` what `database` needs for one object. */
typedef void planner(sqlite3_str *script, sqlite3 *database, const struct object *object);

static int run_migrations(sqlite3 *database, int format) {
    int status = SQLITE_OK;
    for (; format < DATABASE_FORMAT && status == SQLITE_OK; format++)
        status = sql_run_script(database, migrations[format]);
    return status == SQLITE_OK ? sql_run_script(database, views_sql) : status;
}

static int plan_objects(sqlite3_str *script, sqlite3 *database, sqlite3 *model, planner *plan) {
    enum { NAME, IS_VIEW, DEFINITION };
    sqlite3_stmt *row = sql_prepare(model, migrate_sql, "objects");
    if (!row)
        return SQLITE_NOMEM;
    while (sqlite3_step(row) == SQLITE_ROW)
        plan(script, database,
             &(struct object){.model = model,
                              .name = (const char *)sqlite3_column_text(row, NAME),
                              .definition = (const char *)sqlite3_column_text(row, DEFINITION),
                              .is_view = sqlite3_column_int(row, IS_VIEW)});
    return sqlite3_finalize(row);
}

/* Builds the model in memory, and runs on `database` what `plan` writes for its objects. */
static int for_each_object(sqlite3 *database, planner *plan) {
    sqlite3 *model = NULL;
    sqlite3_str *script = sqlite3_str_new(NULL);
    int status = sqlite3_open(":memory:", &model);
    if (status == SQLITE_OK)
        status = run_migrations(model, 0);
    if (status == SQLITE_OK)
        status = plan_objects(script, database, model, plan);
    sqlite3_close(model);
    char *sql = sqlite3_str_finish(script);
    if (status == SQLITE_OK)
        status = sql ? sql_run_script(database, sql) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return status;
}

/* By name, so that views which the user has added stay. */
static void plan_dropping_view(sqlite3_str *script, sqlite3 *database,
                               const struct object *object) {
    (void)database;
    if (object->is_view)
        sqlite3_str_appendf(script, "DROP VIEW IF EXISTS %s;", object->name);
}

int migrate_in_place(sqlite3 *database, int format) {
    char stamp[96];
    sqlite3_snprintf(sizeof stamp, stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                     DATABASE_APPLICATION_ID, DATABASE_FORMAT);
    int status = format ? for_each_object(database, plan_dropping_view) : SQLITE_OK;
    if (status == SQLITE_OK)
        status = run_migrations(database, format);
    return status == SQLITE_OK ? sql_run_script(database, stamp) : status;
}

/* With no column, whether it has the table. */
static bool file_has(sqlite3 *database, const char *table, const char *column) {
    return sqlite3_table_column_metadata(database, "main", table, column, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

/* A table that lacks columns is hidden by a view of its name, such as
 *     SELECT id, name, NULL AS joined FROM main.recordings
 * SQLite flattens that into each query, so the table's keys still serve. */
static void plan_padded_table(sqlite3_str *script, sqlite3 *database, const struct object *table) {
    sqlite3_stmt *row = sql_prepare(table->model, migrate_sql, "columns");
    sql_bind_cells(row, CELLS(string_cell(":table", table->name)));
    sqlite3_str_appendf(script, "CREATE TEMP VIEW %s AS SELECT", table->name);
    for (const char *comma = ""; sqlite3_step(row) == SQLITE_ROW; comma = ",") {
        const char *column = (const char *)sqlite3_column_text(row, 0);
        sqlite3_str_appendf(script, "%s %s%s", comma,
                            file_has(database, table->name, column) ? "" : "NULL AS ", column);
    }
    sqlite3_str_appendf(script, " FROM main.%s;", table->name);
    sqlite3_finalize(row);
}

static void plan_stand_in(sqlite3_str *script, sqlite3 *database, const struct object *object) {
    if (!object->is_view && file_has(database, object->name, NULL))
        plan_padded_table(script, database, object);
    else
        sqlite3_str_appendf(script, "CREATE TEMP %s;", object->definition);
}

int migrate_for_reading(sqlite3 *database) {
    return for_each_object(database, plan_stand_in);
}

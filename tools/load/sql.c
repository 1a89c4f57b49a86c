#include "tools/load/sql.h"

#include <stdio.h>
#include <string.h>

#include "tools/util.h"

static _Noreturn void die_reading(sqlite3 *database) {
    const char *path = sqlite3_db_filename(database, "main");
    if (sqlite3_errcode(database) == SQLITE_CORRUPT)
        die("%s is truncated or damaged", path);
    die("cannot read %s: %s", path, sqlite3_errmsg(database));
}

struct visitor {
    row_visitor *visit;
    void *context;
};

/* The SQL function visit(visitor, column...). Only C can give it a visitor. */
static void call_visitor(sqlite3_context *call, int count, sqlite3_value **values) {
    const struct visitor *visitor = count ? sqlite3_value_pointer(*values, "visitor") : NULL;
    (void)call;
    if (visitor)
        visitor->visit(visitor->context, values + 1);
}

sqlite3 *open_database(const char *path) {
    struct error error;
    sqlite3 *database = database_open_for_reading(path, &error);
    if (!database)
        die("%s", error.text);
    sqlite3_create_function(database, "visit", -1, SQLITE_UTF8, NULL, call_visitor, NULL, NULL);
    return database;
}

sqlite3_stmt *statement(sqlite3 *database, const char *name) {
    sqlite3_stmt *prepared = sql_prepare(database, statements_sql, name);
    if (!prepared)
        die_reading(database);
    return prepared;
}

sqlite3_stmt *statement_with(sqlite3 *database, const char *name, int64_t parameter) {
    sqlite3_stmt *prepared = statement(database, name);
    sql_bind(prepared, "n", parameter);
    return prepared;
}

bool next_row(sqlite3_stmt *rows) {
    int status = sqlite3_step(rows);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        die_reading(sqlite3_db_handle(rows));
    return status == SQLITE_ROW;
}

void visit_rows(sqlite3_stmt *rows, int64_t parameter, row_visitor *visit, void *context) {
    sqlite3 *database = sqlite3_db_handle(rows);
    struct visitor visitor = {.visit = visit, .context = context};
    const char *own = sqlite3_sql(rows);
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_stmt *visiting;
    sqlite3_str_appendall(sql, "SELECT visit(?2");
    for (int i = 0; i < sqlite3_column_count(rows); i++)
        sqlite3_str_appendf(sql, ", %s", sqlite3_column_name(rows, i));
    sqlite3_str_appendf(sql, ") FROM (%.*s)", (int)(strrchr(own, ';') - own), own);
    char *text = sqlite3_str_finish(sql);
    if (sqlite3_prepare_v2(database, text, -1, &visiting, NULL) != SQLITE_OK)
        die_reading(database);
    sql_bind(visiting, "n", parameter);
    sqlite3_bind_pointer(visiting, 2, &visitor, "visitor", NULL);
    while (next_row(visiting))
        continue;
    sqlite3_finalize(visiting);
    sqlite3_free(text);
}

static int64_t column_count(sqlite3_stmt *rows, int column) {
    return column < 0 ? UNKNOWN : value_count(sqlite3_column_value(rows, column));
}

const char *column_text(sqlite3_stmt *rows, int column) {
    const unsigned char *text = column < 0 ? NULL : sqlite3_column_text(rows, column);
    return text ? format("%s", text) : NULL;
}

int column_word(sqlite3_stmt *rows, int column, const char *const *names, size_t count) {
    return word_among((const char *)sqlite3_column_text(rows, column), names, count, rows, column);
}

int word_among(const char *text, const char *const *names, size_t count, sqlite3_stmt *rows,
               int column) {
    for (size_t i = 0; text && i < count; i++)
        if (strcmp(text, names[i]) == 0)
            return (int)i;
    const char *path = sqlite3_db_filename(sqlite3_db_handle(rows), "main");
    if (!text)
        die("%s is damaged: a row has no %s", path, sqlite3_column_name(rows, column));
    die("%s is from a newer release: this sectorlens does not know the %s '%s'", path,
        sqlite3_column_name(rows, column), text);
}

int column_named(sqlite3_stmt *rows, const char *name) {
    for (int column = 0; column < sqlite3_column_count(rows); column++)
        if (strcmp(sqlite3_column_name(rows, column), name) == 0)
            return column;
    return -1;
}

int64_t named_count(sqlite3_stmt *rows, const char *name) {
    return column_count(rows, column_named(rows, name));
}

const char *named_text(sqlite3_stmt *rows, const char *name) {
    return column_text(rows, column_named(rows, name));
}

bool named_flag(sqlite3_stmt *rows, const char *name) {
    return named_count(rows, name) > 0;
}

void named_triple(sqlite3_stmt *rows, const char *name, uint32_t triple[3]) {
    for (int axis = 0; axis < 3; axis++) {
        char column[64];
        snprintf(column, sizeof column, "%s_%c", name, "xyz"[axis]);
        int64_t value = named_count(rows, column);
        triple[axis] = value == UNKNOWN ? 0 : (uint32_t)value;
    }
}

#include "schema/sql.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "schema/rows.h"

#define NAME_MARK "-- name: "

struct cell number_cell(const char *name, double value) {
    if (value == trunc(value) && fabs(value) < 0x1p63)
        return integer_cell(name, (int64_t)value);
    return (struct cell){.name = name, .type = SQLITE_FLOAT, .real = value};
}

/* The text up to `end`, with its constant spelled out. The caller frees it with sqlite3_free. */
static char *expand(const char *text, const char *end) {
    static const char constant[] = "IDS_PER_RUN";
    sqlite3_str *sql = sqlite3_str_new(NULL);
    for (const char *found; (found = strstr(text, constant)) && found < end;
         text = found + strlen(constant))
        sqlite3_str_appendf(sql, "%.*s%lld", (int)(found - text), text, (long long)IDS_PER_RUN);
    sqlite3_str_append(sql, text, (int)(end - text));
    return sqlite3_str_finish(sql);
}

static char *expand_section(const char *file, const char *name) {
    char mark[80];
    snprintf(mark, sizeof mark, NAME_MARK "%s\n", name);
    const char *start = strstr(file, mark);
    if (!start)
        return NULL;
    const char *next = strstr(start + 1, NAME_MARK);
    return expand(start, next ? next : start + strlen(start));
}

sqlite3_stmt *sql_prepare(sqlite3 *database, const char *file, const char *name) {
    char *sql = expand_section(file, name);
    sqlite3_stmt *statement = NULL;
    if (sql)
        sqlite3_prepare_v2(database, sql, -1, &statement, NULL);
    sqlite3_free(sql);
    return statement;
}

static void bind_cell(sqlite3_stmt *statement, int at, const struct cell *cell) {
    switch (cell->type) {
    case SQLITE_INTEGER:
        sqlite3_bind_int64(statement, at, cell->integer);
        break;
    case SQLITE_FLOAT:
        sqlite3_bind_double(statement, at, cell->real);
        break;
    case SQLITE_TEXT:
        sqlite3_bind_text(statement, at, cell->bytes, -1, SQLITE_STATIC);
        break;
    case SQLITE_BLOB:
        sqlite3_bind_blob(statement, at, cell->bytes, cell->size, SQLITE_STATIC);
        break;
    default:
        sqlite3_bind_null(statement, at);
    }
}

void sql_bind_cells(sqlite3_stmt *statement, const struct cell *cells) {
    sqlite3_reset(statement);
    for (; cells && cells->name; cells++) {
        int at = sqlite3_bind_parameter_index(statement, cells->name);
        if (at)
            bind_cell(statement, at, cells);
    }
}

void sql_bind(sqlite3_stmt *statement, const char *types, ...) {
    va_list values;
    va_start(values, types);
    sqlite3_reset(statement);
    for (int at = 1; *types; at++, types++) {
        if (*types == 't') {
            sqlite3_bind_text(statement, at, va_arg(values, const char *), -1, SQLITE_STATIC);
        } else if (*types == 'd') {
            sqlite3_bind_double(statement, at, va_arg(values, double));
        } else {
            int64_t value = va_arg(values, int64_t);
            if (*types == 'n' && value == UNKNOWN)
                sqlite3_bind_null(statement, at);
            else
                sqlite3_bind_int64(statement, at, value);
        }
    }
    va_end(values);
}

/* Frees `sql`. */
static int run_statements(sqlite3 *database, char *sql, const struct cell *cells) {
    int status = sql ? SQLITE_OK : SQLITE_NOMEM;
    for (const char *rest = sql; status == SQLITE_OK && *rest;) {
        sqlite3_stmt *statement;
        status = sqlite3_prepare_v2(database, rest, -1, &statement, &rest);
        if (!statement)
            continue;
        sql_bind_cells(statement, cells);
        sqlite3_step(statement);
        status = sqlite3_finalize(statement);
    }
    sqlite3_free(sql);
    return status;
}

int sql_run_script(sqlite3 *database, const char *script) {
    return run_statements(database, expand(script, script + strlen(script)), NULL);
}

int sql_run(sqlite3 *database, const char *file, const char *name, const struct cell *cells) {
    return run_statements(database, expand_section(file, name), cells);
}

static int prepare_insert(sqlite3 *database, sqlite3_stmt **statement, const char *insert,
                          const struct cell *cells) {
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "%s (%s", insert, cells[0].name);
    for (const struct cell *cell = cells + 1; cell->name; cell++)
        sqlite3_str_appendf(text, ", %s", cell->name);
    sqlite3_str_appendall(text, ") VALUES (?");
    for (const struct cell *cell = cells + 1; cell->name; cell++)
        sqlite3_str_appendall(text, ", ?");
    sqlite3_str_appendall(text, ")");
    char *sql = sqlite3_str_finish(text);
    int status = sql ? sqlite3_prepare_v2(database, sql, -1, statement, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return status;
}

int sql_insert(sqlite3 *database, sqlite3_stmt **statement, const char *insert,
               const struct cell *cells) {
    int status = *statement ? SQLITE_OK : prepare_insert(database, statement, insert, cells);
    if (status != SQLITE_OK)
        return status;
    for (int i = 0; cells[i].name; i++)
        bind_cell(*statement, i + 1, &cells[i]);
    sqlite3_step(*statement);
    return sqlite3_reset(*statement);
}

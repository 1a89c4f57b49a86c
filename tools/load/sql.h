/* Reading a database. Any failure ends the command with its cause. */
#ifndef SECTORLENS_READING_H
#define SECTORLENS_READING_H

#include "schema/database.h"

extern const char statements_sql[];

sqlite3 *open_database(const char *path);

/* A statement of statements.sql. */
sqlite3_stmt *statement(sqlite3 *database, const char *name);
bool next_row(sqlite3_stmt *rows);

/* Runs the statement `name` with one parameter, and loops over its rows. */
#define EACH_ROW(rows, database, name, parameter)                                                  \
    for (sqlite3_stmt *rows = statement_with(database, name, parameter);                           \
         next_row(rows) || sqlite3_finalize(rows);)
sqlite3_stmt *statement_with(sqlite3 *database, const char *name, int64_t parameter);

/* For millions of rows. The columns of `rows`, whose parameter is ?1, become the arguments of an
 * SQL function, which gets them all at once. That is a sixth quicker than asking for each. */
typedef void row_visitor(void *context, sqlite3_value **columns);
void visit_rows(sqlite3_stmt *rows, int64_t parameter, row_visitor *visit, void *context);

static inline int64_t value_count(sqlite3_value *value) {
    return sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : sqlite3_value_int64(value);
}

const char *column_text(sqlite3_stmt *rows, int column); /* a copy, or NULL */

/* By a column's name. A column that the statement lacks reads as NULL, and NULL as UNKNOWN. */
int column_named(sqlite3_stmt *rows, const char *name); /* its position, or -1 */
int64_t named_count(sqlite3_stmt *rows, const char *name);
const char *named_text(sqlite3_stmt *rows, const char *name);
bool named_flag(sqlite3_stmt *rows, const char *name);

/* Reads the columns `name`_x, `name`_y and `name`_z. NULL gives 0. */
void named_triple(sqlite3_stmt *rows, const char *name, uint32_t triple[3]);

/* The position of the column's text among `names`. */
int column_word(sqlite3_stmt *rows, int column, const char *const *names, size_t count);
int word_among(const char *text, const char *const *names, size_t count, sqlite3_stmt *rows,
               int column); /* for its text that was read already */
#define NAMED_WORD(rows, name, names)                                                              \
    column_word(rows, column_named(rows, name), names, COUNT_OF(names))

#endif

/* Running embedded SQL. In all of it, the word IDS_PER_RUN stands for that constant of rows.h. */
#ifndef SECTORLENS_SQL_H
#define SECTORLENS_SQL_H

#include <sqlite3.h>

#include "common/base.h"

/* A value, with the name of its column or parameter. Text and blobs are not copied. */
struct cell {
    const char *name;
    int type; /* SQLITE_INTEGER and so on */
    int size; /* of a blob */
    union {
        int64_t integer;
        double real;
        const void *bytes;
    };
};

/* A list of cells ends with one that has no name. */
#define CELLS(...) ((const struct cell[]){__VA_ARGS__, {0}})

static inline struct cell integer_cell_if(const char *name, bool known, int64_t value) {
    return (struct cell){
        .name = name, .type = known ? SQLITE_INTEGER : SQLITE_NULL, .integer = value};
}

static inline struct cell integer_cell(const char *name, int64_t value) {
    return integer_cell_if(name, true, value);
}

/* UNKNOWN is stored as NULL. */
static inline struct cell count_cell(const char *name, int64_t value) {
    return integer_cell_if(name, value != UNKNOWN, value);
}

/* `text` may be NULL. */
static inline struct cell string_cell(const char *name, const char *text) {
    return (struct cell){.name = name, .type = SQLITE_TEXT, .bytes = text};
}

static inline struct cell blob_cell(const char *name, const void *bytes, size_t size) {
    return (struct cell){.name = name, .type = SQLITE_BLOB, .size = (int)size, .bytes = bytes};
}

/* A whole number is stored as an integer, and NaN as NULL. */
struct cell number_cell(const char *name, double value);

/* Prepares the statement under "-- name: NAME" in an embedded .sql file. NULL on failure. */
sqlite3_stmt *sql_prepare(sqlite3 *database, const char *file, const char *name);

/* Resets the statement, and binds each cell to the parameter of its name, such as ":id". */
void sql_bind_cells(sqlite3_stmt *statement, const struct cell *cells);

/* Binds parameters from the first on, one for each letter of `types`:
 * i int64_t, n int64_t with UNKNOWN as NULL, d double, t text or NULL (not copied). */
void sql_bind(sqlite3_stmt *statement, const char *types, ...);

/* The rest return SQLITE_OK or the first failure. */

int sql_run_script(sqlite3 *database, const char *script);

/* Runs all statements from "-- name: NAME" up to the next name. `cells` may be NULL. */
int sql_run(sqlite3 *database, const char *file, const char *name, const struct cell *cells);

/* Adds a row, whose cells are named after their columns. `insert` is "INSERT INTO table" or the
 * like. The first call makes `*statement`, so later ones must give the same columns in the same
 * order. */
int sql_insert(sqlite3 *database, sqlite3_stmt **statement, const char *insert,
               const struct cell *cells);

#endif

/* From older formats to the newest.
 *
 * migrations/format_N.sql makes format N of format N - 1, and the views are then made anew. Since a
 * migration only adds tables, and columns that may be NULL, an older file can also be read as the
 * newest format without being changed or copied. Both functions return an SQLite status. */
#ifndef SECTORLENS_MIGRATE_H
#define SECTORLENS_MIGRATE_H

#include <sqlite3.h>

/* Within the caller's transaction. `format` is the file's, and 0 for an empty one. */
int migrate_in_place(sqlite3 *database, int format);

/* Stands in for all that the file lacks, with temporary tables and views that hide its own. */
int migrate_for_reading(sqlite3 *database);

#endif

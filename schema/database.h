/* Opening and checking sectorlens databases. Whatever format a file has, an open database shows the
 * tables and views of the newest. */
#ifndef SECTORLENS_DATABASE_H
#define SECTORLENS_DATABASE_H

#include "schema/rows.h"
#include "schema/sql.h"

#define DATABASE_APPLICATION_ID 0x53454c4e /* "SELN" */
#define DATABASE_FORMAT 2

/* Leaves the file as it is. One that is foreign, truncated or too new is refused. */
sqlite3 *database_open_for_reading(const char *path, struct error *error);

/* Creates the tables in a new or empty file, and upgrades an older one, in one transaction. Returns
 * SQLITE_OK, SQLITE_BUSY when another process held the lock for all of `patience_ms`, or another
 * failure. Sets `*database` only on success. */
int database_open_for_writing(const char *path, int patience_ms, sqlite3 **database,
                              struct error *error);

#endif

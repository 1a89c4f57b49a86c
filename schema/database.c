#include "schema/database.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/migrate.h"

#define READ_PATIENCE_MS 10000

/* What a file says of itself. */
struct stamp {
    int64_t application, format, objects, pages, page_size;
};

static int read_stamp(sqlite3 *database, struct stamp *stamp) {
    sqlite3_stmt *query;
    int status = sqlite3_prepare_v2(
        database,
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema), "
        "page_count, page_size "
        "FROM pragma_application_id, pragma_user_version, pragma_page_count, pragma_page_size",
        -1, &query, NULL);
    if (status != SQLITE_OK)
        return status;
    if (sqlite3_step(query) == SQLITE_ROW)
        *stamp = (struct stamp){sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1),
                                sqlite3_column_int64(query, 2), sqlite3_column_int64(query, 3),
                                sqlite3_column_int64(query, 4)};
    return sqlite3_finalize(query);
}

static int explain_status(sqlite3 *database, int status, const char *path, struct error *error) {
    int cause = sqlite3_system_errno(database);
    if (status == SQLITE_NOTADB)
        fail(error, "%s is not a sectorlens database", path);
    else if (status == SQLITE_CORRUPT)
        fail(error, "%s is truncated or damaged", path);
    else if (status == SQLITE_CANTOPEN && cause)
        fail(error, "cannot open %s: %s", path, strerror(cause));
    else
        fail(error, "cannot use %s: %s", path, sqlite3_errstr(status));
    return status;
}

/* SQLITE_EMPTY for a file that holds nothing yet. */
static int check(sqlite3 *database, const char *path, int *format, struct error *error) {
    struct stamp stamp = {0};
    struct stat file;
    int status = read_stamp(database, &stamp);
    if (status != SQLITE_OK)
        return explain_status(database, status, path, error);
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return explain_status(database, SQLITE_NOTADB, path, error);
    if (!stamp.application && !stamp.format && !stamp.objects && file.st_size % 512 == 0) {
        fail(error, "%s is empty: nothing has been recorded into it", path);
        return SQLITE_EMPTY;
    }
    if (stamp.application != DATABASE_APPLICATION_ID || stamp.format < 1)
        return explain_status(database, SQLITE_NOTADB, path, error);
    /* SQLite notices only whole pages that are missing. */
    if (file.st_size < stamp.pages * stamp.page_size && file.st_size % stamp.page_size != 0)
        return explain_status(database, SQLITE_CORRUPT, path, error);
    if (stamp.format > DATABASE_FORMAT) {
        fail(error,
             "%s has format %lld, and this sectorlens reads up to format %d: use a newer one", path,
             (long long)stamp.format, DATABASE_FORMAT);
        return SQLITE_FORMAT;
    }
    *format = (int)stamp.format;
    return SQLITE_OK;
}

/* Short, even waits: with SQLite's own back-off, a busy neighbour starves this writer. */
static int wait_for_lock(void *patience_ms, int tries) {
    sleep_us(2000);
    return tries * INT64_C(2) < (intptr_t)patience_ms;
}

/* A name such as ":memory:" or "file:x" means a file here, as it does to every other program. */
static int open_file(const char *path, int flags, int patience_ms, sqlite3 **database,
                     struct error *error) {
    char plain[PATH_MAX];
    snprintf(plain, sizeof plain, "%s%s", path[0] == '/' ? "" : "./", path);
    int status = sqlite3_open_v2(plain, database, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (status != SQLITE_OK)
        return explain_status(*database, status, path, error);
    sqlite3_busy_handler(*database, wait_for_lock, (void *)(intptr_t)patience_ms);
    return SQLITE_OK;
}

sqlite3 *database_open_for_reading(const char *path, struct error *error) {
    sqlite3 *database = NULL;
    int format = 0;
    /* Opened for writing where allowed, so that SQLite can roll back what a killed writer left. */
    int status = open_file(path, SQLITE_OPEN_READWRITE, READ_PATIENCE_MS, &database, error);
    if (status == SQLITE_OK)
        status = check(database, path, &format, error);
    if (status == SQLITE_READONLY)
        fail(error,
             "%s may have an unfinished write, which cannot be settled where it is read-only: copy "
             "it, with its -journal or -wal file, to a folder of yours",
             path);
    if (status == SQLITE_OK && format < DATABASE_FORMAT &&
        (status = migrate_for_reading(database)) != SQLITE_OK)
        explain_status(database, status, path, error);
    if (status != SQLITE_OK) {
        sqlite3_close(database);
        return NULL;
    }
    sqlite3_exec(database, "PRAGMA query_only = 1", NULL, NULL, NULL);
    return database;
}

/* An empty file has format 0. On failure, closing the database rolls everything back. */
static int upgrade(sqlite3 *database, const char *path, struct error *error) {
    int format = 0;
    int status = sqlite3_exec(database, "BEGIN IMMEDIATE", NULL, NULL, NULL);
    if (status != SQLITE_OK)
        return explain_status(database, status, path, error);
    status = check(database, path, &format, error); /* another process may have been quicker */
    if (status != SQLITE_EMPTY && status != SQLITE_OK)
        return status;
    status = format < DATABASE_FORMAT ? migrate_in_place(database, format) : SQLITE_OK;
    if (status == SQLITE_OK)
        status = sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    return status == SQLITE_OK ? status : explain_status(database, status, path, error);
}

int database_open_for_writing(const char *path, int patience_ms, sqlite3 **database,
                              struct error *error) {
    sqlite3 *opened = NULL;
    int format = 0;
    int status =
        open_file(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, patience_ms, &opened, error);
    if (status == SQLITE_OK)
        status = check(opened, path, &format, error);
    if (status == SQLITE_EMPTY || (status == SQLITE_OK && format < DATABASE_FORMAT))
        status = upgrade(opened, path, error);
    if (status == SQLITE_OK && sqlite3_db_readonly(opened, "main"))
        status = explain_status(opened, SQLITE_READONLY, path, error);
    if (status != SQLITE_OK) {
        sqlite3_close(opened);
        return status;
    }
    *database = opened;
    return SQLITE_OK;
}

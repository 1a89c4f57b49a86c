/* Copying databases into one. */
#ifndef SECTORLENS_MERGE_H
#define SECTORLENS_MERGE_H

#include "schema/database.h"

/* One command's merges. Start it with `target` and `join` alone. */
struct merge {
    sqlite3 *target; /* open for writing */
    bool join;       /* make one recording of all that the databases hold */
    int64_t joined;  /* that recording, once there is one */
    int64_t joined_runs;
    int64_t added; /* recordings */
};

/* Copies all of the database at `path`, of any format up to the newest, or nothing. Doing so again
 * changes nothing, so a command that failed halfway can be repeated. */
bool merge_database(struct merge *merge, const char *path, struct error *error);

/* Makes the target's newest recording the one that the others join. Call it first. */
bool merge_join_newest(struct merge *merge, struct error *error);

#endif

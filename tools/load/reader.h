/* What the loader's files share. */
#ifndef SECTORLENS_LOAD_READER_H
#define SECTORLENS_LOAD_READER_H

#include "common/map.h"
#include "schema/samples.h"
#include "tools/load/load.h"
#include "tools/load/sql.h"

struct reader {
    sqlite3 *database;
    sqlite3_stmt *trace, *trace_facts, *site;
    struct sample_reader *samples;
    struct map sites; /* by id */
};

/* These fill in their parts of the recording. */
void read_launches(struct recording *recording);
void read_sites(struct recording *recording);

/* Steps the statement to its end. */
struct table table_of(sqlite3_stmt *rows);

#endif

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
    struct map sites, stacks; /* by id */
};

/* These fill in their parts of the recording. */
void read_launches(struct recording *recording);
void read_sites(struct recording *recording);
void read_transfers(struct recording *recording);
void read_joint_traffic(struct recording *recording);

/* Adds nothing if the start or the duration is UNKNOWN. */
void add_span(struct recording *recording, const struct run *run, int64_t device, int64_t start_ns,
              int64_t duration_ns);

/* Never NULL; all zero where the stack is UNKNOWN. */
const struct launch_origin *origin_of_stack(struct reader *reader, int64_t stack_id);

/* Equal for the origins that GROUP_BY_ORIGIN or GROUP_BY_OPERATOR takes together. */
uint64_t origin_group(const struct launch_origin *origin, enum grouping grouping);

/* Clears what `other` does not share. */
void origin_keep_common(struct launch_origin *kept, const struct launch_origin *other);

/* Sets the argument of each sample's allocation. */
void name_arrays(struct reader *reader, const struct kernel_shape *kernel, int64_t trace_id,
                 struct traced_launch *launch);

/* Steps the statement to its end. */
struct table table_of(sqlite3_stmt *rows);

#endif

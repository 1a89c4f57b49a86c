/* Reads recordings. Any failure ends the command with its cause. */
#ifndef SECTORLENS_LOAD_LOAD_H
#define SECTORLENS_LOAD_LOAD_H

#include "tools/analysis/launch.h"
#include "tools/load/recording.h"

/* Finds a recording, and reads its runs. `id` stands in for the selection's, and may also be -N for
 * the one before N. */
struct recording *recording_open(const char *path, const struct selection *selection, int64_t id);

/* Whether any launch of the database, in this recording or another, was in an NVTX range. */
bool database_has_ranges(const struct recording *opened);

/* Reads the rest. Two recordings may be read on two threads at once. */
void recording_read(struct recording *recording);

/* One launch with its samples; the sites stand in the order of their ids. False if the trace kept
 * no samples. */
bool load_traced_launch(const struct recording *recording, const struct kernel_shape *kernel,
                        const struct trace_use *trace, struct traced_launch *launch);

/* The source around a kernel's sites, by file and line. Empty if the recording kept none. */
source_text load_source(const struct recording *recording, const struct kernel_shape *kernel);

/* The selected launches with every column of launch_summary, one for each requested metric, and
 * those that only fast mode has, if it ran. */
struct row_stream *stream_launches(const struct recording *recording);

/* Calls `visit` for each selected launch of a run. The launch's texts last only for that call. */
void list_launches(const struct recording *recording, const struct run *run,
                   void (*visit)(void *context, const struct listed_launch *launch), void *context);

/* The user's own SQL, which may hold several statements. */
struct query *query_open(const char *path, const char *sql);

/* Runs up to the next statement that gives rows. NULL if there is none. */
struct row_stream *query_next(struct query *query);

/* Whether a statement that gives rows follows the current one. */
bool query_has_more(const struct query *query);

#endif

/* Reads the samples of a database, whichever format stored them. One thread uses a reader. */
#ifndef SECTORLENS_SAMPLES_H
#define SECTORLENS_SAMPLES_H

#include "schema/database.h"

struct sample_reader;

/* NULL if the statements cannot be prepared. Free it before closing the database. */
struct sample_reader *sample_reader_new(sqlite3 *database);
void sample_reader_free(struct sample_reader *reader);

/* Whether any site of the trace has samples. Most traces of a shape after its first few have none.
 */
bool trace_has_samples(struct sample_reader *reader, int64_t trace_id);

/* For the site `site->site`, sets `samples` (the caller frees them; there may be none),
 * `sample_count`, the range and the address sum. False if they cannot be read. */
bool samples_read(struct sample_reader *reader, int64_t trace_id, struct traced_site *site);

#endif

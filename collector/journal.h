/* The queue between the program's threads and the one thread that writes the database. */
#ifndef SECTORLENS_JOURNAL_H
#define SECTORLENS_JOURNAL_H

#include "schema/rows.h"

/* Starts the writing thread, and fails if the file can never be used. A locked file is no failure.
 * The arguments must last until journal_close. */
bool journal_open(const char *path, const struct run_row *run, bool show_progress,
                  struct error *error);

/* Takes over the row and what it owns. Waits only while a working disk catches up. While the file
 * is locked or full, rows past a bound are dropped and counted.
 * `replaces` is 0, or the ticket of an earlier state of the same launch. Returns a ticket. */
uint64_t journal_post(struct row *row, uint64_t replaces);

/* `seq` is the launch concerned, or 0. The strings are copied, and all but `kind` may be NULL. */
void journal_event(const char *kind, int64_t seq, const char *call, const char *code,
                   const char *detail);

/* Says it on standard error and in the recording. */
void journal_say(const char *code, const char *text);

/* The same, but only once for each `code`, which is a constant. */
PRINTF_LIKE(2) void journal_warn(const char *code, const char *format, ...);

/* Waits for what was posted to reach the file, because the program may be about to die. */
void journal_flush(int64_t patience);

void journal_close(bool finished);

#endif

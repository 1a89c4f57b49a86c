#include "collector/journal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/threads.h"
#include "common/utf8.h"
#include "schema/writer.h"

#define TICK (200 * MILLISECOND)
#define BATCH_BYTES ((size_t)2 << 20)  /* enough to wake the writer early */
#define QUEUE_BYTES ((size_t)16 << 20) /* the bound on waiting rows */
#define LOCK_WARNING (3 * SECOND)
#define LOCK_PATIENCE_AT_EXIT (8 * SECOND)
#define DISK_PATIENCE (20 * SECOND) /* for a write that neither ends nor fails */
#define PROGRESS_DELAY (2 * SECOND)
#define MAX_EVENTS 1000
#define DROPPED 1 /* the ticket of a row that has not been queued in any state */

struct queue {
    struct row *rows;
    size_t count, capacity, bytes;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t work, done;
    pthread_t thread;
    struct queue filling;
    uint64_t first_ticket;   /* of filling.rows[0] */
    uint64_t written_ticket; /* rows before it are in the file */
    enum { CLOSED, OPENING, OPEN, CLOSING } state;
    bool hurry, stalled, show_progress;
    struct run_end end;
    int64_t launches, events;
    const char *warned[32];
    struct error open_error;
} journal = {.lock = PTHREAD_MUTEX_INITIALIZER,
             .work = PTHREAD_COND_INITIALIZER,
             .done = PTHREAD_COND_INITIALIZER,
             .first_ticket = DROPPED + 1,
             .written_ticket = DROPPED + 1};

static void empty(struct queue *queue) {
    for (size_t i = 0; i < queue->count; i++)
        row_free(&queue->rows[i]);
    queue->count = queue->bytes = 0;
}

/* The cursor goes back to the margin, so the program's next line simply covers this one. */
static void show_progress(int64_t launches, int64_t elapsed, bool last) {
    if (!journal.show_progress || elapsed < PROGRESS_DELAY || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    if (last)
        dprintf(STDERR_FILENO, "\033[K");
    else
        dprintf(STDERR_FILENO, "\033[Ksectorlens: %" PRId64 " launches in %" PRId64 " s\r",
                launches, elapsed / SECOND);
}

/* The writing thread's own state. */
struct scribe {
    struct writer *writer;
    struct queue batch; /* kept until it is written */
    int64_t started, last_success;
};

/* Called with the lock held, which it lets go while it writes. Returns false when all is over. */
static bool write_batch(struct scribe *scribe) {
    if (!scribe->batch.count) {
        struct queue spare = scribe->batch;
        scribe->batch = journal.filling;
        journal.filling = spare;
        journal.first_ticket += scribe->batch.count;
        journal.hurry = false;
        pthread_cond_broadcast(&journal.done);
    }
    bool closing = journal.state == CLOSING;
    bool last = closing && !journal.filling.count;
    bool idle = !scribe->batch.count && !closing && !journal.stalled;
    struct run_end end = journal.end;
    int64_t launches = journal.launches;
    struct error error;
    pthread_mutex_unlock(&journal.lock);

    enum write_result result = idle ? WRITE_DONE
                                    : writer_write(scribe->writer, scribe->batch.rows,
                                                   scribe->batch.count, last ? &end : NULL, &error);
    int64_t now = now_ns();
    if (result == WRITE_DONE) {
        empty(&scribe->batch);
        scribe->last_success = now;
    }
    bool stalled = result == WRITE_FAILED || now - scribe->last_success > LOCK_WARNING;
    if (stalled)
        journal_warn("database_stalled", "%s. The program runs on, and launches may go unrecorded",
                     error.text);
    show_progress(launches, now - scribe->started, closing);

    pthread_mutex_lock(&journal.lock);
    journal.stalled = stalled;
    if (result == WRITE_DONE)
        journal.written_ticket = journal.first_ticket;
    pthread_cond_broadcast(&journal.done);
    if (result == WRITE_DONE)
        return !last;
    return !closing || (result == WRITE_BUSY && now - scribe->last_success < LOCK_PATIENCE_AT_EXIT);
}

static void *write_rows(void *writer) {
    struct scribe scribe = {.writer = writer, .started = now_ns(), .last_success = now_ns()};
    bool going = writer_write(writer, NULL, 0, NULL, &journal.open_error) != WRITE_FAILED;
    pthread_mutex_lock(&journal.lock);
    going &= journal.state == OPENING;
    journal.state = going ? OPEN : CLOSED;
    pthread_cond_broadcast(&journal.done);
    while (going) {
        if (journal.state == OPEN && (!journal.hurry || journal.stalled))
            wait_until(&journal.work, &journal.lock, now_ns() + TICK);
        going = write_batch(&scribe);
    }
    journal.state = CLOSED;
    empty(&journal.filling);
    pthread_mutex_unlock(&journal.lock);
    empty(&scribe.batch);
    free(scribe.batch.rows);
    writer_free(writer);
    return NULL;
}

bool journal_open(const char *path, const struct run_row *run, bool show_progress,
                  struct error *error) {
    struct writer *writer = writer_new(path, run);
    journal.state = OPENING;
    journal.show_progress = show_progress;
    if (!writer || !thread_start(&journal.thread, write_rows, writer)) {
        journal.state = CLOSED;
        writer_free(writer);
        return fail(error, "cannot start the thread that writes %s", path);
    }
    int64_t deadline = now_ns() + DISK_PATIENCE;
    pthread_mutex_lock(&journal.lock);
    while (journal.state == OPENING && now_ns() < deadline)
        wait_until(&journal.done, &journal.lock, deadline);
    bool answered = journal.state != OPENING;
    bool open = journal.state == OPEN;
    if (!open)
        journal.state = CLOSED;
    pthread_mutex_unlock(&journal.lock);
    if (!answered)
        return fail(error, "cannot open %s: its disk does not answer", path);
    if (!open) {
        *error = journal.open_error;
        thread_join(journal.thread, DISK_PATIENCE);
    }
    return open;
}

static void hurry(void) {
    if (!journal.hurry)
        pthread_cond_signal(&journal.work);
    journal.hurry = true;
}

static void wait_for_room(void) {
    int64_t deadline = now_ns() + DISK_PATIENCE;
    while (journal.filling.bytes > QUEUE_BYTES && journal.state == OPEN && !journal.stalled) {
        wait_until(&journal.done, &journal.lock, deadline);
        journal.stalled |= now_ns() >= deadline;
    }
}

uint64_t journal_post(struct row *row, uint64_t replaces) {
    struct queue *queue = &journal.filling;
    bool is_launch = row->type == ROW_LAUNCH;
    bool is_bounded = is_launch || row->type == ROW_TRANSFER || row->type == ROW_JOINT;
    uint64_t ticket = 0;
    pthread_mutex_lock(&journal.lock);
    if (is_bounded && queue->bytes > QUEUE_BYTES)
        wait_for_room();
    if (journal.state == OPEN && replaces >= journal.first_ticket) {
        ticket = replaces;
        queue->bytes -= row_weight(&queue->rows[ticket - journal.first_ticket]);
        row_free(&queue->rows[ticket - journal.first_ticket]);
    } else if (journal.state == OPEN && (queue->bytes <= QUEUE_BYTES || !is_bounded) &&
               reserve(&queue->rows, &queue->capacity, queue->count, sizeof *row)) {
        ticket = journal.first_ticket + queue->count++;
    }
    if (ticket) {
        queue->rows[ticket - journal.first_ticket] = *row;
        queue->bytes += row_weight(row);
    } else {
        row_free(row);
        ticket = replaces ? replaces : DROPPED;
    }
    journal.launches += is_launch && !replaces;
    journal.end.unwritten_launches += is_launch ? (ticket == DROPPED) - (replaces == DROPPED) : 0;
    if (queue->bytes > BATCH_BYTES)
        hurry();
    pthread_mutex_unlock(&journal.lock);
    return ticket;
}

static char *copy(const char *text) {
    return text ? utf8_mend(strdup(text)) : NULL;
}

void journal_event(const char *kind, int64_t seq, const char *call, const char *code,
                   const char *detail) {
    pthread_mutex_lock(&journal.lock);
    int64_t number = ++journal.events;
    pthread_mutex_unlock(&journal.lock);
    if (number > MAX_EVENTS && strcmp(kind, "failed_call") == 0)
        return;
    struct row row = {ROW_EVENT, .event = {number, seq, kind}};
    row.event.call = copy(call);
    row.event.code = copy(code);
    row.event.detail = copy(detail);
    journal_post(&row, 0);
}

static bool first_warning(const char *code) {
    size_t i = 0;
    pthread_mutex_lock(&journal.lock);
    while (i < COUNT_OF(journal.warned) && journal.warned[i] &&
           strcmp(journal.warned[i], code) != 0)
        i++;
    bool first = i < COUNT_OF(journal.warned) && !journal.warned[i];
    if (first)
        journal.warned[i] = code;
    pthread_mutex_unlock(&journal.lock);
    return first;
}

void journal_say(const char *code, const char *text) {
    dprintf(STDERR_FILENO, "sectorlens: %s.\n", text);
    journal_event("warning", 0, NULL, code, text);
}

void journal_warn(const char *code, const char *format, ...) {
    if (!first_warning(code))
        return;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    journal_say(code, text);
}

void journal_flush(int64_t patience) {
    int64_t deadline = now_ns() + patience;
    pthread_mutex_lock(&journal.lock);
    uint64_t wanted = journal.first_ticket + journal.filling.count;
    while (journal.state == OPEN && journal.written_ticket < wanted && now_ns() < deadline) {
        hurry();
        wait_until(&journal.done, &journal.lock, deadline);
    }
    pthread_mutex_unlock(&journal.lock);
}

void journal_close(bool finished) {
    pthread_mutex_lock(&journal.lock);
    bool open = journal.state == OPEN;
    if (open)
        journal.state = CLOSING;
    journal.end.finished = finished;
    pthread_cond_signal(&journal.work);
    pthread_mutex_unlock(&journal.lock);
    if (open && !thread_join(journal.thread, DISK_PATIENCE))
        journal_warn("disk_hangs", "the disk does not answer, so the recording is unfinished");
}

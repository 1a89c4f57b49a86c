#include "tests/unit/unit.h"

#include <unistd.h>

#include "collector/journal.h"
#include "schema/database.h"

#define LAUNCHES 100000 /* more than the queue holds */
#define REWRITTEN 10

static int64_t ask(sqlite3 *database, const char *sql) {
    sqlite3_stmt *query;
    assert_int_equal(sqlite3_prepare_v2(database, sql, -1, &query, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    int64_t value = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    return value;
}

static uint64_t post(int64_t seq, enum status status, uint64_t replaces) {
    static char name[] = "fill";
    static const struct kernel_row kernel = {7, name, name, name};
    struct row row = {ROW_LAUNCH, .launch = launch_row_new(&kernel, KIND_KERNEL,
                                                           (struct shape){{1, 1, 1}, {1, 1, 1}})};
    row.launch.seq = seq;
    row.launch.status = status;
    return journal_post(&row, replaces);
}

TEST(every_launch_is_written_or_counted_once_under_a_lock) {
    static const struct run_row run = {1, 1, 1, 1, "recording", "counters", "host", "app", ""};
    static uint64_t tickets[LAUNCHES + 1];
    char path[] = "journal-XXXXXX";
    struct error error;
    sqlite3 *holder;
    close(mkstemp(path));
    assert_about(error.text, journal_open(path, &run, false, &error));
    assert_int_equal(database_open_for_writing(path, 10000, &holder, &error), SQLITE_OK);
    assert_int_equal(sqlite3_exec(holder, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);
    for (int64_t seq = 1; seq <= LAUNCHES; seq++)
        tickets[seq] = post(seq, STATUS_MEASURED, post(seq, STATUS_LOST, 0));
    sqlite3_exec(holder, "COMMIT", NULL, NULL, NULL);
    for (int i = 0; i < 5; i++) /* each waits only a moment */
        journal_flush(2 * SECOND);
    for (int64_t seq = LAUNCHES; seq > LAUNCHES - REWRITTEN; seq--)
        post(seq, STATUS_FAULTED, tickets[seq]);
    journal_close(true);

    int64_t unwritten = ask(holder, "SELECT unwritten_launches FROM runs");
    assert_true(unwritten > 0);
    assert_int_equal(ask(holder, "SELECT count(*) FROM launches") + unwritten, LAUNCHES);
    assert_int_equal(ask(holder, "SELECT sum(status = 'faulted') FROM launches"), REWRITTEN);
    sqlite3_close(holder);
    unlink(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_launch_is_written_or_counted_once_under_a_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

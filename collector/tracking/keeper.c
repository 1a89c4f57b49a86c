#include "collector/tracking/keeper.h"

#include "collector/journal.h"
#include "collector/program/calls.h"
#include "collector/threads.h"
#include "collector/tracking/stalls.h"

#define TICK (100 * MILLISECOND)
#define STOP_PATIENCE (2 * SECOND)

struct chore {
    void (*run)(void);
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop;
    bool running;
};

static const char *program_command;

static void drain(void) {
    calls_disown_thread();
    contexts_catch_up();
}

static void look_for_stalls(void) {
    stalls_check(program_command);
}

static struct chore draining = {
    .run = drain, .lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};
static struct chore watching = {
    .run = look_for_stalls, .lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};

static bool next_tick(struct chore *chore) {
    pthread_mutex_lock(&chore->lock);
    if (chore->running)
        wait_until(&chore->stop, &chore->lock, now_ns() + TICK);
    bool running = chore->running;
    pthread_mutex_unlock(&chore->lock);
    return running;
}

static void *repeat(void *data) {
    struct chore *chore = data;
    while (next_tick(chore))
        chore->run();
    return NULL;
}

static void start(struct chore *chore) {
    chore->running = true;
    if (thread_start(&chore->thread, repeat, chore))
        return;
    chore->running = false;
    journal_warn("no_thread", "cannot start a thread, so figures may be written late, and a stall "
                              "will go unreported");
}

static void stop(struct chore *chore) {
    pthread_mutex_lock(&chore->lock);
    bool was_running = chore->running;
    chore->running = false;
    pthread_cond_signal(&chore->stop);
    pthread_mutex_unlock(&chore->lock);
    if (was_running)
        thread_join(chore->thread, STOP_PATIENCE);
}

void keeper_start(const char *command) {
    program_command = command;
    if (instrument->catch_up)
        start(&draining);
    if (instrument->stall_cause)
        start(&watching);
}

void keeper_stop_draining(void) {
    stop(&draining);
}

void keeper_stop(void) {
    stop(&watching);
}

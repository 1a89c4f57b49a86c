#include "collector/origins/resolver.h"

#include <stdlib.h>

#include "collector/journal.h"
#include "collector/origins/frames.h"
#include "collector/origins/roles.h"
#include "collector/threads.h"

#define PATIENCE_AT_EXIT (20 * SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static struct raw_stack *waiting;
static bool finishing;

static void post(const struct raw_stack *stack) {
    struct row row = {.type = ROW_STACK, .stack = {.id = stack->id}};
    size_t capacity = 0;
    for (size_t i = 0; i < stack->count; i++)
        for (const struct host_frame_row *frame = frames_at(&stack->frames[i]); frame;
             frame = frame->inlined_in)
            if (reserve(&row.stack.frames, &capacity, row.stack.count, sizeof(void *)))
                row.stack.frames[row.stack.count++] = frame;
    stack_find_roles(&row.stack);
    journal_post(&row, 0);
}

/* NULL when all is done. */
static struct raw_stack *take_waiting(void) {
    pthread_mutex_lock(&lock);
    while (!waiting && !finishing)
        pthread_cond_wait(&work, &lock);
    struct raw_stack *taken = waiting;
    waiting = NULL;
    pthread_mutex_unlock(&lock);
    return taken;
}

static void *resolve(void *unused) {
    for (struct raw_stack *batch; (batch = take_waiting());) {
        frames_look_up_lines(batch);
        for (struct raw_stack *next; batch; batch = next) {
            next = batch->next;
            post(batch);
            raw_stack_free(batch);
        }
    }
    return unused;
}

bool resolver_start(void) {
    return thread_start(&thread, resolve, NULL);
}

void resolver_add(struct raw_stack *stack) {
    pthread_mutex_lock(&lock);
    stack->next = waiting;
    waiting = stack;
    pthread_cond_signal(&work);
    pthread_mutex_unlock(&lock);
}

void resolver_finish(void) {
    pthread_mutex_lock(&lock);
    finishing = true;
    pthread_cond_signal(&work);
    pthread_mutex_unlock(&lock);
    if (!thread_join(thread, PATIENCE_AT_EXIT))
        journal_warn("stacks_unnamed", "naming the stacks takes too long, so some are left out");
}

#include "collector/origins/stack.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map files;

static void describe(struct code_file *file, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    int64_t stamp[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    file->version = hash_bytes(file->key, stamp, sizeof stamp);
    file->path = strdup(path);
}

const struct code_file *code_file_at(const char *path) {
    pthread_mutex_lock(&lock);
    struct code_file *file = map_obtain(&files, hash_text(0, path), sizeof *file);
    if (file && !file->path)
        describe(file, path);
    bool complete = file && file->path;
    pthread_mutex_unlock(&lock);
    return complete ? file : NULL;
}

void raw_stack_free(struct raw_stack *stack) {
    for (size_t i = 0; stack && i < stack->count; i++)
        free(stack->frames[i].function);
    free(stack);
}

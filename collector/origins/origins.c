#include "collector/origins/origins.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "collector/journal.h"
#include "collector/origins/native.h"
#include "collector/origins/python.h"
#include "collector/origins/resolver.h"
#include "common/map.h"
#include "common/paths.h"

#define MAX_PYTHON_FRAMES 192
#define MAX_STACKS 50000

/* What is noted at every launch. Only a stack that is new is copied. */
struct glimpse {
    uintptr_t native[MAX_NATIVE_FRAMES];
    struct python_frame python[MAX_PYTHON_FRAMES];
    size_t native_count, python_count;
};

struct known_stack {
    uint64_t key;
    struct origin origin;
};

/* The Python frames of a call to backward(). It is kept, since another thread's call may follow
 * while a launch is still being described. */
struct caller {
    uint64_t key;
    struct raw_stack *stack;
};

struct captured_node {
    uint64_t key;
    const struct kernel_row *kernel;
    struct origin origin;
};

static bool started; /* before the first launch, like the options */
static struct span interpreter;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map stacks, nodes, callers;
static const struct caller *latest_caller;

void origins_start(void) {
    struct error error;
    if (!python_find(&error))
        journal_warn("unknown_python", "%s", error.text);
    interpreter = native_segment(python_code_address());
    started = resolver_start();
    if (!started)
        journal_warn("no_stacks", "recording no stacks, because a thread cannot be started");
}

void origins_finish(void) {
    if (started)
        resolver_finish();
}

static uint64_t hash_python_text(uint64_t seed, struct python_text text) {
    return hash_bytes(seed, text.characters, (size_t)text.length * text.width);
}

/* By their text: a freed code object's address soon goes to another. */
static uint64_t hash_glimpse(const struct glimpse *glimpse) {
    uint64_t hash = hash_bytes(0, glimpse->native, glimpse->native_count * sizeof(uintptr_t));
    for (size_t i = 0; i < glimpse->python_count; i++) {
        const struct python_frame *frame = &glimpse->python[i];
        hash = hash_python_text(hash_python_text(hash + frame->line, frame->file), frame->function);
    }
    return hash;
}

/* The innermost frames are ours, then those of NVIDIA's tool library, the driver and the runtime.
 */
static bool is_plumbing(const struct code_file *file) {
    static const char *const marks[] = {"/libsectorlens", "/libcupti.", "/libsanitizer-",
                                        "/libnvperf_",    "/libcuda.",  "/libcudart"};
    return contains_any(file->path, marks, COUNT_OF(marks));
}

static void add_python_frame(struct raw_stack *stack, const struct code_file *file, char *function,
                             uint32_t line) {
    if (file && function)
        stack->frames[stack->count++] =
            (struct raw_frame){.file = file, .function = function, .line = line};
    else
        free(function);
}

/* It has room for a backward pass's caller too. */
static struct raw_stack *copy_glimpse(const struct glimpse *glimpse) {
    size_t room = glimpse->native_count + glimpse->python_count + MAX_PYTHON_FRAMES;
    struct raw_stack *stack = calloc(1, sizeof *stack + room * sizeof *stack->frames);
    for (size_t i = 0; stack && i < glimpse->native_count; i++) {
        struct raw_frame *frame = &stack->frames[stack->count];
        if (native_locate(frame, glimpse->native[i]) && (stack->count || !is_plumbing(frame->file)))
            stack->count++;
    }
    for (size_t i = 0; stack && i < glimpse->python_count; i++) {
        const struct python_frame *frame = &glimpse->python[i];
        char *path = python_text_copy(frame->file);
        add_python_frame(stack, path ? code_file_at(path) : NULL, python_text_copy(frame->function),
                         frame->line);
        free(path);
    }
    return stack;
}

/* The id has no address in it, so it is the same in every run. The key leaves out Python's frames
 * beyond the origin, and the libraries' before it. It must keep the native ones, as it is not yet
 * known which of them is the user's, or names the operator. */
static struct origin origin_of(const struct raw_stack *stack) {
    uint64_t hash = 0;
    uint64_t key = 0;
    bool found = false;
    for (const struct raw_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        uint64_t place[] = {frame->file->version, frame->offset, frame->line};
        hash = hash_text(hash_bytes(hash, place, sizeof place), frame->function);
        bool is_origin =
            !found && frame->function && frame_is_own(frame->file->path, frame->function);
        if (is_origin || !frame->function)
            key = hash_bytes(key, place, sizeof place);
        found |= is_origin;
    }
    return (struct origin){.stack_id = id_from_hash(hash), .key = key};
}

/* PyTorch runs the backward pass on threads of its own, while the caller of backward() waits. */
static bool runs_backward_passes(void) {
    static _Thread_local char name[17];
    if (!*name)
        prctl(PR_GET_NAME, name);
    return starts_with(name, "pt_autograd_");
}

void origins_expect_backward(void) {
    struct glimpse glimpse;
    if (!started || runs_backward_passes())
        return;
    glimpse.native_count = 0;
    glimpse.python_count = python_frames(glimpse.python, MAX_PYTHON_FRAMES);
    char *path = glimpse.python_count ? python_text_copy(glimpse.python[0].file) : NULL;
    bool in_autograd = path && (strstr(path, "/torch/autograd/graph.py") ||
                                strstr(path, "/torch/autograd/__init__.py"));
    free(path);
    struct raw_stack *stack = in_autograd ? copy_glimpse(&glimpse) : NULL;
    if (!stack)
        return;
    uint64_t key = (uint64_t)origin_of(stack).stack_id;
    pthread_mutex_lock(&lock);
    struct caller *caller =
        callers.count < MAX_STACKS ? map_obtain(&callers, key, sizeof *caller) : NULL;
    if (caller && !caller->stack)
        caller->stack = stack;
    else
        raw_stack_free(stack);
    latest_caller = caller;
    pthread_mutex_unlock(&lock);
}

/* Copying asks the loader, whose lock must not be waited for with ours held. */
static struct origin add_stack(uint64_t key, const struct glimpse *glimpse,
                               const struct caller *caller) {
    struct raw_stack *stack = copy_glimpse(glimpse);
    struct origin origin = {0};
    for (size_t i = 0; stack && caller && i < caller->stack->count; i++) {
        const struct raw_frame *frame = &caller->stack->frames[i];
        add_python_frame(stack, frame->file, strdup(frame->function), frame->line);
    }
    pthread_mutex_lock(&lock);
    struct known_stack *known = stack ? map_obtain(&stacks, key, sizeof *known) : NULL;
    if (known)
        origin = known->origin = origin_of(stack);
    pthread_mutex_unlock(&lock);
    if (known) {
        stack->id = origin.stack_id;
        resolver_add(stack);
    } else {
        raw_stack_free(stack);
    }
    return origin;
}

/* Beyond the interpreter's first native frame, Python's own say it better, and far more cheaply. */
struct origin origin_here(void) {
    struct glimpse glimpse;
    if (!started)
        return (struct origin){0};
    glimpse.python_count = python_frames(glimpse.python, MAX_PYTHON_FRAMES);
    glimpse.native_count =
        native_addresses(glimpse.native, glimpse.python_count ? interpreter : (struct span){0});
    uint64_t key = hash_glimpse(&glimpse);
    bool is_backward = runs_backward_passes();

    pthread_mutex_lock(&lock);
    const struct caller *caller = is_backward ? latest_caller : NULL;
    key += caller ? caller->key : 0;
    const struct known_stack *known = map_find(&stacks, key);
    struct origin origin = known ? known->origin : (struct origin){0};
    bool full = stacks.count >= MAX_STACKS;
    pthread_mutex_unlock(&lock);

    if (!known && full)
        journal_warn("too_many_stacks", "launches from further stacks get none: %d are recorded",
                     MAX_STACKS);
    return known || full ? origin : add_stack(key, &glimpse, caller);
}

void origins_keep_for_node(const void *node, const struct kernel_row *kernel,
                           struct origin origin) {
    pthread_mutex_lock(&lock);
    struct captured_node *kept = map_obtain(&nodes, (uintptr_t)node, sizeof *kept);
    if (kept) {
        kept->kernel = kernel;
        kept->origin = origin;
    }
    pthread_mutex_unlock(&lock);
}

struct origin origin_of_node(const void *node, const struct kernel_row *kernel) {
    pthread_mutex_lock(&lock);
    const struct captured_node *kept = map_find(&nodes, (uintptr_t)node);
    struct origin origin = kept && kept->kernel == kernel ? kept->origin : (struct origin){0};
    pthread_mutex_unlock(&lock);
    return origin;
}

#include "collector/program/nvtx.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/program/nvtx_filter.h"
#include "common/map.h"
#include "common/utf8.h"

#define MAX_NAME 256
#define MAX_OPEN 1024 /* for programs that never close their ranges */

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

/* A domain's or a registered string's handle is its text, kept for good. */
struct kept_text {
    uint64_t key;
    char text[MAX_NAME];
};

/* A thread changes its own under the lock, and may read it without. */
struct stack {
    struct stack *next;
    struct nvtx_ranges ranges;
    size_t unrecorded; /* pushes past MAX_OPEN */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t stack_key;
static atomic_bool in_use;
static struct map kept;
static struct stack *stacks;
static struct nvtx_ranges started;
static uint64_t last_id;

static const char *keep(const char *text) {
    pthread_mutex_lock(&lock);
    struct kept_text *entry = map_obtain(&kept, hash_text(0, text), sizeof *entry);
    if (entry && !*entry->text && text) {
        snprintf(entry->text, sizeof entry->text, "%s", text);
        utf8_mend(entry->text);
    }
    pthread_mutex_unlock(&lock);
    return entry ? entry->text : NULL;
}

static const char *narrow(const wchar_t *wide, char text[MAX_NAME]) {
    return utf8_from_wide(wide, text, MAX_NAME);
}

static const char *message_of(const nvtxEventAttributes_t *event, char text[MAX_NAME]) {
    if (!event || event->messageType == NVTX_MESSAGE_UNKNOWN)
        return "";
    return event->messageType == NVTX_MESSAGE_TYPE_UNICODE ? narrow(event->message.unicode, text)
                                                           : event->message.ascii;
}

static bool add(struct nvtx_ranges *ranges, const char *domain, const char *name, uint64_t id) {
    if (ranges->count >= MAX_OPEN ||
        !reserve(&ranges->items, &ranges->capacity, ranges->count, sizeof *ranges->items))
        return false;
    char *copy = utf8_mend(strndup(name ? name : "", MAX_NAME - 1));
    if (copy)
        ranges->items[ranges->count++] = (struct nvtx_range){domain ? domain : "", copy, id};
    return copy != NULL;
}

static void drop(struct nvtx_ranges *ranges, uint64_t id) {
    for (size_t i = ranges->count; i--;) {
        if (ranges->items[i].id == id) {
            free(ranges->items[i].name);
            memmove(&ranges->items[i], &ranges->items[i + 1],
                    (--ranges->count - i) * sizeof *ranges->items);
            return;
        }
    }
}

static void free_stack(void *data) {
    struct stack *stack = data;
    struct stack **link = &stacks;
    pthread_mutex_lock(&lock);
    while (*link != stack)
        link = &(*link)->next;
    *link = stack->next;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < stack->ranges.count; i++)
        free(stack->ranges.items[i].name);
    free(stack->ranges.items);
    free(stack);
}

/* The callbacks return what NVTX does with no tool attached, so the program sees no difference. */
static int push(const char *domain, const char *name) {
    struct stack *stack = pthread_getspecific(stack_key);
    pthread_mutex_lock(&lock);
    if (!stack && (stack = calloc(1, sizeof *stack))) {
        pthread_setspecific(stack_key, stack);
        stack->next = stacks;
        stacks = stack;
    }
    if (stack && !add(&stack->ranges, domain, name, (uintptr_t)domain))
        stack->unrecorded++;
    pthread_mutex_unlock(&lock);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int domain_pop(const char *domain) {
    struct stack *stack = pthread_getspecific(stack_key);
    pthread_mutex_lock(&lock);
    if (stack && stack->unrecorded)
        stack->unrecorded--;
    else if (stack)
        drop(&stack->ranges, (uintptr_t)domain);
    pthread_mutex_unlock(&lock);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static uint64_t start(const char *domain, const char *name) {
    pthread_mutex_lock(&lock);
    uint64_t id = ++last_id;
    add(&started, domain, name, id);
    pthread_mutex_unlock(&lock);
    return id;
}

static void end(uint64_t id) {
    pthread_mutex_lock(&lock);
    drop(&started, id);
    pthread_mutex_unlock(&lock);
}

#define TEXT_BUFFER ((char[MAX_NAME]){0})

static int domain_push(const char *domain, const nvtxEventAttributes_t *event) {
    return push(domain, message_of(event, TEXT_BUFFER));
}
static int push_event(const nvtxEventAttributes_t *event) {
    return domain_push(NULL, event);
}
static int push_text(const char *name) {
    return push(NULL, name);
}
static int push_wide(const wchar_t *name) {
    return push(NULL, narrow(name, TEXT_BUFFER));
}
static int pop(void) {
    return domain_pop(NULL);
}
static uint64_t domain_start(const char *domain, const nvtxEventAttributes_t *event) {
    return start(domain, message_of(event, TEXT_BUFFER));
}
static uint64_t start_event(const nvtxEventAttributes_t *event) {
    return domain_start(NULL, event);
}
static uint64_t start_text(const char *name) {
    return start(NULL, name);
}
static uint64_t start_wide(const wchar_t *name) {
    return start(NULL, narrow(name, TEXT_BUFFER));
}
static void domain_end(const char *domain, uint64_t id) {
    (void)domain;
    end(id);
}
static const char *keep_wide(const wchar_t *text) {
    return keep(narrow(text, TEXT_BUFFER));
}
static const char *register_text(const char *domain, const char *text) {
    (void)domain;
    return keep(text);
}
static const char *register_wide(const char *domain, const wchar_t *text) {
    (void)domain;
    return keep_wide(text);
}

#define CORE(id, function)                                                                         \
    { NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id, (NvtxFunctionPointer)(function) }
#define CORE2(id, function)                                                                        \
    { NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_##id, (NvtxFunctionPointer)(function) }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} callbacks[] = {
    CORE(RangePushEx, push_event),
    CORE(RangePushA, push_text),
    CORE(RangePushW, push_wide),
    CORE(RangePop, pop),
    CORE(RangeStartEx, start_event),
    CORE(RangeStartA, start_text),
    CORE(RangeStartW, start_wide),
    CORE(RangeEnd, end),
    CORE2(DomainRangePushEx, domain_push),
    CORE2(DomainRangePop, domain_pop),
    CORE2(DomainRangeStartEx, domain_start),
    CORE2(DomainRangeEnd, domain_end),
    CORE2(DomainCreateA, keep),
    CORE2(DomainCreateW, keep_wide),
    CORE2(DomainRegisterStringA, register_text),
    CORE2(DomainRegisterStringW, register_wide),
};

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}
static void leave_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void prepare(void) {
    pthread_atfork(take_lock, leave_lock, leave_lock);
    in_use = pthread_key_create(&stack_key, free_stack) == 0;
}

/* Each library that carries a copy of NVTX calls this once. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const NvtxExportTableCallbacks *tables = get_table(NVTX_ETID_CALLBACKS);
    pthread_once(&once, prepare);
    for (size_t i = 0; tables && in_use && i < COUNT_OF(callbacks); i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (tables->GetModuleFunctionTable(callbacks[i].module, &table, &size) &&
            callbacks[i].id < size)
            *table[callbacks[i].id] = callbacks[i].function;
    }
    return 1;
}

static const struct nvtx_ranges *pushed(void) {
    static const struct nvtx_ranges none;
    const struct stack *stack = in_use ? pthread_getspecific(stack_key) : NULL;
    return stack ? &stack->ranges : &none;
}

static char *joined(const struct nvtx_range *ranges, size_t count) {
    char text[1024];
    size_t length = 0;
    for (size_t i = 0; i < count && length < sizeof text; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%s%s%s", i ? "/" : "",
                                   ranges[i].domain, *ranges[i].domain ? "@" : "", ranges[i].name);
    return utf8_mend(strdup(text));
}

char *nvtx_describe(void) {
    if (!in_use)
        return NULL;
    if (pushed()->count)
        return joined(pushed()->items, pushed()->count);
    pthread_mutex_lock(&lock);
    char *text = started.count ? joined(&started.items[started.count - 1], 1) : NULL;
    pthread_mutex_unlock(&lock);
    return text;
}

bool nvtx_inside(const char *filter) {
    pthread_mutex_lock(&lock);
    bool inside = nvtx_filter_matches(filter, pushed(), &started);
    pthread_mutex_unlock(&lock);
    return inside;
}

bool nvtx_another_thread_inside(const char *filter) {
    bool inside = false;
    pthread_mutex_lock(&lock);
    for (const struct stack *stack = stacks; stack && !inside; stack = stack->next)
        inside = &stack->ranges != pushed() && stack->ranges.count &&
                 nvtx_filter_matches(filter, &stack->ranges, &started);
    pthread_mutex_unlock(&lock);
    return inside;
}

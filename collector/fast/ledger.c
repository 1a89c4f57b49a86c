#include "collector/fast/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "collector/program/nvtx.h"
#include "collector/tracking/selection.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry **entries; /* in the order of their correlation numbers */
static size_t entry_count, capacity;

void ledger_lock(void) {
    pthread_mutex_lock(&lock);
}

void ledger_unlock(void) {
    pthread_mutex_unlock(&lock);
}

/* The numbers wrap around. */
static int32_t distance(uint32_t correlation, const struct entry *entry) {
    return (int32_t)(correlation - entry->correlation);
}

static bool insert(struct entry *entry) {
    if (!reserve(&entries, &capacity, entry_count, sizeof(struct entry *)))
        return false;
    size_t at = entry_count++;
    for (; at && distance(entry->correlation, entries[at - 1]) < 0; at--)
        entries[at] = entries[at - 1];
    entries[at] = entry;
    return true;
}

struct entry *ledger_open(const struct call *call, bool sampled, bool bracketed) {
    size_t count = call->launches ? call->launches->count : 0;
    bool has_transfers = (call->is_graph || !call->launches) && selection_is_open();
    struct entry *entry = malloc(sizeof *entry + count * sizeof(struct item));
    if (!entry)
        return NULL;
    *entry = (struct entry){.correlation = call->correlation,
                            .context = call->context,
                            .sampled = sampled,
                            .bracket = bracketed ? BRACKET_OPEN : NO_BRACKET,
                            .records_transfers = has_transfers,
                            .after_seq = launch_clock() - (int64_t)count,
                            .stream = call->stream_id,
                            .stack_id = call->origin.stack_id,
                            .nvtx = has_transfers ? nvtx_describe() : NULL,
                            .item_count = count};
    for (size_t i = 0; i < count; i++)
        entry->items[i] = (struct item){.launch = call->launches->items[i]};
    ledger_lock();
    entry->entered_at = activity_now();
    bool inserted = insert(entry);
    ledger_unlock();
    if (inserted)
        return entry;
    free(entry->nvtx);
    free(entry);
    return NULL;
}

void ledger_close(struct entry *entry, const struct call *call) {
    ledger_lock();
    for (size_t i = 0; i < entry->item_count; i++) {
        entry->items[i].launch = call->launches->items[i];
        entry->items[i].is_ours = call->launches->items[i].row.status == STATUS_LOST;
    }
    entry->returned_at = activity_now();
    ledger_unlock();
}

static int by_correlation(const void *correlation, const void *entry) {
    return distance(*(const uint32_t *)correlation, *(struct entry *const *)entry);
}

struct entry *ledger_find(uint32_t correlation) {
    struct entry **found = entry_count ? bsearch(&correlation, entries, entry_count,
                                                 sizeof(struct entry *), by_correlation)
                                       : NULL;
    return found ? *found : NULL;
}

struct entry *const *ledger_entries(size_t *count) {
    *count = entry_count;
    return entries;
}

static bool fits(const struct launch_row *row, const struct record *record, bool by_shape) {
    return row->kind == KIND_KERNEL ||
           (row->kernel->id == id_from_hash(record->kernel_key) &&
            (!by_shape || memcmp(&row->shape, &record->shape, sizeof row->shape) == 0));
}

/* Records come in the order of their starts, and nodes stand in that of their dependencies. */
static struct item *claim(struct entry *entry, const struct record *record, bool by_shape) {
    while (entry->next_item < entry->item_count && entry->items[entry->next_item].ended)
        entry->next_item++;
    for (size_t i = entry->next_item; i < entry->item_count; i++) {
        struct item *item = &entry->items[i];
        if (!item->ended && fits(&item->launch.row, record, by_shape)) {
            item->ended = true;
            return item;
        }
    }
    return NULL;
}

/* A node's shape may have been edited in a way that is not followed. */
struct item *entry_claim(struct entry *entry, const struct record *record) {
    struct item *item = claim(entry, record, true);
    return item ? item : claim(entry, record, false);
}

void item_finish(struct item *item) {
    launch_post(&item->launch);
    launch_forget(&item->launch);
    item->is_ours = false;
}

void ledger_remove(bool (*is_over)(struct entry *entry, void *data), void *data) {
    size_t kept = 0;
    for (size_t i = 0; i < entry_count; i++) {
        if (is_over(entries[i], data)) {
            free(entries[i]->nvtx);
            free(entries[i]);
        } else {
            entries[kept++] = entries[i];
        }
    }
    entry_count = kept;
}

#include "collector/lanes/sites.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "collector/program/names.h"
#include "common/map.h"

#define MAX_SOURCE_BYTES (64 << 20)
#define MAX_LINE_BYTES 400

struct site {
    uint64_t key;
    struct site_row row;
};

/* A string that many sites share: a function's name, a path, a line of source. */
struct shared_text {
    uint64_t key;
    bool made;
    char *text;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map sites, texts;

/* NULL if the file is gone, or has changed size since it was compiled. */
static char *read_line(const struct source_file *file, uint32_t number) {
    struct stat status;
    if (stat(file->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > MAX_SOURCE_BYTES || (file->size && file->size != (uint64_t)status.st_size))
        return NULL;
    FILE *stream = fopen(file->path, "re");
    char *line = NULL;
    size_t capacity = 0;
    while (stream && number && getline(&line, &capacity, stream) >= 0)
        number--;
    struct slice text = line && !number ? trimmed(line, strlen(line)) : (struct slice){0};
    char *copy = text.length ? strndup(text.text, MIN(text.length, MAX_LINE_BYTES)) : NULL;
    free(line);
    if (stream)
        fclose(stream);
    return copy;
}

/* Returns the entry if its text has yet to be made; sets `*text` if it has been. */
static struct shared_text *to_make(uint64_t key, const char **text) {
    struct shared_text *entry = map_obtain(&texts, key, sizeof *entry);
    if (!entry || entry->made) {
        *text = entry ? entry->text : *text;
        return NULL;
    }
    entry->made = true;
    return entry;
}

static void describe_place(struct site_row *site, const struct code *code) {
    const struct line_table *lines = &code->module->cubin.lines;
    const struct line_row *row = line_table_find(lines, code->function->section, site->pc);
    struct shared_text *entry = to_make(hash_text(0, code->function->name), &site->function);
    if (entry)
        site->function = entry->text = name_readable(code->function->name);
    if (!row)
        return;
    const struct source_file *file = &lines->files[row->file];
    site->line = row->line;
    if ((entry = to_make(hash_text(1, file->path), &site->file)))
        site->file = entry->text = strdup(file->path);
    if ((entry =
             to_make(hash_text(code->module->cubin.hash + row->line, file->path), &site->source)))
        site->source = entry->text = read_line(file, row->line);
}

const struct site_row *site_of(const struct code *kernel, const struct table_origin *origin) {
    const struct code *code = kernel ? module_code_at(kernel, origin->pc) : NULL;
    const struct table_kind kind = kind_unpack(origin->kind);
    uint64_t identity[] = {code ? code->module->cubin.hash : 0, code ? code->function->section : 0,
                           code ? origin->pc - code->address : origin->pc, kind.space};
    pthread_mutex_lock(&lock);
    struct site *site = map_obtain(&sites, hash_bytes(0, identity, sizeof identity), sizeof *site);
    if (site && !site->row.width) {
        site->row = (struct site_row){id_from_hash(site->key), .pc = (uint32_t)identity[2],
                                      .width = kind.width,     .space = kind.space,
                                      .op = kind.op,           .instruction = kind.instruction};
        if (code)
            describe_place(&site->row, code);
        if (!site->row.function)
            site->row.function = "(driver code)";
    }
    pthread_mutex_unlock(&lock);
    return site ? &site->row : NULL;
}

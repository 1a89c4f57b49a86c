#include "collector/lanes/sources.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/map.h"
#include "common/utf8.h"

#define MAX_SOURCE_BYTES (64 << 20) /* of all files together */
#define MAX_LINE_BYTES 400
#define LINES_BEFORE 8 /* that has a line of code; enough for a template's head and a signature */
#define LINES_AFTER 3

/* One version of a file. */
struct source {
    uint64_t key;
    struct source_file_row row;
    char **lines;
    size_t line_count;
};

/* Which version a cubin's file stands for, so that the disk is asked only once. */
struct cubin_source {
    uint64_t key;
    const struct source *source;
};

static struct map sources, cubin_sources;
static size_t bytes_kept;

static char *read_text(const char *path, size_t size) {
    FILE *stream = fopen(path, "re");
    char *text = stream ? calloc(size + 1, 1) : NULL;
    if (text && fread(text, 1, size, stream) != size) {
        free(text);
        text = NULL;
    }
    if (stream)
        fclose(stream);
    return text;
}

/* Cuts `text` into lines where it lies. */
static void split_lines(struct source *source, char *text) {
    size_t capacity = 0;
    for (char *line; (line = strsep(&text, "\n")) && (text || *line);) {
        size_t length = strnlen(line, MAX_LINE_BYTES);
        while (length && strchr(" \t\r", line[length - 1]))
            length--;
        line[length] = '\0';
        utf8_mend(line);
        if (!reserve(&source->lines, &capacity, source->line_count, sizeof *source->lines))
            return;
        source->lines[source->line_count++] = line;
    }
}

/* CuPy compiles HASH.cubin.cu in a folder that it removes at once. Where it has been asked to, it
 * keeps a file of that name in its cache. */
static bool find_in_cupy_cache(const char *path, char kept[PATH_MAX]) {
    const char *name = basename(path);
    const char *cache = getenv("CUPY_CACHE_DIR");
    const char *home = getenv("HOME");
    if (!strstr(name, ".cubin.cu") || (!cache && !home))
        return false;
    snprintf(kept, PATH_MAX, "%s%s/%s", cache ? cache : home, cache ? "" : "/.cupy/kernel_cache",
             name);
    return access(kept, R_OK) == 0;
}

static const struct source *load(const struct source_file *file) {
    char kept[PATH_MAX];
    const char *path = find_in_cupy_cache(file->path, kept) ? kept : file->path;
    struct stat status = {0};
    bool readable = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                    (!file->size || file->size == (uint64_t)status.st_size);
    int64_t version[] = {readable, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    uint64_t path_hash = hash_text(0, path);
    struct source *source =
        map_obtain(&sources, hash_bytes(path_hash, version, sizeof version), sizeof *source);
    if (!source || source->row.path)
        return source;
    if (!(source->row.path = strdup(path)))
        return NULL;
    size_t size = (size_t)status.st_size;
    char *text =
        readable && size && size <= MAX_SOURCE_BYTES - bytes_kept ? read_text(path, size) : NULL;
    source->row.id = id_from_hash(text ? hash_bytes(path_hash, text, size) : path_hash);
    source->row.from_library = file->from_library;
    if (text) {
        bytes_kept += size;
        split_lines(source, text);
    }
    return source;
}

/* NULL without memory. */
static const struct source *source_of(const struct cubin *cubin, uint32_t file) {
    struct cubin_source *known =
        map_obtain(&cubin_sources, hash_bytes(cubin->hash, &file, sizeof file), sizeof *known);
    if (known && !known->source)
        known->source = load(&cubin->lines.files[file]);
    return known ? known->source : NULL;
}

static struct source_line_row line_of(const struct source *source, uint32_t line) {
    return (struct source_line_row){.file = &source->row,
                                    .line = line,
                                    .text = line <= source->line_count ? source->lines[line - 1]
                                                                       : NULL};
}

void sources_describe_site(struct site_row *site, const struct cubin *cubin, uint32_t section) {
    const struct line_table *table = &cubin->lines;
    const struct line_row *own = line_table_find(table, section, site->pc);
    size_t capacity = 0;
    for (const struct line_row *row = line_table_innermost(table, section, site->pc); row;
         row = line_table_caller(table, row)) {
        const struct source *source = row->line ? source_of(cubin, row->file) : NULL;
        if (!source || !reserve(&site->frames, &capacity, site->frame_count, sizeof *site->frames))
            continue;
        struct source_line_row frame = site->frames[site->frame_count++] =
            line_of(source, row->line);
        if (row != own)
            continue;
        site->file = source->row.path;
        site->line = frame.line;
        if (frame.text && *frame.text)
            site->source = frame.text + strspn(frame.text, " \t");
    }
}

/* Lines of one of the cubin's files. */
struct stretch {
    uint32_t file, first, last;
};

struct stretches {
    struct stretch *items;
    size_t count, capacity;
};

static void add_with_margins(struct stretches *stretches, uint32_t file, uint32_t first,
                             uint32_t last) {
    if (reserve(&stretches->items, &stretches->capacity, stretches->count,
                sizeof *stretches->items))
        stretches->items[stretches->count++] =
            (struct stretch){.file = file,
                             .first = first > LINES_BEFORE ? first - LINES_BEFORE : 1,
                             .last = last + LINES_AFTER};
}

static int by_start(const void *left, const void *right) {
    const struct stretch *a = left;
    const struct stretch *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

/* Stretches overlap, and each line is listed once. */
static void list_lines(struct function_row *function, const struct cubin *cubin,
                       struct stretches *stretches) {
    size_t capacity = 0;
    uint32_t line = 0;
    if (stretches->count)
        qsort(stretches->items, stretches->count, sizeof *stretches->items, by_start);
    for (size_t i = 0; i < stretches->count; i++) {
        const struct stretch *stretch = &stretches->items[i];
        const struct source *source = source_of(cubin, stretch->file);
        if (!i || stretch->file != stretch[-1].file || line < stretch->first)
            line = stretch->first;
        for (; source && line <= MIN(stretch->last, source->line_count); line++)
            if (reserve(&function->lines, &capacity, function->line_count, sizeof *function->lines))
                function->lines[function->line_count++] = line_of(source, line);
    }
}

/* A function's code starts at the line that declares it. It ends at the last line of that file to
 * have code that is not inlined. Of all else that it runs, only the user's own text is kept. */
void sources_describe_function(struct function_row *function, const struct cubin *cubin,
                               uint32_t section) {
    const struct line_table *table = &cubin->lines;
    struct stretches stretches = {0};
    struct stretch body = {0};
    for (const struct line_sequence *sequence = table->sequences;
         sequence < table->sequences + table->sequence_count; sequence++) {
        for (size_t i = 0; sequence->section == section && i < sequence->count; i++) {
            const struct line_row *row = &table->rows[sequence->first + i];
            if (row->line && !row->caller && !body.first)
                body = (struct stretch){.file = row->file, .first = row->line};
            if (!row->caller && row->file == body.file)
                body.last = MAX(body.last, row->line);
            if (row->line && !table->files[row->file].from_library)
                add_with_margins(&stretches, row->file, row->line, row->line);
        }
    }
    const struct source *source = body.first ? source_of(cubin, body.file) : NULL;
    if (source) {
        function->file = &source->row;
        function->first_line = body.first;
        function->last_line = body.last;
        function->id = id_from_hash(
            hash_bytes((uint64_t)function->id, &source->row.id, sizeof source->row.id));
        add_with_margins(&stretches, body.file, body.first, body.last);
    }
    list_lines(function, cubin, &stretches);
    free(stretches.items);
}

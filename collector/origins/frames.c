#include "collector/origins/frames.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "collector/journal.h"
#include "collector/origins/addr2line.h"
#include "collector/program/names.h"
#include "common/map.h"
#include "common/paths.h"
#include "common/utf8.h"

#define MAX_SOURCE_BYTES 400
#define MAX_FUNCTION_BYTES 300 /* PyTorch's dispatcher has names of several kilobytes */
#define MAX_ADDRESSES 512      /* for one run of addr2line */

struct place {
    uint64_t key;
    struct host_frame_row *innermost, *outermost;
    bool asked; /* of addr2line */
};

static struct map places;

static struct place *place_of(const struct raw_frame *raw) {
    uint64_t where[] = {raw->file->key, raw->offset, raw->line};
    return map_obtain(&places, hash_text(hash_bytes(0, where, sizeof where), raw->function),
                      sizeof(struct place));
}

static char *mended(const char *text, size_t most) {
    return text ? utf8_mend(strndup(text, most)) : NULL;
}

/* Without its indentation. NULL if the file cannot be read, or is shorter. */
static char *read_line(const char *path, uint32_t number) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    char *line = NULL;
    size_t capacity = 0;
    while (file && number && getline(&line, &capacity, file) > 0)
        number--;
    struct slice text = line && !number ? trimmed(line, strlen(line)) : (struct slice){0};
    char *copy = text.length ? mended(text.text, MIN(text.length, MAX_SOURCE_BYTES)) : NULL;
    free(line);
    if (file)
        fclose(file);
    return copy;
}

/* Adds the next function outwards. `function` and `file` may be NULL. */
static void add_frame(struct place *place, const struct raw_frame *raw, const char *function,
                      const char *file, uint32_t line) {
    struct host_frame_row *frame = calloc(1, sizeof *frame);
    if (!frame)
        return;
    bool is_native = !raw->function;
    char *readable = is_native && function ? name_readable(function) : NULL;
    *frame = (struct host_frame_row){
        .function = mended(is_native ? readable : function, MAX_FUNCTION_BYTES),
        .file = mended(file, PATH_MAX),
        .line = line,
        .object = is_native ? mended(raw->file->path, PATH_MAX) : NULL,
        .offset = raw->offset,
        .is_own = file && frame_is_own(file, function)};
    free(readable);
    frame->source = frame->is_own ? read_line(file, line) : NULL;
    const char *texts[] = {frame->function, frame->file, frame->source, frame->object};
    uint64_t hash = hash_bytes(line, &frame->offset, sizeof frame->offset);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = hash_text(hash, texts[i]);
    frame->id = id_from_hash(hash);
    if (place->outermost)
        place->outermost->inlined_in = frame;
    else
        place->innermost = frame;
    place->outermost = frame;
}

/* For an inlined function with no linkage name, addr2line gives the name of the outermost one. */
static void drop_borrowed_name(struct place *place) {
    struct host_frame_row *inner = place->innermost;
    const struct host_frame_row *outer = place->outermost;
    if (inner == outer || !inner->function || !outer->function ||
        strcmp(inner->function, outer->function) != 0)
        return;
    free((char *)inner->function);
    inner->function = NULL;
}

/* Frames of one object. */
struct question {
    const struct raw_frame *frames[MAX_ADDRESSES];
    uintptr_t offsets[MAX_ADDRESSES];
    size_t count;
};

static void take_answer(void *context, size_t position, const struct code_line *line) {
    const struct raw_frame *raw = ((const struct question *)context)->frames[position];
    struct place *place = place_of(raw);
    add_frame(place, raw, line->function, line->file, line->line);
    drop_borrowed_name(place);
}

/* Takes the frames that are yet to be asked about, of the first object that has any. */
static void gather(struct question *question, const struct raw_stack *stack) {
    question->count = 0;
    for (; stack; stack = stack->next) {
        for (size_t i = 0; i < stack->count && question->count < MAX_ADDRESSES; i++) {
            const struct raw_frame *raw = &stack->frames[i];
            bool fits = !raw->function && object_is_own(raw->file->path) &&
                        (!question->count || raw->file == question->frames[0]->file);
            struct place *place = fits ? place_of(raw) : NULL;
            if (!place || place->asked)
                continue;
            place->asked = true;
            question->frames[question->count] = raw;
            question->offsets[question->count++] = raw->offset;
        }
    }
}

void frames_look_up_lines(const struct raw_stack *stacks) {
    struct question question;
    for (gather(&question, stacks); question.count; gather(&question, stacks))
        if (!addr2line(question.frames[0]->file->path, question.offsets, question.count,
                       take_answer, &question))
            journal_warn("no_addr2line", "stacks have no C++ lines, because addr2line cannot be "
                                         "run: install binutils");
}

const struct host_frame_row *frames_at(const struct raw_frame *raw) {
    struct place *place = place_of(raw);
    Dl_info symbol;
    if (!place || place->innermost)
        return place ? place->innermost : NULL;
    if (raw->function)
        add_frame(place, raw, raw->function, raw->file->path, raw->line);
    else
        add_frame(place, raw, dladdr((const void *)raw->address, &symbol) ? symbol.dli_sname : NULL,
                  NULL, 0);
    return place->innermost;
}

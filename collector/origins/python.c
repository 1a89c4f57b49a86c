/* Waiting for the GIL here could deadlock: its holder may want a lock that the launching thread
 * has. Nor is it needed. A thread's frames stand still while it is inside a launch, and they keep
 * their code objects alive, so they are read straight from memory, as faulthandler does.
 *
 * The one exception is the interpreter's exit, which frees the state of daemon threads. It says so
 * first, so a pointer that was read before Py_IsInitialized still says yes is sound. */
#include "collector/origins/python.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define NO_FIELD (-1)
#define TYPE_OFFSET 8        /* PyObject.ob_type */
#define LENGTH_OFFSET 16     /* PyASCIIObject.length */
#define TEXT_STATE_OFFSET 32 /* PyASCIIObject.state */
#define OWNED_BY_C_STACK 3   /* a frame that only marks where C called Python */
#define MAX_TEXT 4096

/* Where a version keeps what is read, in bytes. tests/standin/test_origins.py runs each. */
struct layout {
    const char *version;
    int top;                                /* PyThreadState: frame, cframe or current_frame */
    int top_in_cframe;                      /* _PyCFrame.current_frame */
    int previous, code, instruction, owner; /* of a frame */
    int file, name;                         /* PyCodeObject: co_filename, co_name */
    int instructions; /* co_code_adaptive; with NO_FIELD, a frame holds an index and no pointer */
    int ascii_size, compact_size; /* of the two heads that a str's characters follow */
};

static const struct layout layouts[] = {
    /* clang-format off */
    /*         top  cframe    previous code instruction owner     file name instructions str */
    {"3.10.",  24,  NO_FIELD, 24,      32,  96,         NO_FIELD, 104, 112, NO_FIELD,    48, 72},
    {"3.11.",  56,  8,        48,      32,  56,         69,       112, 120, 184,         48, 72},
    {"3.12.",  56,  0,        8,       0,   56,         70,       112, 120, 192,         40, 56},
    {"3.13.",  72,  NO_FIELD, 8,       0,   56,         70,       112, 120, 200,         40, 56},
    /* clang-format on */
};

static struct {
    const struct layout *layout;
    int (*is_initialized)(void);
    const char *(*thread_state)(void);
    int (*line_of)(const void *code, int offset);
    const void *code_type;
} python;

/* Builds without the GIL, and those that trace references, have longer objects. */
static bool has_usual_objects(void) {
    return !dlsym(RTLD_DEFAULT, "_Py_DecRefShared") && !dlsym(RTLD_DEFAULT, "_Py_ForgetReference");
}

bool python_find(struct error *error) {
    const char *(*get_version)(void) = (const char *(*)(void))dlsym(RTLD_DEFAULT, "Py_GetVersion");
    if (!get_version)
        return true;
    const char *version = get_version();
    python.is_initialized = (int (*)(void))dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    python.thread_state =
        (const char *(*)(void))dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.line_of = (int (*)(const void *, int))dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    bool usable = python.is_initialized && python.thread_state && python.line_of &&
                  python.code_type && has_usual_objects();
    for (size_t i = 0; usable && i < COUNT_OF(layouts); i++)
        if (starts_with(version, layouts[i].version))
            python.layout = &layouts[i];
    return python.layout || fail(error,
                                 "stacks have native frames only: this Python is %.*s, and only "
                                 "the usual builds of CPython 3.10 to 3.13 can be read",
                                 (int)strcspn(version, " "), version);
}

const void *python_code_address(void) {
    return python.layout ? (const void *)python.line_of : NULL;
}

/* NULL once the interpreter has begun to exit. */
static const char *pointer_at(const char *object, int offset) {
    const char *pointer =
        object ? __atomic_load_n((const char *const *)(object + offset), __ATOMIC_ACQUIRE) : NULL;
    return python.is_initialized() ? pointer : NULL;
}

/* Only a subclass of str keeps its characters elsewhere, and it reads as empty. */
static struct python_text text_at(const char *code, int offset) {
    const char *text = pointer_at(code, offset);
    unsigned state = text ? *(const unsigned char *)(text + TEXT_STATE_OFFSET) : 0;
    bool compact = (state >> 5) & 1;
    bool ascii = (state >> 6) & 1;
    if (!compact)
        return (struct python_text){.characters = "", .width = 1};
    return (struct python_text){
        .characters = text + (ascii ? python.layout->ascii_size : python.layout->compact_size),
        .length = (uint32_t)MIN(*(const size_t *)(text + LENGTH_OFFSET), MAX_TEXT),
        .width = (state >> 2) & 7};
}

/* 0 or less for the frames that the interpreter makes for itself. */
static int line_of(const char *frame, const char *code) {
    const struct layout *layout = python.layout;
    if (pointer_at(code, TYPE_OFFSET) != python.code_type ||
        (layout->owner != NO_FIELD && frame[layout->owner] == OWNED_BY_C_STACK))
        return 0;
    if (layout->instructions == NO_FIELD)
        return python.line_of(code, 2 * *(const int *)(frame + layout->instruction));
    const char *instruction = pointer_at(frame, layout->instruction);
    return instruction ? python.line_of(code, (int)(instruction - code - layout->instructions)) : 0;
}

size_t python_frames(struct python_frame *frames, size_t most) {
    const struct layout *layout = python.layout;
    if (!layout || !python.is_initialized())
        return 0;
    const char *frame = pointer_at(python.thread_state(), layout->top);
    if (layout->top_in_cframe != NO_FIELD)
        frame = pointer_at(frame, layout->top_in_cframe);
    size_t count = 0;
    for (; frame && count < most; frame = pointer_at(frame, layout->previous)) {
        const char *code = pointer_at(frame, layout->code);
        int line = line_of(frame, code);
        if (line > 0)
            frames[count++] = (struct python_frame){.file = text_at(code, layout->file),
                                                    .function = text_at(code, layout->name),
                                                    .line = (uint32_t)line};
    }
    return python.is_initialized() ? count : 0;
}

/* The bytes of a file name that is not UTF-8 stand in a str as U+DC80 to U+DCFF. */
static char *put_character(char *end, uint32_t character) {
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *end = (char)character;
        return end + 1;
    }
    int following = 1 + (character >= 0x800) + (character >= 0x10000);
    *end++ = (char)((0xff80U >> following) | (character >> (6 * following)));
    while (following--)
        *end++ = (char)(0x80 | ((character >> (6 * following)) & 0x3f));
    return end;
}

char *python_text_copy(struct python_text text) {
    char *copy = calloc(4 * (size_t)text.length + 1, 1);
    char *end = copy;
    for (size_t i = 0; copy && i < text.length; i++) {
        uint32_t character = 0;
        memcpy(&character, (const char *)text.characters + i * text.width, MIN(text.width, 4));
        end = put_character(end, character);
    }
    return copy;
}

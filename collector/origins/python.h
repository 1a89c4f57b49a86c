/* Reads the calling thread's Python frames, without the GIL and without a call that needs it. */
#ifndef SECTORLENS_ORIGINS_PYTHON_H
#define SECTORLENS_ORIGINS_PYTHON_H

#include "common/base.h"

/* The characters of a str, where the interpreter keeps them. */
struct python_text {
    const void *characters;
    uint32_t length, width; /* in characters; bytes of each */
};

/* It lasts until the thread returns to Python. */
struct python_frame {
    struct python_text file, function;
    uint32_t line;
};

/* Looks for an interpreter in the process. False if there is one that cannot be read. */
bool python_find(struct error *error);

/* An address in the interpreter's code, or NULL if none can be read. */
const void *python_code_address(void);

/* Innermost first. Returns how many there are, up to `most`. */
size_t python_frames(struct python_frame *frames, size_t most);

/* As UTF-8. The caller frees it. */
char *python_text_copy(struct python_text text);

#endif

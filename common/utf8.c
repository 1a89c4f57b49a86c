#include "common/utf8.h"

#include <stdbool.h>
#include <stdint.h>

static bool is_character(uint32_t code) {
    return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

static size_t encoded_length(uint32_t code) {
    return 1U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

/* A first byte has as many leading ones as its character has bytes. 0 if it can begin none. */
static size_t announced_length(unsigned char first) {
    if (first < 0x80)
        return 1;
    return first < 0xc2 || first > 0xf4 ? 0 : 2U + (first >= 0xe0) + (first >= 0xf0);
}

char *utf8_mend(char *text) {
    for (unsigned char *at = (unsigned char *)text; at && *at;) {
        size_t length = announced_length(*at);
        uint32_t code = length == 1 ? *at : *at & (0x7fU >> length);
        size_t found = 1;
        for (; found < length && (at[found] & 0xc0) == 0x80; found++)
            code = code << 6 | (at[found] & 0x3fU);
        if (found == length && is_character(code) && encoded_length(code) == length)
            at += length;
        else if (found < length && !at[found])
            *at = '\0';
        else
            *at++ = '?';
    }
    return text;
}

char *utf8_from_wide(const wchar_t *wide, char *text, size_t size) {
    static const uint8_t first_bits[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t used = 0;
    for (; wide && *wide; wide++) {
        uint32_t code = is_character((uint32_t)*wide) ? (uint32_t)*wide : '?';
        size_t length = encoded_length(code);
        if (used + length >= size)
            break;
        for (size_t i = length - 1; i; i--, code >>= 6)
            text[used + i] = (char)(0x80 | (code & 0x3f));
        text[used] = (char)(first_bits[length] | code);
        used += length;
    }
    text[used] = '\0';
    return text;
}

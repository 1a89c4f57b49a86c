#include "tools/escape.h"

#include <string.h>

#include "tools/util.h"

/* A character's first byte has a leading one for each of its bytes. 0 if it starts none. */
static size_t utf8_length(unsigned char first) {
    size_t ones = 0;
    while (first << ones & 0x80)
        ones++;
    if (ones == 0)
        return 1;
    return ones >= 2 && ones <= 4 ? ones : 0;
}

size_t utf8_decode(const char *text, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = utf8_length(bytes[0]);
    *character = length > 1 ? bytes[0] & (0x7fU >> length) : bytes[0];
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < smallest[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

bool is_unprintable(uint32_t character) {
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* One character, or one stray byte. */
struct glyph {
    size_t bytes, columns;
    bool escaped;
};

static struct glyph glyph_at(const char *text) {
    uint32_t character;
    size_t bytes = utf8_decode(text, &character);
    if (*text == '\t')
        return (struct glyph){.bytes = 1, .columns = 1};
    if (!bytes || is_unprintable(character))
        return (struct glyph){
            .bytes = MAX(bytes, 1), .columns = MAX(bytes, 1) * strlen("\\x00"), .escaped = true};
    bool wide = character >= 0x2e80; /* East Asian scripts and emoji */
    return (struct glyph){.bytes = bytes, .columns = wide ? 2 : 1};
}

void text_put_part(FILE *out, const char *text, const char *end) {
    for (struct glyph glyph; text < end; text += glyph.bytes) {
        glyph = glyph_at(text);
        for (size_t i = 0; i < glyph.bytes; i++) {
            if (glyph.escaped)
                fprintf(out, "\\x%02x", (unsigned char)text[i]);
            else
                putc_unlocked(text[i] == '\t' ? ' ' : text[i], out);
        }
    }
}

void text_put(FILE *out, const char *text) {
    text_put_part(out, text, text + strlen(text));
}

size_t text_width(const char *text) {
    size_t columns = 0;
    for (struct glyph glyph; *text; text += glyph.bytes) {
        glyph = glyph_at(text);
        columns += glyph.columns;
    }
    return columns;
}

const char *text_advance(const char *text, size_t columns) {
    for (struct glyph glyph; *text && (glyph = glyph_at(text)).columns <= columns;
         text += glyph.bytes)
        columns -= glyph.columns;
    return text;
}

const char *text_clipped(const char *text, size_t width) {
    size_t whole = text_width(text);
    if (whole <= width)
        return text;
    size_t tail = (width - 3) / 3;
    const char *rest = text_advance(text, whole - tail);
    while (text_width(rest) > tail)
        rest += glyph_at(rest).bytes;
    return format("%.*s...%s", (int)(text_advance(text, width - 3 - tail) - text), text, rest);
}

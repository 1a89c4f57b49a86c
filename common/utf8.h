/* Text in a database must be valid UTF-8, or readers such as Python's sqlite3 refuse the row. */
#ifndef SECTORLENS_UTF8_H
#define SECTORLENS_UTF8_H

#include <stddef.h>

/* In place: drops a last character that was cut short, and puts '?' for any other byte that is not
 * part of a character. Returns `text`, which may be NULL. */
char *utf8_mend(char *text);

/* Encodes as many whole characters as fit in `size`, with the terminator. `wide` may be NULL. */
char *utf8_from_wide(const wchar_t *wide, char *text, size_t size);

#endif

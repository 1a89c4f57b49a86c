/* Puts the style, the data and the script's modules into the template. The data goes in as JSON,
 * and the script only ever sets text. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "tools/escape.h"
#include "tools/render/page/parts.h"

#define LONGEST_TEXT 4000

#define MODULES(X)                                                                                 \
    X(address)                                                                                     \
    X(changes)                                                                                     \
    X(chart)                                                                                       \
    X(diff)                                                                                        \
    X(dom)                                                                                         \
    X(kernel)                                                                                      \
    X(line)                                                                                        \
    X(main)                                                                                        \
    X(table)                                                                                       \
    X(warp)

#define DECLARE_MODULE(name) extern const char name##_js[];
MODULES(DECLARE_MODULE)
extern const char page_html[], page_css[];

void put_list(struct json *json, const struct item_list *list) {
    const long end = ftell(json->out) + list->most_bytes;
    size_t count = 0;
    json_open(json, list->key, '[');
    for (; count < MIN(list->count, PAGE_ITEMS); count++) {
        const struct json before = *json;
        const long start = ftell(json->out);
        json_open(json, NULL, '{');
        list->put(json, list->context, count);
        json_close(json, '}');
        if (ftell(json->out) > end) {
            fseek(json->out, start, SEEK_SET);
            *json = before;
            break;
        }
    }
    json_close(json, ']');
    if (count < list->count)
        json_text(json, format("%s_left_out", list->key),
                  left_out_text(list->count - count, list->noun));
}

long bytes_left(const struct json *json) {
    return DATA_BYTES - ftell(json->out);
}

void put_clipped(struct json *json, const char *key, const char *text) {
    const bool is_long = text && strlen(text) > LONGEST_TEXT;
    json_text(json, key, is_long ? text_clipped(text, LONGEST_TEXT) : text);
}

void put_id(struct json *json, const char *key, uint64_t id) {
    json_text(json, key, format("%" PRIx64, id));
}

void put_labelled(struct json *json, const char *key, const labelled_list *rows) {
    json_open(json, key, '[');
    EACH_ITEM (row, *rows) {
        json_open(json, NULL, '[');
        json_text(json, NULL, row->label);
        put_clipped(json, NULL, row->text);
        json_close(json, ']');
    }
    json_close(json, ']');
}

void put_next_step(struct json *json, const struct next_step *step) {
    if (!step->text)
        return;
    json_open(json, "next_step", '{');
    json_text(json, "text", step->text);
    put_clipped(json, "command", step->command);
    json_close(json, '}');
}

/* put_list has to take an item back, so the data is gathered in memory. */
static void write_data(FILE *out, void (*put_data)(struct json *json, const void *context),
                       const void *context) {
    char *data;
    size_t size;
    struct json json = {.out = open_memstream(&data, &size)};
    if (!json.out)
        die("out of memory");
    json_open(&json, NULL, '{');
    put_data(&json, context);
    json_close(&json, '}');
    if (fclose(json.out) != 0)
        die("out of memory");
    fwrite(data, 1, size, out);
    free(data);
}

/* An inline module cannot be imported. So an import map gives each one a URL that holds its text.
 */
static void write_modules(FILE *out) {
#define LIST_MODULE(name) {#name, name##_js},
    static const struct { const char *name, *text; } modules[] = {MODULES(LIST_MODULE)};
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        fprintf(out, "%s\n\"page/%s.js\": \"data:text/javascript;charset=utf-8,",
                i ? "," : "{\"imports\": {", modules[i].name);
        for (const unsigned char *c = (const unsigned char *)modules[i].text; *c; c++) {
            if (isalnum(*c) || strchr(" (),.:;=[]{}", *c))
                fputc(*c, out);
            else
                fprintf(out, "%%%02X", *c);
        }
        fputc('"', out);
    }
    fputs("}}", out);
}

/* Writes the template up to `mark`, and returns what follows the mark. */
static const char *write_until(FILE *out, const char *template, const char *mark) {
    const char *found = strstr(template, mark);
    fwrite(template, 1, (size_t)(found - template), out);
    return found + strlen(mark);
}

void write_page(FILE *out, void (*put_data)(struct json *json, const void *context),
                const void *context) {
    const char *rest = write_until(out, page_html, "/*STYLE*/");
    fputs(page_css, out);
    rest = write_until(out, rest, "/*MODULES*/");
    write_modules(out);
    rest = write_until(out, rest, "/*DATA*/");
    write_data(out, put_data, context);
    fputs(rest, out);
}

#include "tools/render/json.h"

#include <inttypes.h>
#include <math.h>

#include "tools/render/text.h"

#define INDENTED_DEPTH 3 /* deeper values stay on their line */

static void put_string(FILE *out, const char *text) {
    fputc('"', out);
    while (*text) {
        size_t plain = 0;
        while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' &&
               text[plain] != '\\' && text[plain] != '<')
            plain++;
        fwrite_unlocked(text, 1, plain, out);
        text += plain;
        if (!*text)
            break;
        uint32_t character;
        size_t length = utf8_decode(text, &character);
        if (!length || is_unprintable(character) || character == '<')
            fprintf(out, "\\u%04x", length ? character : 0xfffd);
        else if (character == '"' || character == '\\')
            fprintf(out, "\\%c", *text);
        else
            fwrite_unlocked(text, 1, length, out);
        text += MAX(length, 1);
    }
    fputc('"', out);
}

static void begin_value(struct json *json, const char *key) {
    if (json->after_value)
        fputc(',', json->out);
    if (json->indented && json->depth && json->depth <= INDENTED_DEPTH)
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    else if (json->indented && json->after_value)
        fputc(' ', json->out);
    if (key) {
        put_string(json->out, key);
        fputs(json->indented ? ": " : ":", json->out);
    }
    json->after_value = true;
}

void json_open(struct json *json, const char *key, char bracket) {
    begin_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->after_value = false;
}

void json_close(struct json *json, char bracket) {
    if (json->indented && json->after_value && json->depth <= INDENTED_DEPTH)
        fprintf(json->out, "\n%*s", 2 * (json->depth - 1), "");
    fputc(bracket, json->out);
    json->after_value = true;
    if (!--json->depth)
        fputc('\n', json->out);
}

void json_text(struct json *json, const char *key, const char *text) {
    begin_value(json, key);
    if (text)
        put_string(json->out, text);
    else
        fputs("null", json->out);
}

void json_integer(struct json *json, const char *key, int64_t value) {
    begin_value(json, key);
    fprintf(json->out, "%" PRId64, value);
}

void json_count(struct json *json, const char *key, int64_t count) {
    if (count == UNKNOWN)
        json_text(json, key, NULL);
    else
        json_integer(json, key, count);
}

void json_real(struct json *json, const char *key, double value) {
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->out, "%.15g", value);
    else
        fputs("null", json->out);
}

void json_flag(struct json *json, const char *key, bool value) {
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}

void json_sentences(struct json *json, const char *key, const struct sentences *sentences) {
    json_open(json, key, '[');
    EACH_ITEM (sentence, *sentences)
        json_text(json, NULL, *sentence);
    json_close(json, ']');
}

void json_size(struct json *json, const char *key, const uint32_t size[3]) {
    json_open(json, key, '[');
    for (int axis = 0; axis < 3; axis++)
        json_integer(json, NULL, size[axis]);
    json_close(json, ']');
}

#include "tools/render/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/util.h"

void text_cell(FILE *out, const char *text, int width) {
    int padding = MAX(abs(width) - (int)text_width(text), 0);
    fprintf(out, "%*s", width < 0 ? padding : 0, "");
    text_put(out, text);
    fprintf(out, "%*s", width < 0 ? 0 : padding, "");
}

const char *text_line_end(const char *text, size_t width) {
    const char *end = text_advance(text, width);
    const char *space = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : NULL;
    return space && space > text + strspn(text, " ") ? space : end;
}

void text_paragraph(FILE *out, const char *label, size_t indent, const char *text) {
    do {
        const char *end = text_line_end(text, TEXT_WIDTH - indent);
        text_cell(out, label, (int)indent);
        text_put_part(out, text, end);
        fputc('\n', out);
        label = "";
        text = end + strspn(end, " ");
    } while (*text);
}

void text_heading(FILE *out, const char *text) {
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    bool bold = isatty(fileno(out)) && !(refusal && *refusal) &&
                !(terminal && strcmp(terminal, "dumb") == 0);
    fputs(bold ? "\033[1m" : "", out);
    text_paragraph(out, "", 0, text);
    fputs(bold ? "\033[0m" : "", out);
}

void text_row(FILE *out, const int *widths, const char *const *cells, size_t count) {
    while (count > 1 && !*cells[count - 1])
        count--;
    for (size_t i = 0; i < count; i++) {
        bool last = i + 1 == count;
        text_cell(out, cells[i], last && widths[i] > 0 ? 0 : widths[i]);
        fputc(last ? '\n' : ' ', out);
    }
}

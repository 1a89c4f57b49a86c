#include "tools/render/document.h"
#include "tools/render/terminal.h"
#include "tools/verbs/verbs.h"

#define DEFAULT_TOP 10

static bool is_trouble(const struct source_line *line) {
    return line_wastes(line) || line->saving_ns > 0;
}

/* Lines without trouble are shown only when they were asked for, or when there are no others. */
static line_list lines_to_show(const struct profile *profile, size_t top) {
    bool any_waste = false;
    line_list lines = {0};
    EACH_ITEM (line, profile->lines)
        any_waste |= is_trouble(*line);
    bool all = !top || !any_waste || *profile->recording->selection->filter.name;
    EACH_ITEM (line, profile->lines)
        if ((all || is_trouble(*line)) && (!top || lines.count < top))
            *APPEND(lines) = *line;
    return lines;
}

static void show_sources(const struct profile *profile, const struct reading *reading) {
    kernel_list shown = {0};
    size_t traced = 0;
    EACH_ITEM (kernel, profile->kernels)
        if ((*kernel)->lines.count && (++traced <= reading->top || !reading->top))
            *APPEND(shown) = *kernel;
    explain_kernels(profile, &shown);

    FILE *out = open_output(reading);
    print_opening(out, profile);
    EACH_ITEM (kernel, shown) {
        source_text text = load_source(profile->recording, (*kernel)->recorded);
        print_source(out, *kernel, &text);
    }
    if (traced > shown.count)
        print_omission(out, traced - shown.count);
    close_output(out);
}

int verb_explain(int argc, char **argv) {
    static const struct option options[] = {READING_OPTIONS,
                                            {"top", required_argument, NULL, OPTION_TOP},
                                            {"group-by", required_argument, NULL, OPTION_GROUP_BY},
                                            {"source", no_argument, NULL, FIRST_OWN_OPTION},
                                            HELP_OPTION};
    static struct reading reading = {.formats = FORMAT_BIT(FORMAT_JSON), .top = DEFAULT_TOP};
    bool source = false;
    for (int option; (option = next_option(argc, argv, "k:o:", options)) != -1;) {
        reading_option(&reading, option);
        source |= option == FIRST_OWN_OPTION;
    }
    if (source && reading.format == FORMAT_JSON)
        die("--source is for text; in JSON, `lines` has each line's figures");
    struct profile *profile = profile_argument(argc, argv, &reading.selection);
    advise(profile, false);
    if (source && profile->lines.count) {
        show_sources(profile, &reading);
        return 0;
    }
    line_list lines = lines_to_show(profile, reading.format == FORMAT_JSON ? 0 : reading.top);
    kernel_list kernels = {0};
    EACH_ITEM (line, lines)
        *APPEND(kernels) = (*line)->kernel;
    explain_kernels(profile, &kernels);

    FILE *out = open_output(&reading);
    if (reading.format == FORMAT_JSON)
        write_explanation_json(out, profile);
    else
        print_explanation(out, profile, &lines, reading.top);
    close_output(out);
    return 0;
}

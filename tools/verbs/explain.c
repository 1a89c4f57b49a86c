#include "tools/render/document.h"
#include "tools/render/terminal.h"
#include "tools/verbs/verbs.h"

#define DEFAULT_TOP 10

/* Lines without waste are shown only when they were asked for, or when there are no others. */
static line_list lines_to_show(const struct profile *profile, size_t top) {
    bool any_waste = false;
    line_list lines = {0};
    EACH_ITEM (line, profile->lines)
        any_waste |= line_wastes(*line);
    bool all = !top || !any_waste || *profile->recording->selection->filter.name;
    EACH_ITEM (line, profile->lines)
        if ((all || line_wastes(*line)) && (!top || lines.count < top))
            *APPEND(lines) = *line;
    return lines;
}

static void show_sources(const struct profile *profile, const struct reading *reading) {
    FILE *out = open_output(reading);
    size_t traced = 0;
    print_opening(out, profile);
    EACH_ITEM (kernel, profile->kernels) {
        traced += (*kernel)->lines.count > 0;
        if (!(*kernel)->lines.count || (reading->top && traced > reading->top))
            continue;
        explain_kernel(profile, *kernel);
        source_text text = load_source(profile->recording, (*kernel)->recorded);
        print_source(out, *kernel, &text);
    }
    if (reading->top && traced > reading->top)
        print_omission(out, traced - reading->top);
    close_output(out);
}

int verb_explain(int argc, char **argv) {
    static const struct option options[] = {READING_OPTIONS,
                                            {"top", required_argument, NULL, OPTION_TOP},
                                            {"group-by", required_argument, NULL, OPTION_GROUP_BY},
                                            {"source", no_argument, NULL, FIRST_OWN_OPTION},
                                            HELP_OPTION};
    static struct reading reading = {.last_format = FORMAT_JSON, .top = DEFAULT_TOP};
    bool source = false;
    for (int option; (option = next_option(argc, argv, "k:o:", options)) != -1;) {
        reading_option(&reading, option);
        source |= option == FIRST_OWN_OPTION;
    }
    if (source && reading.format == FORMAT_JSON)
        die("--source is for text; in JSON, `lines` has each line's figures");
    struct profile *profile = profile_argument(argc, argv, &reading.selection);
    if (source && profile->lines.count) {
        show_sources(profile, &reading);
        return 0;
    }
    line_list lines = lines_to_show(profile, reading.format == FORMAT_JSON ? 0 : reading.top);
    EACH_ITEM (line, lines)
        explain_kernel(profile, (*line)->kernel);

    FILE *out = open_output(&reading);
    if (reading.format == FORMAT_JSON)
        write_explanation_json(out, profile);
    else
        print_explanation(out, profile, &lines, reading.top);
    close_output(out);
    return 0;
}

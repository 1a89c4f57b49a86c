#include "tools/render/document.h"
#include "tools/render/terminal.h"
#include "tools/verbs/verbs.h"

#define DEFAULT_TOP 20

static void print_launches(FILE *out, const struct profile *profile) {
    print_opening(out, profile);
    EACH_ITEM (run, profile->recording->runs) {
        print_launch_heading(out, run);
        list_launches(profile->recording, run, print_launch, out);
    }
}

int verb_report(int argc, char **argv) {
    static const struct option options[] = {READING_OPTIONS,
                                            {"launches", no_argument, NULL, FIRST_OWN_OPTION},
                                            {"top", required_argument, NULL, OPTION_TOP},
                                            {"group-by", required_argument, NULL, OPTION_GROUP_BY},
                                            HELP_OPTION};
    static struct reading reading = {.last_format = FORMAT_HTML, .top = DEFAULT_TOP};
    bool launches = false;
    for (int option; (option = next_option(argc, argv, "k:o:", options)) != -1;) {
        reading_option(&reading, option);
        launches |= option == FIRST_OWN_OPTION;
    }
    struct profile *profile = profile_argument(argc, argv, &reading.selection);
    if (reading.format == FORMAT_HTML)
        explain_kernels(profile, PAGE_KERNELS);
    else if (reading.format == FORMAT_TEXT && !launches)
        explain_kernels(profile, reading.top);

    FILE *out = open_output(&reading);
    if (reading.format == FORMAT_HTML)
        write_page(out, profile);
    else if (reading.format == FORMAT_JSON)
        write_report_json(out, profile, launches ? stream_launches(profile->recording) : NULL);
    else if (reading.format == FORMAT_CSV && launches)
        rows_as_csv(out, stream_launches(profile->recording));
    else if (reading.format == FORMAT_CSV)
        write_report_csv(out, profile);
    else if (launches)
        print_launches(out, profile);
    else
        print_report(out, profile, reading.top);
    close_output(out);
    return 0;
}

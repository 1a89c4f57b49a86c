#include <string.h>

#include "tools/render/advice.h"
#include "tools/verbs/record.h"

enum { ALL = FIRST_GUEST_OPTION, GUEST_FORMAT };

struct asked {
    struct reading reading;
    bool all;
};

/* The recording has applied -k already, and -o names its database. */
static bool take_option(void *context, int option) {
    struct asked *asked = context;
    asked->all |= option == ALL;
    if (option == GUEST_FORMAT)
        reading_option(&asked->reading, OPTION_FORMAT);
    return option == ALL || option == GUEST_FORMAT;
}

static bool needs_output(void *context) {
    return ((const struct asked *)context)->reading.format != FORMAT_TEXT;
}

static void give_advice(struct profile *profile, const struct asked *asked) {
    const struct advice *advice = advise(profile, asked->all);
    FILE *out = open_output(&asked->reading);
    if (asked->reading.format == FORMAT_JSON)
        write_advice_json(out, advice, asked->all);
    else if (asked->reading.format == FORMAT_MARKDOWN)
        write_advice_markdown(out, advice, asked->all);
    else
        print_advice(out, advice, asked->all);
    close_output(out);
}

static int record_and_advise(int argc, char **argv, struct asked *asked) {
    static const struct option options[] = {{"all", no_argument, NULL, ALL},
                                            {"format", required_argument, NULL, GUEST_FORMAT}};
    const struct guest_options guest = {.options = options,
                                        .count = COUNT_OF(options),
                                        .take = take_option,
                                        .needs_output = needs_output,
                                        .context = asked};
    const struct recorded_program recorded = record_for_advice(argc, argv, &guest);
    if (!needs_output(asked))
        putchar('\n');
    give_advice(read_profile(recording_open(recorded.database, &asked->reading.selection,
                                            recorded.recording)),
                asked);
    return end_like(recorded.status);
}

static bool names_a_program(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--") == 0)
            return true;
    return false;
}

/* On some disks every file is executable, so a database, even a damaged one, is told apart first.
 */
static bool is_program(const char *name) {
    if (is_database(name) || strstr(file_name(name), ".db"))
        return false;
    return missing_program(name) == 0 || missing_program(format("./%s", name)) == 0;
}

int verb_advise(int argc, char **argv) {
    static const struct option options[] = {
        READING_OPTIONS, {"all", no_argument, NULL, ALL}, HELP_OPTION};
    static struct asked asked = {
        .reading = {.selection.grouping = GROUP_BY_ORIGIN,
                    .formats = FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_MARKDOWN)}};
    if (names_a_program(argc, argv))
        return record_and_advise(argc, argv, &asked);
    if (argc > 1 && is_program(argv[1]))
        die("%s is a program, and no recording; to record it, put -- before it", argv[1]);
    for (int option; (option = next_option(argc, argv, "k:o:", options)) != -1;) {
        reading_option(&asked.reading, option);
        asked.all |= option == ALL;
    }
    give_advice(profile_argument(argc, argv, &asked.reading.selection), &asked);
    return 0;
}

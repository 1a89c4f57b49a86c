#include "tools/render/document.h"
#include "tools/render/page/page.h"
#include "tools/render/terminal.h"
#include "tools/verbs/verbs.h"

/* So that what was predicted for them can stand beside what was measured. */
static void explain_fixed(const struct comparison *comparison) {
    kernel_list kernels = {0};
    EACH_ITEM (pair, comparison->pairs)
        if (may_be_fixed(pair) && needs_explaining(pair->old))
            *APPEND(kernels) = (struct kernel *)pair->old;
    explain_kernels(comparison->old, &kernels);
}

/* The page draws a warp for each line of both sides. */
static void explain_sides(const struct comparison *comparison) {
    kernel_list old = {0};
    kernel_list new = {0};
    for (size_t i = 0; i < MIN(comparison->pairs.count, PAGE_ITEMS); i++) {
        const struct kernel_pair *pair = &comparison->pairs.items[i];
        if (pair->old)
            *APPEND(old) = (struct kernel *)pair->old;
        if (pair->new)
            *APPEND(new) = (struct kernel *)pair->new;
    }
    explain_kernels(comparison->old, &old);
    explain_kernels(comparison->new, &new);
}

int verb_diff(int argc, char **argv) {
    enum { OLD_RECORDING = FIRST_OWN_OPTION, TOLERANCE };
    static const struct option options[] = {
        READING_OPTIONS,
        {"old-recording", required_argument, NULL, OLD_RECORDING},
        {"tolerance", required_argument, NULL, TOLERANCE},
        HELP_OPTION};
    static struct reading reading = {.formats = FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_HTML)};
    const struct selection *selection = &reading.selection;
    int64_t old_id = NEWEST_RECORDING;
    double tolerance = DEFAULT_TOLERANCE;
    for (int option; (option = next_option(argc, argv, "k:o:", options)) != -1;) {
        reading_option(&reading, option);
        if (option == OLD_RECORDING)
            old_id = read_integer("--old-recording", optarg, 1, INT32_MAX);
        else if (option == TOLERANCE)
            tolerance = read_real("--tolerance", optarg, 1);
    }

    const char *old_path = argc - optind >= 2 ? argv[optind++] : NULL;
    const char *path = database_argument(argc, argv);
    struct recording *new = recording_open(path, selection, selection->recording);
    if (!old_path && !old_id)
        old_id = -new->id;
    struct recording *opened[] = {recording_open(old_path ? old_path : path, selection, old_id),
                                  new};
    struct profile *profiles[2];
    read_profiles(opened, profiles);
    for (size_t i = 0; i < COUNT_OF(profiles) && reading.format == FORMAT_JSON; i++)
        advise(profiles[i], false);
    struct comparison comparison = compare(profiles[0], profiles[1], tolerance);
    explain_fixed(&comparison);
    if (reading.format == FORMAT_HTML)
        explain_sides(&comparison);

    FILE *out = open_output(&reading);
    if (reading.format == FORMAT_JSON)
        write_diff_json(out, &comparison);
    else if (reading.format == FORMAT_HTML)
        write_diff_page(out, &comparison);
    else
        print_diff(out, &comparison, *selection->filter.name);
    close_output(out);
    return 0;
}

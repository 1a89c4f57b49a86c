#include "tools/analysis/figures.h"
#include "tools/analysis/ranking.h"
#include "tools/render/document.h"
#include "tools/render/page/page.h"
#include "tools/render/terminal.h"
#include "tools/verbs/verbs.h"

#define DEFAULT_TOP 20
#define FEW_KERNELS 2

static const char *const order_names[ORDER_COUNT] = {
    [BY_SAVING] = "saving",     [BY_TIME] = "time",   [BY_BANDWIDTH] = "bandwidth",
    [BY_LAUNCHES] = "launches", [BY_WASTE] = "waste", [BY_NAME] = "name"};

static bool is_small(const struct profile *profile) {
    size_t measured = 0;
    EACH_ITEM (kernel, profile->kernels)
        measured += is_measured(*kernel);
    return measured <= FEW_KERNELS;
}

static void print_launches(FILE *out, const struct profile *profile) {
    print_opening(out, profile);
    EACH_ITEM (run, profile->recording->runs) {
        launch_printer *print = print_launch_heading(out, profile->recording, run);
        list_launches(profile->recording, run, print, out);
    }
}

/* Launches are kept apart as `advise` does it, so that the changes are the same. NVTX ranges cut
 * across that, so the recording is read a second time for them. */
static void report_as_page(const char *path, const struct reading *reading,
                           enum kernel_order order) {
    const enum grouping asked = reading->selection.grouping;
    struct selection by_origin = reading->selection;
    struct selection by_range = reading->selection;
    by_origin.grouping = GROUP_BY_ORIGIN;
    by_range.grouping = GROUP_BY_NVTX;
    struct recording *opened =
        recording_open(path, asked == GROUP_BY_NVTX ? &by_range : &by_origin, by_origin.recording);
    struct profile *profiles[2] = {0};
    if (asked != GROUP_BY_NVTX && database_has_ranges(opened))
        read_profiles((struct recording *[]){opened, recording_open(path, &by_range, opened->id)},
                      profiles);
    else
        profiles[0] = read_profile(opened);
    const struct report_page page = {.advice = advise(profiles[0], false),
                                     .by_range = asked == GROUP_BY_NVTX ? profiles[0] : profiles[1],
                                     .grouping = asked,
                                     .source_of = load_source};
    for (size_t i = 0; i < COUNT_OF(profiles) && profiles[i]; i++)
        sort_kernels(profiles[i], order);
    explain_first_kernels(profiles[0], PAGE_ITEMS);

    FILE *out = open_output(reading);
    write_report_page(out, &page);
    close_output(out);
}

/* A kernel's row may join a sound call and a wasteful one. The changes keep them apart, as `advise`
 * does. */
static const struct advice *advice_for(struct profile *profile) {
    static struct selection by_origin;
    const struct recording *recording = profile->recording;
    const struct advice *by_row = advise(profile, false);
    if (recording->selection->grouping != GROUP_BY_KERNEL || !recording->joins_origins)
        return by_row;
    by_origin = *recording->selection;
    by_origin.grouping = GROUP_BY_ORIGIN;
    return advise(read_profile(recording_open(recording->path, &by_origin, recording->id)), false);
}

int verb_report(int argc, char **argv) {
    enum { LAUNCHES = FIRST_OWN_OPTION, VERBOSE, SORT_BY };
    static const struct option options[] = {READING_OPTIONS,
                                            {"launches", no_argument, NULL, LAUNCHES},
                                            {"verbose", no_argument, NULL, VERBOSE},
                                            {"sort", required_argument, NULL, SORT_BY},
                                            {"top", required_argument, NULL, OPTION_TOP},
                                            {"group-by", required_argument, NULL, OPTION_GROUP_BY},
                                            HELP_OPTION};
    static struct reading reading = {.formats = FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_CSV) |
                                                FORMAT_BIT(FORMAT_HTML),
                                     .top = DEFAULT_TOP};
    enum kernel_order order = BY_SAVING;
    bool launches = false;
    bool verbose = false;
    for (int option; (option = next_option(argc, argv, "k:o:", options)) != -1;) {
        reading_option(&reading, option);
        launches |= option == LAUNCHES;
        verbose |= option == VERBOSE;
        if (option == SORT_BY)
            order = (enum kernel_order)read_choice("--sort", optarg, order_names, ORDER_COUNT);
    }
    if (reading.format == FORMAT_HTML) {
        report_as_page(database_argument(argc, argv), &reading, order);
        return 0;
    }
    const bool lists_kernels = !launches || reading.format == FORMAT_JSON;
    if (!lists_kernels && order != BY_SAVING)
        die("--sort orders kernels, and --launches lists launches as they ran; `sectorlens query` "
            "can order launch_summary");
    struct profile *profile = profile_argument(argc, argv, &reading.selection);
    const struct advice *advice = lists_kernels ? advice_for(profile) : NULL;
    const struct report_style style = {.top = reading.top,
                                       .in_full = verbose || *reading.selection.filter.name ||
                                                  is_small(profile),
                                       .order = order == BY_SAVING ? NULL : order_names[order]};
    sort_kernels(profile, order);
    if (reading.format == FORMAT_TEXT && !launches && style.in_full)
        explain_first_kernels(profile, reading.top);

    FILE *out = open_output(&reading);
    if (reading.format == FORMAT_JSON)
        write_report_json(out, profile, advice,
                          launches ? stream_launches(profile->recording) : NULL);
    else if (reading.format == FORMAT_CSV && launches)
        rows_as_csv(out, stream_launches(profile->recording));
    else if (reading.format == FORMAT_CSV)
        write_report_csv(out, profile);
    else if (launches)
        print_launches(out, profile);
    else
        print_report(out, profile, advice, &style);
    close_output(out);
    return 0;
}

#include <math.h>
#include <string.h>

#include "tools/render/terminal.h"
#include "tools/verbs/verbs.h"

#define EXIT_BROKEN 1
#define MOST_SLOWDOWN 1000

enum {
    MIN_EFFICIENCY = FIRST_OWN_OPTION,
    MIN_SHARED,
    MAX_SECTORS,
    MAX_SLOWDOWN,
    TOLERANCE,
    BASELINE
};

struct asked {
    struct reading reading;
    struct limits limits;
    const char *baseline;
    double tolerance;
};

/* A bare 10 is more likely meant as 10% than as 1000%, so only a percentage may pass 1. */
static double read_slowdown(const char *text) {
    return read_real("--max-slowdown", text, strchr(text, '%') ? MOST_SLOWDOWN : 1);
}

static void read_option(struct asked *asked, int option) {
    struct limits *limits = &asked->limits;
    if (option == MIN_EFFICIENCY)
        limits->efficiency[SPACE_GLOBAL] = read_real("--min-efficiency", optarg, 1);
    else if (option == MIN_SHARED)
        limits->efficiency[SPACE_SHARED] = read_real("--min-shared-efficiency", optarg, 1);
    else if (option == MAX_SECTORS)
        limits->sectors_per_request = read_real("--max-sectors-per-request", optarg, WARP_SIZE);
    else if (option == MAX_SLOWDOWN)
        limits->slowdown = read_slowdown(optarg);
    else if (option == TOLERANCE)
        asked->tolerance = read_real("--tolerance", optarg, 1);
    else if (option == BASELINE)
        asked->baseline = optarg;
    else
        reading_option(&asked->reading, option);
}

static struct ruling rule_against_baseline(const char *path, const struct asked *asked) {
    static struct comparison comparison;
    const struct selection *selection = &asked->reading.selection;
    struct recording *new = recording_open(path, selection, selection->recording);
    struct recording *opened[] = {recording_open(asked->baseline, selection, NEWEST_RECORDING),
                                  new};
    struct profile *profiles[2];
    read_profiles(opened, profiles);
    comparison = compare(profiles[0], profiles[1], asked->tolerance);
    return rule_on(profiles[1], &comparison, &asked->limits);
}

int verb_check(int argc, char **argv) {
    static const struct option options[] = {
        SELECTING_OPTIONS,
        {"min-efficiency", required_argument, NULL, MIN_EFFICIENCY},
        {"min-shared-efficiency", required_argument, NULL, MIN_SHARED},
        {"max-sectors-per-request", required_argument, NULL, MAX_SECTORS},
        {"max-slowdown", required_argument, NULL, MAX_SLOWDOWN},
        {"tolerance", required_argument, NULL, TOLERANCE},
        {"baseline", required_argument, NULL, BASELINE},
        HELP_OPTION};
    static struct asked asked = {
        .limits = {.efficiency = {NAN, NAN}, .sectors_per_request = NAN, .slowdown = NAN},
        .tolerance = DEFAULT_TOLERANCE};
    const struct limits *limits = &asked.limits;
    for (int option; (option = next_option(argc, argv, "k:", options)) != -1;)
        read_option(&asked, option);
    if (!isnan(limits->slowdown) && !asked.baseline)
        die("--max-slowdown needs --baseline, the recording to compare with");
    if (isnan(limits->efficiency[SPACE_GLOBAL]) && isnan(limits->efficiency[SPACE_SHARED]) &&
        isnan(limits->sectors_per_request) && !asked.baseline)
        die("check needs a threshold or --baseline; see `sectorlens check --help`");

    struct ruling ruling;
    if (asked.baseline)
        ruling = rule_against_baseline(database_argument(argc, argv), &asked);
    else
        ruling = rule_on(profile_argument(argc, argv, &asked.reading.selection), NULL, limits);
    print_ruling(stdout, &ruling);
    if (ruling.remarks[GRAVITY_BROKEN].count)
        return EXIT_BROKEN;
    return ruling.remarks[GRAVITY_DOUBT].count ? EXIT_TROUBLE : 0;
}

#include <ctype.h>
#include <string.h>

#include "collector/counters/catalog.h"
#include "collector/counters/plan.h"
#include "tools/probe.h"
#include "tools/render/text.h"
#include "tools/verbs/verbs.h"

struct listing {
    char **words;
    CUpti_Profiler_Host_Object *host;
    size_t found;
};

static void list(struct listing *listing, const char *name, const char *description) {
    for (char **word = listing->words; *word; word++)
        if (!strcasestr(name, *word) && !strcasestr(description, *word))
            return;
    listing->found++;
    puts(name);
    if (*listing->words && *description)
        text_paragraph(stdout, "", 4, description);
}

static void list_metric(void *data, const char *name, const char *suffix) {
    struct listing *listing = data;
    CUPTI_PARAMS(CUpti_Profiler_Host_GetMetricProperties_Params, properties,
                 .pHostObject = listing->host, .pMetricName = name);
    bool described = *listing->words && !cupti.cuptiProfilerHostGetMetricProperties(&properties) &&
                     properties.pDescription;
    list(listing, format("%s%s", name, suffix), described ? properties.pDescription : "");
}

static const char *known_chips(void) {
    CUPTI_PARAMS(CUpti_Profiler_Host_GetSupportedChips_Params, chips, .numChips = 0);
    const char *text = "";
    cupti.cuptiProfilerHostGetSupportedChips(&chips);
    for (size_t i = 0; i < chips.numChips; i++)
        text = format("%s %s", text, chips.ppChipNames[i]);
    return text;
}

int verb_metrics(int argc, char **argv) {
    static const struct option options[] = {{"chip", required_argument, NULL, FIRST_OWN_OPTION},
                                            HELP_OPTION};
    struct error error;
    struct chip chip = {0};
    while (next_option(argc, argv, "", options) != -1) {
        for (char *c = optarg; *c; c++)
            *c = (char)toupper((unsigned char)*c);
        if (chip.name && strcmp(chip.name, optarg) != 0)
            die("--chip is given twice, as '%s' and '%s'; it takes one value", chip.name, optarg);
        chip.name = optarg;
    }
    if (!cupti_load(&error))
        die("%s", error.text);
    if (!chip.name && !probe_chip(&chip))
        fprintf(stderr,
                "sectorlens: there is no GPU to ask, so these are the metrics of %s; --chip names "
                "another\n",
                chip.name = CHIP_WITHOUT_GPU);
    struct listing listing = {argv + optind, catalog_open(&chip, &error)};
    if (!listing.host)
        die("%s; it knows%s", error.text, known_chips());
    catalog_each(listing.host, list_metric, &listing);
    list(&listing, THREAD_COUNT_METRIC, "threads in the launch, worked out from its shape");
    for (size_t i = 0; i < older_name_count; i++)
        list(&listing, older_names[i].name, format("an older name for %s", older_names[i].today));
    if (listing.found)
        return 0;
    catalog_refuse(&chip, argv[optind], &error);
    fprintf(stderr, "sectorlens: %s\n", text_clipped(error.text, sizeof error.text));
    return 1;
}

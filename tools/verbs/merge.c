#include <inttypes.h>
#include <sys/stat.h>

#include "schema/merge.h"
#include "tools/verbs/verbs.h"

#define PATIENCE_MS 10000

static bool same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* So that one bad file leaves the output untouched. */
static void check_inputs(char **paths, int count) {
    struct error error;
    for (int i = 0; i < count; i++) {
        sqlite3 *database = database_open_for_reading(paths[i], &error);
        if (!database)
            die("%s", error.text);
        sqlite3_close(database);
    }
}

static bool merge_inputs(struct merge *merge, const char *output, char **paths, int count,
                         struct error *error) {
    if (database_open_for_writing(output, PATIENCE_MS, &merge->target, error) != SQLITE_OK)
        return false;
    for (int i = 0; i < count; i++)
        if (merge->join && same_file(output, paths[i]) && !merge_join_newest(merge, error))
            return false;
    for (int i = 0; i < count; i++)
        if (!same_file(output, paths[i]) && !merge_database(merge, paths[i], error))
            return false;
    return true;
}

static void print_outcome(const struct merge *merge) {
    fprintf(stderr, "sectorlens: %s added", counted(merge->added, "recording"));
    if (merge->joined)
        fprintf(stderr, "; recording %" PRId64 " has %s", merge->joined,
                counted(merge->joined_runs, "run"));
    else if (merge->added > 1)
        fputs("; --join would make them one", stderr);
    fputc('\n', stderr);
}

int verb_merge(int argc, char **argv) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"join", no_argument, NULL, FIRST_OWN_OPTION},
                                            HELP_OPTION};
    const char *output = NULL;
    struct merge merge = {0};
    struct error error;
    for (int option; (option = next_option(argc, argv, "o:", options)) != -1;) {
        output = option == 'o' ? optarg : output;
        merge.join |= option == FIRST_OWN_OPTION;
    }
    if (!output || optind == argc)
        die("merge takes -o ALL and the databases to copy into it; see `sectorlens merge --help`");
    check_inputs(argv + optind, argc - optind);
    if (!merge_inputs(&merge, output, argv + optind, argc - optind, &error))
        die("%s", error.text);
    print_outcome(&merge);
    sqlite3_close(merge.target);
    return 0;
}

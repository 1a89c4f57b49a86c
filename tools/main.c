#include <malloc.h>
#include <string.h>
#include <strings.h>

#include "tools/verbs/verbs.h"

#define HEAP_STEP (8 << 20) /* the usual 128 KB would take thousands of system calls */

#define VERB_ENTRY(name) {#name, verb_##name},

static const struct verb {
    char *name;
    int (*run)(int argc, char **argv);
} verbs[] = {VERBS(VERB_ENTRY)};

static const struct verb *find_verb(const char *name) {
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strcasecmp(name, verbs[i].name) == 0)
            return &verbs[i];
    die("there is no command '%s'; `sectorlens --help` lists them", name);
}

int main(int argc, char **argv) {
    int status = 0;
    mallopt(M_TOP_PAD, HEAP_STEP);
    if (argc < 2) {
        print_help(stderr, "sectorlens");
        return EXIT_TROUBLE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts("sectorlens " SECTORLENS_VERSION);
    } else if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
               strcmp(argv[1], "-h") == 0) {
        print_help(stdout, argc > 2 ? find_verb(argv[2])->name : "sectorlens");
    } else {
        const struct verb *verb = find_verb(argv[1]);
        argv[1] = verb->name;
        status = verb->run(argc - 1, argv + 1);
    }
    close_output(stdout);
    return status;
}

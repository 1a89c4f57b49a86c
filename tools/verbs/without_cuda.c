/* The verbs that need a GPU, in a build that was made without a CUDA toolkit. */
#include <string.h>

#include "tools/verbs/record.h"

static _Noreturn void refuse(int argc, char **argv) {
    static const struct option options[] = {HELP_OPTION};
    next_option(MIN(argc, 2), argv, "+o:k:s:c:", options);
    die("this sectorlens was built without a CUDA toolkit, so it only reads recordings. For %s, "
        "install CUDA 12.6 Update 2 or later and build again",
        strcmp(argv[0], "advise") == 0 ? "advise -- PROGRAM" : argv[0]);
}

struct recorded_program record_for_advice(int argc, char **argv,
                                          const struct guest_options *guest) {
    (void)argc;
    (void)guest;
    refuse(1, argv);
}

int verb_record(int argc, char **argv) {
    refuse(argc, argv);
}
int verb_metrics(int argc, char **argv) {
    refuse(argc, argv);
}
int verb_doctor(int argc, char **argv) {
    refuse(argc, argv);
}

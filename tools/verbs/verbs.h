/* The verbs, and what they share in reading a command line. */
#ifndef SECTORLENS_VERBS_H
#define SECTORLENS_VERBS_H

#include <getopt.h>
#include <stdio.h>

#include "tools/load/load.h"
#include "tools/verbs/stages.h"
#include "tools/wording/names.h"
#include "tools/wording/numbers.h"

#define VERBS(X)                                                                                   \
    X(advise)                                                                                      \
    X(record)                                                                                      \
    X(report)                                                                                      \
    X(explain)                                                                                     \
    X(model)                                                                                       \
    X(diff)                                                                                        \
    X(check)                                                                                       \
    X(query)                                                                                       \
    X(merge)                                                                                       \
    X(metrics)                                                                                     \
    X(doctor)

/* argv[0] is the verb. Each returns the exit status. */
#define DECLARE_VERB(name) int verb_##name(int argc, char **argv);
VERBS(DECLARE_VERB)

/* Prints a section of help.txt. */
void print_help(FILE *out, const char *section);

/* getopt_long that answers --help and dies of a bad option, or of one that takes a single value and
 * is given two. `letters` is as for getopt. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

#define HELP_OPTION                                                                                \
    {"help", no_argument, NULL, 'h'}, {                                                            \
        0                                                                                          \
    }

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_HTML, FORMAT_MARKDOWN };

/* For a set of formats. */
#define FORMAT_BIT(format) (1U << (format))

/* One of `words`, as its place among them. */
int read_choice(const char *flag, const char *text, const char *const *words, size_t count);
int64_t read_integer(const char *flag, const char *text, int64_t least, int64_t most);

/* 0.8, 0,8 or 80%. */
double read_real(const char *flag, const char *text, double most);

/* What the verbs that read a recording have in common. */
struct reading {
    struct selection selection;
    enum format format;
    unsigned formats; /* those that the verb has beside text */
    bool format_given;
    const char *output;
    size_t top;
};

enum {
    OPTION_FORMAT = 256,
    OPTION_EXCLUDE,
    OPTION_NAME_BASE,
    OPTION_RECORDING,
    OPTION_TOP,
    OPTION_GROUP_BY,
    FIRST_OWN_OPTION
};

/* clang-format off */
#define SELECTING_OPTIONS                                                                          \
    {"kernel", required_argument, NULL, 'k'},                                                      \
    {"exclude-kernel", required_argument, NULL, OPTION_EXCLUDE},                                   \
    {"kernel-name-base", required_argument, NULL, OPTION_NAME_BASE},                               \
    {"recording", required_argument, NULL, OPTION_RECORDING}

#define READING_OPTIONS                                                                            \
    SELECTING_OPTIONS,                                                                             \
    {"format", required_argument, NULL, OPTION_FORMAT},                                            \
    {"output", required_argument, NULL, 'o'}
/* clang-format on */

void reading_option(struct reading *reading, int option);

/* The one database named after the options, or the default one. */
const char *database_argument(int argc, char **argv);

/* Why exec would not find this program, as an errno; 0 if it would. */
int missing_program(const char *name);

bool is_database(const char *path);

/* Opens, reads and analyses the recording that the command line names. */
struct profile *profile_argument(int argc, char **argv, const struct selection *selection);

/* Standard output, or the file of -o, which must not be a database. A file keeps what it held until
 * close_output has succeeded. */
FILE *open_output(const struct reading *reading);

/* The exit status that passes on a program's. If a signal ended it, that ends this process too. */
int end_like(int status);

/* Dies if anything failed to be written. */
void close_output(FILE *out);

#endif

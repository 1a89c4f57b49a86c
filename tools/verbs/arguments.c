#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/verbs/verbs.h"

extern const char help_txt[];

static const char *const format_names[] = {"text", "json", "csv", "html", "markdown"};

void print_help(FILE *out, const char *section) {
    const char *mark = format("== %s\n", section);
    const char *start = strstr(help_txt, mark) + strlen(mark);
    const char *end = strstr(start, "\n== ");
    fwrite(start, 1, end ? (size_t)(end - start) : strlen(start), out);
}

/* Such an option adds up its values, in every verb. Any other would lose its first to a second. */
static bool takes_a_list(const char *flag) {
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (option_names[i].joiner && strcmp(option_names[i].flag, flag) == 0)
            return true;
    return false;
}

struct given {
    int code;
    const char *value;
};

static void refuse_second_value(int code, const struct option *options) {
    static LIST(struct given) given;
    const char *name = NULL;
    for (; options->name; options++) {
        if (options->val != code || !options->has_arg)
            continue;
        if (takes_a_list(options->name))
            return;
        name = options->name;
    }
    if (!name)
        return;
    EACH_ITEM (earlier, given)
        if (earlier->code == code && strcmp(earlier->value, optarg) != 0)
            die("--%s is given twice, as '%s' and '%s'; it takes one value", name, earlier->value,
                optarg);
    *APPEND(given) = (struct given){.code = code, .value = optarg};
}

int next_option(int argc, char **argv, const char *letters, const struct option *options) {
    opterr = 0;
    int option = getopt_long(
        argc, argv, letters[0] == '+' ? format("+:h%s", letters + 1) : format(":h%s", letters),
        options, NULL);
    if (option == 'h') {
        print_help(stdout, argv[0]);
        exit(0);
    }
    if (option == ':')
        die("%s needs a value; see `sectorlens %s --help`", argv[optind - 1], argv[0]);
    if (option == '?')
        die("%s has no option %s; see `sectorlens %s --help`", argv[0],
            optopt > 0 && optopt < 128 ? format("-%c", optopt) : argv[optind - 1], argv[0]);
    refuse_second_value(option, options);
    return option;
}

int read_choice(const char *flag, const char *text, const char *const *words, size_t count) {
    const int found = find_word(trimmed(text, strlen(text)), words, count);
    const struct sentences choices = {.items = (const char **)words, .count = count};
    if (found < 0)
        die("%s takes %s, not '%s'", flag, joined(&choices, ", ", " or "), text);
    return found;
}

static bool has_format(enum format format, unsigned formats) {
    return format == FORMAT_TEXT || formats & FORMAT_BIT(format);
}

/* Negative if the verb has none of that name. */
static int format_named(const char *text, unsigned formats) {
    const struct slice name = trimmed(text, strlen(text));
    const int found = slice_is(name, "md") ? FORMAT_MARKDOWN
                                           : find_word(name, format_names, COUNT_OF(format_names));
    return found >= 0 && has_format((enum format)found, formats) ? found : -1;
}

static enum format read_format(const char *text, unsigned formats) {
    struct sentences choices = {0};
    if (format_named(text, formats) >= 0)
        return (enum format)format_named(text, formats);
    for (enum format format = FORMAT_TEXT; format < COUNT_OF(format_names); format++)
        if (has_format(format, formats))
            *APPEND(choices) = format_names[format];
    die("--format takes %s here, not '%s'", joined(&choices, ", ", " or "), text);
}

int64_t read_integer(const char *flag, const char *text, int64_t least, int64_t most) {
    int64_t value;
    if (!parse_integer(trimmed(text, strlen(text)), &value) || value < least || value > most)
        die("%s takes a whole number from %lld to %lld, not '%s'", flag, (long long)least,
            (long long)most, text);
    return value;
}

double read_real(const char *flag, const char *text, double most) {
    char *digits = format("%s", text);
    char *end;
    if (strchr(digits, ','))
        *strchr(digits, ',') = '.';
    double value = strtod(digits, &end);
    struct slice rest = trimmed(end, strlen(end));
    value /= slice_is(rest, "%") ? 100 : 1;
    if (end == digits || (rest.length && !slice_is(rest, "%")) || !(value >= 0 && value <= most))
        die("%s takes a number from 0 to %g%s, not '%s'", flag, most,
            most == 1 ? " or a percentage such as 80%" : "", text);
    return value;
}

/* The name of the output file stands in for --format. */
static void guess_format(struct reading *reading) {
    const char *dot = strrchr(reading->output, '.');
    int found = dot ? format_named(dot + 1, reading->formats) : -1;
    if (found >= 0 && !reading->format_given)
        reading->format = (enum format)found;
}

void reading_option(struct reading *reading, int option) {
    static const char *const groupings[] = {"kernel", "nvtx", "origin", "operator"};
    struct error error;
    if (option == 'k' && !kernel_filter_parse(&reading->selection.filter, optarg, &error))
        die("%s", error.text);
    if (option == OPTION_EXCLUDE &&
        !kernel_filter_exclude(&reading->selection.filter, optarg, &error))
        die("%s", error.text);
    if (option == OPTION_NAME_BASE &&
        !kernel_filter_set_base(&reading->selection.filter, optarg, &error))
        die("%s", error.text);
    if (option == 'o') {
        reading->output = optarg;
        guess_format(reading);
    } else if (option == OPTION_FORMAT) {
        reading->format = read_format(optarg, reading->formats);
        reading->format_given = true;
    } else if (option == OPTION_RECORDING) {
        reading->selection.recording = read_integer("--recording", optarg, 1, INT32_MAX);
    } else if (option == OPTION_TOP) {
        reading->top = (size_t)read_integer("--top", optarg, 0, INT32_MAX);
    } else if (option == OPTION_GROUP_BY) {
        reading->selection.grouping =
            (enum grouping)read_choice("--group-by", optarg, groupings, COUNT_OF(groupings));
    }
}

const char *database_argument(int argc, char **argv) {
    const char *variable = getenv("SECTORLENS_DB");
    if (argc - optind > 1)
        die("%s reads one database, but '%s' follows it; `sectorlens merge` joins several", argv[0],
            argv[optind + 1]);
    if (optind < argc)
        return argv[optind];
    return variable && *variable ? variable : DEFAULT_DATABASE;
}

struct profile *profile_argument(int argc, char **argv, const struct selection *selection) {
    return read_profile(
        recording_open(database_argument(argc, argv), selection, selection->recording));
}

int missing_program(const char *name) {
    const char *cursor = getenv("PATH");
    if (strchr(name, '/') && access(format("%s/.", name), F_OK) == 0)
        return EISDIR;
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? 0 : errno;
    if (!cursor)
        return 0; /* exec has a default path */
    for (struct slice folder; next_item(&cursor, ":", &folder);)
        if (access(format("%.*s/%s", (int)folder.length, folder.text, name), X_OK) == 0)
            return 0;
    return ENOENT;
}

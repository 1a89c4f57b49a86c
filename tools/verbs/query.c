#include "tools/render/fields.h"
#include "tools/verbs/verbs.h"

static void print_rows(FILE *out, struct row_stream *rows, enum format format) {
    if (format == FORMAT_JSON)
        rows_as_json(&(struct json){.out = out, .indented = true}, NULL, rows);
    else if (format == FORMAT_CSV)
        rows_as_csv(out, rows);
    else
        rows_as_text(out, rows);
}

int verb_query(int argc, char **argv) {
    static const struct option options[] = {{"format", required_argument, NULL, OPTION_FORMAT},
                                            {"output", required_argument, NULL, 'o'},
                                            HELP_OPTION};
    static struct reading reading = {.formats = FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_CSV)};
    for (int option; (option = next_option(argc, argv, "o:", options)) != -1;)
        reading_option(&reading, option);
    if (optind == argc || argc - optind > 2)
        die("query takes a database and the SQL, in quotes; see `sectorlens query --help`");
    struct query *query = query_open(database_argument(argc - 1, argv), argv[argc - 1]);
    struct row_stream *rows = query_next(query);
    if (reading.format != FORMAT_TEXT && query_has_more(query))
        die("JSON and CSV hold one table, and this SQL gives several; run each statement by "
            "itself");
    FILE *out = open_output(&reading);
    if (!rows && reading.format == FORMAT_JSON)
        fputs("[]\n", out);
    for (; rows; rows = query_next(query))
        print_rows(out, rows, reading.format);
    close_output(out);
    return 0;
}

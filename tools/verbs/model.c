#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/model.h"
#include "tools/render/document.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/verbs/verbs.h"
#include "tools/wording/access.h"
#include "tools/wording/notation.h"

#define MAX_THREADS 1024
#define DEFAULT_GRID 32
#define DEFAULT_ITERATIONS 32
#define MAX_LAUNCH_THREADS 1e14 /* times their iterations */
#define MAX_BYTES (INT64_C(1) << 40)
#define MAX_OFFSET (INT64_C(1) << 59)

enum {
    BLOCK = FIRST_OWN_OPTION,
    GRID,
    SIZE,
    WIDTH,
    STRIDE,
    INDEX,
    ITERATIONS,
    OFFSET,
    SPACE,
    OP,
    SWEEP
};

struct question {
    int64_t block[3], grid[3], size[3], stride[3], offset, iterations;
    size_t blocks, grids, sizes, strides; /* how many of each were given */
    size_t dimensions;                    /* that the address depends on */
    const char *index;
    struct site_row site;
    bool sweep;
};

static int64_t read_constant(const char *flag, const char *text, int64_t least, int64_t most) {
    struct error error;
    const expression value = parse_expression(text, NULL, 1, &error);
    if (!value)
        die("cannot read %s '%.60s': %s", flag, text, error.text);
    if (value->value < least || value->value > most)
        die("%s takes %s to %s, not %s", flag, format("%" PRId64, least), count_text(most), text);
    return value->value;
}

/* Whether the character at `at` stands between two numbers, and is not part of one like 0x80 or
 * 4096 * 4. In a shape without commas, * is a separator too. */
static bool separates(const char *text, const char *at, bool is_shape) {
    if (tolower((unsigned char)*at) == 'x')
        return at == text || at[-1] != '0' || (at - 1 > text && isalnum((unsigned char)at[-2]));
    if (*at == '*')
        return is_shape && !strpbrk(text, ",;");
    if (!isspace((unsigned char)*at) || at == text)
        return *at == ',' || *at == ';';
    const char *next = at + strspn(at, " \t");
    return isalnum((unsigned char)at[-1]) && isdigit((unsigned char)next[*next == '-']);
}

/* "8,32", "8x32", "(8, 32)" or "4096*4, 0x80". Returns how many there were. */
static size_t read_triple(const char *flag, int64_t values[3], int64_t least, int64_t most) {
    struct slice whole = trimmed(optarg, strlen(optarg));
    if (whole.length > 1 && whole.text[0] == '(' &&
        strchr(whole.text, ')') == whole.text + whole.length - 1)
        whole = (struct slice){whole.text + 1, whole.length - 2};
    const char *text = format("%.*s", (int)whole.length, whole.text);
    char *list = format("%s", text);
    size_t count = 0;
    for (size_t i = 0; i < MIN(whole.length, MAX_EXPRESSION_BYTES); i++)
        if (separates(text, text + i, least > 0))
            list[i] = ',';
    const char *cursor = list;
    for (struct slice item; next_item(&cursor, ",", &item); count++) {
        if (count == 3)
            die("%s takes one to three numbers, not '%.60s'", flag, optarg);
        if (count && item.length == 3 && item.text[0] == '0' &&
            isdigit((unsigned char)item.text[1]))
            die("%s '%.60s' would be several numbers; write each without a thousands separator",
                flag, optarg);
        values[count] =
            read_constant(flag, format("%.*s", (int)item.length, item.text), least, most);
    }
    if (!count)
        die("%s takes one to three numbers", flag);
    return count;
}

static void read_option(struct question *question, int option) {
    switch (option) {
    case BLOCK:
        question->blocks = read_triple("--block", question->block, 1, MAX_THREADS);
        break;
    case GRID:
        question->grids = read_triple("--grid", question->grid, 1, INT32_MAX);
        break;
    case SIZE:
        question->sizes = read_triple("--size", question->size, 1, INT32_MAX);
        break;
    case STRIDE:
        question->strides = read_triple("--stride", question->stride, -MAX_BYTES, MAX_BYTES);
        break;
    case INDEX:
        question->index = optarg;
        break;
    case ITERATIONS:
        question->iterations = read_constant("--iterations", optarg, 1, INT32_MAX);
        break;
    case WIDTH:
        question->site.width = (uint32_t)read_constant("--width", optarg, 1, SECTOR_BYTES);
        break;
    case OFFSET:
        question->offset = read_constant("--offset", optarg, -MAX_BYTES, MAX_BYTES);
        break;
    case SPACE:
        question->site.space = (enum space)read_choice("--space", optarg, space_names, 2);
        break;
    case OP:
        question->site.op = (enum op)read_choice("--op", optarg, op_names, 2);
        break;
    case SWEEP:
        question->sweep = true;
        break;
    default:
        break;
    }
}

static expression read_index(const struct question *question, const struct shape *shape) {
    struct error error;
    const expression index = parse_expression(question->index, shape, question->iterations, &error);
    if (!index)
        die("cannot use --index: %s", error.text);
    return index;
}

/* An index decides the defaults by the names in it. Any shape will do to find those. */
static void take_defaults_from_index(struct question *question) {
    const struct shape sizes_as_one = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
    struct error error;
    const expression index = parse_expression(question->index, &sizes_as_one, 1, &error);
    question->dimensions = 1;
    for (unsigned axis = 1; axis < 3; axis++)
        if (uses_variable(index, THREAD_X + axis) || uses_variable(index, BLOCK_X + axis) ||
            (axis == 1 && uses_variable(index, GLOBAL_Y)))
            question->dimensions = axis + 1;
    if (!question->iterations && uses_variable(index, ITERATION))
        question->iterations = DEFAULT_ITERATIONS;
}

static void complete(struct question *question) {
    const int64_t width = question->site.width;
    if (!question->strides == !question->index)
        die("model needs either --index, a C expression for the element, or --stride, in bytes for "
            "each thread dimension; see `sectorlens model --help`");
    if (!question->blocks && !question->sweep && !question->index)
        die("model needs --block, or --sweep to try several");
    question->dimensions = question->strides;
    if (question->index)
        take_defaults_from_index(question);
    question->iterations = MAX(question->iterations, 1);
    if (!question->blocks) {
        question->block[0] = question->dimensions == 1 ? 256 : 32;
        question->block[1] = 256 / question->block[0];
    }
    if (question->block[0] * question->block[1] * question->block[2] > MAX_THREADS)
        die("a block has at most %d threads", MAX_THREADS);
    if (width & (width - 1) || (width > 16 && question->site.space == SPACE_SHARED))
        die("--width is 1, 2, 4, 8 or 16 bytes, or 32 in global memory; a wider struct takes "
            "several accesses");
    if (question->grids && question->sizes)
        die("give --grid or --size, not both");
    double threads = (double)question->iterations;
    for (size_t axis = 0; axis < 3; axis++) {
        if (question->strides && axis >= question->strides && question->block[axis] > 1)
            die("--stride needs a value for each of the block's dimensions; 0 if the address does "
                "not depend on one");
        if (question->stride[axis] % width || question->offset % width)
            die("strides and the offset must be multiples of the width, %d: a GPU faults on any "
                "other address",
                (int)width);
        if (!question->grids && axis < question->dimensions && question->site.space == SPACE_GLOBAL)
            question->grid[axis] = DEFAULT_GRID;
        if (!question->sizes)
            question->size[axis] = question->grid[axis] * question->block[axis];
        threads *= (double)question->size[axis];
    }
    if (threads > MAX_LAUNCH_THREADS)
        die("the model takes at most %g threads, each iteration counted", MAX_LAUNCH_THREADS);
}

static expression global_index(const struct shape *shape, unsigned axis) {
    if (axis < 2)
        return variable(GLOBAL_X + axis);
    return plus(times(variable(BLOCK_Z), shape->block[2]), variable(THREAD_Z));
}

/* With strides, every block accesses the same in shared memory. */
static struct modelled model_with_block(const struct question *question, const int64_t block[3]) {
    struct pattern pattern = {.site = question->site,
                              .iterations = question->iterations,
                              .address = constant(question->offset)};
    for (unsigned axis = 0; axis < 3; axis++) {
        const int64_t blocks = howmany(question->size[axis], block[axis]);
        if (blocks > UINT32_MAX)
            die("a grid has at most %s blocks in each dimension", count_text(UINT32_MAX));
        pattern.shape.block[axis] = (uint32_t)block[axis];
        pattern.shape.grid[axis] = (uint32_t)blocks;
        const expression index = global_index(&pattern.shape, axis);
        const expression counted =
            question->site.space == SPACE_SHARED ? variable(THREAD_X + axis) : index;
        if (question->size[axis] > 1)
            pattern.address = plus(pattern.address, times(counted, question->stride[axis]));
        pattern_require(&pattern, index, 0, question->size[axis] - 1);
    }
    if (question->index)
        pattern.address = plus(pattern.address,
                               times(read_index(question, &pattern.shape), question->site.width));
    const struct region launch = whole_launch(&pattern.shape, pattern.iterations);
    const struct range range = range_of(pattern.address, &launch);
    if (question->index && (range.low < -MAX_OFFSET || range.high > MAX_OFFSET))
        die("cannot use --index: its addresses can pass 2^59 bytes");
    return model_site(pattern);
}

typedef LIST(struct modelled) answers;

/* Blocks of the same size whose width is a power of two, over the same range. */
static answers sweep(const struct question *question) {
    answers found = {0};
    const int64_t area = roundup(question->block[0] * question->block[1], WARP_SIZE);
    const bool flat = question->dimensions == 1;
    for (int64_t x = flat ? WARP_SIZE : 1; x <= (flat ? MAX_THREADS : area); x *= 2) {
        const int64_t block[3] = {x, flat ? 1 : area / x, question->block[2]};
        if (block[0] * block[1] * block[2] <= MAX_THREADS && (flat || x <= question->size[0]))
            *APPEND(found) = model_with_block(question, block);
    }
    return found;
}

static void print_sweep(const answers *found, bool shared) {
    const char *unit = shared ? "wavefronts" : "sectors";
    printf("%-10s %18s %12s %18s %11s  %s\n", "block", unit, "per request", "lines per request",
           "efficiency", "cause");
    EACH_ITEM (item, *found) {
        const struct site_totals *totals = &item->site->totals;
        const char *cause = word_access(item->site, totals).cause;
        printf("%-10s %18s %12s %18s %11s  %s\n",
               size_text(item->site->line->kernel->recorded->shape.block), count_text(totals->cost),
               ratio_text(ratio(totals->cost, totals->requests)),
               shared ? "-" : ratio_text(ratio(totals->lines, totals->requests)),
               percent_text(ratio(totals->ideal, totals->cost)), cause ? cause : "-");
    }
    puts("\nAll figures are predicted.");
}

static void print_json(const answers *found) {
    struct json json = {stdout, true};
    json_open(&json, NULL, '{');
    json_open(&json, "sites", '[');
    EACH_ITEM (item, *found) {
        json_open(&json, NULL, '{');
        put_site(&json, item->site);
        json_flag(&json, "estimated", !item->exact);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

static void print_answer(const struct modelled *answer, bool shared) {
    const struct site *site = answer->site;
    text_heading(stdout, format("Predicted for grid %s: %s%s",
                                size_text(site->line->kernel->recorded->shape.grid),
                                answer->exact ? "" : "about ",
                                counted(site->totals.cost, shared ? "wavefront" : "L1 sector")));
    print_line_body(stdout, site->line);
}

int verb_model(int argc, char **argv) {
    static const struct option options[] = {{"block", required_argument, NULL, BLOCK},
                                            {"grid", required_argument, NULL, GRID},
                                            {"size", required_argument, NULL, SIZE},
                                            {"width", required_argument, NULL, WIDTH},
                                            {"stride", required_argument, NULL, STRIDE},
                                            {"index", required_argument, NULL, INDEX},
                                            {"iterations", required_argument, NULL, ITERATIONS},
                                            {"offset", required_argument, NULL, OFFSET},
                                            {"space", required_argument, NULL, SPACE},
                                            {"op", required_argument, NULL, OP},
                                            {"sweep", no_argument, NULL, SWEEP},
                                            {"format", required_argument, NULL, OPTION_FORMAT},
                                            HELP_OPTION};
    static struct question question = {
        .block = {1, 1, 1}, .grid = {1, 1, 1}, .size = {1, 1, 1}, .site.width = 4};
    static struct reading reading = {.formats = FORMAT_BIT(FORMAT_JSON)};
    for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
        read_option(&question, option);
        reading_option(&reading, option);
    }
    if (optind < argc)
        die("model takes only options, not '%s'; write a shape as --block 8,32", argv[optind]);
    complete(&question);
    const bool shared = question.site.space == SPACE_SHARED;
    answers found = {0};
    if (question.sweep)
        found = sweep(&question);
    else
        *APPEND(found) = model_with_block(&question, question.block);
    if (reading.format == FORMAT_JSON)
        print_json(&found);
    else if (question.sweep)
        print_sweep(&found, shared);
    else
        print_answer(found.items, shared);
    return 0;
}

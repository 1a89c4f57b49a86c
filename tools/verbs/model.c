#include <stdlib.h>
#include <string.h>

#include "tools/parked/model.h"
#include "tools/render/document.h"
#include "tools/render/terminal.h"
#include "tools/render/text.h"
#include "tools/verbs/verbs.h"
#include "tools/wording/access.h"

#define MAX_THREADS 1024
#define DEFAULT_GRID 32
#define MAX_LAUNCH_THREADS 1e14
#define MAX_BYTES (INT64_C(1) << 40)

enum { BLOCK = FIRST_OWN_OPTION, GRID, SIZE, WIDTH, STRIDE, OFFSET, SPACE, OP, SWEEP };

struct request {
    int64_t block[3], grid[3], size[3];
    size_t blocks, grids, sizes, strides;
    struct model model;
    bool sweep;
};

/* "8,32", "8x32" or "(8, 32)". Returns how many there were. */
static size_t read_triple(const char *flag, int64_t values[3], int64_t least, int64_t most) {
    const char *cursor = optarg;
    size_t count = 0;
    for (struct slice item; next_item(&cursor, ",;xX* \t()", &item); count++) {
        if (count == 3)
            die("%s takes one to three numbers, not '%s'", flag, optarg);
        values[count] =
            read_integer(flag, format("%.*s", (int)item.length, item.text), least, most);
    }
    if (!count)
        die("%s takes one to three numbers", flag);
    return count;
}

static int read_choice(const char *flag, const char *const *names, size_t count) {
    int found = find_word(trimmed(optarg, strlen(optarg)), names, count);
    if (found < 0)
        die("%s takes %s or %s, not '%s'", flag, names[0], names[1], optarg);
    return found;
}

static void read_option(struct request *request, int option) {
    struct model *model = &request->model;
    switch (option) {
    case BLOCK:
        request->blocks = read_triple("--block", request->block, 1, MAX_THREADS);
        break;
    case GRID:
        request->grids = read_triple("--grid", request->grid, 1, INT32_MAX);
        break;
    case SIZE:
        request->sizes = read_triple("--size", request->size, 1, INT32_MAX);
        break;
    case STRIDE:
        request->strides = read_triple("--stride", model->stride, -MAX_BYTES, MAX_BYTES);
        break;
    case WIDTH:
        model->site.width = (uint32_t)read_integer("--width", optarg, 1, SECTOR_BYTES);
        break;
    case OFFSET:
        model->offset = read_integer("--offset", optarg, -MAX_BYTES, MAX_BYTES);
        break;
    case SPACE:
        model->site.space = (enum space)read_choice("--space", space_names, 2);
        break;
    case OP:
        model->site.op = (enum op)read_choice("--op", op_names, 2);
        break;
    case SWEEP:
        request->sweep = true;
        break;
    default:
        break;
    }
}

static void complete(struct request *request) {
    struct model *model = &request->model;
    const int64_t width = model->site.width;
    double threads = 1;
    if (!request->strides)
        die("model needs --stride, in bytes for each thread dimension; see `sectorlens model "
            "--help`");
    if (!request->blocks && !request->sweep)
        die("model needs --block, or --sweep to try several");
    if (!request->blocks)
        request->block[0] = request->strides == 1 ? 256 : (request->block[1] = 8, 32);
    if (request->block[0] * request->block[1] * request->block[2] > MAX_THREADS)
        die("a block has at most %d threads", MAX_THREADS);
    if (width & (width - 1) || (width > 16 && model->site.space == SPACE_SHARED))
        die("--width is 1, 2, 4, 8 or 16 bytes, or 32 in global memory; a wider struct takes "
            "several accesses");
    if (request->grids && request->sizes)
        die("give --grid or --size, not both");
    for (size_t axis = 0; axis < 3; axis++) {
        if (axis >= request->strides && request->block[axis] > 1)
            die("--stride needs a value for each of the block's dimensions; 0 if the address does "
                "not depend on one");
        if (model->stride[axis] % width || model->offset % width)
            die("strides and the offset must be multiples of the width, %d: a GPU faults on any "
                "other address",
                (int)width);
        int64_t grid =
            request->grids || axis >= request->strides || model->site.space == SPACE_SHARED
                ? request->grid[axis]
                : DEFAULT_GRID;
        model->geometry.block[axis] = (uint32_t)request->block[axis];
        model->geometry.extent[axis] =
            (uint64_t)(request->sizes ? request->size[axis] : grid * request->block[axis]);
        threads *= (double)model->geometry.extent[axis];
    }
    if (threads > MAX_LAUNCH_THREADS)
        die("the model takes at most %g threads", MAX_LAUNCH_THREADS);
}

typedef LIST(struct site *) sites;

/* Blocks of the same size whose width is a power of two, over the same range. */
static sites sweep(const struct request *request) {
    sites found = {0};
    uint32_t area =
        howmany(request->model.geometry.block[0] * request->model.geometry.block[1], WARP_SIZE) *
        WARP_SIZE;
    bool flat = request->strides == 1;
    for (uint32_t x = flat ? WARP_SIZE : 1; x <= (flat ? MAX_THREADS : area); x *= 2) {
        struct model *model = allocate(1, sizeof *model);
        *model = request->model;
        model->geometry.block[0] = x;
        model->geometry.block[1] = flat ? 1 : area / x;
        if (volume(model->geometry.block) <= MAX_THREADS &&
            (flat || x <= MAX(model->geometry.extent[0], 1)))
            *APPEND(found) = model_site(model);
        else
            free(model);
    }
    return found;
}

static void print_sweep(const sites *found, bool shared) {
    const char *unit = shared ? "wavefronts" : "sectors";
    printf("%-10s %18s %12s %18s %11s  %s\n", "block", unit, "per request", "lines per request",
           "efficiency", "cause");
    EACH_ITEM (item, *found) {
        const struct site_totals *totals = &(*item)->totals;
        const char *cause = word_access(*item, totals).cause;
        printf("%-10s %18s %12s %18s %11s  %s\n",
               size_text((*item)->line->kernel->recorded->shape.block), count_text(totals->cost),
               ratio_text(ratio(totals->cost, totals->requests)),
               shared ? "-" : ratio_text(ratio(totals->lines, totals->requests)),
               percent_text(ratio(totals->ideal, totals->cost)), cause ? cause : "-");
    }
    puts("\nAll figures are predicted.");
}

static void print_json(const sites *found) {
    struct json json = {stdout, true};
    json_open(&json, NULL, '{');
    json_open(&json, "sites", '[');
    EACH_ITEM (site, *found) {
        json_open(&json, NULL, '{');
        put_site(&json, *site);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

int verb_model(int argc, char **argv) {
    static const struct option options[] = {{"block", required_argument, NULL, BLOCK},
                                            {"grid", required_argument, NULL, GRID},
                                            {"size", required_argument, NULL, SIZE},
                                            {"width", required_argument, NULL, WIDTH},
                                            {"stride", required_argument, NULL, STRIDE},
                                            {"offset", required_argument, NULL, OFFSET},
                                            {"space", required_argument, NULL, SPACE},
                                            {"op", required_argument, NULL, OP},
                                            {"sweep", no_argument, NULL, SWEEP},
                                            {"format", required_argument, NULL, OPTION_FORMAT},
                                            HELP_OPTION};
    static struct request request = {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}, .model.site.width = 4};
    static struct reading reading = {.last_format = FORMAT_JSON};
    for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
        read_option(&request, option);
        reading_option(&reading, option);
    }
    if (optind < argc)
        die("model takes only options, not '%s'; write a shape as --block 8,32", argv[optind]);
    complete(&request);
    bool shared = request.model.site.space == SPACE_SHARED;
    struct site *site = request.sweep ? NULL : model_site(&request.model);
    sites found = site ? (sites){&site, 1} : sweep(&request);
    if (reading.format == FORMAT_JSON) {
        print_json(&found);
    } else if (site) {
        text_heading(stdout,
                     format("Predicted for grid %s: %s %s",
                            size_text(site->line->kernel->recorded->shape.grid),
                            count_text(site->totals.cost), shared ? "wavefronts" : "L1 sectors"));
        print_line_body(stdout, site->line);
    } else {
        print_sweep(&found, shared);
    }
    return 0;
}

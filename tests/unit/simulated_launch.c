#include "tests/unit/simulated_launch.h"

#include <string.h>

#include "common/sampling.h"
#include "tools/wording/notation.h"

#define FIRST_ARRAY INT64_C(0x7f0000000000)
#define ARRAY_BYTES (INT64_C(1) << 36)
#define SHARED_ARRAY_BYTES (INT64_C(1) << 16)
#define CODE_PER_SUBSCRIPT 4096U
#define MAX_CLASSES 512

/* One instruction: it runs the subscript's iterations first, first + step, ... below end. */
struct instruction_run {
    const struct subscript *subscript;
    struct shape shape;
    expression address, unless;
    int64_t first, step, end;
};

static struct shape full_shape(const struct made_up_kernel *kernel) {
    struct shape shape = kernel->shape;
    for (unsigned axis = 0; axis < 3; axis++) {
        shape.grid[axis] = MAX(shape.grid[axis], 1);
        shape.block[axis] = MAX(shape.block[axis], 1);
    }
    return shape;
}

static expression parsed(const char *text, const struct shape *shape, int64_t iterations) {
    struct error error;
    const expression value = parse_expression(text, shape, iterations, &error);
    if (!value)
        die("%s: %s", text, error.text);
    return value;
}

static uint32_t width_of(const struct subscript *subscript) {
    return subscript->width ? subscript->width : 4;
}

static int64_t start_of(const struct subscript *subscript) {
    if (subscript->space == SPACE_GLOBAL)
        return FIRST_ARRAY + ARRAY_BYTES * subscript->array;
    return SHARED_ARRAY_BYTES * subscript->array;
}

static struct instruction_run run_of(const struct made_up_kernel *kernel, uint32_t pc) {
    const struct subscript *subscript = &kernel->subscripts[pc / CODE_PER_SUBSCRIPT];
    const int64_t copy = pc % CODE_PER_SUBSCRIPT;
    const int64_t iterations = MAX(subscript->iterations, 1);
    const int64_t copies = MAX(subscript->unrolled, 1);
    const int64_t in_body = iterations - iterations % copies;
    struct instruction_run run = {.subscript = subscript,
                                  .shape = full_shape(kernel),
                                  .first = copy < copies ? copy : in_body,
                                  .step = copy < copies ? copies : 1,
                                  .end = copy < copies ? in_body : iterations};
    run.address = parsed(subscript->index, &run.shape, iterations);
    run.address = offset_by(times(run.address, width_of(subscript)), start_of(subscript));
    run.unless = subscript->unless ? parsed(subscript->unless, &run.shape, iterations) : NULL;
    return run;
}

static struct moment warp_at(const struct shape *shape, int64_t number) {
    const int64_t warps = (int64_t)howmany(volume(shape->block), WARP_SIZE);
    const uint32_t block = (uint32_t)(number / warps);
    return (struct moment){.block = {block % shape->grid[0],
                                     block / shape->grid[0] % shape->grid[1],
                                     block / shape->grid[0] / shape->grid[1]},
                           .warp = (uint32_t)(number % warps)};
}

static uint32_t request_at(const struct instruction_run *run, const struct moment *moment,
                           uint64_t address[WARP_SIZE]) {
    struct pattern pattern = {.shape = run->shape, .address = run->address};
    if (run->unless)
        pattern_require(&pattern, run->unless, -BOUNDLESS, 0);
    return pattern_request(&pattern, moment, address);
}

static enum sampling_depth depth_of(const struct shape *shape, int64_t number) {
    const struct moment moment = warp_at(shape, number);
    const uint32_t *at = moment.block;
    const uint32_t all = at[0] | at[1] | at[2];
    const uint32_t warps = (uint32_t)howmany(volume(shape->block), WARP_SIZE);
    return sampling_depth((uint32_t)(number / warps), (uint32_t)volume(shape->grid),
                          !!at[0] + !!at[1] + !!at[2] <= 1 && !(all & (all - 1)), moment.warp,
                          warps);
}

/* True if the request is the first of its class. */
static bool count_request(struct traced_site *site, struct sample_row *request) {
    const struct site_totals totals = warp_footprint(site->site, request->address, request->active);
    struct cost_class *kind = site->classes;
    request->cost = (uint32_t)totals.cost;
    request->ideal = (uint32_t)totals.ideal;
    totals_add(&site->totals, &totals, 1);
    EACH_LANE (lane, request->active) {
        site->address_sum += request->address[lane];
        site->lowest = MIN(site->lowest, request->address[lane]);
        site->highest = MAX(site->highest, request->address[lane]);
    }
    while (kind->requests && (kind->cost != request->cost || kind->ideal != request->ideal))
        kind++;
    *kind = (struct cost_class){
        .cost = request->cost, .ideal = request->ideal, .requests = kind->requests + 1};
    site->class_count += kind->requests == 1;
    return kind->requests == 1;
}

static void trace_site(struct traced_site *site, const struct instruction_run *run) {
    LIST(struct sample_row) samples = {0};
    struct sample_row request = {0};
    if (run->subscript->space == SPACE_GLOBAL)
        request.allocation = (struct allocation_row){.number = run->subscript->array + 1,
                                                     .kind = "device",
                                                     .address = (uint64_t)start_of(run->subscript),
                                                     .size = ARRAY_BYTES};
    for (int64_t number = 0; number < warps_in(&run->shape); number++) {
        const enum sampling_depth depth = depth_of(&run->shape, number);
        const size_t before = samples.count;
        struct moment moment = warp_at(&run->shape, number);
        uint32_t made = 0;
        memcpy(request.block, moment.block, sizeof request.block);
        request.warp = moment.warp;
        for (moment.iteration = run->first; moment.iteration < run->end;
             moment.iteration += run->step) {
            request.active = request_at(run, &moment, request.address);
            if (!request.active)
                continue;
            const bool chosen = depth && iteration_is_sampled(depth, (uint32_t)number, made);
            request.iteration = chosen ? (int32_t)made : (int32_t)UNKNOWN;
            made++;
            if (count_request(site, &request) || chosen)
                *APPEND(samples) = request;
        }
        for (size_t i = before; i < samples.count; i++)
            samples.items[i].iterations = samples.items[i].iteration == UNKNOWN ? 0 : made;
    }
    site->samples = samples.items;
    site->sample_count = samples.count;
}

static struct traced_site traced_instruction(const struct made_up_kernel *kernel, uint32_t pc) {
    const struct instruction_run run = run_of(kernel, pc);
    const struct subscript *subscript = run.subscript;
    struct site_row *row = allocate(1, sizeof *row);
    *row = (struct site_row){.id = pc,
                             .function = "kernel",
                             .file = "kernel.cu",
                             .pc = pc,
                             .line = subscript->line ? (uint32_t)subscript->line
                                                     : 100 + pc / CODE_PER_SUBSCRIPT,
                             .width = width_of(subscript),
                             .space = subscript->space,
                             .op = subscript->op,
                             .instruction = subscript->instruction};
    struct traced_site site = {.site = row,
                               .classes = allocate(MAX_CLASSES, sizeof *site.classes),
                               .has_range = true,
                               .has_address_sum = true,
                               .lowest = UINT64_MAX};
    trace_site(&site, &run);
    return site;
}

static struct traced_launch trace_kernel(const struct made_up_kernel *kernel) {
    LIST(struct traced_site) sites = {0};
    for (uint32_t number = 0; number < MAX_SUBSCRIPTS && kernel->subscripts[number].index;
         number++) {
        for (uint32_t copy = 0; copy <= MAX(kernel->subscripts[number].unrolled, 1); copy++) {
            const struct traced_site site =
                traced_instruction(kernel, number * CODE_PER_SUBSCRIPT + copy);
            if (site.totals.requests)
                *APPEND(sites) = site;
        }
    }
    return (struct traced_launch){
        .shape = full_shape(kernel), .sites = sites.items, .site_count = sites.count};
}

const struct explanation *explain_kernel(const struct made_up_kernel *kernel) {
    const struct traced_launch launch = trace_kernel(kernel);
    return explain_launch(&launch);
}

const struct access *access_of(const struct explanation *explanation, size_t number) {
    for (size_t i = 0; i < explanation->launch.site_count; i++)
        if (explanation->launch.sites[i].site->pc / CODE_PER_SUBSCRIPT == number)
            return explanation->of_site[i];
    die("subscript %zu made no request", number);
}

struct site_totals kernel_totals(const struct made_up_kernel *kernel, enum space space) {
    const struct traced_launch launch = trace_kernel(kernel);
    struct site_totals totals = {0};
    for (size_t i = 0; i < launch.site_count; i++)
        totals_add(&totals, &launch.sites[i].totals, launch.sites[i].site->space == space);
    return totals;
}

/* With loaded values in it, a rule claims only that lanes with one key share one value. So the rest
 * of the rule must leave the same of all their addresses. */
struct checking {
    expression regular, key;
    int64_t *left; /* by key; INT64_MIN until it is seen */
};

static struct checking checking_of(const struct access *access, const struct traced_site *site) {
    const struct rule *rule = &access->rule;
    if (!rule->row) {
        const char *printed = index_text(rule_of_site(access, site));
        return (struct checking){
            .regular = parsed(printed, &rule->pattern.shape, rule->pattern.iterations)};
    }
    const struct region launch = whole_launch(&rule->pattern.shape, rule->pattern.iterations);
    const size_t keys = (size_t)range_of(rule->row->left, &launch).high + 1;
    struct checking checking = {.regular =
                                    minus(rule->pattern.address, times(rule->row, rule->row_bytes)),
                                .key = rule->row->left,
                                .left = allocate(keys, sizeof *checking.left)};
    for (size_t i = 0; i < keys; i++)
        checking.left[i] = INT64_MIN;
    return checking;
}

static bool request_holds(const struct checking *checking, const struct lanes *lanes,
                          uint32_t active, const uint64_t address[WARP_SIZE]) {
    int64_t ruled[WARP_SIZE];
    int64_t keys[WARP_SIZE] = {0};
    evaluate(checking->regular, lanes, ruled);
    if (checking->key)
        evaluate(checking->key, lanes, keys);
    EACH_LANE (lane, active) {
        const int64_t left = (int64_t)address[lane] - ruled[lane];
        if (checking->key && checking->left[keys[lane]] == INT64_MIN)
            checking->left[keys[lane]] = left;
        if (left != (checking->key ? checking->left[keys[lane]] : 0))
            return false;
    }
    return true;
}

static bool rule_holds(const struct instruction_run *run, const struct access *access,
                       const struct traced_site *site) {
    const struct checking checking = checking_of(access, site);
    const struct copy *copy = access->copies;
    while (copy->site != site)
        copy++;
    const bool counts_own_requests = !access->rule.row && copy->first != UNKNOWN;
    for (int64_t number = 0; number < warps_in(&run->shape); number++) {
        struct moment moment = warp_at(&run->shape, number);
        int64_t made = 0;
        for (moment.iteration = run->first; moment.iteration < run->end;
             moment.iteration += run->step) {
            uint64_t address[WARP_SIZE];
            struct lanes lanes;
            struct moment named = moment;
            const uint32_t active = request_at(run, &moment, address);
            named.iteration = counts_own_requests ? made : moment.iteration;
            made += active != 0;
            lanes_at(&lanes, &run->shape, &named);
            if (!request_holds(&checking, &lanes, active, address))
                return false;
        }
    }
    return true;
}

bool rules_hold(const struct made_up_kernel *kernel, const struct explanation *explanation) {
    for (size_t i = 0; i < explanation->launch.site_count; i++) {
        const struct traced_site *site = &explanation->launch.sites[i];
        const struct instruction_run run = run_of(kernel, site->site->pc);
        const struct access *access = explanation->of_site[i];
        if (access->rule.pattern.address && !access->rule.rough && !rule_holds(&run, access, site))
            return false;
    }
    return true;
}

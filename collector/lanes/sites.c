#include "collector/lanes/sites.h"

#include <pthread.h>

#include "collector/lanes/sources.h"
#include "collector/program/names.h"
#include "common/map.h"

struct known_site {
    uint64_t key;
    struct site_row row;
};

struct known_function {
    uint64_t key;
    struct function_row row;
};

/* Also guards the calls to sources.h. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map sites, functions;

static const struct function_row *obtain_function(const struct code *code) {
    const struct cubin *cubin = &code->module->cubin;
    uint32_t section = code->function->section;
    struct known_function *function =
        map_obtain(&functions, hash_bytes(cubin->hash, &section, sizeof section), sizeof *function);
    if (function && !function->row.name) {
        if (!(function->row.name = name_readable(code->function->name)))
            return NULL;
        function->row.id = id_from_hash(function->key);
        sources_describe_function(&function->row, cubin, section);
    }
    return function ? &function->row : NULL;
}

const struct function_row *function_of(const struct code *code) {
    pthread_mutex_lock(&lock);
    const struct function_row *function = obtain_function(code);
    pthread_mutex_unlock(&lock);
    return function;
}

static const struct code *code_at(const struct launch *launch, const struct table_origin *origin) {
    const struct code *kernel = share_of(launch)->code;
    if (!kernel)
        return NULL;
    return is_own_grid(launch, origin) ? module_code_at(kernel, origin->pc)
                                       : module_child_code_at(kernel, origin->pc);
}

struct table_kind kind_at(const struct site_row *site, uint32_t packed) {
    struct table_kind kind = kind_unpack(packed);
    if (site->instruction != INSTRUCTION_BYPASS)
        return kind;
    kind.cost = site->space == SPACE_SHARED ? kind.bypass_cost : MAX(kind.cost, kind.bypass_cost);
    kind.ideal = MIN(kind.ideal, kind.cost);
    return kind;
}

const struct site_row *site_of(const struct launch *launch, const struct table_origin *origin) {
    const struct code *code = code_at(launch, origin);
    const struct table_kind kind = kind_unpack(origin->kind);
    uint64_t pc = code ? origin->pc - code->address : origin->pc;
    uint64_t identity[] = {code ? code->module->cubin.hash : 0, code ? code->function->section : 0,
                           origin->kind & KIND_SITE_MASK, pc};
    pthread_mutex_lock(&lock);
    struct known_site *site =
        map_obtain(&sites, hash_bytes(0, identity, sizeof identity), sizeof *site);
    if (site && !site->row.function) {
        const struct function_row *holder = code ? obtain_function(code) : NULL;
        /* The holder's id tells whether its source was found, which the site's row shows too. */
        site->row = (struct site_row){
            .id = id_from_hash(site->key) ^ (holder ? holder->id : 0),
            .function = holder ? holder->name : "(driver code)",
            .pc = (uint32_t)pc,
            .width = kind.instruction == INSTRUCTION_BULK ? BULK_WIDTH : MAX(kind.width, 1),
            .space = kind.space,
            .op = kind.op,
            .instruction = kind.instruction,
            .holder = holder};
        if (code && kind.instruction == INSTRUCTION_ASYNC &&
            cubin_copy_bypasses_l1(code->function, pc))
            site->row.instruction = INSTRUCTION_BYPASS;
        if (code)
            sources_describe_site(&site->row, &code->module->cubin, code->function->section);
    }
    pthread_mutex_unlock(&lock);
    return site ? &site->row : NULL;
}

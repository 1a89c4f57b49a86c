#include "collector/lanes/traces.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/map.h"
#include "schema/rows.h"

#define MAX_REMEMBERED 200000
#define SAMPLED_TRACES 16   /* of a shape */
#define SHAPE_SAMPLES 16384 /* past these, only new totals earn a shape more */

struct known_shape {
    uint64_t key;
    unsigned sampled_traces;
    size_t samples;
    uint32_t worst_excess;
};

struct known_totals {
    uint64_t key; /* also the hash of their trace without samples */
    bool posted, sampled;
};

struct known_addresses {
    uint64_t key;
    uint64_t trace; /* the hash of the first sampled trace that had them */
    bool ambiguous; /* launches with other samples had them too */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map shapes, totals, addresses, sampled_traces;
static uint64_t seed; /* keeps this process's traces, and so its samples, apart from others' */

static uint64_t combine(uint64_t hash, uint64_t part) {
    return hash_bytes(hash, &part, sizeof part);
}

static void forget_if_full(void) {
    if (seed &&
        shapes.count + totals.count + addresses.count + sampled_traces.count <= MAX_REMEMBERED)
        return;
    map_clear(&shapes, free);
    map_clear(&totals, free);
    map_clear(&addresses, free);
    map_clear(&sampled_traces, free);
    seed = combine((uint64_t)now_ns(), (uint64_t)getpid());
}

/* A request worse than any yet is always kept. A launch that was not probing has only a request of
 * each cost, which is worth keeping where nothing else shows its totals. */
static bool deserves_samples(const struct trace_signature *signature,
                             const struct known_shape *shape,
                             const struct known_totals *same_totals) {
    if (signature->worst_excess > shape->worst_excess)
        return true;
    return shape->sampled_traces < SAMPLED_TRACES &&
           (!same_totals->sampled || (signature->probing && shape->samples < SHAPE_SAMPLES));
}

static struct trace_choice choose(const struct trace_signature *signature) {
    uint64_t totals_key = combine(seed ^ signature->shape, signature->totals);
    uint64_t addresses_key = combine(totals_key, signature->addresses);
    uint64_t trace =
        signature->probing ? combine(addresses_key, signature->samples) : addresses_key;
    struct known_addresses *alike = map_find(&addresses, addresses_key);
    if (alike && !alike->ambiguous && !signature->probing)
        trace = alike->trace;
    if (map_find(&sampled_traces, trace))
        return (struct trace_choice){.id = id_from_hash(trace)};
    if (alike)
        alike->ambiguous = true;

    struct known_shape *shape = map_obtain(&shapes, signature->shape, sizeof *shape);
    struct known_totals *same_totals = map_obtain(&totals, totals_key, sizeof *same_totals);
    if (!shape || !same_totals || !signature->sample_count ||
        !deserves_samples(signature, shape, same_totals)) {
        bool is_new = !same_totals || !same_totals->posted;
        if (same_totals)
            same_totals->posted = true;
        return (struct trace_choice){.id = id_from_hash(totals_key), .is_new = is_new};
    }
    shape->sampled_traces++;
    shape->samples += signature->sample_count;
    shape->worst_excess = MAX(shape->worst_excess, signature->worst_excess);
    same_totals->sampled |= signature->probing;
    map_obtain(&sampled_traces, trace, sizeof(uint64_t));
    if (!alike && (alike = map_obtain(&addresses, addresses_key, sizeof *alike)))
        alike->trace = trace;
    return (struct trace_choice){.id = id_from_hash(trace), .is_new = true, .keeps_samples = true};
}

struct trace_choice trace_choose(const struct trace_signature *signature) {
    pthread_mutex_lock(&lock);
    forget_if_full();
    struct trace_choice choice = choose(signature);
    pthread_mutex_unlock(&lock);
    return choice;
}

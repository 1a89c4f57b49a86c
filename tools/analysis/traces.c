#include "tools/analysis/traces.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/map.h"
#include "schema/samples.h"
#include "tools/analysis/reading.h"

#define MAX_WIDTH 32

struct known_site {
    uint64_t key;
    struct site_row row;
    struct group *group; /* the last one that it was added to, and where */
    size_t position;
};

/* The statements and sites of the database that this thread last read. */
static _Thread_local struct {
    sqlite3 *database;
    sqlite3_stmt *trace, *site;
    struct sample_reader *samples;
    struct map sites;
} reader;

static void read_from(sqlite3 *database) {
    if (reader.database == database)
        return;
    reader.database = database;
    reader.trace = statement(database, "trace");
    reader.site = statement(database, "site");
    reader.samples = sample_reader_new(database);
    if (!reader.samples)
        die("cannot read %s: %s", sqlite3_db_filename(database, "main"), sqlite3_errmsg(database));
    reader.sites = (struct map){0};
}

static _Noreturn void die_damaged(void) {
    die("%s is damaged: a trace cannot be read", sqlite3_db_filename(reader.database, "main"));
}

static struct known_site *site_for(int64_t id) {
    struct known_site *site = map_obtain(&reader.sites, (uint64_t)id, sizeof *site);
    sqlite3_stmt *row = reader.site;
    if (site && site->row.function)
        return site;
    sql_bind(row, "i", id);
    if (!site || !next_row(row) || column_count(row, 5) < 1 || column_count(row, 5) > MAX_WIDTH)
        die_damaged();
    site->row = (struct site_row){
        id,
        column_text(row, 0),
        column_text(row, 6),
        column_text(row, 8),
        (uint32_t)column_count(row, 1),
        (uint32_t)column_count(row, 7),
        (uint32_t)column_count(row, 5),
        (enum space)column_word(row, 2, space_names, COUNT_OF(space_names)),
        (enum op)column_word(row, 3, op_names, COUNT_OF(op_names)),
        (enum instruction)column_word(row, 4, instruction_names, COUNT_OF(instruction_names))};
    sqlite3_reset(row);
    return site;
}

/* Steps through a JSON array of numbers and nulls, however nested. False for a null or the end. */
static bool next_number(const char **cursor, int64_t *value) {
    char *end;
    *cursor += strspn(*cursor, "[], ");
    *value = strtoll(*cursor, &end, 10);
    bool found = end != *cursor;
    *cursor = end + strcspn(end, ",");
    return found;
}

/* The caller frees its classes. */
static struct traced_site traced_site_of(sqlite3_stmt *row) {
    LIST(struct cost_class) classes = {0};
    const char *cursor = (const char *)sqlite3_column_text(row, 7);
    for (int64_t cost, ideal, requests; next_number(&cursor, &cost) &&
                                        next_number(&cursor, &ideal) &&
                                        next_number(&cursor, &requests);)
        *APPEND(classes) = (struct cost_class){(uint32_t)cost, (uint32_t)ideal, requests};
    return (struct traced_site){&site_for(column_count(row, 0))->row,
                                {column_count(row, 1), column_count(row, 2), column_count(row, 3),
                                 column_count(row, 4), column_count(row, 5), column_count(row, 6)},
                                classes.items,
                                NULL,
                                classes.count};
}

static int by_requests(const void *left, const void *right) {
    const struct cost_class *a = left;
    const struct cost_class *b = right;
    return a->requests != b->requests ? ORDER(b->requests, a->requests) : ORDER(b->cost, a->cost);
}

void site_add(struct site *site, const struct traced_site *traced, int64_t times) {
    totals_add(&site->totals, &traced->totals, times);
    totals_add(&site->group->spaces[site->row->space], &traced->totals, times);
    for (const struct cost_class *class = traced->classes;
         class && class < traced->classes + traced->class_count; class ++) {
        struct cost_class *sum = NULL;
        EACH_ITEM (known, site->classes)
            sum = known->cost == class->cost && known->ideal == class->ideal ? known : sum;
        if (!sum)
            *(sum = APPEND(site->classes)) = (struct cost_class){class->cost, class->ideal};
        sum->requests += class->requests * times;
    }
}

static void sum_trace(struct group *group, const struct trace_use *use) {
    sql_bind(reader.trace, "i", use->id);
    while (next_row(reader.trace)) {
        struct traced_site traced = traced_site_of(reader.trace);
        struct known_site *known = site_for(traced.site->id);
        if (known->group != group) {
            known->group = group;
            known->position = group->sites.count;
            *APPEND(group->sites) = (struct site){traced.site, group};
        }
        site_add(&group->sites.items[known->position], &traced, use->launches);
        free(traced.classes);
    }
}

void traces_sum_sites(struct profile *profile) {
    read_from(profile->database);
    EACH_ITEM (group, profile->groups) {
        EACH_ITEM (use, (*group)->traces)
            sum_trace(*group, *use);
        EACH_ITEM (site, (*group)->sites)
            SORT(site->classes, by_requests);
    }
}

static int by_site_id(const void *id, const void *view) {
    return ORDER(*(const int64_t *)id, ((const struct view *)view)->traced.site->id);
}

/* Views come in the order of their sites' ids. */
static struct view *view_of(const struct scene *scene, int64_t site_id) {
    return scene->views.count ? bsearch(&site_id, scene->views.items, scene->views.count,
                                        sizeof *scene->views.items, by_site_id)
                              : NULL;
}

struct sampled_launch {
    struct scene scene;
    const struct trace_use *use;
    bool fitted;
};

/* False for a trace that kept no samples. */
static bool read_scene(struct scene *scene, int64_t trace) {
    if (!trace_has_samples(reader.samples, trace))
        return false;
    sql_bind(reader.trace, "i", trace);
    while (next_row(reader.trace)) {
        struct traced_site traced = traced_site_of(reader.trace);
        if (!samples_read(reader.samples, trace, &traced))
            die_damaged();
        APPEND(scene->views)->traced = traced;
    }
    return true;
}

void explain_site(struct site *site, struct scene *scene, struct view *view) {
    site->verdict = judge(site->row, &site->totals, scene, view);
    if (!view)
        return;
    site->example = &view->traced;
    site->rule = rule_text(&view->rule, &view->traced);
    site->advice = advise(scene, view, &site->verdict, &site->totals);
}

typedef LIST(struct sampled_launch) sampled_launches;

/* A site is explained by the launches that hold most of its excess. */
static void explain_from(struct site *site, const sampled_launches *launches) {
    struct sampled_launch *chosen = NULL;
    struct view *view = NULL;
    int64_t most = -1;
    EACH_ITEM (launch, *launches) {
        struct view *candidate = view_of(&launch->scene, site->row->id);
        if (candidate && candidate->traced.sample_count &&
            excess_of(&candidate->traced.totals) * launch->use->launches > most) {
            most = excess_of(&candidate->traced.totals) * launch->use->launches;
            chosen = launch;
            view = candidate;
        }
    }
    if (chosen && !chosen->fitted) {
        scene_fit(&chosen->scene);
        chosen->fitted = true;
    }
    explain_site(site, chosen ? &chosen->scene : NULL, view);
    EACH_ITEM (launch, *launches) {
        const struct view *other = view_of(&launch->scene, site->row->id);
        if (chosen && site->rule && other && other != view &&
            !rule_fits(&view->rule, &other->traced, &launch->scene.shape)) {
            SAY(&site->advice.notes,
                "The launches differ, and no one rule fits them all. In launch %" PRId64
                ", shown here, the address is %s.",
                chosen->use->first_launch % IDS_PER_RUN, site->rule);
            site->rule = NULL;
        }
    }
}

void explain_group(const struct profile *profile, struct group *group) {
    sampled_launches launches = {0};
    if (group->explained)
        return;
    group->explained = true;
    read_from(profile->database);
    EACH_ITEM (use, group->traces) {
        struct sampled_launch launch = {{group->shape}, *use};
        if (warps_in(&group->shape) > 0 && read_scene(&launch.scene, (*use)->id))
            *APPEND(launches) = launch;
    }
    EACH_ITEM (site, group->sites)
        explain_from(site, &launches);
    free(launches.items);
}

static int64_t array_of(const struct site *site) {
    return site->example && site->example->sample_count ? site->example->samples->allocation.number
                                                        : 0;
}

static bool sites_alike(const struct site *a, const struct site *b) {
    const struct site_row *x = a->row;
    const struct site_row *y = b->row;
    return x->line == y->line && x->file && y->file && strcmp(x->file, y->file) == 0 &&
           x->space == y->space && x->op == y->op && x->width == y->width &&
           x->instruction == y->instruction && a->verdict.cause == b->verdict.cause &&
           a->verdict.stride == b->verdict.stride && array_of(a) == array_of(b) &&
           ratio(a->totals.ideal, a->totals.cost) == ratio(b->totals.ideal, b->totals.cost);
}

struct likeness likeness_of(const struct site *site) {
    struct likeness likeness = {0};
    EACH_ITEM (other, site->group->sites) {
        if (other == site || !sites_alike(site, other))
            continue;
        likeness.is_repeat |= other < site;
        likeness.others++;
    }
    return likeness;
}

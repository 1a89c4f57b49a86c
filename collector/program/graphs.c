#include "collector/program/graphs.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/origins/origins.h"
#include "common/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map graphs;
static unsigned graph_count;
static atomic_bool has_device_graphs;

/* A graph's nodes and edges. Nodes are sorted by handle, and edges by their source. */
struct topology {
    struct vertex {
        CUgraphNode node;
        CUgraphNodeType type;
        size_t waiting, first_edge; /* on how many nodes; where its edges begin */
    } * vertices;
    struct edge {
        CUgraphNode from, to;
    } * edges;
    size_t vertex_count, edge_count;
};

static int by_leading_handle(const void *left, const void *right) {
    uintptr_t a = (uintptr_t) * (const CUgraphNode *)left;
    uintptr_t b = (uintptr_t) * (const CUgraphNode *)right;
    return (a > b) - (a < b);
}

static struct vertex *vertex_of(const struct topology *topology, CUgraphNode node) {
    return bsearch(&node, topology->vertices, topology->vertex_count, sizeof *topology->vertices,
                   by_leading_handle);
}

static bool read_topology(struct topology *topology, CUgraph source) {
    size_t nodes = 0;
    size_t edges = 0;
    if (driver.cuGraphGetNodes(source, NULL, &nodes) ||
        driver.cuGraphGetEdges_v2(source, NULL, NULL, NULL, &edges))
        return false;
    CUgraphNode *handles = calloc(nodes + 2 * edges + 1, sizeof(CUgraphNode));
    CUgraphEdgeData *data = calloc(edges + 1, sizeof *data);
    *topology = (struct topology){calloc(nodes + 1, sizeof(struct vertex)),
                                  calloc(edges + 1, sizeof(struct edge)), nodes, edges};
    bool read = handles && data && topology->vertices && topology->edges &&
                (!nodes || !driver.cuGraphGetNodes(source, handles, &nodes)) &&
                (!edges || !driver.cuGraphGetEdges_v2(source, handles + nodes,
                                                      handles + nodes + edges, data, &edges));
    for (size_t i = 0; read && i < nodes; i++) {
        topology->vertices[i] = (struct vertex){.node = handles[i], .first_edge = edges};
        read = !driver.cuGraphNodeGetType(handles[i], &topology->vertices[i].type);
    }
    for (size_t i = 0; read && i < edges; i++)
        topology->edges[i] = (struct edge){handles[nodes + i], handles[nodes + edges + i]};
    free(handles);
    free(data);
    if (!read)
        return false;
    qsort(topology->vertices, nodes, sizeof *topology->vertices, by_leading_handle);
    qsort(topology->edges, edges, sizeof *topology->edges, by_leading_handle);
    for (size_t i = edges; i--;) {
        vertex_of(topology, topology->edges[i].from)->first_edge = i;
        vertex_of(topology, topology->edges[i].to)->waiting++;
    }
    return true;
}

static struct graph_node describe_node(CUgraphNode handle, const CUDA_KERNEL_NODE_PARAMS *given) {
    CUfunction function = given->func ? given->func : (CUfunction)given->kern;
    return (struct graph_node){
        .handle = handle,
        .kernel = kernel_of(function),
        .shape = {.grid = {given->gridDimX, given->gridDimY, given->gridDimZ},
                  .block = {given->blockDimX, given->blockDimY, given->blockDimZ}},
        .resources = resources_with(kernel_resources(function), given->sharedMemBytes)};
}

static void note_kernel(struct graph *graph, const struct kernel *kernel) {
    graph->wanted |= kernel->wanted;
    graph->excluded |= kernel->excluded;
    graph->peer |= kernel->peer;
}

static void add_graph(struct graph *graph, CUgraph source);

static void add_node(struct graph *graph, const struct vertex *vertex) {
    CUDA_KERNEL_NODE_PARAMS node;
    CUgraph child;
    if (vertex->type == CU_GRAPH_NODE_TYPE_KERNEL &&
        !driver.cuGraphKernelNodeGetParams(vertex->node, &node) &&
        reserve(&graph->nodes, &graph->capacity, graph->count, sizeof *graph->nodes)) {
        struct graph_node *added = &graph->nodes[graph->count++];
        *added = describe_node(vertex->node, &node);
        added->origin = origin_of_node(vertex->node, &added->kernel->row);
        note_kernel(graph, added->kernel);
    } else if (vertex->type == CU_GRAPH_NODE_TYPE_GRAPH &&
               !driver.cuGraphChildGraphNodeGetGraph(vertex->node, &child)) {
        add_graph(graph, child);
    } else {
        graph->ordered = graph->counted = false;
        graph->wanted = true;
    }
}

static bool runs_kernels(const struct vertex *vertex) {
    return vertex->type == CU_GRAPH_NODE_TYPE_KERNEL || vertex->type == CU_GRAPH_NODE_TYPE_GRAPH ||
           vertex->type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

/* Walks in dependency order. Nodes without kernels go first, so the kernels' order is certain
 * exactly when no two of them are ever ready together. `ready` holds a stack at each end. */
static void walk(struct graph *graph, const struct topology *topology, size_t *ready) {
    size_t quiet = 0;
    size_t loud = topology->vertex_count;
    for (size_t i = 0; i < topology->vertex_count; i++)
        if (!topology->vertices[i].waiting)
            ready[runs_kernels(&topology->vertices[i]) ? --loud : quiet++] = i;
    while (quiet || loud < topology->vertex_count) {
        const struct vertex *vertex = &topology->vertices[ready[quiet ? --quiet : loud++]];
        if (runs_kernels(vertex)) {
            graph->ordered &= loud == topology->vertex_count;
            add_node(graph, vertex);
        }
        for (size_t i = vertex->first_edge;
             i < topology->edge_count && topology->edges[i].from == vertex->node; i++) {
            struct vertex *next = vertex_of(topology, topology->edges[i].to);
            if (!--next->waiting)
                ready[runs_kernels(next) ? --loud : quiet++] = (size_t)(next - topology->vertices);
        }
    }
}

static void add_graph(struct graph *graph, CUgraph source) {
    struct topology topology = {0};
    size_t *ready =
        read_topology(&topology, source) ? calloc(topology.vertex_count + 1, sizeof *ready) : NULL;
    if (ready)
        walk(graph, &topology, ready);
    else
        graph->ordered = graph->counted = false;
    free(ready);
    free(topology.vertices);
    free(topology.edges);
}

void graph_read(struct graph *graph, CUgraph source) {
    *graph = (struct graph){.ordered = true, .counted = true};
    add_graph(graph, source);
    graph->wanted |= !graph->count;
}

/* The node that a captured launch made is all that its stream's next work would depend on. */
void graphs_node_captured(CUstream stream, CUfunction function, struct origin origin) {
    CUstreamCaptureStatus status;
    const CUgraphNode *last;
    const CUgraphEdgeData *edges;
    size_t count = 0;
    if (!driver.cuStreamGetCaptureInfo_v3(stream, &status, NULL, NULL, &last, &edges, &count) &&
        status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1)
        origins_keep_for_node(*last, &kernel_of(function)->row, origin);
}

size_t graph_enabled_nodes(const struct graph *graph) {
    size_t enabled = 0;
    for (size_t i = 0; i < graph->count; i++)
        enabled += !graph->nodes[i].disabled;
    return enabled;
}

bool graph_launches_from_device(const struct graph *graph) {
    for (size_t i = 0; i < graph->count; i++)
        if (graph->nodes[i].kernel->launches_from_device)
            return true;
    return false;
}

bool graph_launches_graphs(const struct graph *graph) {
    return has_device_graphs && graph_launches_from_device(graph);
}

void graphs_saw_device_graph(void) {
    has_device_graphs = true;
}

/* After an update, nodes still go by their first handles and stay disabled. The two graphs have the
 * same topology, so in a chain the nodes pair up in order; elsewhere only their number is kept. */
static void carry_over(struct graph *updated, const struct graph *old) {
    for (size_t i = 0; i < MIN(updated->count, old->count); i++) {
        updated->nodes[i].handle = old->nodes[i].handle;
        updated->nodes[i].disabled = old->nodes[i].disabled;
    }
}

void graphs_instantiated(CUgraphExec exec, CUgraph source) {
    struct graph read;
    char name[32];
    graph_read(&read, source);
    pthread_mutex_lock(&lock);
    struct graph *graph = map_obtain(&graphs, (uintptr_t)exec, sizeof *graph);
    if (graph)
        carry_over(&read, graph);
    free(graph ? graph->nodes : read.nodes);
    if (graph) {
        snprintf(name, sizeof name, "graph %u", graph_count += !graph->name);
        read.key = graph->key;
        read.name = graph->name ? graph->name : kernel_named(name);
        *graph = read;
    }
    pthread_mutex_unlock(&lock);
}

void graphs_edited(CUgraphExec exec) {
    pthread_mutex_lock(&lock);
    struct graph *graph = map_find(&graphs, (uintptr_t)exec);
    if (graph) {
        graph->ordered = false;
        graph->wanted = true;
    }
    pthread_mutex_unlock(&lock);
}

/* NULL for a node that is no kernel. */
static struct graph_node *find_node(const struct graph *graph, CUgraphNode handle) {
    for (size_t i = 0; graph && i < graph->count; i++)
        if (graph->nodes[i].handle == handle)
            return &graph->nodes[i];
    return NULL;
}

void graphs_node_enabled(CUgraphExec exec, CUgraphNode node, bool enabled) {
    pthread_mutex_lock(&lock);
    struct graph_node *found = find_node(map_find(&graphs, (uintptr_t)exec), node);
    if (found)
        found->disabled = !enabled;
    pthread_mutex_unlock(&lock);
}

void graphs_node_changed(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *given) {
    struct graph_node changed = describe_node(node, given);
    pthread_mutex_lock(&lock);
    struct graph *graph = map_find(&graphs, (uintptr_t)exec);
    struct graph_node *found = find_node(graph, node);
    if (found) {
        changed.disabled = found->disabled;
        if (changed.kernel == found->kernel)
            changed.origin = found->origin;
        *found = changed;
        note_kernel(graph, changed.kernel);
    } else if (graph) {
        graph->ordered = false;
    }
    pthread_mutex_unlock(&lock);
}

void graphs_destroyed(CUgraphExec exec) {
    pthread_mutex_lock(&lock);
    struct graph *graph = map_take(&graphs, (uintptr_t)exec);
    pthread_mutex_unlock(&lock);
    if (graph)
        free(graph->nodes);
    free(graph);
}

const struct graph *graphs_find(CUgraphExec exec) {
    static struct graph unknown = {.wanted = true};
    pthread_mutex_lock(&lock);
    const struct graph *graph = map_find(&graphs, (uintptr_t)exec);
    if (!graph && !unknown.name)
        unknown.name = kernel_named("graph");
    pthread_mutex_unlock(&lock);
    return graph ? graph : &unknown;
}

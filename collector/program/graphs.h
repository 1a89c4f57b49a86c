/* What is known of each executable graph, read when it is instantiated. Thread-safe. */
#ifndef SECTORLENS_GRAPHS_H
#define SECTORLENS_GRAPHS_H

#include "collector/program/kernels.h"

struct graph_node {
    CUgraphNode handle;
    const struct kernel *kernel;
    struct shape shape;
    struct resources resources;
    struct origin origin; /* at which it was captured */
    bool disabled;
};

struct graph {
    uint64_t key;
    const struct kernel *name; /* "graph 3", for its totals */
    struct graph_node *nodes;  /* the kernel nodes, those of child graphs included */
    size_t count, capacity;
    bool ordered; /* the enabled nodes run one after another, in this order and with these shapes */
    bool counted; /* each enabled node runs once, and no other: there is no conditional node */
    bool wanted;  /* -k takes one of its kernels */
    bool excluded; /* --exclude-kernel names one */
    bool peer;     /* one of its kernels waits for other GPUs */
};

size_t graph_enabled_nodes(const struct graph *graph);

/* Whether one of its kernels may launch others from the device; and whether, whole graphs. */
bool graph_launches_from_device(const struct graph *graph);
bool graph_launches_graphs(const struct graph *graph);

/* Reads a graph's kernels. The caller frees `graph->nodes`. */
void graph_read(struct graph *graph, CUgraph source);

/* A launch of `function` has just been captured on `stream`. */
void graphs_node_captured(CUstream stream, CUfunction function, struct origin origin);

void graphs_instantiated(CUgraphExec exec, CUgraph source);
void graphs_saw_device_graph(void); /* one that can be launched from the device */
void graphs_node_enabled(CUgraphExec exec, CUgraphNode node, bool enabled);
void graphs_node_changed(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *given);
void graphs_edited(CUgraphExec exec); /* in a way that is not followed; the kernels' number stays */
void graphs_destroyed(CUgraphExec exec);

/* Never NULL. It lasts while the program may use `exec`, which CUDA allows one thread at a time. */
const struct graph *graphs_find(CUgraphExec exec);

#endif

/* What is known of each executable graph, read when it is instantiated. Thread-safe. */
#ifndef SECTORLENS_GRAPHS_H
#define SECTORLENS_GRAPHS_H

#include "collector/program/kernels.h"

struct graph_node {
    const struct kernel *kernel;
    struct shape shape;
    struct resources resources;
    struct origin origin; /* at which it was captured */
};

struct graph {
    uint64_t key;
    const struct kernel *name; /* "graph 3", for its totals */
    struct graph_node *nodes;  /* the kernel nodes, those of child graphs included */
    size_t count, capacity;
    bool ordered; /* the nodes run one after another, in this order and with these shapes */
    bool counted; /* exactly `count` kernels run: no conditional or disabled nodes */
    bool wanted;  /* -k takes one of its kernels */
    bool peer;    /* one of its kernels waits for other GPUs */
};

/* Reads a graph's kernels. The caller frees `graph->nodes`. */
void graph_read(struct graph *graph, CUgraph source);

/* A launch of `function` has just been captured on `stream`. */
void graphs_node_captured(CUstream stream, CUfunction function, struct origin origin);

void graphs_instantiated(CUgraphExec exec, CUgraph source);
void graphs_edited(CUgraphExec exec);
void graphs_destroyed(CUgraphExec exec);

/* Never NULL. It lasts while the program may use `exec`, which CUDA allows one thread at a time. */
const struct graph *graphs_find(CUgraphExec exec);

#endif

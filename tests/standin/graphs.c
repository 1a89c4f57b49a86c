/* Stream capture, and the one graph that it makes. */
#include "tests/standin/standin.h"

static struct CUgraph_st graph;
static _Atomic CUstream capturing;
static atomic_bool broken;

void standin_begin_capture(CUstream stream) {
    graph.count = 0;
    broken = false;
    capturing = stream;
}

bool standin_capture(CUstream stream, const struct grid *grid) {
    if (!stream || stream != capturing || graph.count == MAX_NODES)
        return false;
    graph.nodes[graph.count++].grid = *grid;
    return true;
}

void standin_disturb_capture(void) {
    if (capturing)
        broken = true;
}

CUgraph standin_end_capture(void) {
    capturing = NULL;
    return broken ? NULL : &graph;
}

void standin_loop(CUgraph captured, unsigned turns) {
    for (size_t i = 0; i < captured->count; i++)
        captured->nodes[i].grid.turns = turns;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    *captureStatus = hStream && hStream == capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                     : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   const CUgraphEdgeData **edgeData_out,
                                   size_t *numDependencies_out) {
    static CUgraphNode last;
    if (id_out || graph_out || !graph.count)
        return CUDA_ERROR_NOT_SUPPORTED;
    last = &graph.nodes[graph.count - 1];
    *dependencies_out = &last;
    *edgeData_out = NULL;
    *numDependencies_out = 1;
    return cuStreamIsCapturing(hStream, captureStatus_out);
}

/* Last node first, since the driver promises no order. */
CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes) {
    *numNodes = hGraph->count;
    for (size_t i = 0; nodes && i < hGraph->count; i++)
        nodes[i] = &hGraph->nodes[hGraph->count - 1 - i];
    return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges_v2(CUgraph hGraph, CUgraphNode *from, CUgraphNode *to,
                            CUgraphEdgeData *edgeData, size_t *numEdges) {
    (void)edgeData;
    *numEdges = hGraph->count ? hGraph->count - 1 : 0;
    for (size_t i = 0; from && i < *numEdges; i++) {
        from[i] = &hGraph->nodes[i];
        to[i] = &hGraph->nodes[i + 1];
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type) {
    *type = hNode->grid.turns ? CU_GRAPH_NODE_TYPE_CONDITIONAL : CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    const struct grid *grid = &hNode->grid;
    *nodeParams =
        (CUDA_KERNEL_NODE_PARAMS){grid->function, grid->blocks, 1, 1, grid->threads, 1, 1};
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode hNode, CUgraph *phGraph) {
    (void)hNode;
    *phGraph = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

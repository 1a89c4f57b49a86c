/* The rows of a query, for code that knows nothing of SQL. */
#ifndef SECTORLENS_LOAD_TABLE_H
#define SECTORLENS_LOAD_TABLE_H

#include "tools/util.h"

struct value {
    enum { VALUE_NULL, VALUE_INTEGER, VALUE_REAL, VALUE_TEXT } type;
    int64_t integer;
    double real;
    const char *text; /* of a VALUE_TEXT or a VALUE_REAL */
};

/* Rows that are all in memory, one after the other. */
struct table {
    struct sentences columns;
    LIST(struct value) cells;
};

/* Rows that come one at a time, since there may be millions. */
struct row_stream {
    struct sentences columns;
    /* A cell for each column, valid until the next call. NULL after the last row. */
    const struct value *(*next)(struct row_stream *stream);
};

/* One launch, as `report --launches` lists it. Unknown figures are UNKNOWN. */
struct listed_launch {
    int64_t seq, duration_ns, requests[2], sectors[2];      /* by op */
    int64_t other_sectors, l2_sectors, dram_sectors, joint; /* in fast mode */
    const char *kernel, *status, *reason;
    uint32_t block[3];
    bool is_graph, inflated, estimated;
};

#endif

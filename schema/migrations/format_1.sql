-- Format 1, as released. Tables hold facts; the views in views.sql are the interface.
--
-- Rows that describe code (kernels, shapes, sites, names) are keyed by a hash of their content, so
-- processes and merged files agree on them without asking each other.
-- Rows that a run numbers itself (launches, allocations) have the id run_id * IDS_PER_RUN + number.

CREATE TABLE recordings (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    command TEXT NOT NULL,
    started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
) STRICT;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    token INTEGER NOT NULL UNIQUE, -- tells this run from every other, in any file
    recording_id INTEGER NOT NULL REFERENCES recordings,
    mode TEXT NOT NULL,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    command TEXT NOT NULL,
    options TEXT NOT NULL,
    tool_version TEXT NOT NULL,
    driver_version INTEGER,
    library TEXT,
    library_version INTEGER,
    started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    ended_at TEXT,
    finished INTEGER NOT NULL DEFAULT 0,
    unwritten_launches INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE devices (
    run_id INTEGER NOT NULL REFERENCES runs,
    device INTEGER NOT NULL,
    name TEXT NOT NULL,
    compute_capability TEXT NOT NULL,
    multiprocessors INTEGER NOT NULL,
    l2_bytes INTEGER NOT NULL,
    watchdog INTEGER NOT NULL,
    PRIMARY KEY (run_id, device)
) STRICT, WITHOUT ROWID;

-- The metrics collected on a device. `figure` is the column of launches that holds the value; the
-- other values are in launch_values.
CREATE TABLE device_metrics (
    run_id INTEGER NOT NULL REFERENCES runs,
    device INTEGER NOT NULL,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    figure TEXT,
    requested INTEGER NOT NULL, -- named in --metrics
    PRIMARY KEY (run_id, device, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE kernels (
    id INTEGER PRIMARY KEY,
    mangled TEXT NOT NULL,
    name TEXT NOT NULL,
    base_name TEXT NOT NULL
) STRICT;

-- A graph's total has no grid or block.
CREATE TABLE shapes (
    id INTEGER PRIMARY KEY,
    kernel_id INTEGER NOT NULL REFERENCES kernels,
    grid_x INTEGER, grid_y INTEGER, grid_z INTEGER,
    block_x INTEGER, block_y INTEGER, block_z INTEGER
) STRICT;

CREATE TABLE nvtx_ranges (id INTEGER PRIMARY KEY, name TEXT NOT NULL) STRICT;

CREATE TABLE launches (
    id INTEGER PRIMARY KEY,
    shape_id INTEGER NOT NULL REFERENCES shapes,
    kind TEXT NOT NULL,
    device INTEGER,
    stream INTEGER,
    nvtx_id INTEGER REFERENCES nvtx_ranges,
    status TEXT NOT NULL,
    reason TEXT,
    detail TEXT,
    trace_id INTEGER, -- launches with the same traced figures share one trace
    requests_source TEXT,
    duration_inflated INTEGER,
    duration_ns INTEGER,
    load_requests INTEGER,
    async_requests INTEGER,
    load_sectors INTEGER,
    store_requests INTEGER,
    store_sectors INTEGER,
    l2_read_sectors INTEGER,
    l2_write_sectors INTEGER,
    l2_write_sectors_total INTEGER,
    l2_read_requests INTEGER,
    l2_write_requests INTEGER,
    dram_read_sectors INTEGER,
    dram_write_sectors INTEGER
) STRICT;

CREATE TABLE launch_values (
    launch_id INTEGER NOT NULL REFERENCES launches,
    position INTEGER NOT NULL,
    value ANY,
    PRIMARY KEY (launch_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE sites (
    id INTEGER PRIMARY KEY,
    function TEXT NOT NULL,
    pc INTEGER NOT NULL,
    space TEXT NOT NULL,
    op TEXT NOT NULL,
    instruction TEXT NOT NULL,
    width INTEGER NOT NULL,
    file TEXT,
    line INTEGER,
    source TEXT
) STRICT;

-- Cost is in wavefronts for shared memory, and in sectors otherwise.
CREATE TABLE trace_sites (
    trace_id INTEGER NOT NULL,
    site_id INTEGER NOT NULL REFERENCES sites,
    requests INTEGER NOT NULL,
    lanes INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    ideal INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    histogram TEXT NOT NULL, -- [[cost, ideal, requests], ...]
    PRIMARY KEY (trace_id, site_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE allocations (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    address INTEGER NOT NULL,
    size INTEGER NOT NULL
) STRICT;

-- Whole requests, from the first launch that gave a trace.
CREATE TABLE samples (
    trace_id INTEGER NOT NULL,
    site_id INTEGER NOT NULL REFERENCES sites,
    number INTEGER NOT NULL,
    block_x INTEGER NOT NULL, block_y INTEGER NOT NULL, block_z INTEGER NOT NULL,
    warp INTEGER NOT NULL,
    iteration INTEGER, -- how often this warp had run the site before, where that is known
    cost INTEGER NOT NULL,
    ideal INTEGER NOT NULL,
    allocation_id INTEGER REFERENCES allocations,
    address INTEGER NOT NULL, -- of the first active lane
    offsets TEXT NOT NULL, -- from that address, for 32 lanes; null for an inactive lane
    PRIMARY KEY (trace_id, site_id, number)
) STRICT, WITHOUT ROWID;

-- Accesses outside every allocation, with the nearest one.
CREATE TABLE strays (
    launch_id INTEGER NOT NULL REFERENCES launches,
    site_id INTEGER NOT NULL REFERENCES sites,
    address INTEGER NOT NULL,
    block_x INTEGER NOT NULL, block_y INTEGER NOT NULL, block_z INTEGER NOT NULL,
    thread_x INTEGER NOT NULL, thread_y INTEGER NOT NULL, thread_z INTEGER NOT NULL,
    allocation_id INTEGER REFERENCES allocations,
    PRIMARY KEY (launch_id, site_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE events (
    run_id INTEGER NOT NULL REFERENCES runs,
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    launch_id INTEGER REFERENCES launches,
    call TEXT,
    code TEXT,
    detail TEXT,
    PRIMARY KEY (run_id, number)
) STRICT, WITHOUT ROWID;

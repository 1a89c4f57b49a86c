-- Format 2. Like every migration, it only adds tables, and columns that may be NULL; see migrate.h.

ALTER TABLE recordings ADD joined INTEGER; -- 1 if `merge --join` made it

-- The clocks are the peak ones.
ALTER TABLE devices ADD sm_clock_khz INTEGER;
ALTER TABLE devices ADD memory_clock_khz INTEGER;
ALTER TABLE devices ADD memory_bus_bits INTEGER;
ALTER TABLE devices ADD threads_per_sm INTEGER;
ALTER TABLE devices ADD blocks_per_sm INTEGER;
ALTER TABLE devices ADD registers_per_sm INTEGER;
ALTER TABLE devices ADD shared_bytes_per_sm INTEGER;

ALTER TABLE launches ADD registers INTEGER;          -- of a thread
ALTER TABLE launches ADD local_bytes INTEGER;        -- of a thread
ALTER TABLE launches ADD shared_bytes INTEGER;       -- of a block, static and dynamic
ALTER TABLE launches ADD l1_wavefronts INTEGER;      -- through L1's data stage, shared ones included
ALTER TABLE launches ADD instructions INTEGER;       -- counted once a warp
ALTER TABLE launches ADD sm_cycles INTEGER;          -- of the SM that ran longest
ALTER TABLE launches ADD sm_active_cycles INTEGER;   -- with a resident warp, summed over SMs
ALTER TABLE launches ADD warp_cycles INTEGER;        -- resident warps, summed over SMs and cycles
ALTER TABLE launches ADD l2_sectors INTEGER;         -- that the SMs asked for, atomics included
ALTER TABLE launches ADD l2_atomic_cycles INTEGER;   -- of the busiest L2 slice
ALTER TABLE launches ADD l1_other_sectors INTEGER;   -- all but global loads, where stores cannot be told apart
ALTER TABLE launches ADD start_ns INTEGER;           -- from the start of the run
ALTER TABLE launches ADD joint INTEGER;              -- the number of its row in joint_traffic
ALTER TABLE launches ADD stack_id INTEGER REFERENCES stacks;

-- Device code and its source

-- One version of a file: the id is a hash of its path and its text.
CREATE TABLE source_files (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    from_library INTEGER NOT NULL -- a toolkit's or the system's
) STRICT;

-- The text around each traced function, and around all that is inlined in it. Indentation is kept.
CREATE TABLE source_lines (
    file_id INTEGER NOT NULL REFERENCES source_files,
    line INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (file_id, line)
) STRICT, WITHOUT ROWID;

-- A kernel, or a function that is not inlined. Its first line is the one that declares it.
CREATE TABLE functions (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    file_id INTEGER REFERENCES source_files,
    first_line INTEGER,
    last_line INTEGER
) STRICT;

ALTER TABLE sites ADD function_id INTEGER REFERENCES functions;

-- A site's place at depth 0, then each call that it was inlined at.
CREATE TABLE inline_frames (
    site_id INTEGER NOT NULL REFERENCES sites,
    depth INTEGER NOT NULL,
    file_id INTEGER NOT NULL REFERENCES source_files,
    line INTEGER NOT NULL,
    PRIMARY KEY (site_id, depth)
) STRICT, WITHOUT ROWID;

-- Traces

CREATE TABLE traces (
    id INTEGER PRIMARY KEY,
    function_id INTEGER REFERENCES functions, -- the kernel
    uses_tensor_maps INTEGER,                 -- whose copies cannot be traced
    child_grids INTEGER                       -- launched from the device, and counted in its sites
) STRICT;

-- Takes over from `samples`, which keeps the rows of format 1. The addresses are those of the first
-- launch that gave the trace, in the run `run_id`.
CREATE TABLE site_samples (
    trace_id INTEGER NOT NULL,
    site_id INTEGER NOT NULL REFERENCES sites,
    run_id INTEGER NOT NULL REFERENCES runs,
    lowest INTEGER,        -- of all lanes of all requests
    highest INTEGER,
    address_sum INTEGER,   -- of the same, modulo 2^64
    samples BLOB NOT NULL, -- see sample_codec.h
    PRIMARY KEY (trace_id, site_id)
) STRICT;

-- Of the same launch: each scalar parameter, and each pointer inside a larger one.
CREATE TABLE trace_arguments (
    trace_id INTEGER NOT NULL,
    position INTEGER NOT NULL, -- of the parameter, from 0
    offset INTEGER NOT NULL,   -- within the parameter
    size INTEGER NOT NULL,
    value INTEGER NOT NULL,    -- its bytes, little-endian
    allocation_id INTEGER REFERENCES allocations, -- that it points into
    PRIMARY KEY (trace_id, position, offset)
) STRICT, WITHOUT ROWID;

-- `misaligned` or `shared_overrun`; NULL for an access outside every allocation. A shared address
-- counts from the start of the block's own memory, which has `shared_bytes`.
ALTER TABLE strays ADD problem TEXT;
ALTER TABLE strays ADD shared_bytes INTEGER;

-- Who made a launch. Equal frames and equal stacks are stored once.

CREATE TABLE host_frames (
    id INTEGER PRIMARY KEY,
    language TEXT NOT NULL,
    function TEXT,
    file TEXT,
    line INTEGER,
    source TEXT,
    object TEXT,   -- the executable or library of a native frame
    offset INTEGER -- within it
) STRICT;

CREATE TABLE stacks (
    id INTEGER PRIMARY KEY,
    origin_id INTEGER REFERENCES host_frames, -- the innermost frame that is the user's own
    operator TEXT,
    autograd_node TEXT
) STRICT;

CREATE TABLE stack_frames (
    stack_id INTEGER NOT NULL REFERENCES stacks,
    depth INTEGER NOT NULL, -- from 0, the innermost
    frame_id INTEGER NOT NULL REFERENCES host_frames,
    PRIMARY KEY (stack_id, depth)
) STRICT, WITHOUT ROWID;

-- GPU work that is not one launch

CREATE TABLE transfers (
    run_id INTEGER NOT NULL REFERENCES runs,
    number INTEGER NOT NULL,
    after_seq INTEGER,  -- the newest launch before it
    kind TEXT NOT NULL, -- `copy` or `memset`
    direction TEXT,
    device INTEGER,
    stream INTEGER,
    nvtx_id INTEGER REFERENCES nvtx_ranges,
    stack_id INTEGER REFERENCES stacks,
    bytes INTEGER NOT NULL,
    start_ns INTEGER,
    duration_ns INTEGER,
    joint INTEGER,
    PRIMARY KEY (run_id, number)
) STRICT, WITHOUT ROWID;

-- The traffic of launches and transfers that overlapped. They keep only their durations.
CREATE TABLE joint_traffic (
    run_id INTEGER NOT NULL REFERENCES runs,
    number INTEGER NOT NULL,
    device INTEGER NOT NULL,
    start_ns INTEGER,
    duration_ns INTEGER,
    load_sectors INTEGER,
    store_sectors INTEGER,
    l1_other_sectors INTEGER,
    l2_read_sectors INTEGER,
    l2_write_sectors INTEGER,
    dram_read_sectors INTEGER,
    dram_write_sectors INTEGER,
    PRIMARY KEY (run_id, number)
) STRICT, WITHOUT ROWID;

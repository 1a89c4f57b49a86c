-- The views of the newest format. A released view keeps exactly its columns, so that `SELECT *`
-- keeps its meaning; new facts get new views.

CREATE VIEW run_summary AS
SELECT r.recording_id, r.id AS run_id, r.mode, r.host, r.pid, r.command,
       (SELECT group_concat(DISTINCT name) FROM devices WHERE run_id = r.id) AS gpu,
       r.started_at, r.finished, r.ended_at, r.options, r.tool_version, r.driver_version,
       r.library, r.library_version, r.unwritten_launches
FROM runs r;

-- Launches with their figures as reported. An estimated request count is void when exactly one of
-- it and its sectors is zero.
CREATE VIEW launch_facts AS
SELECT id, shape_id, kind, device, stream, nvtx_id, status, reason, detail, trace_id,
       requests_source, duration_inflated, duration_ns,
       CASE WHEN requests_source IS NOT 'estimated' THEN load_requests
            WHEN (load_requests + ifnull(async_requests, 0) = 0) = (load_sectors = 0)
            THEN load_requests + ifnull(async_requests, 0) END AS load_requests,
       load_sectors,
       CASE WHEN requests_source IS NOT 'estimated' OR (store_requests = 0) = (store_sectors = 0)
            THEN store_requests END AS store_requests,
       store_sectors, l2_read_sectors, l2_write_sectors, l2_write_sectors_total,
       l2_read_requests, l2_write_requests, dram_read_sectors, dram_write_sectors,
       l1_wavefronts, instructions, sm_cycles, sm_active_cycles, warp_cycles, l2_sectors,
       l2_atomic_cycles, l1_other_sectors, registers, shared_bytes, local_bytes, start_ns, joint, stack_id
FROM launches;

CREATE VIEW launch_figures AS
SELECT id, shape_id, kind, device, stream, nvtx_id, status, reason, detail, trace_id,
       requests_source, duration_inflated, duration_ns, load_requests, load_sectors,
       store_requests, store_sectors, l2_read_sectors, l2_write_sectors, l2_write_sectors_total,
       l2_read_requests, l2_write_requests, dram_read_sectors, dram_write_sectors
FROM launch_facts;

CREATE VIEW launch_summary AS
SELECT r.recording_id, r.id AS run_id, l.id AS launch_id, l.id % IDS_PER_RUN AS seq, r.pid, r.mode,
       l.kind, l.device, l.stream, n.name AS nvtx_range, s.kernel_id, k.name AS kernel,
       s.grid_x, s.grid_y, s.grid_z, s.block_x, s.block_y, s.block_z,
       s.grid_x * s.grid_y * s.grid_z * ((s.block_x * s.block_y * s.block_z + 31) / 32) AS warps,
       l.status, l.reason, l.duration_ns, l.requests_source,
       l.load_requests, l.load_sectors, l.store_requests, l.store_sectors,
       l.l2_read_sectors, l.l2_write_sectors, l.l2_write_sectors_total,
       l.l2_read_requests, l.l2_write_requests, l.dram_read_sectors, l.dram_write_sectors,
       l.duration_inflated, l.detail, k.base_name, k.mangled
FROM runs r
CROSS JOIN launch_figures l ON l.id BETWEEN r.id * IDS_PER_RUN AND (r.id + 1) * IDS_PER_RUN - 1
CROSS JOIN shapes s ON s.id = l.shape_id
CROSS JOIN kernels k ON k.id = s.kernel_id
LEFT JOIN nvtx_ranges n ON n.id = l.nvtx_id;

CREATE VIEW launch_metric AS
SELECT l.id AS launch_id, m.name AS metric,
       CASE m.figure
           WHEN 'duration_ns' THEN l.duration_ns
           WHEN 'load_requests' THEN l.load_requests
           WHEN 'async_requests' THEN l.async_requests
           WHEN 'load_sectors' THEN l.load_sectors
           WHEN 'store_requests' THEN l.store_requests
           WHEN 'store_sectors' THEN l.store_sectors
           WHEN 'l2_read_sectors' THEN l.l2_read_sectors
           WHEN 'l2_write_sectors' THEN l.l2_write_sectors
           WHEN 'l2_write_sectors_total' THEN l.l2_write_sectors_total
           WHEN 'l2_read_requests' THEN l.l2_read_requests
           WHEN 'l2_write_requests' THEN l.l2_write_requests
           WHEN 'dram_read_sectors' THEN l.dram_read_sectors
           WHEN 'dram_write_sectors' THEN l.dram_write_sectors
           WHEN 'l1_wavefronts' THEN l.l1_wavefronts
           WHEN 'instructions' THEN l.instructions
           WHEN 'sm_cycles' THEN l.sm_cycles
           WHEN 'sm_active_cycles' THEN l.sm_active_cycles
           WHEN 'warp_cycles' THEN l.warp_cycles
           WHEN 'l2_sectors' THEN l.l2_sectors
           WHEN 'l2_atomic_cycles' THEN l.l2_atomic_cycles
           WHEN 'l1_other_sectors' THEN l.l1_other_sectors
           ELSE (SELECT value FROM launch_values WHERE launch_id = l.id AND position = m.position)
       END AS value
FROM launches l
CROSS JOIN device_metrics m ON m.run_id = l.id / IDS_PER_RUN AND m.device = l.device
WHERE l.status = 'measured';

CREATE VIEW site_summary AS
SELECT l.id AS launch_id, k.name AS kernel, i.pc, i.file, i.line, i.space, i.op, i.width, t.requests,
       iif(i.space = 'shared', NULL, t.cost) AS sectors,
       iif(i.space = 'shared', NULL, t.ideal) AS ideal_sectors,
       iif(i.space = 'shared', NULL, t.lines) AS lines,
       iif(i.space = 'shared', t.cost, NULL) AS wavefronts,
       iif(i.space = 'shared', t.ideal, NULL) AS ideal_wavefronts,
       t.lanes AS active_lanes, t.bytes, t.histogram,
       replace(i.instruction, 'bypass', 'async') AS instruction, i.function, i.source,
       i.id AS site_id
FROM launches l
CROSS JOIN trace_sites t ON t.trace_id = l.trace_id
CROSS JOIN sites i ON i.id = t.site_id
CROSS JOIN shapes s ON s.id = l.shape_id
CROSS JOIN kernels k ON k.id = s.kernel_id;

-- Sums, warps included, are over the measured launches. In fast mode some of those may have no
-- counts, so the figure per warp goes by the warps of those that have it.
-- Requests are summed only when every measured launch has them, so that they belong to the
-- sectors beside them. A ratio that no request can have is NULL.
CREATE VIEW kernel_summary AS
SELECT recording_id, run_id, pid, mode, kernel_id, kernel,
       grid_x, grid_y, grid_z, block_x, block_y, block_z, launches, measured_launches, warps,
       duration_ns, requests_source, load_requests, load_sectors, store_requests, store_sectors,
       l2_read_sectors, l2_write_sectors, l2_write_sectors_total, l2_read_requests, l2_write_requests,
       dram_read_sectors, dram_write_sectors,
       iif(load_sectors BETWEEN load_requests AND 32 * load_requests,
           1.0 * load_sectors / load_requests, NULL) AS load_sectors_per_request,
       iif(store_sectors BETWEEN store_requests AND 32 * store_requests,
           1.0 * store_sectors / store_requests, NULL) AS store_sectors_per_request,
       1.0 * l2_write_sectors / counted_warps AS l2_write_sectors_per_warp
FROM (
    SELECT recording_id, run_id, pid, mode, kernel_id, kernel,
           grid_x, grid_y, grid_z, block_x, block_y, block_z,
           count(*) AS launches, sum(status = 'measured') AS measured_launches,
           sum(warps) FILTER (WHERE status = 'measured') AS warps,
           sum(warps) FILTER (WHERE l2_write_sectors IS NOT NULL) AS counted_warps,
           sum(duration_ns) FILTER (WHERE status = 'measured') AS duration_ns,
           max(requests_source) AS requests_source,
           iif(count(load_requests) = count(load_sectors), sum(load_requests), NULL) AS load_requests,
           sum(load_sectors) AS load_sectors,
           iif(count(store_requests) = count(store_sectors), sum(store_requests), NULL) AS store_requests,
           sum(store_sectors) AS store_sectors,
           sum(l2_read_sectors) AS l2_read_sectors, sum(l2_write_sectors) AS l2_write_sectors,
           sum(l2_write_sectors_total) AS l2_write_sectors_total,
           sum(l2_read_requests) AS l2_read_requests, sum(l2_write_requests) AS l2_write_requests,
           sum(dram_read_sectors) AS dram_read_sectors, sum(dram_write_sectors) AS dram_write_sectors
    FROM launch_summary
    GROUP BY run_id, kernel_id, grid_x, grid_y, grid_z, block_x, block_y, block_z
);

-- `distance` is in bytes: past the allocation's end if 0 or more, before its start if negative.
CREATE VIEW stray_summary AS
SELECT y.launch_id, k.name AS kernel, i.pc, i.file, i.line, i.source, i.op, i.width,
       printf('0x%x', y.address) AS address,
       y.block_x, y.block_y, y.block_z, y.thread_x, y.thread_y, y.thread_z,
       a.id % IDS_PER_RUN AS allocation, a.kind AS allocation_kind, a.size AS allocation_size,
       y.address - a.address - iif(y.address < a.address, 0, a.size) AS distance
FROM strays y
JOIN sites i ON i.id = y.site_id
JOIN launches l ON l.id = y.launch_id
JOIN shapes s ON s.id = l.shape_id
JOIN kernels k ON k.id = s.kernel_id
LEFT JOIN allocations a ON a.id = y.allocation_id
WHERE y.problem IS NULL;

-- Strays, and the accesses that are wrong in another way. `offset` counts from the start of the
-- nearest allocation, or of the block's shared memory; `size` is that of the same.
CREATE VIEW bad_access_summary AS
SELECT y.launch_id, k.name AS kernel, ifnull(y.problem, 'outside') AS problem, i.id AS site_id,
       i.pc, i.file, i.line, i.source, i.space, i.op, i.width, printf('0x%x', y.address) AS address,
       y.block_x, y.block_y, y.block_z, y.thread_x, y.thread_y, y.thread_z,
       a.id % IDS_PER_RUN AS allocation, a.kind AS allocation_kind,
       iif(i.space = 'global', y.address - a.address, y.address) AS offset,
       ifnull(a.size, y.shared_bytes) AS size
FROM strays y
JOIN sites i ON i.id = y.site_id
JOIN launches l ON l.id = y.launch_id
JOIN shapes s ON s.id = l.shape_id
JOIN kernels k ON k.id = s.kernel_id
LEFT JOIN allocations a ON a.id = y.allocation_id;

CREATE VIEW event_summary AS
SELECT r.recording_id, e.run_id, e.kind, e.launch_id, e.call, e.code, e.detail
FROM events e JOIN runs r ON r.id = e.run_id;

-- Launches are counted by trace first, so that each trace's sites are read once.
CREATE VIEW line_summary AS
SELECT r.recording_id, u.run_id, s.kernel_id, k.name AS kernel,
       s.grid_x, s.grid_y, s.grid_z, s.block_x, s.block_y, s.block_z,
       i.file, i.line, max(i.source) AS source, i.space, i.op,
       count(DISTINCT i.id) AS instructions,
       sum(u.launches * t.requests) AS requests,
       sum(u.launches * t.cost) FILTER (WHERE i.space <> 'shared') AS sectors,
       sum(u.launches * t.ideal) FILTER (WHERE i.space <> 'shared') AS ideal_sectors,
       sum(u.launches * t.cost) FILTER (WHERE i.space = 'shared') AS wavefronts,
       sum(u.launches * t.ideal) FILTER (WHERE i.space = 'shared') AS ideal_wavefronts,
       sum(u.launches * t.lanes) AS active_lanes, sum(u.launches * t.bytes) AS bytes
FROM (
    SELECT id / IDS_PER_RUN AS run_id, shape_id, trace_id, count(*) AS launches
    FROM launches WHERE trace_id IS NOT NULL GROUP BY 1, 2, 3
) u
CROSS JOIN runs r ON r.id = u.run_id
CROSS JOIN shapes s ON s.id = u.shape_id
CROSS JOIN kernels k ON k.id = s.kernel_id
CROSS JOIN trace_sites t ON t.trace_id = u.trace_id
CROSS JOIN sites i ON i.id = t.site_id
GROUP BY u.run_id, u.shape_id, i.file, i.line, i.space, i.op;

CREATE VIEW site_frame AS
SELECT c.site_id, c.depth, f.path AS file, c.line, trim(t.text, ' ' || char(9)) AS source,
       f.from_library
FROM inline_frames c
JOIN source_files f ON f.id = c.file_id
LEFT JOIN source_lines t ON t.file_id = c.file_id AND t.line = c.line;

CREATE VIEW launch_detail AS
SELECT l.id AS launch_id, l.registers, l.shared_bytes, l.local_bytes,
       l.l1_wavefronts, l.instructions, l.sm_cycles, l.sm_active_cycles, l.warp_cycles,
       l.l2_sectors, l.l2_atomic_cycles, l.l1_other_sectors,
       l.start_ns, l.joint, t.uses_tensor_maps, t.child_grids
FROM launches l LEFT JOIN traces t ON t.id = l.trace_id;

CREATE VIEW device_summary AS
SELECT run_id, device, name, compute_capability, multiprocessors, l2_bytes, watchdog,
       sm_clock_khz, memory_clock_khz, memory_bus_bits,
       threads_per_sm, blocks_per_sm, registers_per_sm, shared_bytes_per_sm
FROM devices;

CREATE VIEW launch_frame AS
SELECT l.id AS launch_id, c.depth, f.language, f.file, f.line, f.function
FROM launches l
CROSS JOIN stack_frames c ON c.stack_id = l.stack_id
CROSS JOIN host_frames f ON f.id = c.frame_id;

-- A stack with no frame of the user's own may still name its operator.
CREATE VIEW launch_origin AS
SELECT l.id AS launch_id, f.file, f.line, f.function, f.source, s.operator, s.autograd_node
FROM launches l
CROSS JOIN stacks s ON s.id = l.stack_id
LEFT JOIN host_frames f ON f.id = s.origin_id;

CREATE VIEW transfer_summary AS
SELECT r.recording_id, t.run_id, t.number, t.after_seq, t.kind, t.direction, t.device, t.stream,
       n.name AS nvtx_range, t.bytes, t.start_ns, t.duration_ns, t.joint
FROM transfers t
JOIN runs r ON r.id = t.run_id
LEFT JOIN nvtx_ranges n ON n.id = t.nvtx_id;

CREATE VIEW joint_summary AS
SELECT r.recording_id, j.run_id, j.number AS joint, j.device, j.start_ns, j.duration_ns,
       j.load_sectors, j.store_sectors, j.l1_other_sectors, j.l2_read_sectors, j.l2_write_sectors,
       j.dram_read_sectors, j.dram_write_sectors
FROM joint_traffic j JOIN runs r ON r.id = j.run_id;

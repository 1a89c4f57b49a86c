-- name: recording
-- The one with this id; with 0 the newest, and with -N the one before N.
SELECT id, command, started_at FROM recordings WHERE ?1 IN (0, id) OR id < -?1
ORDER BY id DESC LIMIT 1;

-- name: runs
SELECT * FROM run_summary WHERE recording_id = ? ORDER BY run_id;

-- name: launches
-- There may be millions, and each column costs, so these three have none that is not read.
SELECT id, shape_id, nvtx_id, stack_id, status, reason, detail, kind = 'graph_node' AS is_node,
       duration_inflated, duration_ns,
       load_requests, load_sectors, store_requests, store_sectors,
       l2_read_sectors, l2_write_sectors, l2_write_sectors_total, l2_read_requests, l2_write_requests,
       dram_read_sectors, dram_write_sectors, l1_wavefronts, instructions,
       sm_cycles, sm_active_cycles, warp_cycles, l2_sectors, l2_atomic_cycles
FROM launch_facts WHERE id BETWEEN ?1 * IDS_PER_RUN AND (?1 + 1) * IDS_PER_RUN - 1;

-- name: traced_launches
SELECT id, shape_id, nvtx_id, stack_id, status, reason, detail, kind = 'graph_node' AS is_node,
       trace_id, load_requests, load_sectors, store_requests, store_sectors
FROM launches WHERE id BETWEEN ?1 * IDS_PER_RUN AND (?1 + 1) * IDS_PER_RUN - 1;

-- name: fast_launches
SELECT id, shape_id, nvtx_id, stack_id, status, reason, detail, kind = 'graph_node' AS is_node,
       device, start_ns, joint, duration_ns, load_sectors, store_sectors, l1_other_sectors,
       l2_read_sectors, l2_write_sectors, l2_sectors, dram_read_sectors, dram_write_sectors
FROM launches WHERE id BETWEEN ?1 * IDS_PER_RUN AND (?1 + 1) * IDS_PER_RUN - 1;

-- name: transfers
-- `add_transfer` takes these in this order.
SELECT kind, direction, device, bytes, start_ns, duration_ns FROM transfers WHERE run_id = ?1;

-- name: joint_traffic
-- A sum that lacks a part is unknown.
SELECT count(*) AS stretches,
       iif(count(duration_ns) = count(*), sum(duration_ns), NULL) AS duration_ns,
       iif(count(load_sectors) = count(*), sum(load_sectors), NULL) AS load_sectors,
       iif(count(store_sectors) = count(*), sum(store_sectors), NULL) AS store_sectors,
       iif(count(l1_other_sectors) = count(*), sum(l1_other_sectors), NULL) AS l1_other_sectors,
       iif(count(l2_read_sectors) = count(*), sum(l2_read_sectors), NULL) AS l2_read_sectors,
       iif(count(l2_write_sectors) = count(*), sum(l2_write_sectors), NULL) AS l2_write_sectors,
       iif(count(dram_read_sectors) = count(*), sum(dram_read_sectors), NULL) AS dram_read_sectors,
       iif(count(dram_write_sectors) = count(*), sum(dram_write_sectors), NULL) AS dram_write_sectors
FROM joint_summary WHERE recording_id = ?;

-- name: any_range
SELECT id FROM nvtx_ranges LIMIT 1;

-- name: resources
SELECT device, registers, local_bytes, shared_bytes, async_requests, requests_source
FROM launches WHERE id = ?;

-- name: shape
SELECT grid_x, grid_y, grid_z, block_x, block_y, block_z, kernel_id, name, base_name,
       (SELECT name FROM nvtx_ranges WHERE id = ?2) AS nvtx
FROM shapes s JOIN kernels k ON k.id = kernel_id WHERE s.id = ?1;

-- name: values
SELECT l.shape_id, l.nvtx_id, l.stack_id, m.name, m.requested, v.value
FROM launch_values v
CROSS JOIN launches l ON l.id = v.launch_id
CROSS JOIN device_metrics m ON m.run_id = ?1 AND m.device = l.device AND m.position = v.position
WHERE v.launch_id BETWEEN ?1 * IDS_PER_RUN AND (?1 + 1) * IDS_PER_RUN - 1 AND v.value IS NOT NULL;

-- name: requested_metrics
SELECT m.name, max(m.figure) AS figure FROM device_metrics m JOIN runs r ON r.id = m.run_id
WHERE r.recording_id = ? AND m.requested GROUP BY m.name ORDER BY min(m.position);

-- name: listed_launches
SELECT seq, kernel, base_name, block_x, block_y, block_z, status, reason, duration_ns,
       duration_inflated, requests_source = 'estimated' AS estimated,
       load_requests, load_sectors, store_requests, store_sectors
FROM launch_summary WHERE run_id = ?;

-- name: listed_fast_launches
SELECT seq, kernel, base_name, block_x, block_y, block_z, status, reason, duration_ns, joint,
       load_sectors, store_sectors, l1_other_sectors,
       l2_read_sectors + l2_write_sectors AS l2_sectors,
       dram_read_sectors + dram_write_sectors AS dram_sectors
FROM launch_summary CROSS JOIN launch_detail USING (launch_id) WHERE run_id = ?;

-- name: trace
SELECT * FROM trace_sites WHERE trace_id = ? ORDER BY site_id;

-- name: site
SELECT *, file IN (SELECT path FROM source_files WHERE from_library) AS in_library
FROM sites WHERE id = ?;

-- name: source_text
-- For a JSON array of sites: their functions whole, and a few lines around those that lie elsewhere.
WITH chosen AS (SELECT i.* FROM json_each(?) j CROSS JOIN sites i ON i.id = j.value),
stretches AS (
    SELECT f.file_id, f.first_line, f.last_line
    FROM chosen i CROSS JOIN functions f ON f.id = i.function_id
    UNION
    SELECT c.file_id, c.line - 2, c.line + 2
    FROM chosen i
    CROSS JOIN functions f ON f.id = i.function_id
    CROSS JOIN inline_frames c ON c.site_id = i.id AND c.line = i.line
    WHERE c.file_id IS NOT f.file_id OR c.line NOT BETWEEN f.first_line AND f.last_line
)
SELECT p.path, t.line, min(t.text) AS text
FROM stretches s
CROSS JOIN source_files p ON p.id = s.file_id
CROSS JOIN source_lines t ON t.file_id = s.file_id AND t.line BETWEEN s.first_line AND s.last_line
GROUP BY p.path, t.line ORDER BY p.path, t.line;

-- name: devices
SELECT * FROM device_summary WHERE run_id = ?;

-- name: trace_facts
SELECT uses_tensor_maps, child_grids FROM traces WHERE id = ?;

-- name: events
SELECT e.kind, e.call, e.code, e.detail, e.launch_id, count(*) AS times, e.run_id,
       k.name AS kernel, l.reason
FROM event_summary e
LEFT JOIN launches l ON l.id = e.launch_id
LEFT JOIN shapes s ON s.id = l.shape_id
LEFT JOIN kernels k ON k.id = s.kernel_id
WHERE recording_id = ?
GROUP BY e.kind, e.call, e.code, e.launch_id, iif(e.kind = 'fault', e.run_id, 0)
ORDER BY e.kind <> 'fault', e.run_id, e.launch_id;

-- name: strays
-- One for each instruction: that of a faulted launch if there is one, else the first.
SELECT y.launch_id, kernel, pc, file, line, source, problem, space, op, width, address,
       y.block_x, y.block_y, y.block_z, thread_x, thread_y, thread_z, allocation, offset, size,
       l.status = 'faulted' AS faulted, min(iif(l.status = 'faulted', 0, y.launch_id))
FROM bad_access_summary y JOIN launches l ON l.id = y.launch_id JOIN runs r ON r.id = y.launch_id / IDS_PER_RUN
WHERE r.recording_id = ?
GROUP BY kernel, iif(line IS NULL, pc, line), file, op, problem
ORDER BY l.status <> 'faulted', y.launch_id, line, pc;

-- name: progress
SELECT count(*) AS launches, ifnull(sum(status = 'measured'), 0) AS measured,
       ifnull(sum(status IN ('rejected', 'faulted')), 0) AS failed,
       sum(reason GLOB 'counters_*' OR reason = 'unknown_chip') AS without_counters,
       (SELECT id FROM recordings WHERE name = ?1) AS recording
FROM runs r CROSS JOIN launches l ON l.id BETWEEN r.id * IDS_PER_RUN AND (r.id + 1) * IDS_PER_RUN - 1
WHERE r.recording_id = (SELECT id FROM recordings WHERE name = ?1);

-- name: origin
SELECT f.file, f.line, f.function, f.source, s.operator, s.autograd_node,
       (SELECT object FROM stack_frames c JOIN host_frames i ON i.id = c.frame_id
        WHERE c.stack_id = s.id AND c.depth = 0) AS launcher
FROM stacks s LEFT JOIN host_frames f ON f.id = s.origin_id WHERE s.id = ?;

-- name: pointer_arguments
SELECT position, offset, value FROM trace_arguments
WHERE trace_id = ? AND allocation_id IS NOT NULL ORDER BY position, offset;

-- name: declaration
-- The text around the start of a trace's kernel, and how many parameters it is known to have.
WITH around AS (
    SELECT l.text, l.line < f.first_line AS is_before
    FROM traces t
    CROSS JOIN functions f ON f.id = t.function_id
    CROSS JOIN source_lines l ON l.file_id = f.file_id
         AND l.line BETWEEN f.first_line - 40 AND min(f.first_line + 80, f.last_line)
    WHERE t.id = ?1 ORDER BY l.line
)
SELECT group_concat(text, char(10)) AS text, sum(is_before) AS declared_at,
       (SELECT max(position) + 1 FROM trace_arguments WHERE trace_id = ?1) AS recorded,
       (SELECT max(position) + 1 FROM trace_arguments
        WHERE trace_id = ?1 AND (value <> 0 OR size < 8)) AS not_null
FROM around;

-- name: trial
-- Why `doctor`'s one kernel did not give the sectors that it should; NULL if it did.
SELECT reason,
       iif(store_sectors = ?, NULL,
           coalesce((SELECT detail FROM event_summary WHERE kind = 'warning'), reason,
                    'it gave ' || store_sectors || ' sectors, which is wrong',
                    'the collector did not see the kernel')) AS cause
FROM run_summary LEFT JOIN launch_summary USING (run_id);

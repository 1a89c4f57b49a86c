-- name: recording
-- The one with this id; with 0 the newest, and with -N the one before N.
SELECT id, command, started_at FROM recordings WHERE ?1 IN (0, id) OR id < -?1
ORDER BY id DESC LIMIT 1;

-- name: runs
SELECT run_id, mode, pid, host, gpu, finished, unwritten_launches, options, command,
       (SELECT max(watchdog) FROM devices d WHERE d.run_id = r.run_id)
FROM run_summary r WHERE recording_id = ? ORDER BY run_id;

-- name: run_rows
SELECT * FROM run_summary WHERE recording_id = ? ORDER BY run_id;

-- name: launches
-- The figures follow the order of enum figure.
SELECT duration_ns, load_requests, NULL, load_sectors, store_requests, store_sectors,
       l2_read_sectors, l2_write_sectors, l2_write_sectors_total, l2_read_requests,
       l2_write_requests, dram_read_sectors, dram_write_sectors,
       l1_wavefronts, instructions, sm_cycles, sm_active_cycles, warp_cycles, l2_sectors, l2_atomic_cycles,
       id, shape_id, nvtx_id, status, trace_id, duration_inflated, kind = 'graph_node',
       requests_source, reason, detail
FROM launch_facts WHERE id BETWEEN ?1 * IDS_PER_RUN AND (?1 + 1) * IDS_PER_RUN - 1;

-- name: shape
SELECT grid_x, grid_y, grid_z, block_x, block_y, block_z, kernel_id, name, base_name, mangled,
       (SELECT name FROM nvtx_ranges WHERE id = ?2)
FROM shapes s JOIN kernels k ON k.id = kernel_id WHERE s.id = ?1;

-- name: values
SELECT l.shape_id, l.nvtx_id, m.name, m.requested, v.value
FROM launch_values v
CROSS JOIN launches l ON l.id = v.launch_id
CROSS JOIN device_metrics m ON m.run_id = ?1 AND m.device = l.device AND m.position = v.position
WHERE v.launch_id BETWEEN ?1 * IDS_PER_RUN AND (?1 + 1) * IDS_PER_RUN - 1 AND v.value IS NOT NULL;

-- name: requested_metrics
SELECT m.name, max(m.figure) FROM device_metrics m JOIN runs r ON r.id = m.run_id
WHERE r.recording_id = ? AND m.requested GROUP BY m.name ORDER BY min(m.position);

-- name: launch_lines
SELECT seq, kernel, base_name, block_x, block_y, block_z, status, reason, duration_ns,
       duration_inflated, requests_source, load_requests, load_sectors, store_requests, store_sectors
FROM launch_summary WHERE run_id = ?;

-- name: trace
SELECT site_id, requests, lanes, bytes, cost, ideal, lines, histogram FROM trace_sites WHERE trace_id = ?;

-- name: site
SELECT function, pc, space, op, instruction, width, file, line, source FROM sites WHERE id = ?;

-- name: events
SELECT e.kind, e.call, e.code, e.detail, e.launch_id, count(*), e.run_id, k.name, l.reason
FROM event_summary e
LEFT JOIN launches l ON l.id = e.launch_id
LEFT JOIN shapes s ON s.id = l.shape_id
LEFT JOIN kernels k ON k.id = s.kernel_id
WHERE recording_id = ?
GROUP BY e.kind, e.call, e.code, e.launch_id, iif(e.kind = 'fault', e.run_id, 0)
ORDER BY e.kind <> 'fault', e.run_id, e.launch_id;

-- name: strays
-- One for each instruction: that of a faulted launch if there is one, else the first.
SELECT y.launch_id, kernel, pc, file, line, source, op, width, address, y.block_x, y.block_y, y.block_z,
       thread_x, thread_y, thread_z, allocation, allocation_kind, allocation_size, distance,
       l.status = 'faulted', count(*), min(iif(l.status = 'faulted', 0, y.launch_id))
FROM stray_summary y JOIN launches l ON l.id = y.launch_id JOIN runs r ON r.id = y.launch_id / IDS_PER_RUN
WHERE r.recording_id = ?
GROUP BY kernel, iif(line IS NULL, pc, line), file, op
ORDER BY l.status <> 'faulted', y.launch_id, line, pc;

-- name: progress
SELECT count(*), ifnull(sum(status = 'measured'), 0), ifnull(sum(status IN ('rejected', 'faulted')), 0)
FROM runs r CROSS JOIN launches l ON l.id BETWEEN r.id * IDS_PER_RUN AND (r.id + 1) * IDS_PER_RUN - 1
WHERE r.recording_id = (SELECT id FROM recordings WHERE name = ?);

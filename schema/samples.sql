-- name: exist
SELECT EXISTS (SELECT 1 FROM site_samples WHERE trace_id = :trace)
    OR EXISTS (SELECT 1 FROM samples WHERE trace_id = :trace);

-- name: encoded
SELECT run_id, lowest, highest, address_sum, samples
FROM site_samples WHERE trace_id = :trace AND site_id = :site;

-- name: format_1
SELECT block_x, block_y, block_z, warp, ifnull(iteration, -1), cost, ideal, allocation_id, address, offsets
FROM samples WHERE trace_id = :trace AND site_id = :site ORDER BY number;

-- name: allocation
SELECT kind, address, size FROM allocations WHERE id = :id;

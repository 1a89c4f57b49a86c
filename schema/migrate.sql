-- These describe the model: an empty database of the newest format.

-- name: objects
-- `definition` is what follows CREATE.
SELECT name, type = 'view' AS is_view, substr(sql, length('CREATE ') + 1) AS definition
FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY is_view, rowid;

-- name: columns
SELECT name FROM pragma_table_info(:table);

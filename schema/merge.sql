-- Copies the attached database `source` into main.

-- name: runs
-- A write comes first, since only that waits for other writers. BEGIN IMMEDIATE would lock the
-- source as well.
BEGIN;
DELETE FROM main.recordings WHERE 0;

-- Each of the source's recordings belongs where its runs already are, or else under its name.
CREATE TEMP TABLE homes AS
SELECT s.id AS old, s.name, s.command, s.started_at,
       ifnull((SELECT max(m.recording_id) FROM source.runs r JOIN main.runs m USING (token)
               WHERE r.recording_id = s.id),
              (SELECT id FROM main.recordings WHERE name = s.name)) AS known
FROM source.recordings s;

CREATE TEMP TABLE before AS
SELECT count(*) AS recordings, max(id) AS newest FROM main.recordings;

INSERT INTO main.recordings (name, command, started_at)
SELECT name, command, started_at FROM homes WHERE known IS NULL ORDER BY old;

-- A run that main already has is passed over, unless the source's copy has more launches or has
-- ended since: then it replaces main's.
CREATE TEMP TABLE passed_over AS
SELECT s.id FROM source.runs s JOIN main.runs m USING (token)
WHERE m.ended_at IS NOT NULL OR (s.ended_at IS NULL AND
      (SELECT count(*) FROM source.launches WHERE id BETWEEN s.id * IDS_PER_RUN AND (s.id + 1) * IDS_PER_RUN - 1) <
      (SELECT count(*) FROM main.launches WHERE id BETWEEN m.id * IDS_PER_RUN AND (m.id + 1) * IDS_PER_RUN - 1));

INSERT INTO main.runs (token, recording_id, mode, host, pid, command, options, tool_version,
                       driver_version, library, library_version, started_at, ended_at, finished,
                       unwritten_launches)
SELECT token, ifnull(h.known, (SELECT id FROM main.recordings WHERE name = h.name)), mode, host, pid,
       r.command, options, tool_version, driver_version, library, library_version, r.started_at,
       ended_at, finished, unwritten_launches
FROM source.runs r JOIN homes h ON h.old = r.recording_id
WHERE r.id NOT IN passed_over ORDER BY r.id
ON CONFLICT (token) DO UPDATE SET ended_at = excluded.ended_at, finished = excluded.finished,
                                  unwritten_launches = excluded.unwritten_launches;

CREATE TEMP TABLE moved (old INTEGER PRIMARY KEY, new INTEGER);
INSERT INTO moved SELECT s.id, m.id FROM source.runs s JOIN main.runs m USING (token);

-- name: copy_script
-- Writes the INSERT for each other table, from the columns that both formats have. A column that
-- holds a run's id is renumbered, and so is one that holds an id made from it; the foreign keys say
-- which those are. If a table's key starts with such a column, its rows belong to that run.
WITH columns AS (
    SELECT t.name AS owner, c.name, c.pk,
           CASE WHEN k."table" = 'runs' THEN '1'
                WHEN iif(c.name = 'id', t.name, k."table") IN ('launches', 'allocations')
                THEN 'IDS_PER_RUN' END AS ids_per_run_id
    FROM main.sqlite_schema t
    JOIN pragma_table_info(t.name, 'main') c
    JOIN pragma_table_info(t.name, 'source') s ON s.name = c.name
    LEFT JOIN pragma_foreign_key_list(t.name, 'main') k ON k."from" = c.name
    WHERE t.type = 'table' AND t.name NOT IN ('recordings', 'runs') AND t.name NOT LIKE 'sqlite%'
), tables AS (
    SELECT owner, group_concat(printf('"%w"', name)) AS names,
           group_concat(printf('"%w"', name) || iif(ids_per_run_id IS NULL, '',
               printf(' + %s * (SELECT new - old FROM moved WHERE old = "%w" / %s)',
                      ids_per_run_id, name, ids_per_run_id))) AS renumbered,
           max(printf('"%w"', name) || ' / ' || ids_per_run_id) FILTER (WHERE pk = 1) AS run
    FROM columns GROUP BY owner
)
SELECT group_concat(printf('INSERT OR %s INTO main."%w" (%s) SELECT %s FROM source."%w" %s;',
                           iif(run IS NULL, 'IGNORE', 'REPLACE'), owner, names, renumbered, owner,
                           'WHERE ' || run || ' NOT IN passed_over'), '')
FROM tables;

-- name: join_into
-- The command's joined recording so far; else one that has some of these runs, as on a retry; else
-- the newest, if a join made it, as for a late rank; else the first that has just been added.
SELECT coalesce(nullif(:joined, 0),
                (SELECT min(known) FROM homes),
                (SELECT id FROM main.recordings, before WHERE id = newest AND joined),
                (SELECT min(id) FROM main.recordings JOIN homes USING (name)), 0);

-- name: join
CREATE TEMP TABLE joining AS
SELECT id FROM main.recordings
WHERE id <> :joined AND (id IN (SELECT known FROM homes) OR name IN (SELECT name FROM homes));

UPDATE main.runs SET recording_id = :joined WHERE recording_id IN joining;
DELETE FROM main.recordings WHERE id IN joining;
UPDATE main.recordings SET joined = 1 WHERE id = :joined;
DROP TABLE joining;

-- name: added
SELECT max(0, (SELECT count(*) FROM main.recordings) - recordings) FROM before;

-- name: joined_runs
SELECT count(*) FROM main.runs WHERE recording_id = :joined;

-- name: finish
DROP TABLE homes;
DROP TABLE before;
DROP TABLE passed_over;
DROP TABLE moved;
COMMIT;

-- name: newest
SELECT ifnull(max(id), 0) FROM main.recordings;

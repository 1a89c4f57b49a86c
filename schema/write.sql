-- name: recording
INSERT OR IGNORE INTO recordings (name, command) VALUES (:name, :command);

-- name: run
INSERT INTO runs (token, recording_id, mode, host, pid, command, options, tool_version,
                  driver_version, library, library_version)
VALUES (:token, (SELECT id FROM recordings WHERE name = :recording), :mode, :host, :pid, :command,
        :options, :tool_version, :driver_version, :library, :library_version);

-- name: run_end
UPDATE runs SET finished = :finished, unwritten_launches = :unwritten_launches,
                ended_at = strftime('%Y-%m-%dT%H:%M:%fZ')
WHERE id = :id;

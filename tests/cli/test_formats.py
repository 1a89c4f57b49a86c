"""Older formats, their upgrade, and the views."""

import contextlib
import shutil
import signal
import sqlite3
import subprocess
import unittest

import simulated
from support import (
    IDS_PER_RUN,
    RECORDING_NAMES,
    SECTORLENS,
    UNPRIVILEGED,
    create_tables,
    limit_files,
    output,
    rows,
    run,
)

VIEWS = "SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY name"
SHAPE = "grid_x, grid_y, grid_z, block_x, block_y, block_z"


def format_of(path):
    return rows(path, "PRAGMA user_version")[0][0]


def change(path, script):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(script)


class Case(simulated.Case):
    def setUp(self):
        super().setUp()
        self.empty, self.all = self.folder / "empty.db", self.folder / "all.db"
        with contextlib.closing(sqlite3.connect(self.empty)) as db:
            create_tables(db)

    def older_recordings(self):
        older = [
            db
            for db in map(self.recording, RECORDING_NAMES)
            if format_of(db) < format_of(self.empty)
        ]
        self.assertGreaterEqual(len(older), 15)
        return older


def contents(path, views):
    """Each view's columns and rows, as plain SQLite reads them."""
    return {
        view: (
            rows(path, "SELECT name FROM pragma_table_info(?)", view),
            rows(path, f"SELECT * FROM {view}"),
        )
        for (view,) in views
    }


class OlderFiles(Case):
    def test_reading_keeps_each_released_row_and_the_file(self):
        for db in self.older_recordings():
            before = db.read_bytes()
            for (view,) in rows(db, VIEWS):
                # The name alone finds today's view, and `main.` the one stored in the file.
                self.assertEqual(
                    output("query", db, f"SELECT * FROM {view}", "--format", "csv"),
                    output("query", db, f"SELECT * FROM main.{view}", "--format", "csv"),
                    (db.name, view),
                )
            self.assertEqual(db.read_bytes(), before)

    def query_read_only(self, db, sql):
        program = shutil.copy(SECTORLENS, self.folder)
        for path in [*self.folder.iterdir(), self.folder]:
            self.addCleanup(path.chmod, 0o755)
            path.chmod(0o555)
        return run(program, "query", db, sql, user=UNPRIVILEGED)

    def test_reading_gives_every_view_also_on_a_read_only_disk(self):
        counts = ", ".join(f"(SELECT count(*) FROM {view})" for (view,) in rows(self.empty, VIEWS))
        done = self.query_read_only(self.recording("patterns"), f"SELECT {counts}")
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_killed_upgrade_on_a_read_only_disk_is_named(self):
        db = self.recording("patterns")
        killing = limit_files(db.stat().st_size, signal.SIG_DFL)
        run(SECTORLENS, "merge", "-o", db, self.empty, preexec_fn=killing)
        done = self.query_read_only(db, "SELECT 1")
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "unfinished write.*-journal")

    def test_reading_still_finds_a_launch_by_its_key(self):
        plan = output(
            "query",
            self.recording("patterns"),
            "EXPLAIN QUERY PLAN SELECT * FROM launch_summary WHERE run_id = 1",
        )
        self.assertIn("launches USING INTEGER PRIMARY KEY", plan)
        self.assertNotRegex(plan, "SCAN|MATERIALIZE")

    def test_an_upgrade_keeps_each_released_row(self):
        for db in self.older_recordings():
            change(db, "CREATE VIEW mine AS SELECT kernel FROM launch_summary")
            released = rows(db, VIEWS)
            before, explained = contents(db, released), output("explain", db, "--top", 1)
            output("merge", "-o", db, self.empty)
            self.assertEqual(format_of(db), format_of(self.empty))
            self.assertEqual(set(rows(db, VIEWS)), {*rows(self.empty, VIEWS), ("mine",)})
            self.assertEqual(contents(db, released), before, db.name)
            self.assertEqual(output("explain", db, "--top", 1), explained)

    def test_a_kill_during_an_upgrade_loses_nothing(self):
        db = self.recording("patterns")
        before, report = db.read_bytes(), output("report", db)
        for size in (
            4096,
            len(before),
            len(before) + 20000,
        ):  # in the journal, then in the file itself
            done = run(
                SECTORLENS,
                "merge",
                "-o",
                db,
                self.empty,
                preexec_fn=limit_files(size, signal.SIG_DFL),
            )
            self.assertEqual(done.returncode, -signal.SIGXFSZ)
            self.assertEqual(output("report", db), report)
            self.assertEqual(db.read_bytes(), before)

    def test_several_writers_upgrade_once(self):
        db = self.recording("patterns")
        writers = [
            subprocess.Popen([SECTORLENS, "merge", "-o", db, self.empty], stderr=subprocess.DEVNULL)
            for _ in range(4)
        ]
        self.assertEqual([writer.wait() for writer in writers], [0] * 4)


class Views(Case):
    def test_lines_are_the_sums_of_their_sites(self):
        key = f"run_id, kernel_id, {SHAPE}, file, line, space, op"
        figures = "requests, sectors, ideal_sectors, wavefronts, ideal_wavefronts"
        sums = ", ".join(f"sum({name})" for name in figures.split(", "))
        output(
            "merge",
            "-o",
            self.all,
            *map(self.recording, ("patterns", "merge_sort-overrun", "pytorch-train")),
        )
        lines = rows(
            self.all, f"SELECT {key}, instructions, {figures} FROM line_summary ORDER BY {key}"
        )
        self.assertGreater(len(lines), 100)
        self.assertEqual(
            lines,
            rows(
                self.all,
                f"SELECT {key}, count(DISTINCT site_id), {sums} FROM site_summary "
                f"JOIN launch_summary USING (launch_id) GROUP BY {key} ORDER BY {key}",
            ),
        )

    def test_a_stack_gives_frames_and_an_origin_also_after_a_merge(self):
        db = self.recording("matrix_fill-lean")
        output("merge", "-o", db, self.empty)
        change(
            db,
            """
            INSERT INTO host_frames (id, language, function, file, line)
            VALUES (1, 'native', 'add', NULL, NULL), (2, 'python', 'step', 'train.py', 57);
            INSERT INTO stacks (id, origin_id, operator) VALUES (9, 2, 'aten::add');
            INSERT INTO stack_frames VALUES (9, 0, 1), (9, 1, 2);
            INSERT INTO transfers (run_id, number, kind, bytes) VALUES (1, 1, 'memset', 64);
            UPDATE launches SET stack_id = 9 WHERE id = (SELECT min(id) FROM launches)""",
        )
        output("merge", "-o", self.all, self.recording("long_loop"), db)
        [(run_id,)] = rows(self.all, "SELECT max(run_id) FROM run_summary")
        launch = run_id * IDS_PER_RUN + 1
        self.assertEqual(
            rows(self.all, "SELECT launch_id, file, line, function, operator FROM launch_origin"),
            [(launch, "train.py", 57, "step", "aten::add")],
        )
        self.assertEqual(
            rows(self.all, "SELECT launch_id, depth, language FROM launch_frame"),
            [(launch, 0, "native"), (launch, 1, "python")],
        )
        self.assertEqual(
            rows(self.all, "SELECT run_id, bytes FROM transfer_summary"), [(run_id, 64)]
        )


if __name__ == "__main__":
    unittest.main()

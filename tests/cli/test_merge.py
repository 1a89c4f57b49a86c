"""`merge`, with and without `--join`."""

import signal
import unittest

import simulated
from simulated import BOTH, copy
from support import IDS_PER_RUN, SECTORLENS, document, limit_files, output, rows, run

RUNS_BY_RECORDING = (
    "SELECT count(r.id) FROM recordings c LEFT JOIN runs r ON r.recording_id = c.id "
    "GROUP BY c.id ORDER BY c.id"
)


class Merging(simulated.Case):
    def setUp(self):
        super().setUp()
        self.all = self.folder / "all.db"

    def ranks(self):
        return [self.recording(f"matrix_fill-{mode}") for mode in ("counters", "lean", "lanes")]

    def assert_runs(self, *counts):
        self.assertEqual(rows(self.all, RUNS_BY_RECORDING), [(count,) for count in counts])

    def test_a_recording_reads_the_same_after_others(self):
        for name in ("merge_sort-overrun", "patterns"):
            db = self.recording(name)
            output("merge", "-o", self.all, self.recording("long_loop"), db)
            merged, alone = (
                [
                    {**site, "launch_id": site["launch_id"] % IDS_PER_RUN}
                    for site in document("explain", each)["sites"]
                ]
                for each in (self.all, db)
            )
            self.assertEqual(merged, alone)
        self.assertEqual(rows(self.all, "PRAGMA foreign_key_check"), [])

    def test_joining_twice_changes_nothing(self):
        for again in (["--join"], ["--join"], ["--join", self.all], []):
            output("merge", "-o", self.all, *again, *self.ranks())
            self.assert_runs(3)

    def test_a_late_rank_joins_the_others(self):
        *early, late = self.ranks()
        for named in ([late], [*early, late], [late, *early]):
            self.all.unlink(missing_ok=True)
            output("merge", "--join", "-o", self.all, *early)
            output("merge", "--join", "-o", self.all, *named)
            self.assert_runs(3)

    def test_joining_leaves_other_recordings_alone(self):
        output("merge", "-o", self.all, self.recording("patterns"))
        output("merge", "--join", "-o", self.all, *self.ranks())
        self.assert_runs(2, 3)

    def test_joining_what_was_merged_apart(self):
        output("merge", "-o", self.all, *self.ranks())
        output("merge", "--join", "-o", self.all, *self.ranks())
        self.assert_runs(3)

    def test_the_output_may_be_one_of_the_ranks(self):
        self.all, *others = self.ranks()
        output("merge", "--join", "-o", self.all, *others, self.all)
        self.assert_runs(3)

    def test_a_retry_after_a_full_disk(self):
        command = [
            "merge",
            "--join",
            "-o",
            self.all,
            self.recording("matrix_fill-lean"),
            self.recording("merge_sort-overrun"),
        ]
        done = run(SECTORLENS, *command, preexec_fn=limit_files(300_000, signal.SIG_IGN))
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "cannot merge .*merge_sort-overrun.db: .*(disk|full)")
        self.assert_runs(1)
        output(*command)
        self.assert_runs(1 + rows(command[-1], "SELECT count(*) FROM runs")[0][0])

    def test_merge_keeps_everything_once(self):
        first, second, merged = (
            self.database([copy("a", 2)], *BOTH),
            self.database([copy("b", 8)]),
            self.folder / "all.db",
        )
        output("merge", "-o", merged, first, second)
        output("merge", "-o", merged, second, merged, first)
        self.assertEqual(
            rows(merged, "SELECT recording_id, kernel FROM launch_summary"),
            [(1, "a"), (1, "a"), (2, "b")],
        )
        self.assertEqual(output("explain", merged, "--recording", 1), output("explain", first))
        self.assertEqual(
            output("explain", merged).replace("Recording 2", "Recording 1"),
            output("explain", second),
        )

    def test_merge_can_join_ranks(self):
        merged = self.folder / "all.db"
        output("merge", "--join", "-o", merged, *(self.database([copy()]) for _ in range(3)))
        self.assertEqual(document("report", merged)["kernels"][0]["launches"], 3)


if __name__ == "__main__":
    unittest.main()

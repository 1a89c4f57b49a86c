"""The commands on what fast mode recorded on an H100, against plain SQL and against `counters`."""

import json
import statistics
import unittest

import simulated
from fewer_figures import COUNTS, RANGE_NS
from support import RECORDING_NAMES, SECTORLENS, document, output, prose, rows, run

FAST = [name for name in RECORDING_NAMES if "fast" in name]


def total(db, column, table):
    return rows(db, f"SELECT ifnull(sum({column}), 0) FROM {table}")[0][0]


class Recordings(simulated.Case):
    def test_all_time_and_traffic_is_counted_once(self):
        self.assertGreaterEqual(len(FAST), 7)
        fast = "launches WHERE duration_ns IS NOT NULL"
        for name in FAST:
            with self.subTest(name):
                db = self.recording(name)
                totals = document("diff", db, db)["new"]
                self.assertEqual(totals["gpu_time_ns"], total(db, "duration_ns", fast))
                self.assertEqual(totals["transfer_time_ns"], total(db, "duration_ns", "transfers"))
                self.assertEqual(
                    sum(each["bytes"] for each in totals["transfers"]),
                    total(db, "bytes", "transfers"),
                )
                for figure in ("load_sectors", "l1_other_sectors"):
                    self.assertEqual(
                        totals[figure], total(db, figure, fast) + total(db, figure, "joint_traffic")
                    )

    def test_every_output_is_written(self):
        for name in FAST:
            db = self.recording(name)
            text = prose("report", db, "--verbose") + prose("advise", db) + prose("explain", db)
            self.assertNotRegex(text, r"\bnan\b|\(null\)| of -", name)
            listed = output("report", db, "--launches").splitlines()
            self.assertLessEqual(max(map(len, listed)), 100)
            launches = json.loads(output("report", db, "--launches", "--format", "json"))[
                "launches"
            ]
            self.assertEqual(len(launches), total(db, 1, "launches"))
            self.assertIn('"transfers":[["Copies', output("report", db, "--format", "html"))

    def test_against_counters_loads_are_equal_and_nothing_is_faster(self):
        old, new = self.recording("pytorch-train"), self.recording("pytorch-train-fast")
        compared = document("diff", old, new)
        pairs = [(each["old"], each["new"]) for each in compared["kernels"]]
        self.assertEqual(len(pairs), 60)
        self.assertEqual(
            [a["load_sectors"] for a, _ in pairs], [b["load_sectors"] for _, b in pairs]
        )
        longer = statistics.median(
            a["median_duration_ns"] - b["median_duration_ns"] for a, b in pairs
        )
        self.assertAlmostEqual(longer, RANGE_NS, delta=50)
        self.assertEqual({each["time_change"] for each in compared["kernels"]}, {"same"})
        self.assertIn("shorter than other modes'", compared["warnings"][0])

    def test_advice_with_a_trace(self):
        db = self.recording("bodies-fast-lanes")
        self.assertEqual(
            {each["agreement"] for each in document("report", db)["kernels"]}, {"agree"}
        )
        expected = {
            "blend": "swap_dimensions",
            "cool": "struct_of_arrays",
            "energy": "warp_per_row",
        }
        for basis in ("sectors", "durations"):
            changes = document("advise", db)["changes"]
            self.assertEqual({each["kernel"]: each["kind"] for each in changes}, expected)
            self.assertEqual({each["predicted_from"] for each in changes}, {basis})
            for count in COUNTS:
                simulated.change(db, f"UPDATE launches SET {count} = NULL WHERE trace_id IS NULL")

    def test_check_passes_only_what_was_counted(self):
        statuses = {
            "pytorch-train-fast": 0,
            "graphs-fast": 2,
            "second-process-fast": 2,
            "fault-fast": 2,
        }
        for name, status in statuses.items():
            db = self.recording(name)
            done = run(SECTORLENS, "check", db, "--baseline", db, "--max-slowdown", "5%")
            self.assertEqual(done.returncode, status, name)


if __name__ == "__main__":
    unittest.main()

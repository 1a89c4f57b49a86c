"""The commands on recordings from a real GPU, which also pin the released formats."""

import unittest

import expected
import simulated
from support import RECORDING_NAMES, SECTORLENS, document, output, prose, rows, run

SOURCES = {"counters": "estimated", "lean": None, "exact": "counted", "lanes": "traced"}


class Compatibility(simulated.Case):
    def test_each_mode_reads_whole(self):
        for mode, source in SOURCES.items():
            db = self.recording(f"matrix_fill-{mode}")
            sql = (
                "SELECT mode, kernel, block_x, status, requests_source, store_requests, "
                "store_sectors FROM launch_summary ORDER BY seq"
            )
            self.assertEqual(
                [tuple(row.values()) for row in document("query", db, sql)],
                [
                    (mode, kernel, x, "measured", source, source and 524288, 4194304)
                    for kernel, x in (("store_by_cols", 8), ("store_by_rows", 4))
                ],
            )
            self.assertEqual(
                [kernel["store_sectors_per_warp"] for kernel in document("report", db)["kernels"]],
                [8, 8],
            )

    def test_todays_views_keep_every_released_column(self):
        sql = (
            "SELECT v.name, c.name FROM sqlite_schema v, pragma_table_info(v.name) c "
            "WHERE v.type = 'view'"
        )
        released = set(rows(self.recording("matrix_fill-counters"), sql))
        self.assertIn(("launch_summary", "store_sectors"), released)
        self.assertEqual(released - set(rows(self.database([]), sql)), set())

    def test_every_recording_reads_within_100_columns_and_is_left_alone(self):
        self.assertIn("pytorch-train", RECORDING_NAMES)
        for name in RECORDING_NAMES:
            db = self.recording(name)
            before = db.read_bytes()
            for verb in ("report", "explain"):
                lines = output(verb, db).splitlines()
                if lines[-1].startswith("  sectorlens record "):
                    lines.pop()  # a command to copy is never wrapped
                self.assertLessEqual(max(map(len, lines)), 100, (name, verb))
            self.assertEqual(db.read_bytes(), before)

    def test_all_merge_into_one(self):
        parts, merged = (
            [self.recording(name) for name in RECORDING_NAMES],
            self.folder / "merged.db",
        )
        output("merge", "-o", merged, *parts)
        sql = "SELECT count(*), total(store_sectors) FROM launch_summary"
        self.assertEqual(
            rows(merged, sql), [tuple(map(sum, zip(*(rows(db, sql)[0] for db in parts))))]
        )


class Answers(simulated.Case):
    def test_why_matrix_fill_is_not_four_sectors_a_warp(self):
        text = prose("report", self.recording("matrix_fill-counters"))
        for answer in (
            "One warp is threadIdx.x 0-7 by threadIdx.y 0-3",
            "1 store request (estimated), of 8 sectors each",
            "Sectors are not requests",
            "Only 51% of those sectors went on to L2, because L1 merged stores",
            "only 1 of its 4 sectors",
            "1.5 times what the SMs sent",
            "finish faster than the GPU can start them",
        ):
            self.assertIn(answer, text)
        self.assertNotIn("Pascal", text)

    def test_patterns_have_their_sectors_in_both_modes(self):
        db = self.recording("patterns")
        for mode in ("counters", "lanes"):
            found = dict(
                rows(db, "SELECT kernel, load_sectors FROM launch_summary WHERE mode = ?", mode)
            )
            self.assertEqual(
                {name: found[name] for name in expected.PATTERN_LOADS},
                {name: sectors for name, (_, sectors) in expected.PATTERN_LOADS.items()},
            )
        self.assertEqual(
            {kernel["agreement"] for kernel in document("report", db)["kernels"]}, {"agree"}
        )

    def test_patterns_have_their_causes_and_predictions(self):
        sites = document("explain", self.recording("patterns"))["sites"]
        self.assertEqual(expected.causes(sites), sorted(expected.PATTERN_CAUSES.items()))
        for kind, bad, fixed, space, op in expected.PATTERN_FIXES:
            self.assertEqual(
                expected.totals(sites, bad, space, op, kind),
                expected.totals(sites, fixed, space, op),
                (kind, bad),
            )

    def test_a_fix_is_predicted_and_then_guarded(self):
        before, after = self.recording("brighten-before"), self.recording("brighten-after")
        predicted = [
            site["fixes"][0]["predicted_sectors"] for site in document("explain", before)["sites"]
        ]
        self.assertEqual(
            predicted, [site["sectors"] for site in document("explain", after)["sites"]]
        )
        self.assertEqual(
            [
                run(SECTORLENS, "check", new, "--baseline", old).returncode
                for old, new in ((before, after), (after, before))
            ],
            [0, 1],
        )

    def test_a_long_loop_of_broadcasts(self):
        db = self.recording("long_loop")
        self.assertIn("A warp makes 100,000 load requests, of 1 sector each", prose("report", db))
        self.assertIn("<1% of those sectors", prose("report", db))
        self.assertEqual(
            {site["cause"] for site in document("explain", db)["sites"]}, {"broadcast"}
        )

    def test_a_kernel_that_uses_tma_does_not_look_perfect(self):
        [kernel] = document("report", self.recording("pytorch-matmul"))["kernels"]
        self.assertIsNone(kernel["efficiency"])
        self.assertIn("Blind spot: L2 supplied 2,636,984 sectors a launch", kernel["warnings"][0])

    def test_a_training_step_by_range(self):
        db = self.recording("pytorch-train")
        report = document("report", db, "--group-by", "nvtx")
        self.assertEqual(report["findings"], [])
        self.assertEqual(
            {kernel["nvtx_range"] for kernel in report["kernels"]}, {None, "forward", "optimizer"}
        )
        self.assertEqual(sum(kernel["launches"] for kernel in report["kernels"]), 626)

    def test_failures_open_the_report(self):
        answers = {
            "merge_sort-overrun": r"launch 11, merge_runs, thread \(191, 0, 0\) of block "
            r"\(6, 0, 0\) .* 4,710,400 bytes past the end of allocation 2 .* merge_sort.cu:21",
            "stencil-truncated": r"100 launches of smooth .* never ran, because grid.x is 0. "
            r"Integer division",
            "texture_lut-trap": r"launch 1, read_table, faulted on a trap",
            "texture_lut-careless": r"cudaFree failed .* kernel in flight",
        }
        for name, answer in answers.items():
            self.assertRegex(
                prose("report", self.recording(name)).partition("Kernels, worst first")[0], answer
            )


if __name__ == "__main__":
    unittest.main()

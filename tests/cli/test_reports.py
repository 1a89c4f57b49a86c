"""`report`, on simulated kernels."""

import unittest

import simulated
from simulated import BOTH, Kernel, Site, copy
from support import document, prose, rows, table

WARPS = 24  # of `copy`


class Reports(simulated.Case):
    def test_figures_agree_in_json_csv_and_sql(self):
        db = self.database([copy(stride=2)] * 3, "counters")
        [kernel], [row] = document("report", db)["kernels"], table("report", db)
        [view] = document("query", db, "SELECT * FROM kernel_summary")
        for name, value in dict(
            launches=3,
            warps=3 * WARPS,
            load_sectors=24 * WARPS,
            load_sectors_per_request=8,
            l2_write_sectors_per_warp=4,
        ).items():
            self.assertEqual((kernel[name], float(row[name]), view[name]), (value,) * 3, name)
        self.assertEqual(
            (
                kernel["dram_read_sectors"],
                row["dram_read_sectors"],
                view["dram_read_sectors"],
                kernel["efficiency"],
            ),
            (None, "", None, None),
        )

    def test_an_impossible_ratio_is_never_given(self):
        for requests in (0, 1, 100000):
            db = self.database([copy()], "counters")
            simulated.change(db, "UPDATE launches SET load_requests = ?", requests)
            self.assertIsNone(document("report", db)["kernels"][0]["load_sectors_per_request"])
            self.assertEqual(
                rows(db, "SELECT load_sectors_per_request FROM kernel_summary"), [(None,)]
            )
            self.assertIn("does not fit the sectors", prose("report", db))

    def test_write_backs_of_earlier_work_are_not_given_per_request(self):
        db = self.database([copy()], "counters")
        simulated.change(db, "UPDATE launches SET dram_write_sectors = 100000")
        [kernel] = document("report", db)["kernels"]
        self.assertEqual(
            (
                kernel["l2_write_sectors_per_request"],
                kernel["dram_write_sectors"],
                kernel["dram_write_sectors_per_request"],
            ),
            (4, 100000, None),
        )
        self.assertRegex(prose("report", db), "DRAM 100,000 - .* from earlier work")

    def test_waste_is_shown_for_each_space(self):
        sites = [Site(lambda t: 4 * t.gx), Site(lambda t: 128 * t.x, space="shared", line=11)]
        db = self.database([Kernel("tile", sites)])
        self.assertIn(
            "96 global sectors, none wasted; 768 shared wavefronts, 97% wasted", prose("report", db)
        )
        [kernel] = document("report", db)["kernels"]
        self.assertEqual(
            (
                kernel["shared_wavefronts"],
                kernel["ideal_shared_wavefronts"],
                kernel["local_sectors"],
            ),
            (768, 24, 0),
        )

    def test_lean_has_sectors_and_no_requests(self):
        [kernel] = document("report", self.database([copy()], "lean"))["kernels"]
        self.assertEqual(
            (
                kernel["load_sectors_per_warp"],
                kernel["load_requests"],
                kernel["load_sectors_per_request"],
            ),
            (4, None, None),
        )

    def test_each_launch_is_listed(self):
        db = self.database(
            [copy("a"), copy("b", outcome=("skipped", "kernel_filter", None)), copy("a", 8)],
            "counters",
        )
        self.assertEqual(
            [(row["seq"], row["load_sectors"]) for row in table("report", db, "--launches")],
            [("1", "96"), ("2", ""), ("3", "768")],
        )
        self.assertEqual(
            [row["seq"] for row in document("report", db, "--launches", "-k", "a")["launches"]],
            [1, 3],
        )
        self.assertIn("2 b 128 skipped: kernel_filter", prose("report", db, "--launches"))

    def test_modes_are_joined_only_where_they_launched_the_same(self):
        runs = {
            "counters": [copy("same"), copy("other_data"), copy("other_count")],
            "lanes": [copy("same"), copy("other_data", 2), *[copy("other_count")] * 2],
        }
        report = document("report", self.database(runs, *BOTH))
        self.assertEqual(
            {kernel["kernel"]: kernel["agreement"] for kernel in report["kernels"]},
            {"same": "agree", "other_data": "disagree", "other_count": "different_launches"},
        )
        self.assertEqual(
            [finding["kind"] for finding in report["findings"]],
            ["different_launches", "sectors_differ"],
        )

    def test_blind_spots(self):
        self.assertNotIn(
            "Blind spot",
            prose("explain", self.database([Kernel("fill", [Site(lambda t: 4 * t.gx, "store")])])),
        )
        self.assertIn(
            "Blind spot: no global load was traced",
            prose("explain", self.database([Kernel("bulk", [])])),
        )
        db = self.database([copy()], *BOTH)
        self.assertNotIn("Blind spot", prose("report", db))
        simulated.change(db, "UPDATE launches SET l2_read_sectors = 5000 WHERE trace_id IS NULL")
        self.assertIn(
            "L2 supplied 5,000 sectors a launch, where L1 counted 96",
            prose("report", db),
        )

    def test_tma_is_named_only_where_it_is_used(self):
        db = self.database([copy()], *BOTH)
        simulated.change(db, "UPDATE launches SET l2_read_sectors = 5000 WHERE trace_id IS NULL")
        simulated.change(
            db,
            "INSERT OR REPLACE INTO traces (id, uses_tensor_maps) SELECT trace_id, 0 FROM launches "
            "WHERE trace_id",
        )
        self.assertIn("Blind spot", prose("report", db))
        self.assertNotIn("TMA", prose("report", db) + prose("advise", db))
        simulated.change(db, "UPDATE traces SET uses_tensor_maps = 1, child_grids = 2")
        self.assertRegex(
            prose("report", db), "copies with tensor-map TMA.* up to 2 grids from the device"
        )
        self.assertRegex(prose("advise", db), "Not judged 100% .* TMA")

    def test_the_doubled_sectors_of_cp_async_are_its_own(self):
        db = self.database([copy()], *BOTH)
        simulated.change(db, "UPDATE sites SET instruction = 'async' WHERE op = 'load'")
        simulated.change(
            db,
            "UPDATE launches SET load_sectors = 192, l2_read_sectors = 384 WHERE trace_id IS NULL",
        )
        text = prose("report", db) + prose("explain", db)
        self.assertNotRegex(text, "TMA|texture|Blind spot|other data")
        self.assertRegex(text, r"L1 192 .* L2 384 .*\(384 against 192 a launch\): a cp.async")

    def test_findings_come_first(self):
        never = copy("smooth", grid=(0, 1, 1), outcome=("rejected", "empty_grid", "grid.x is 0"))
        db = self.database(
            [copy(), *[never] * 100, copy(outcome=("skipped", "per_shape_limit", None))],
            "counters",
            finished=False,
        )
        self.assertRegex(
            prose("report", db),
            "100 launches of smooth .* never ran, because grid.x is 0. Integer division"
            ".*did not end cleanly.*rests on a sample.*Kernels, worst first",
        )

    def test_a_launch_near_the_watchdog(self):
        db = self.database([copy(duration=1_500_000_000)], "counters")
        self.assertEqual(document("report", db)["findings"], [])
        simulated.change(db, "UPDATE devices SET watchdog = 1")
        self.assertEqual(
            [finding["kind"] for finding in document("report", db)["findings"]], ["watchdog"]
        )

    def test_an_empty_recording_says_why(self):
        self.assertIn("was not seen to launch", prose("report", self.database([])))
        self.assertIn(
            "never started CUDA",
            prose("explain", simulated.write(self.folder / "none.db", [], modes=())),
        )


if __name__ == "__main__":
    unittest.main()

"""`diff` and `check`, on simulated kernels."""

import contextlib
import dataclasses
import shutil
import sqlite3
import unittest

import gallery
import simulated
from simulated import BOTH, Kernel, Site, copy
from support import SECTORLENS, document, output, prose, run

PASSES, FAILS, CANNOT_JUDGE = range(3)


class Diff(simulated.Case):
    def test_each_kind_of_change(self):
        for mode in ("lean", "counters", "lanes"):
            old = self.database(
                [copy("worse"), copy("better", 8), copy("same", 2), copy("removed")], mode
            )
            new = self.database(
                [copy("added"), copy("same", 2, duration=1), copy("better"), copy("worse", 2)], mode
            )
            self.assertEqual(
                [
                    (kernel["kernel"], kernel["change"])
                    for kernel in document("diff", old, new)["kernels"]
                ],
                [(change, change) for change in ("worse", "better", "same", "added", "removed")],
            )

    def test_lines_are_followed_when_they_move(self):
        first, second = (
            Site(lambda t: 4 * t.gx, source="a = x[i];", line=5),
            Site(lambda t: 8 * t.gx, array=1, source="b = y[2 * i];", line=6),
        )
        edited = [
            Site(lambda t: 4 * t.gx, array=1, source="b = y[i];", line=20),
            dataclasses.replace(first, source="a  =  x[i];", line=21),
        ]
        db = self.database([Kernel("k", [first, second])])
        simulated.write(db, [Kernel("k", edited)])
        [kernel] = document("diff", db)["kernels"]
        self.assertEqual(
            sorted(
                (line["old"]["line"], line["new"]["line"], line["change"])
                for line in kernel["lines"]
            ),
            [(5, 21, "same"), (6, 20, "better")],
        )
        self.assertIn(
            "kernels.cu:6 -> kernels.cu:20 4-byte load: 192 -> 96 sectors a launch, efficiency 50% "
            "-> 100%",
            prose("diff", db),
        )

    def test_a_new_block_or_template_argument_is_the_same_kernel(self):
        old, new = (
            self.database([copy("k<1>", 2)]),
            self.database([copy("k<2>", block=(256, 1, 1), grid=(3, 1, 1))]),
        )
        self.assertEqual(
            [kernel["change"] for kernel in document("diff", old, new)["kernels"]], ["better"]
        )

    def test_a_larger_problem_is_no_regression(self):
        for mode, change in (("lanes", "same"), ("counters", "same"), ("lean", "unjudged")):
            old, new = self.database([copy()], mode), self.database([copy(grid=(12, 1, 1))], mode)
            self.assertEqual(
                [kernel["change"] for kernel in document("diff", old, new)["kernels"]], [change]
            )

    def test_it_opens_with_the_whole_program(self):
        old, new = self.database([copy()], "counters"), self.database([copy()] * 10, "counters")
        self.assertRegex(
            prose("diff", old, new),
            r"^GPU time 100 µs -> 1 ms \(10x slower\) Launches 1 -> 10 L1 sectors 192 -> 1,920 "
            r"worse copy",
        )
        self.assertEqual(
            [document("diff", old, new)[side]["launches"] for side in ("old", "new")], [1, 10]
        )

    def test_times_of_kernels_whose_traffic_is_the_same(self):
        old = self.database([copy("steady"), copy("drags")], "counters")
        new = self.database([copy("steady"), copy("drags", duration=400_000)], "counters")
        self.assertIn(
            "slower drags block 128 median time 100 µs -> 400 µs (4x slower)",
            prose("diff", old, new),
        )
        self.assertNotIn("steady", prose("diff", old, new))
        self.assertIn(
            "same steady block 128 median time 100 µs", prose("diff", old, new, "-k", "steady")
        )
        simulated.change(new, "UPDATE devices SET name = 'Other'")
        self.assertIn("The GPUs differ (Simulated -> Other)", prose("diff", old, new))

    def test_work_in_fewer_launches_is_not_slower(self):
        old = self.database([copy(stride=2)] * 10, *BOTH)
        new = self.database([copy(grid=(60, 1, 1), duration=300_000)], *BOTH)
        self.assertIn("better copy", prose("diff", old, new))
        self.assertNotRegex(prose("diff", old, new), "slower|speed-up")

    def test_it_warns_of_launches_that_one_side_lacks(self):
        old = self.database([copy(), copy("last")], *BOTH)
        self.assertEqual(document("diff", old, old)["warnings"], [])
        crashed = self.database([copy()], *BOTH, finished=False)
        self.assertRegex(prose("diff", old, crashed), "New recording: .* did not end cleanly")
        self.assertIn("matches -k absent", prose("diff", old, old, "-k", "absent"))
        left_out = copy("last", outcome=("skipped", "kernel_filter", None))
        self.assertRegex(
            prose("diff", old, self.database([copy(), left_out], *BOTH)),
            "^GPU time 200 µs -> 100 µs Launches .* the totals do not compare",
        )

    def test_no_real_fix_is_worse_and_no_way_back_better(self):
        sides = []
        for side in ("slow", "fixed"):
            sides.append(self.recording("gallery").rename(self.folder / f"{side}.db"))
            with contextlib.closing(sqlite3.connect(sides[-1])) as db, db:
                db.executemany(
                    "UPDATE kernels SET name = ?1, base_name = ?1 WHERE base_name = ?2",
                    [(f"pair_{pair['pair']}", pair[side]) for pair in gallery.pairs()],
                )
        forth, back = (
            output("diff", *dbs, "-k", "regex:^pair_").splitlines()[-1]
            for dbs in (sides, sides[::-1])
        )
        self.assertRegex(forth, r"^Kernels: 0 worse, (9\d|1\d\d) better")
        self.assertRegex(back, r"^Kernels: (9\d|1\d\d) worse, 0 better")

    def test_one_sector_is_singular(self):
        old, new = (
            self.database([Kernel("k", [Site(address)], block=(32, 1, 1), grid=(1, 1, 1))])
            for address in (lambda t: 4 * t.x, lambda t: 0)
        )
        self.assertIn("4 -> 1 sector a launch", prose("diff", old, new))
        self.assertIn("1 L1 sector ", prose(*"model --block 32 --stride 0 --grid 1".split()))


class Check(simulated.Case):
    def check(self, status, *arguments):
        done = run(SECTORLENS, "check", *arguments)
        self.assertEqual((done.returncode, done.stderr), (status, ""), done.stdout)
        return " ".join(done.stdout.split())

    def test_efficiency(self):
        db = self.database([copy("good"), copy("half", 3)])
        for least in ("0.5", "50%", " 0,5 ", "50 %"):
            self.check(PASSES, db, "--min-efficiency", least)
        self.assertRegex(
            self.check(FAILS, db, "--min-efficiency", 0.51),
            "half .* 50% is below 51%; the worst line is kernels.cu:10",
        )
        self.check(PASSES, db, "--min-efficiency", 1, "-k", "good")

    def test_shared_efficiency(self):
        db = self.database([Kernel("tile", [Site(lambda t: 8 * t.x, space="shared")])])
        self.check(PASSES, db, "--min-shared-efficiency", 0.5)
        self.check(FAILS, db, "--min-shared-efficiency", 0.6)

    def test_sectors_per_request(self):
        db = self.database([copy(stride=2)], "counters")
        self.check(PASSES, db, "--max-sectors-per-request", 8)
        self.check(FAILS, db, "--max-sectors-per-request", 7.9)
        self.check(CANNOT_JUDGE, db, "--min-efficiency", 0.1)
        self.check(CANNOT_JUDGE, self.database([copy()], "lean"), "--max-sectors-per-request", 32)

    def test_baseline(self):
        good, bad = self.database([copy()]), self.database([copy(stride=2)])
        self.check(PASSES, good, "--baseline", bad)
        self.check(FAILS, bad, "--baseline", good)
        self.check(PASSES, bad, "--baseline", good, "--tolerance", "60%")
        self.check(CANNOT_JUDGE, self.database([copy("renamed")]), "--baseline", good)

    def test_counters_see_other_spaces_at_l2(self):
        good, spills = self.database([copy()], "counters"), self.database([copy()], "counters")
        simulated.change(spills, "UPDATE launches SET l2_write_sectors = 16 * l2_write_sectors")
        self.assertIn(
            "L2 sectors beyond global loads and stores",
            self.check(FAILS, spills, "--baseline", good),
        )

    def test_a_tile_may_trade_sectors_for_some_wavefronts(self):
        for trips, status in ((1, PASSES), (3, FAILS)):
            tiled = copy()
            tiled.sites.append(Site(lambda t: 128 * t.x, space="shared", trips=trips, line=12))
            self.check(
                status, self.database([tiled]), "--baseline", self.database([copy(stride=32)])
            )

    def test_exact_mode_judges_every_space_and_atomics(self):
        good, bad = self.recording("matrix_fill-exact"), self.folder / "bad.db"
        for counter, figure in (
            ("local_op_st", "local sectors"),
            ("shared_op_ld", "shared wavefronts"),
            ("global_op_red", "atomics' sectors"),
        ):
            shutil.copy(good, bad)
            simulated.change(
                bad,
                "UPDATE launch_values SET value = 2000000 WHERE position IN "
                "(SELECT position FROM device_metrics WHERE instr(name, ?))",
                counter,
            )
            self.assertIn(
                f"{figure} a launch 0 -> 2,000,000", self.check(FAILS, bad, "--baseline", good)
            )
            self.check(PASSES, good, "--baseline", bad)

    def test_time_is_judged_only_on_request(self):
        old, new = (
            self.database([copy()] * 5, "counters"),
            self.database([copy(duration=130_000)] * 5, "counters"),
        )
        self.check(PASSES, new, "--baseline", old)
        self.check(PASSES, new, "--baseline", old, "--max-slowdown", "30%")
        self.check(PASSES, new, "--baseline", old, "--max-slowdown", "150%")
        self.assertIn(
            "100 µs -> 130 µs (1.3x slower)",
            self.check(FAILS, new, "--baseline", old, "--max-slowdown", "10%"),
        )
        self.check(
            CANNOT_JUDGE, self.database([copy()] * 5), "--baseline", old, "--max-slowdown", "10%"
        )
        simulated.change(new, "UPDATE devices SET name = 'Other'")
        self.check(CANNOT_JUDGE, new, "--baseline", old, "--max-slowdown", "10%")

    def test_nothing_measured_never_passes(self):
        good = self.database([copy()])
        filtered = copy(outcome=("skipped", "kernel_filter", None))
        for db, flags in (
            (self.database([]), []),
            (self.database([filtered]), []),
            (self.database([Kernel("copy", [])]), []),
            (good, ["-k", "absent"]),
        ):
            self.check(CANNOT_JUDGE, db, "--min-efficiency", 0, *flags)
        for db in (self.database([]), self.database([filtered])):
            for rule in (
                ["--baseline", good],
                ["--baseline", db],
                ["--max-sectors-per-request", 32],
                ["--min-shared-efficiency", 0],
            ):
                self.check(CANNOT_JUDGE, db, *rule)

    def test_gaps_raise_doubt_unless_they_were_asked_for(self):
        for outcome, status in (
            (("skipped", "per_shape_limit", None), PASSES),
            (("skipped", "counters_busy", None), CANNOT_JUDGE),
            (("lost", "table_full", None), CANNOT_JUDGE),
            (("rejected", "empty_grid", "grid.x is 0"), CANNOT_JUDGE),
        ):
            self.check(
                status, self.database([copy(), copy(outcome=outcome)]), "--min-efficiency", 1
            )
        self.check(CANNOT_JUDGE, self.database([copy()], finished=False), "--min-efficiency", 1)


if __name__ == "__main__":
    unittest.main()

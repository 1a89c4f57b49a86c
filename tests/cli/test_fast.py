"""Reading what fast mode records: durations with some counts, transfers and joint traffic."""

import unittest

import simulated
from simulated import Kernel, Site, add_to_fast_run, copy
from support import SECTORLENS, document, output, prose, rows, run, table

WARPS = 24  # of a simulated launch
SECTORS = 4 * WARPS  # of its contiguous access
JOINT = {
    "start_ns": 0,
    "duration_ns": 150_000,
    "load_sectors": 5000,
    "l1_other_sectors": 700,
    "l2_read_sectors": 4000,
    "l2_write_sectors": 600,
    "dram_read_sectors": 3000,
    "dram_write_sectors": 500,
}


def transfer(direction, size, duration, start):
    return {
        "kind": "copy" if direction else "memset",
        "direction": direction,
        "bytes": size,
        "duration_ns": duration,
        "start_ns": start * 10**10,
    }


TRANSFERS = [
    transfer("host_to_device", 4_000_000, 100_000, 1),
    transfer(None, 1_000_000, 2_000, 2),
    transfer("host_to_device", 8_000_000, 200_000, 3),
    transfer("device_to_host", 500_000, 50_000, 4),
]


def scatter(stride, **more):
    return Kernel(
        "copy",
        [Site(lambda t: 4 * t.gx), Site(lambda t: 4 * stride * t.gx, "store", array=1)],
        **more,
    )


def by_name(db, *more):
    return {kernel["kernel"]: kernel for kernel in document("report", db, *more)["kernels"]}


class Case(simulated.Case):
    def mixed(self, *modes):
        """`copy` runs twice alone, and once for 100 µs of which half are beside `beside`."""
        together = [copy(joint=1, start=0), copy("beside", joint=1, start=50_000)]
        db = self.database([*together, copy(), copy()], "fast", *modes)
        add_to_fast_run(db, "joint_traffic", JOINT)
        return add_to_fast_run(db, "transfers", *TRANSFERS)


class Reports(Case):
    def test_figures_divide_by_the_launches_that_have_them(self):
        db = self.mixed()
        kernels = by_name(db)
        expected = {
            "measured_launches": 3,
            "timed_launches": 3,
            "counted_launches": 2,
            "duration_ns": 300_000,
            "load_sectors": 2 * SECTORS,
            "load_sectors_per_warp": 4,
            "l1_other_sectors_per_warp": 4,
            "l2_write_sectors_per_warp": 4,
            "store_sectors": None,
            "load_requests": None,
        }
        self.assertEqual({name: kernels["copy"][name] for name in expected}, expected)
        self.assertEqual(kernels["beside"]["gpu_time_ns"], 100_000)
        self.assertIsNone(kernels["beside"]["load_sectors"])
        self.assertEqual(
            rows(db, "SELECT kernel, l2_write_sectors_per_warp FROM kernel_summary ORDER BY 1"),
            [("beside", None), ("copy", 4)],
        )
        self.assertIn("The counts are those of 2 launches; the other has only", prose("report", db))

    def test_the_table_has_sectors_in_place_of_requests(self):
        for counts, heading in (("other", "other L1"), ("stores", "L1 store")):
            kernels = [copy(name, 8, counts=counts) for name in "abc"]
            text = prose("report", self.database(kernels, "fast"))
            self.assertIn(f"L1 load {heading} L2", text)
            self.assertRegex(
                text, f" a 128 1 100 µs 33% .*? {8 * SECTORS} {SECTORS} {9 * SECTORS} "
            )
            self.assertNotIn("request", text)

    def test_other_sectors_are_a_metric(self):
        db = self.database([copy()], "fast")
        simulated.change(
            db, "INSERT INTO device_metrics VALUES (1, 0, 0, 'm', ?, 0)", "l1_other_sectors"
        )
        self.assertEqual(rows(db, "SELECT value FROM launch_metric"), [(SECTORS,)])

    def test_joint_traffic_stands_once(self):
        db = self.mixed()
        report = document("report", db)
        [finding] = report["findings"]
        self.assertEqual((finding["kind"], finding["launches"]), ("joint", 2))
        stored = {name: value for name, value in JOINT.items() if name != "start_ns"}
        self.assertEqual(report["joint_traffic"], {"stretches": 1, "store_sectors": None, **stored})
        self.assertEqual(prose("report", db, "--verbose").count("L1 loads 5k"), 1)
        totals = document("diff", db, db)["new"]
        self.assertEqual(totals["load_sectors"], 2 * SECTORS + 5000)
        self.assertEqual(totals["dram_sectors"], 4 * SECTORS + 3500)
        self.assertIsNone(document("diff", db, db, "-k", "copy")["new"]["load_sectors"])

    def test_without_counters_there_are_times_and_no_zeros(self):
        db = self.database([copy(counts=None), copy(counts=None, duration=300_000)], "fast")
        report = document("report", db)
        [kernel] = report["kernels"]
        self.assertEqual((report["gpu_time_ns"], kernel["median_duration_ns"]), (400_000, 200_000))
        self.assertEqual({value for name, value in kernel.items() if "sectors" in name}, {None})
        self.assertIsNone(kernel["limiter"])
        self.assertEqual([finding["kind"] for finding in report["findings"]], ["uncounted"])
        self.assertIn("sectorlens record --mode fast,lanes -k copy", output("explain", db))

    def test_lost_launches_add_their_true_time(self):
        kernels = [copy(), copy(outcome=("lost", "sample_gap", None), duration=300_000)]
        db = self.database(kernels, "fast")
        self.assertIn("GPU time 400 µs in 2 launches.", prose("report", db))
        self.assertEqual(by_name(db)["copy"]["median_duration_ns"], 200_000)
        self.assertEqual(by_name(db)["copy"]["load_sectors_per_warp"], 4)
        self.assertEqual(rows(db, "SELECT max(duration_ns) FROM kernel_summary"), [(100_000,)])

        spoiled = copy(outcome=("lost", "other_process", None), is_timed=False)
        text = prose("report", self.database([copy(), spoiled], "fast"))
        self.assertIn("GPU time about 200 µs in 2 launches.", text)

    def test_the_list_of_launches(self):
        db = self.mixed()
        text = prose("report", db, "--launches")
        self.assertIn(
            "2 beside 128 100 µs in joint traffic 1 3 copy 128 100 µs 96 96 192 192", text
        )
        self.assertEqual(
            [(row["joint"], row["l1_other_sectors"]) for row in table("report", db, "--launches")],
            [("1", ""), ("1", ""), ("", "96"), ("", "96")],
        )

    def test_a_trace_is_checked_against_the_loads(self):
        self.assertEqual(by_name(self.mixed("lanes"))["copy"]["agreement"], "agree")
        db = self.database({"fast": [copy(stride=2)], "lanes": [copy()]}, "fast", "lanes")
        self.assertIn(
            "L1 load sectors differ in 1 of 1 launch (96 against 192", prose("report", db)
        )
        text = prose("explain", self.database([scatter(8)], "fast", "lanes"))
        self.assertIn("stores: of 768 traced sectors a launch, L2 saw 768", text)

    def test_beside_counters_it_gives_the_times(self):
        graph = copy("graph", duration=900_000, kind="graph")
        node = copy("node", joint=1, kind="graph_node")
        runs = {"counters": [copy(duration=107_000), graph], "fast": [copy(), node, node]}
        db = add_to_fast_run(self.database(runs, "counters", "fast"), "joint_traffic", JOINT)
        simulated.change(
            db, "UPDATE shapes SET grid_x = NULL WHERE kernel_id = ?", simulated.key("graph")
        )
        kernel = by_name(db)["copy"]
        self.assertEqual(
            (kernel["median_duration_ns"], kernel["store_sectors_per_request"]), (100_000, 4)
        )
        self.assertIn("GPU time 300 µs in 3 launches.", prose("report", db))
        self.assertEqual(document("diff", db, db)["new"]["load_sectors"], 2 * SECTORS)


class Transfers(Case):
    def test_by_kind_and_direction(self):
        db = self.mixed()
        report = document("report", db)
        self.assertEqual(
            [tuple(each.values()) for each in report["transfers"]],
            [
                ("copy", "host_to_device", 2, 12_000_000, 300_000, 40),
                ("copy", "device_to_host", 1, 500_000, 50_000, 10),
                ("memset", None, 1, 1_000_000, 2_000, 500),
            ],
        )
        self.assertEqual((report["gpu_time_ns"], report["transfer_time_ns"]), (400_000, 352_000))
        text = prose("report", db)
        self.assertIn("GPU time 400 µs in 4 launches, plus 352 µs in 4 transfers.", text)
        self.assertIn("Host to device 2 12 MB 300 µs 40", text)

    def test_none_is_not_unknown(self):
        self.assertEqual(document("report", self.database([copy()], "fast"))["transfers"], [])
        self.assertIsNone(document("report", self.database([copy()], "lean"))["transfers"])
        self.assertIsNone(document("report", self.mixed(), "-k", "copy")["transfer_time_ns"])

    def test_overlap_is_not_busy_time(self):
        db = self.mixed()
        self.assertEqual(document("report", db)["busy_time_ns"], 702_000)
        for verb in ("report", "advise"):
            self.assertIn("add up to 752 µs, and the GPU was busy for 702 µs", prose(verb, db))
        simulated.change(db, "UPDATE launches SET device = 1 WHERE start_ns = 0")
        self.assertEqual(document("report", db)["busy_time_ns"], 752_000)
        self.assertNotIn("overlapped", prose("report", db))

    def test_diff(self):
        old, new = (
            add_to_fast_run(self.database([copy()], "fast"), "transfers", *transfers)
            for transfers in (TRANSFERS[:3], TRANSFERS[2:])
        )
        text = prose("diff", old, new)
        self.assertIn("Host to device 300 µs -> 200 µs; count 2 -> 1; 12 MB -> 8 MB; 40 GB/s", text)
        self.assertIn("Device to host 0 ns -> 50 µs; count 0 -> 1", text)
        self.assertIn("GPU busy, in all 402 µs -> 350 µs", text)
        self.assertIn("Memsets - -> 2 µs", prose("diff", self.database([copy()], "lean"), old))

    def test_merge_carries_them(self):
        first, second, merged = self.mixed(), self.mixed(), self.folder / "all.db"
        output("merge", "--join", "-o", merged, self.database([copy()]), first, second, first)
        for view, count in (("transfer_summary", len(TRANSFERS)), ("joint_summary", 1)):
            by_run = f"SELECT run_id, count(*) FROM {view} GROUP BY 1"
            self.assertEqual(rows(merged, by_run), [(2, count), (3, count)])
        report = document("report", merged)
        self.assertEqual(report["busy_time_ns"], 2 * 702_000)
        self.assertEqual(report["joint_traffic"]["load_sectors"], 10_000)


class Comparing(Case):
    def check(self, old, new, *more):
        return run(SECTORLENS, "check", new, "--baseline", old, *more).returncode

    def test_stores_are_judged_in_either_form(self):
        for counts in ("other", "stores"):
            good, bad = (self.database([scatter(n, counts=counts)], "fast") for n in (1, 8))
            self.assertEqual([self.check(good, good), self.check(good, bad)], [0, 1])
            self.assertEqual(document("diff", bad, good)["kernels"][0]["change"], "better")

    def test_no_gate_passes_without_its_figure(self):
        counted, fast = (self.database([copy()], mode) for mode in ("counters", "fast"))
        timed = self.database([copy(counts=None)], "fast")
        partly = self.database([copy(), copy(joint=1)], "fast")
        for old, new in ((counted, fast), (fast, timed), (timed, timed), (partly, partly)):
            self.assertEqual(self.check(old, new), 2)
        beside = self.database(
            {"fast": [copy("a", counts=None)], "lanes": [copy()]}, "fast", "lanes"
        )
        for db in (fast, timed, beside):
            self.assertEqual(
                run(SECTORLENS, "check", db, "--max-sectors-per-request", 32).returncode, 2
            )
        self.assertEqual(run(SECTORLENS, "check", fast, "--min-efficiency", 0.1).returncode, 2)

    def test_durations_and_a_trace_guard_both(self):
        old, slow = (
            self.database([copy(counts=None, duration=ns)], "fast", "lanes")
            for ns in (100_000, 150_000)
        )
        self.assertEqual(self.check(old, old, "--max-slowdown", "10%"), 0)
        self.assertEqual(self.check(old, slow, "--max-slowdown", "10%"), 1)

    def test_a_kernel_that_was_filtered_out_is_not_judged(self):
        old, new = (
            self.database(
                [copy(), copy("b", outcome=("skipped", "kernel_filter", None), duration=ns)], "fast"
            )
            for ns in (100_000, 900_000)
        )
        self.assertEqual(self.check(old, new, "--max-slowdown", "10%"), 0)

    def test_durations_alone_say_slower_and_faster(self):
        old, new = (
            self.database([copy("a", counts=None, duration=ns), copy("b", counts=None)], "fast")
            for ns in (100_000, 200_000)
        )
        text = prose("diff", old, new)
        self.assertIn("slower a block 128 median time 100 µs -> 200 µs (2x slower) Kernels:", text)
        self.assertIn("1 slower, 0 faster, 1 same.", text)


if __name__ == "__main__":
    unittest.main()

"""Launch calls, streams, graphs, filters and failures, in every mode."""

import json
import shutil
import signal
import unittest

import harness
from harness import program, result, workload
from support import SECTORLENS, document, prose, rows

ALL_MODES = ["lean", *harness.MODES]
OUTCOMES = "SELECT status, reason FROM launch_summary ORDER BY launch_id"


def scenario(*names):
    return program("scenarios", *names)


CALLS = scenario("launch_calls", "streams", "forks")
PER_THREAD = program("scenarios_per_thread", "launch_calls", "streams")
CHILDREN = ["sh", "-c", '"$0" one; "$0" one', *scenario()]
FAULT = harness.faulting(scenario("fault"))
OVERRUN = harness.faulting(workload("merge_sort", "--overrun"))
TRAP = harness.faulting(workload("texture_lut", "--trap"))
FAILURES = [
    scenario("rejected"),
    scenario("killed"),
    program("turing_only"),
    workload("stencil", "--3d", "--truncate-grid"),
    workload("texture_lut", "--no-sync", "--bad-free"),
]


def setUpModule():
    others = [
        scenario(name)
        for name in ("graphs", "filters", "peer", "alternate", "unflushed", "effects")
    ]
    harness.run_together(
        [
            *FAILURES,
            CALLS,
            PER_THREAD,
            CHILDREN,
            program("driver_api"),
            scenario("memory_kinds", "stray"),
            *others,
        ]
    )


def blocks_measured(db):
    """The grids of the measured launches of `touch`, each of which must have its own count."""
    found = rows(
        db,
        "SELECT grid_x, store_sectors FROM launch_summary WHERE status = 'measured' AND "
        "kernel IN ('touch', 'renamed') ORDER BY launch_id",
    )
    assert all(sectors == 8 * blocks for blocks, sectors in found), found
    return [blocks for blocks, _ in found]


class Launches(harness.GpuTest):
    def test_every_call_stream_thread_reset_and_fork(self):
        def check(_, db):
            found = blocks_measured(db)
            self.assertEqual(
                (found[:5], sorted(found[5:29]), found[29:]),
                ([1, 2, 3, 4, 5], list(range(1, 25)), [1, 2]),
            )
            self.assertEqual(
                rows(db, "SELECT count(DISTINCT stream) >= 9 FROM launch_summary"), [(1,)]
            )
            self.assertEqual(rows(db, "SELECT finished FROM run_summary"), [(1,)])

        self.each_mode(CALLS, check, ALL_MODES)

    def test_resources_and_device(self):
        def check(_, db):
            [(registers, shared)] = rows(
                db, "SELECT DISTINCT registers, shared_bytes FROM launches"
            )
            self.assertEqual((0 < registers <= 32, shared), (True, 0))
            [limits] = rows(
                db,
                "SELECT sm_clock_khz, memory_clock_khz, memory_bus_bits, threads_per_sm "
                "FROM devices",
            )
            self.assertGreater(min(limits), 0)

        self.each_mode(CALLS, check)

    def test_per_thread_streams_and_shared_cudart(self):
        self.each_mode(PER_THREAD, lambda _, db: self.assertEqual(len(blocks_measured(db)), 29))

    def test_driver_api_with_two_contexts(self):
        def check(_, db):
            self.assertEqual(blocks_measured(db), [1, 2, 3, 4])
            self.assertEqual(
                rows(db, "SELECT kernel FROM launch_summary WHERE seq = 2"), [("renamed",)]
            )

        self.each_mode(program("driver_api"), check)

    def test_graphs(self):
        nodes = {"lanes": [1, 7, 2, 3, 4, 2, 3, 4, 5, 6, 8], "exact": [1, 2, 3, 4, 2, 3, 4, 8]}
        totals = {"lanes": [], "exact": [(88,)]}

        def check(mode, db):
            self.assertEqual(blocks_measured(db), nodes.get(mode, [1, 8]))
            self.assertEqual(
                rows(db, "SELECT store_sectors FROM launch_summary WHERE kind = 'graph'"),
                totals.get(mode, [(72,), (72,), (88,)]),
            )
            self.assertEqual(
                rows(db, "SELECT reason FROM launch_summary WHERE grid_x = 7"),
                [(None if mode == "lanes" else "capture_active",)],
            )

        self.each_mode(scenario("graphs"), check, ALL_MODES)

    def test_replay_repeats_no_effect(self):
        self.assertIn("pinned 64, managed 64, device 64", result("plain", scenario("effects")).out)
        self.each_mode(
            scenario("effects"),
            lambda _, db: self.assertEqual(set(rows(db, OUTCOMES)), {("measured", None)}),
        )
        self.unchanged(
            "counters", workload("texture_lut"), "--metrics", "gld_efficiency,global_load_requests"
        )

    def test_kernels_that_wait_for_others_are_skipped(self):
        outcomes = [
            ("measured", None),
            ("skipped", "peer_kernel"),
            ("skipped", "peer_kernel_running"),
            ("measured", None),
        ]
        self.each_mode(
            scenario("peer"), lambda _, db: self.assertEqual(rows(db, OUTCOMES), outcomes)
        )

    def test_children_share_a_recording(self):
        def check(_, db):
            self.assertEqual(blocks_measured(db), [1, 1])
            self.assertEqual(
                rows(
                    db, "SELECT count(DISTINCT pid), count(DISTINCT recording_id) FROM run_summary"
                ),
                [(2, 1)],
            )

        self.each_mode(CHILDREN, check, ["preload", "lanes"])

    @unittest.skipUnless(
        shutil.which("mpirun") or any(harness.RESULTS.glob("mpirun*")), "mpirun is not installed"
    )
    def test_ranks_that_find_the_counters_busy_say_so(self):
        db = harness.recorded(
            "counters",
            ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2, *scenario("lingers")],
        )
        self.assertEqual(
            sorted(rows(db, OUTCOMES), key=str), [("measured", None), ("skipped", "counters_busy")]
        )

    def test_advise_times_in_fast_mode_while_another_holds_the_counters(self):
        script = """cd "$(mktemp -d)" && trap 'rm -r "$PWD"' EXIT
                    "$0" record -o held.db --mode counters -- "$1" holds |
                        { read -r _ && "$0" advise --format json -- "$2" 32 32 32 32; }"""
        command = ["sh", "-c", script, SECTORLENS, *scenario(), *workload("matrix_fill")]
        done = result("plain", harness.by_itself(command))
        self.assertEqual(done.status, 0, done.err)
        self.assertIn("timed in fast mode", done.err)
        [change] = json.loads(done.out)["changes"]
        self.assertEqual((change["kernel"], change["kind"]), ("store_by_cols", "swap_dimensions"))
        self.assertGreater(change["predicted_saving_ns"], 0)

    def test_doctor_finds_nothing_wrong(self):
        done = result("plain", harness.DOCTOR)
        self.assertEqual(done.status, 0, done.out)
        self.assertRegex(
            " ".join(done.out.split()), "a small kernel was counted.*a small one was traced"
        )


class Filters(harness.GpuTest):
    def test_filters(self):
        cases = [
            (["-k", "regex:^to", "-s", 1, "-c", 2], [2, 3]),
            (["--nvtx-include", "step/inner/", "--nvtx-include", "span"], [3, 4, 4]),
            (["--profile-from-start", "off", "--per-shape", 1], [4]),
        ]
        for mode in harness.MODES:
            for flags, blocks in cases:
                db = self.unchanged(mode, scenario("filters"), *flags)
                self.assertEqual(
                    (blocks_measured(db), len(rows(db, OUTCOMES))), (blocks, 7), (mode, flags)
                )

    def test_ranges_are_stored(self):
        found = rows(
            self.unchanged("lanes", scenario("filters")), "SELECT nvtx_range FROM launch_summary"
        )
        self.assertEqual(
            [name for (name,) in found],
            [None, "step", "step/inner", "step/inner", "span", "span", None],
        )

    def test_per_shape_keeps_true_durations(self):
        db = self.unchanged("counters", scenario("alternate"), "--per-shape", 1)
        self.assertEqual(blocks_measured(db), list(range(1, 21)))
        self.assertEqual(rows(db, "SELECT max(duration_inflated) FROM launches"), [(0,)])

    def test_excluded_launches_on_other_streams_are_not_counted(self):
        for mode in ALL_MODES:
            self.assertEqual(
                blocks_measured(self.unchanged(mode, scenario("alternate"), "-k", "touch")),
                list(range(1, 21)),
                mode,
            )


class Failures(harness.GpuTest):
    def test_rejected_launches_and_failed_calls(self):
        reasons = [
            None,
            "empty_grid",
            "too_many_threads",
            "too_much_shared_memory",
            "too_many_registers",
            "too_many_threads",
            "grid_too_large",
            None,
        ]

        def check(_, db):
            self.assertEqual([reason for _, reason in rows(db, OUTCOMES)], reasons)
            self.assertEqual(blocks_measured(db), [1, 3])
            self.assertEqual(
                rows(db, "SELECT call FROM event_summary"), [("cudaMemcpy",), ("cudaFree",)]
            )

        self.each_mode(scenario("rejected"), check)

    def test_no_code_for_this_gpu(self):
        if "capability 7." in result("plain", harness.DOCTOR).out:
            self.skipTest("this GPU runs the program")
        self.each_mode(
            program("turing_only"),
            lambda _, db: self.assertEqual(
                rows(db, OUTCOMES), [("rejected", "no_kernel_image")] * 2
            ),
        )

    def test_an_empty_grid_is_explained(self):
        def check(_, db):
            self.assertRegex(
                prose("report", db),
                r"100 launches of smooth .* never ran, because grid.x is 0. Integer division",
            )

        self.each_mode(workload("stencil", "--3d", "--truncate-grid"), check)

    def test_a_fault_names_its_launch(self):
        def check(mode, db):
            self.assertEqual(
                rows(db, "SELECT seq, reason FROM launch_summary WHERE status = 'faulted'"),
                [(3, "illegal_address")],
            )
            self.assertEqual(
                rows(db, "SELECT finished, (SELECT count(*) FROM launch_summary) FROM run_summary"),
                [(0, 5)],
            )
            self.assertEqual(blocks_measured(db), [1, 2] if mode in ("exact", "lanes") else [])
            self.assertEqual(
                rows(
                    db,
                    "SELECT block_x, thread_x, source LIKE '%the stray store' FROM stray_summary",
                ),
                [(2, 37, 1)] if mode == "lanes" else [],
            )

        self.each_mode(FAULT, check, ALL_MODES)

    def test_an_overrun_is_located(self):
        def check(mode, db):
            self.assertEqual(
                rows(db, "SELECT seq FROM launch_summary WHERE status = 'faulted'"), [(11,)]
            )
            if mode == "lanes":
                self.assertRegex(
                    prose("report", db),
                    r"launch 11, merge_runs, thread \(\d+, 0, 0\) of block \([4-7], 0, "
                    r"0\) .* past the end of allocation \d .* merge_sort.cu:\d+",
                )

        self.each_mode(OVERRUN, check, ["counters", "lanes"])

    def test_only_a_true_stray_is_reported_without_a_fault(self):
        for command in (scenario("memory_kinds", "stray"), scenario("late_stray")):
            db = self.unchanged("lanes", command)
            self.assertEqual(
                rows(
                    db,
                    "SELECT kernel, block_x, thread_x, allocation_size, distance FROM "
                    "stray_summary",
                ),
                [("poke", 2, 37, 4000, 8)],
            )

    def test_a_trap(self):
        self.each_mode(
            TRAP, lambda _, db: self.assertEqual(rows(db, OUTCOMES), [("faulted", "trap")])
        )

    def test_exit_in_flight_and_a_bad_free(self):
        def check(_, db):
            self.assertEqual(
                sorted(finding["kind"] for finding in document("report", db)["findings"]),
                ["exit_in_flight", "failed_call"],
            )

        self.each_mode(workload("texture_lut", "--no-sync", "--bad-free"), check)
        self.each_mode(
            scenario("unflushed"),
            lambda _, db: self.assertIn("kernel in flight", prose("report", db)),
        )

    def test_a_killed_program_loses_nothing_that_is_two_seconds_old(self):
        def check(_, db):
            self.assertIn(
                result("plain", scenario("killed")).status, (-signal.SIGKILL, 128 + signal.SIGKILL)
            )
            self.assertEqual(rows(db, "PRAGMA integrity_check"), [("ok",)])
            self.assertEqual(rows(db, "SELECT finished FROM run_summary"), [(0,)])
            self.assertEqual(blocks_measured(db), list(range(1, 101)))

        self.each_mode(scenario("killed"), check, ["counters", "lanes"])


if __name__ == "__main__":
    harness.main()

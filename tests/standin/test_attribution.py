"""Every launch has a row, with its own figures or the reason for having none."""

import re
import unittest

from harness import BUILD, SECTORS_PER_BLOCK, Case

OK = "measured"
PARENT = "_Z6parentPf"
CAN_LAUNCH = BUILD / "tests/unit/cubins/device_launches.cubin"
CHILD_BLOCKS = 3


class Launches(Case):
    def test_ordinary_run(self):
        sources = {"counters": "estimated", "lean": None, "exact": "counted", "lanes": "traced"}
        for mode in self.each_mode():
            self.record(mode=mode)
            self.assertEqual(self.outcomes(), [OK] * 3)
            self.assertEqual(
                self.query(
                    "SELECT seq, kernel, requests_source, store_requests FROM launch_summary"
                ),
                [(n, "fill", sources[mode], None if mode == "lean" else n) for n in (1, 2, 3)],
            )
            self.assertEqual(
                self.query("SELECT mode, gpu, finished FROM run_summary"),
                [(mode, "Stand-in GPU 0", 1)],
            )
            self.assertEqual(self.query("SELECT * FROM event_summary"), [])

    def test_resources_and_device(self):
        for mode in self.each_mode():
            self.record("fill:1 capture refill:2 end_capture graph", mode=mode)
            node = (len("refill"), 16, 512) if mode in ("exact", "lanes") else (None, None, None)
            self.assertEqual(
                self.query("SELECT registers, local_bytes, shared_bytes FROM launches ORDER BY id"),
                [(len("fill"), 16, 512), node],
            )
            self.assertEqual(
                self.query("""SELECT sm_clock_khz, memory_clock_khz, memory_bus_bits,
                           threads_per_sm, blocks_per_sm, registers_per_sm, shared_bytes_per_sm
                           FROM devices"""),
                [(1980000, 2619000, 5120, 2048, 32, 65536, 233472)],
            )

    def test_many_batches(self):
        for mode in self.each_mode():
            self.record("count_up:9000 sync", mode=mode)
            self.assertEqual(self.outcomes(), [OK] * 9000)

    def test_batches_grow_only_where_memory_is_free(self):
        for gigabytes, sizes in ((3, ["128"]), (4, ["128", "512"])):
            self.database.unlink(missing_ok=True)
            output = self.finish(
                self.start(
                    "count_up:9000", STANDIN_FREE_GIGABYTES=gigabytes, STANDIN_SHOW_SESSIONS=1
                )
            )
            self.assertEqual(re.findall(r"session of (\d+)", output), sizes)
            self.assertEqual(self.outcomes(), [OK] * 9000)

    def test_errno_is_kept(self):
        self.assertEqual(
            self.record("errno", "error 35", STANDIN_START_ERROR=35, db="a.db"), "errno 0\n"
        )

    def test_requested_metrics(self):
        self.record(
            "block:64 fill:5", metrics="sm__inst_executed, launch__thread_count gst_transactions"
        )
        values = dict(self.query("SELECT metric, value FROM launch_metric"))
        self.assertEqual(values["sm__inst_executed.sum"], 5 * 17)
        self.assertEqual(values["launch__thread_count"], 5 * 64)
        self.assertEqual(
            values["l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"], 5 * SECTORS_PER_BLOCK
        )

    def test_metrics_of_several_passes_say_so(self):
        self.record(warning="3 passes.*replayed", metrics="global_store_requests")
        self.assertEqual(self.outcomes(), [OK] * 3)

    def test_miscounted_batch_is_lost_and_the_next_is_right(self):
        for error in (1, -1, 2):
            self.database.unlink(missing_ok=True)
            self.record("count_up:600", STANDIN_RANGE_ERROR=error)
            outcomes = self.outcomes()
            lost = outcomes.index(OK)
            self.assertGreater(lost, 0)
            self.assertEqual(outcomes, ["range_mismatch"] * lost + [OK] * (600 - lost))

    def test_threads_on_several_gpus(self):
        for mode in self.each_mode():
            self.assertEqual(
                self.record("threads:12", mode=mode, STANDIN_DEVICES=3), "threads:12 0\n"
            )
            self.assertEqual(self.outcomes(), [OK] * 3600)
            self.assertEqual(
                self.query("""SELECT block_x, device, count(*), count(DISTINCT stream)
                              FROM launch_summary GROUP BY 1, 2"""),
                [(worker + 1, worker % 3, 300, 1) for worker in range(12)],
            )
            self.assertEqual(self.value("SELECT max(seq) FROM launch_summary"), 3600)

    def test_device_reset(self):
        for mode in self.each_mode():
            self.record("fill:1 fill:2 reset device fill:3 reset device fill:4", mode=mode)
            self.assertEqual(self.outcomes(), [OK] * 4)

    def test_rejected_launches(self):
        for mode in self.each_mode():
            self.record("fill:1 fill:0 fill:2 block:2048 fill:3 block:32 fill:4", mode=mode)
            self.assertEqual(self.outcomes(), [OK, "empty_grid", OK, "too_many_threads", OK])
            self.assertEqual(
                self.query(
                    "SELECT detail FROM launch_summary WHERE status = 'rejected' ORDER BY seq"
                ),
                [("grid.x is 0",), ("the block has 2048 threads, and the limit is 1024",)],
            )

    def test_failed_free(self):
        self.record("bad_free:16")
        self.assertEqual(
            self.query("SELECT kind, call, code, detail FROM event_summary"),
            [("failed_call", "cuMemFree_v2", "CUDA_ERROR_INVALID_VALUE", "pointer 0x10")],
        )

    def test_fault(self):
        for mode in self.each_mode():
            self.record("fill:1 faulting:2 sync fill:3", mode=mode)
            earlier = OK if mode in ("exact", "lanes") else "dropped_by_fault"
            self.assertEqual(self.outcomes(), [earlier, "illegal_address", "after_fault"])
            self.assertEqual(
                self.query("SELECT launch_id % 10, code FROM event_summary WHERE kind = 'fault'"),
                [(2, "CUDA_ERROR_ILLEGAL_ADDRESS")],
            )
            self.assertFalse(self.finished())

    def test_every_sticky_error_is_a_fault(self):
        for code in (226, 721):
            self.database.unlink(missing_ok=True)
            self.record("faulting:2 sync", STANDIN_FAULT=code)
            self.assertEqual(self.outcomes(), ["device_fault"])
            self.assertEqual(
                self.query("SELECT kind, code FROM event_summary"), [("fault", f"error {code}")]
            )

    def test_fault_that_the_program_never_asks_about(self):
        for mode in self.each_mode():
            self.record("faulting:2", mode=mode)
            self.assertEqual(self.outcomes(), ["illegal_address"])

    def test_fault_that_the_next_launch_reports(self):
        for mode in self.each_mode():
            self.record("faulting:2 fill:3", mode=mode)
            self.assertEqual(self.outcomes(), ["illegal_address", "after_fault"])

    def test_fault_in_a_launch_that_was_filtered_out(self):
        for mode in self.each_mode():
            self.record("fill:1 sync faulting:2 sync", mode=mode, kernel="fill")
            self.assertEqual(self.outcomes()[1], "illegal_address")

    def test_fault_leaves_the_other_gpu_measured(self):
        for mode in self.each_mode():
            self.record(
                "fill:1 device:1 faulting:2 sync device:0 fill:3", mode=mode, STANDIN_DEVICES=2
            )
            self.assertEqual(self.outcomes(), [OK, "illegal_address", OK])


class Filters(Case):
    def check(self, steps, expected, **settings):
        for mode in self.each_mode():
            self.record(steps, mode=mode, **settings)
            self.assertEqual(self.outcomes(), expected)

    def test_kernel_is_a_base_name(self):
        self.check(
            "_ZN2ns4fillIfEEvPT_:1 filler:2 fill:3", [OK, "kernel_filter", OK], kernel="fill"
        )

    def test_regular_expression(self):
        self.check("fill:1 copy:2 refill:3", [OK, "kernel_filter", OK], kernel="regex:ll$")

    def test_skip_and_count_take_matching_launches_that_ran(self):
        self.check(
            "fill:1 copy:2 fill:0 fill:3 copy:4 fill:5 fill:6",
            ["launch_skip", "kernel_filter", "empty_grid", OK, "kernel_filter", OK, "launch_count"],
            kernel="fill",
            skip=1,
            count=2,
        )

    def test_per_shape(self):
        self.check(
            "fill:1 fill:1 fill:2 fill:1 copy:1", [OK, OK, OK, "per_shape_limit", OK], per_shape=2
        )

    def test_per_shape_keeps_true_durations(self):
        self.record(
            " ".join(f"fill:{n} copy:1 copy:1 copy:0" for n in range(1, 41))
            + " copy:1" * 200
            + " fill:99",
            per_shape=1,
        )
        self.assertEqual(self.outcomes().count(OK), 42)
        self.assertEqual(self.value("SELECT max(duration_inflated) FROM launches"), 0)

    def test_a_pushed_range_says_that_it_leaves_out_other_threads(self):
        self.record(
            "fill:1 push fill:2 other_thread pop",
            "other threads.*nvtxRangeStart",
            nvtx_include="step/",
            RANGE="step",
        )
        self.assertEqual(self.outcomes(), ["nvtx_filter", OK, "nvtx_filter"])

    def test_range_names_stay_utf8(self):
        self.record("push fill:1 pop push_wide fill:2 pop", RANGE="\u00e9" * 300)
        self.assertEqual(
            self.query("SELECT nvtx_range FROM launch_summary"),
            [("\u00e9" * 127,), ("gr\u00f6\u00dfe \U0001f600",)],
        )

    def test_profiler_start_and_stop(self):
        self.check(
            "fill:1 start fill:2 stop fill:3",
            ["profiler_stopped", OK, "profiler_stopped"],
            profile_from_start="off",
        )

    def test_peer_kernels(self):
        self.check("fill:1 ncclDevKernel_AllReduce:2 fill:3", [OK, "peer_kernel", OK])
        self.check("ncclDevKernel_AllReduce:2", [OK], peer_kernels="on")

    def test_long_alternation(self):
        self.check(
            " ".join(f"fill:{n} copy:77 fill:0" for n in range(1, 201)),
            [OK, "kernel_filter", "empty_grid"] * 200,
            kernel="fill",
        )


class DeviceLaunches(Case):
    STEPS = f"fill:1 {PARENT}:1 count_up:200 " * 2

    def extra_blocks(self):
        return self.query(f"""SELECT kernel,
            ifnull(store_sectors / {SECTORS_PER_BLOCK} - grid_x, reason), count(*)
                              FROM launch_summary GROUP BY 1, 2 ORDER BY 1, 2""")

    def test_a_parent_includes_its_children_and_says_so(self):
        for mode in self.each_mode():
            self.record(
                self.STEPS,
                "parent launches kernels from the device",
                mode=mode,
                STANDIN_CUBIN=CAN_LAUNCH,
            )
            self.assertEqual(self.extra_blocks(), [("fill", 0, 402), ("parent", CHILD_BLOCKS, 2)])

    def test_a_parent_that_came_unannounced_loses_its_batch_and_no_more(self):
        self.record(self.STEPS + self.STEPS, "parent launches kernels from the device")
        self.assertEqual(
            self.extra_blocks(),
            [
                ("fill", 0, 550),
                ("fill", "range_mismatch", 254),
                ("parent", CHILD_BLOCKS, 2),
                ("parent", "range_mismatch", 2),
            ],
        )

    def test_children_in_a_graph_are_counted(self):
        for mode in self.each_mode():
            self.record(
                f"capture fill:2 {PARENT}:1 end_capture graph",
                mode == "exact" and "from the device",
                mode=mode,
                STANDIN_CUBIN=CAN_LAUNCH,
            )
            self.assertEqual(
                self.value("SELECT sum(store_sectors) FROM launch_summary"),
                SECTORS_PER_BLOCK * (3 + CHILD_BLOCKS),
            )


class Graphs(Case):
    def test_captured_launches_count_when_the_graph_runs(self):
        for mode in self.each_mode():
            output = self.record(
                "fill:1 capture fill:2 copy:3 end_capture graph graph fill:4", mode=mode
            )
            self.assertIn("end_capture 0", output)
            graph = (
                [("graph_node", "fill", 16), ("graph_node", "copy", 24)]
                if mode in ("exact", "lanes")
                else [("graph", "graph 1", 40)]
            )
            self.assertEqual(
                self.query("SELECT kind, kernel, store_sectors FROM launch_summary"),
                [("kernel", "fill", 8), *graph, *graph, ("kernel", "fill", 32)],
            )

    def test_a_loop_has_its_total_or_nothing(self):
        for mode in self.each_mode():
            self.record("fill:1 capture fill:6 end_capture:5 graph fill:2", mode=mode)
            self.assertEqual(self.outcomes(), [OK, "dynamic_graph" if mode == "exact" else OK, OK])
            self.assertEqual(
                self.query("SELECT kind, store_sectors FROM launch_summary WHERE seq = 2"),
                [("graph", None if mode == "exact" else 240)],
            )

    def test_a_disabled_node(self):
        for mode in self.each_mode():
            self.record("capture fill:2 fill:3 fill:4 end_capture disable:1 graph", mode=mode)
            self.assertEqual(set(self.outcomes()), {OK})
            self.assertEqual(self.value("SELECT sum(store_sectors) FROM launch_summary"), 48)

    def test_an_excluded_kernel_is_not_counted_with_its_graph(self):
        for mode in self.each_mode():
            self.record("capture fill:2 copy:3 end_capture graph", mode=mode, exclude_kernel="copy")
            self.assertEqual(self.outcomes().count(OK), mode == "lanes")

    def test_graph_before_any_launch(self):
        for mode in self.each_mode():
            self.record("capture fill:2 copy:3 end_capture graph", mode=mode)
            self.assertEqual(self.value("SELECT sum(store_sectors) FROM launch_summary"), 40)

    def test_launch_beside_a_capture_does_not_break_it(self):
        for mode in self.each_mode():
            output = self.record(
                "fill:1 capture fill:2 default_stream fill:3 end_capture fill:4", mode=mode
            )
            self.assertIn("end_capture 0", output)
            self.assertEqual(self.outcomes(), [OK, OK if mode == "lanes" else "capture_active", OK])


if __name__ == "__main__":
    unittest.main()

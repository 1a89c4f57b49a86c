"""The fast mode's failure paths."""

import re
import unittest

import harness

OK = "measured"


class Fast(harness.Case):
    def environment(self, collector=True, **settings):
        return super().environment(collector, mode="fast", **settings)

    def outcomes(self):
        """As for the other modes, with "joint" and "timed" for launches that have no counts."""
        wrong = """SELECT seq FROM launch_summary
                   WHERE store_sectors <> 8 * grid_x OR l2_write_sectors IS NOT store_sectors"""
        self.assertEqual(self.query(wrong), [])
        sql = """SELECT coalesce(reason, iif(store_sectors, status, NULL),
                                 iif(joint, 'joint', NULL), iif(duration_ns, 'timed', NULL))
                 FROM launch_summary JOIN launch_detail USING (launch_id) ORDER BY launch_id"""
        return [outcome for (outcome,) in self.query(sql)]

    def joint_sectors(self):
        return [row[0] for row in self.query("SELECT store_sectors FROM joint_summary")]

    def test_every_launch_has_its_own_counts_without_ours(self):
        self.record("count_up:3000 sync")
        self.assertEqual(self.outcomes(), [OK] * 3000)
        self.assertEqual(self.query("SELECT DISTINCT duration_ns FROM launch_summary"), [(2000,)])
        self.assertEqual(
            self.value("SELECT sum(value) FROM launch_metric WHERE metric LIKE '%op_st.sum'"),
            8 * 3000 * 3001 // 2,
        )

    def test_filters_and_memsets_leave_their_neighbours_alone(self):
        self.record("other:5 fill:2 other:6 other:7 fill:3 memset:64 fill:4 sync", kernel="fill")
        out = "kernel_filter"
        self.assertEqual(self.outcomes(), [out, OK, out, out, OK, OK])
        self.assertEqual(
            self.query("SELECT kind, bytes, duration_ns, after_seq, joint FROM transfer_summary"),
            [("memset", 64, 2000, 5, None)],
        )

    def test_transfers_outside_the_profiled_region_are_left_out(self):
        self.record("memset:1 start memset:2 stop memset:3 sync", profile_from_start="off")
        self.assertEqual(self.query("SELECT bytes FROM transfer_summary"), [(2,)])

    def test_kernels_that_wait_for_each_other_share_their_traffic(self):
        self.record("fill:1 waiting:2 new_stream releasing:3 sync sleep_ms:5 ncclKernel:4 sync")
        self.assertEqual(self.outcomes(), [OK, "joint", "joint", OK])
        self.assertEqual(self.joint_sectors(), [8 * 5])

    def test_a_graphs_nodes_keep_their_durations(self):
        self.record("capture fill:2 other:3 fill:2 end_capture graph fill:5 sync")
        self.assertEqual(self.outcomes()[3:], [OK])
        self.assertEqual(
            self.query("SELECT kernel, duration_ns FROM launch_summary WHERE seq < 4 ORDER BY seq"),
            [("fill", 2000), ("other", 2000), ("fill", 2000)],
        )
        total = self.value("SELECT total(store_sectors) FROM launch_summary")
        self.assertEqual(total + sum(self.joint_sectors()), 8 * 12)

    def test_a_loop_has_its_total(self):
        self.record("capture fill:2 end_capture:5 graph fill:3 sync")
        self.assertEqual(
            self.query("SELECT kind, store_sectors FROM launch_summary"),
            [("graph", 80), ("kernel", 24)],
        )

    def test_trouble_costs_only_its_own_launch(self):
        for variable, reason, duration, warning in (
            ("STANDIN_HOLE_AT", "sample_gap", 2000, None),
            ("STANDIN_OTHER_AT", "other_process", None, "other work used the GPU"),
            ("STANDIN_NO_RECORD_AT", "no_timestamps", None, "no record of when"),
        ):
            self.database.unlink(missing_ok=True)
            self.record("fill:2 sleep_ms:5 fill:3 sleep_ms:5 fill:4 sync", warning, **{variable: 3})
            self.assertEqual(self.outcomes(), [OK, reason, OK])
            self.assertEqual(
                self.query("SELECT status, duration_ns FROM launch_summary WHERE seq = 2"),
                [("lost", duration)],
            )

    def test_without_counters_it_still_times(self):
        for settings, cause in (
            ({"STANDIN_START_ERROR": 35}, "administrators"),
            ({"STANDIN_START_ERROR": 26}, "another process"),
            ({"STANDIN_NEW_CHIP": 2}, "does not know the chip"),
        ):
            self.database.unlink(missing_ok=True)
            self.record("count_up:3 memset:8 sync", f"durations only.*{cause}", **settings)
            self.assertEqual(self.outcomes(), ["timed"] * 3)
            self.assertEqual(self.value("SELECT count(*) FROM transfer_summary"), 1)

    def test_launches_before_a_fault_keep_their_figures(self):
        self.record("fill:1 fill:2 faulting:3 sync fill:4")
        self.assertEqual(self.outcomes()[:3], [OK, OK, "illegal_address"])
        self.assertEqual(self.value("SELECT status FROM launch_summary WHERE seq = 4"), "rejected")

    def test_a_fault_is_not_blamed_on_a_launch_that_a_filter_kept(self):
        self.record("fill:1 faulting:3 sync", kernel="fill")
        self.assertEqual(self.outcomes(), [OK, "illegal_address"])

    def test_a_kernel_that_never_ends_costs_only_itself(self):
        self.record("fill:1 fill:2 waiting:3 fill:4")
        self.assertEqual(self.outcomes(), [OK, OK, "exit_in_flight", "exit_in_flight"])

    def test_launches_beside_one_that_never_ends_are_not_alone(self):
        self.record("fill:1 sync sleep_ms:5 waiting:3 new_stream sleep_ms:5 fill:4")
        self.assertEqual(self.outcomes(), [OK, "exit_in_flight", "joint"])

    def test_a_reset_device_goes_on(self):
        self.record("fill:1 reset device fill:2 fill:3 sync")
        self.assertEqual(self.outcomes(), [OK] * 3)

    def test_figures_reach_the_disk_while_the_program_idles(self):
        process = self.start("count_up:100 read")
        self.wait_for_launches(100, "store_sectors")
        process.kill()

    def test_threads_and_devices_lose_no_traffic(self):
        self.record("threads:4", STANDIN_DEVICES=2)
        self.assertLessEqual(set(self.outcomes()), {OK, "joint"})
        counted, blocks = self.query(
            "SELECT total(store_sectors), sum(grid_x) FROM launch_summary"
        )[0]
        self.assertEqual(counted + sum(self.joint_sectors()), 8 * blocks)

    def intervals(self, steps, **settings):
        """Of each stretch of sampling after the trials."""
        output = self.finish(self.start(steps, STANDIN_SHOW_SESSIONS=1, **settings))
        return [int(each) for each in re.findall(r"sampling every (\d+)", output)[2:]]

    def test_sampling_rests_while_the_program_does(self):
        self.assertEqual(len(self.intervals("fill:1 sleep_ms:2000 fill:2 sync")), 2)
        self.assertEqual(self.outcomes(), [OK] * 2)

    def test_a_slow_decoder_gets_a_longer_interval(self):
        steps = "fill:2 sleep_ms:10 " * 300 + "sync"
        intervals = self.intervals(steps, STANDIN_DECODE_NS=50000, STANDIN_SAMPLE_BYTES=8000)
        self.assertGreater(intervals[-1], 50000)
        self.assertEqual(self.outcomes()[-20:], [OK] * 20)


if __name__ == "__main__":
    unittest.main()

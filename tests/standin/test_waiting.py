"""Kernels and streams that wait for each other or for the host: nothing hangs in silence."""

import signal
import time
import unittest

from harness import COUNTER_MODES, MODES, Case

OK, OUT, LATE = "measured", "kernel_filter", "earlier_work_running"
PAIR = "fill:1 new_stream waiting:2 new_stream releasing:3 sync fill:4"
GAVE_UP = "releasing is not measured, because earlier work has not ended after 1 s.*--patience"
PUSHED_RANGES = "capture fill:1 end_capture "


class Filters(Case):
    def test_launches_that_are_not_measured_stay_concurrent(self):
        for start in ("", PUSHED_RANGES):
            for mode in self.each_mode():
                self.record(start + PAIR, mode=mode, kernel="fill")
                self.assertEqual(self.outcomes(), [OK, OUT, OUT, OK])

    def test_a_measured_launch_gives_way_to_one_that_waits_for_it(self):
        for mode in self.each_mode():
            self.record(PAIR, GAVE_UP, mode=mode, exclude_kernel="waiting", patience=1)
            self.assertEqual(self.outcomes(), [OK, OUT, LATE, OK])

    def test_a_loop_of_them_waits_little_longer_than_one(self):
        began = time.monotonic()
        self.record(
            "new_stream waiting:2 new_stream releasing:3 sync " * 20,
            GAVE_UP,
            kernel="releasing",
            patience=1,
        )
        self.assertEqual(self.outcomes(), [OUT, LATE] * 20)
        self.assertLess(time.monotonic() - began, 15)  # and not 20 times the patience

    def test_slow_earlier_work_is_waited_for(self):
        for mode in self.each_mode():
            self.record("waiting:2 release_after_ms:300 fill:3", mode=mode, kernel="fill")
            self.assertEqual(self.outcomes(), [OUT, OK])

    def test_a_stream_that_waits_for_a_value(self):
        for mode in self.each_mode():
            held = OK if mode == "lanes" else LATE
            self.record(
                "fill:1 new_stream hold new_stream releasing:3 sync fill:4",
                held == LATE and GAVE_UP,
                mode=mode,
                patience=1,
            )
            self.assertEqual(self.outcomes(), [OK, held, OK])

    def test_a_graph_is_built_and_the_program_ends_while_a_kernel_waits(self):
        for mode in self.each_mode(("counters", *MODES[3:])):
            self.record(
                PUSHED_RANGES + "fill:1 new_stream waiting:2 " + PUSHED_RANGES,
                mode=mode,
                kernel="fill",
                patience=1,
            )
            self.assertEqual(self.outcomes(), [OK if mode == "lanes" else "drain_failed", OUT])


class Stalls(Case):
    def test_the_stuck_launch_is_named_with_the_way_out(self):
        for mode in self.each_mode(COUNTER_MODES):
            process = self.start(PAIR, mode=mode, patience=1)
            self.assertRegex(
                process.stderr.readline(),
                r"^sectorlens: launch 2 \(waiting\) has not ended after 1 s.* waits for "
                r"the host or for another kernel"
                rf".*`sectorlens record --mode {mode} --exclude-kernel waiting -- "
                rf"\S*standin_program fill:1 ",
            )
            process.kill()

    def test_a_kernel_that_is_just_slow_is_measured(self):
        self.record(
            "release_after_ms:2500 waiting:2 sync", "launch 1 .waiting. has not ended", patience=1
        )
        self.assertEqual(self.outcomes(), [OK])

    @unittest.skipUnless("lanes" in MODES, "built without lanes")
    def test_tracing_lets_them_run_together(self):
        self.record(PAIR, mode="lanes")
        self.assertEqual(self.outcomes(), [OK] * 4)


class Idling(Case):
    def kill_once_measured(self, steps, launches, **settings):
        process = self.start(steps + " sleep_ms:60000", **settings)
        self.wait_for_launches(launches, "status = 'measured'")
        process.kill()
        self.finish(process, status=-signal.SIGKILL)

    def test_figures_reach_the_disk_while_the_program_idles(self):
        for mode in self.each_mode():
            self.kill_once_measured("count_up:100", 100, mode=mode)
            self.assertEqual(self.outcomes(), [OK] * 100)

    @unittest.skipUnless("lanes" in MODES, "built without lanes")
    def test_a_kernel_that_still_runs_holds_back_no_other(self):
        self.kill_once_measured(
            "count_up:20 new_stream waiting:7 new_stream count_up:5", 25, mode="lanes"
        )
        self.assertEqual(self.outcomes(), [OK] * 20 + ["not_drained"] + [OK] * 5)

    @unittest.skipUnless("lanes" in MODES, "built without lanes")
    def test_and_gets_its_own_figures_later(self):
        self.record(
            "count_up:20 new_stream waiting:7 new_stream fill:2 sleep_ms:1800 release fill:3",
            mode="lanes",
        )
        self.assertEqual(self.outcomes(), [OK] * 23)


if __name__ == "__main__":
    unittest.main()

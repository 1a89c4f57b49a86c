"""What reaches the database when the program forks, dies, or shares the file."""

import random
import signal
import time
import unittest

from harness import BUILD, Case

KILLS = 100
AT_ONCE = 5


class Survival(Case):
    def test_forked_child_adds_nothing_and_harms_nothing(self):
        for mode in self.each_mode():
            output = self.record(
                "atexit fill:1 fork fill:2", mode=mode, ASAN_OPTIONS="detect_leaks=0"
            )
            self.assertIn("fork 0", output)
            self.assertEqual(
                output.count("goodbye"), 2
            )  # the child still runs the program's own handlers
            self.assertEqual(self.outcomes(), ["measured"] * 2)
            self.assertEqual(self.query("SELECT finished FROM run_summary"), [(1,)])

    def test_idle_program_has_its_rows_before_it_dies(self):
        for step, status in (
            ("abort", -signal.SIGABRT),
            ("_exit:3", 3),
            (f"raise:{signal.SIGINT.value}", -signal.SIGINT),
            (f"raise:{signal.SIGKILL.value}", -signal.SIGKILL),
        ):
            for mode in self.each_mode():
                process = self.start(f"count_up:20 read {step}", mode=mode)
                self.read_until(process, "count_up:20")
                self.wait_for_launches(20)
                self.finish(process, status=status)
                self.assertEqual(self.value("PRAGMA integrity_check"), "ok")
                self.assertLessEqual(set(self.outcomes()), {"measured", "not_drained"})
                self.assertFalse(self.finished())

    def test_slow_launches_are_drained_before_a_batch_is_full(self):
        process = self.start("fill:1 sleep_ms:1500 fill:2 read _exit:0")
        self.read_until(process, "fill:2")
        self.wait_for_launches(2)
        self.finish(process)
        self.assertEqual(self.outcomes(), ["measured", "not_drained"])

    def test_a_program_that_leaves_at_once_is_known_to_have_launched(self):
        for mode in self.each_mode():
            self.record("count_up:20 _exit:0", mode=mode)
            self.assertFalse(self.finished())
            report = self.start(
                "report",
                (BUILD / "bin/sectorlens",),
                collector=False,
                ASAN_OPTIONS="detect_leaks=0",
            )
            self.assertRegex(" ".join(self.finish(report).split()), "fill|the program ended before")

    def test_fault_is_saved_before_the_program_aborts(self):
        for mode in self.each_mode():
            self.record("faulting:1 sync abort", status=-signal.SIGABRT, mode=mode)
            self.assertEqual(self.outcomes(), ["illegal_address"])

    def kill_in_a_write(self, process, path):
        journal = path.with_name(path.name + "-journal")
        deadline = time.monotonic() + 0.25
        while not journal.exists() and time.monotonic() < deadline:
            time.sleep(0.0005)
        process.kill()

    def test_kills_at_random_moments(self):
        """The first of each group dies as soon as it is seen to write, the others on the clock."""
        chance = random.Random(4)
        with_rows = 0
        for first in range(0, KILLS, AT_ONCE):
            paths = [self.folder / f"{first + n}.db" for n in range(AT_ONCE)]
            processes = [self.start("fill:1 keep_launching:100", db=path) for path in paths]
            for process in processes:
                self.read_until(process, "fill:1")
            self.kill_in_a_write(processes[0], paths[0])
            for process in processes[1:]:
                time.sleep(chance.uniform(0, 0.1))
                process.kill()
            for process, path in zip(processes, paths):
                self.finish(process, status=-signal.SIGKILL)
                self.assertEqual(self.value("PRAGMA integrity_check", path), "ok")
                self.assertEqual(self.query("SELECT finished FROM run_summary", path), [(0,)])
                self.assert_figures_are_true(path)
                rows, last = self.query(
                    "SELECT count(*), ifnull(max(seq), 0) FROM launch_summary", path
                )[0]
                self.assertEqual(rows, last)
                with_rows += rows > 0
        self.assertGreater(with_rows, 0)

    def test_file_of_a_process_killed_at_its_start_can_be_recorded_into(self):
        for mode in self.each_mode():
            self.kill_in_a_write(self.start("keep_launching:100", mode=mode), self.database)
            self.record(mode=mode)
            self.assertEqual(self.value("PRAGMA integrity_check"), "ok")
            self.assertEqual(
                self.value("""SELECT count(*) FROM launch_summary
                                           JOIN run_summary USING (run_id) WHERE finished"""),
                3,
            )

    def test_eight_processes_lose_no_row(self):
        processes = [
            self.start("count_up:3000 sleep_ms:250 count_up:1000", recording="shared")
            for _ in range(8)
        ]
        for process in processes:
            errors = process.communicate()[1]  # a slow machine may make one wait, and say so
            self.assertRegex(errors, r"\A(sectorlens: .*locked.*\n)?\Z")
            self.assertEqual(process.returncode, 0)
        self.assertEqual(
            self.query(
                "SELECT recording_id, pid, sum(status = 'measured') FROM launch_summary "
                "GROUP BY 1, 2"
            ),
            sorted((1, process.pid, 4000) for process in processes),
        )
        self.assert_figures_are_true()
        self.assertTrue(self.finished())

    def test_recording_again_adds_a_recording(self):
        self.record()
        self.record("fill:9")
        self.assertEqual(
            self.query("SELECT recording_id, count(*) FROM launch_summary GROUP BY 1"),
            [(1, 3), (2, 1)],
        )


if __name__ == "__main__":
    unittest.main()

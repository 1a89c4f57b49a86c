"""`sectorlens record` around a program, and `doctor`."""

import json
import os
import shutil
import signal
import unittest

from harness import BUILD, MODES, PROGRAM, SANITIZE, Case
from support import RECORDINGS

SECTORLENS = str(BUILD / "bin/sectorlens")
LANES = "lanes" in MODES
without_driver = unittest.skipIf(
    os.path.exists("/proc/driver/nvidia"), "the real driver's settings would decide"
)


class Record(Case):
    def launch(self, *arguments, **settings):
        return self.start(
            command=(SECTORLENS, "record", "--progress", "off", *arguments),
            collector=False,
            **settings,
        )

    def test_input_output_and_status_pass_through(self):
        process = self.launch("sh", "-c", "cat; echo aside >&2; exit 9")
        self.assertEqual(
            (process.communicate("typed\n"), process.returncode), (("typed\n", "aside\n"), 9)
        )

    def test_each_mode_is_a_run_and_the_first_failure_wins(self):
        script = 'cat; "$0" fill:2 >/dev/null; test -e once && exit 4; touch once; exit 3'
        process = self.launch("--mode", "Lean, EXACT", "sh", "-c", script, PROGRAM)
        self.assertEqual((process.communicate("typed\n"), process.returncode), (("typed\n", ""), 3))
        self.assertEqual(
            self.query("SELECT recording_id, mode FROM launch_summary"), [(1, "lean"), (1, "exact")]
        )

    @unittest.skipIf(SANITIZE == "thread", "it holds signals back until waitpid returns")
    def test_a_signal_reaches_the_program_and_ends_the_recording(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.launch(
                "--mode", "counters,lean", "sh", "-c", "echo ready now; exec sleep 60"
            )
            self.read_until(process, "ready")
            process.send_signal(number)
            self.assertEqual(self.finish(process, status=-number), "")

    def advise(self, *arguments, **settings):
        process = self.start(
            command=(SECTORLENS, "advise", *arguments), collector=False, **settings
        )
        return (*process.communicate(), process.returncode)

    @unittest.skipUnless(LANES, "built without lanes")
    def test_advise_records_a_sample_in_both_modes_and_keeps_it(self):
        text, errors, status = self.advise("--", PROGRAM, *["fill:2"] * 7)
        self.assertRegex(errors, "run 1 of 2: timing.*\n.*run 2 of 2: tracing")
        self.assertEqual((text.count("fill:2"), status), (7, 0))
        self.assertRegex(text, "\nGPU time about .* in 7 launches")
        sql = "SELECT mode, count(*) FROM launch_summary WHERE status = 'measured' GROUP BY mode"
        self.assertEqual(self.query(sql), [("counters", 4), ("lanes", 4)])

    @unittest.skipUnless(LANES, "built without lanes")
    def test_advise_keeps_the_programs_output_out_of_json_and_ends_as_it_did(self):
        flags = ("--format", "json", "-o", "a.db", "--", "sh", "-c", '"$0" fill:2; exit 3', PROGRAM)
        text, errors, status = self.advise(*flags)
        self.assertEqual((len(json.loads(text)["runs"]), status), (2, 3))
        self.assertIn("fill:2", errors)

    @without_driver
    @unittest.skipUnless(LANES, "built without lanes")
    def test_advise_times_in_fast_mode_where_counters_are_locked_or_busy(self):
        sql = """SELECT mode, count(*), count(duration_ns) FROM launch_summary
                 WHERE status = 'measured' GROUP BY mode"""
        for error, runs in ((35, 2), (26, 3)):
            self.database.unlink(missing_ok=True)
            text, errors, status = self.advise(
                "--", PROGRAM, *["fill:2"] * 7, STANDIN_START_ERROR=error
            )
            self.assertIn("timed in fast mode", errors)
            self.assertEqual((text.count("fill:2"), status), (7, 0))
            self.assertRegex(text, "\nGPU time .* in 7 launches")
            self.assertNotIn("counters_busy", text)
            self.assertEqual(self.query(sql), [("fast", 7, 7), ("lanes", 4, 0)])
            self.assertEqual(self.value("SELECT count(*) FROM run_summary"), runs)

    @unittest.skipUnless(LANES, "built without lanes")
    def test_advise_does_not_repeat_a_program_that_fails_at_once(self):
        text, errors, status = self.advise("--", "sh", "-c", "echo broken >&2; exit 5")
        self.assertEqual((errors.count("broken"), status), (1, 5))
        self.assertIn("no advice", text)

    def test_recording_into_the_first_format_upgrades_it_and_keeps_its_rows(self):
        for mode in self.each_mode():
            shutil.copy(RECORDINGS / "patterns.db", self.database)
            old = "SELECT * FROM launch_summary WHERE recording_id = 1"
            before = self.query(old)
            self.assertEqual(self.value("PRAGMA user_version"), 1)
            self.record("fill:2", mode=mode)
            self.assertGreater(self.value("PRAGMA user_version"), 1)
            self.finish(self.launch("--mode", mode, PROGRAM, "fill:3"))
            self.assertEqual(self.query(old), before)
            self.assertEqual(
                self.query("SELECT recording_id, grid_x FROM launch_summary WHERE run_id > 2"),
                [(2, 2), (3, 3)],
            )

    def test_the_closing_line(self):
        process = self.start(
            command=(SECTORLENS, "record", "-o", "a b.db", "-c", "2", PROGRAM), collector=False
        )
        self.finish(process, "recorded 3 launches, 2 measured; see `sectorlens report 'a b.db'`")

    def test_bad_input_stops_before_the_program(self):
        for cause, *flags in (
            ("nearest are sm__inst_executed.sum", "--metrics", "sm__inst_exected.sum"),
            ("'quick'", "--mode", "quick"),
            ("counters,fast", "--mode", "fast", "--metrics", "gld_efficiency"),
            ("No such file", "-o", "absent/a.db"),
            ("cannot write into", "-o", "absent/%p.db"),
            ("--skip", "-s", "-1"),
            ("needs counters", "--mode", "lanes", "--metrics", "gld_efficiency"),
        ):
            self.finish(self.launch(*flags, "touch", "ran"), cause, status=2)
        self.finish(self.launch("./absent"), "cannot run ./absent: No such file", status=127)
        self.finish(self.launch("./"), "Is a directory", status=126)
        self.assertEqual(os.listdir(self.folder), [])

    def test_repeated_kernel_options_add_up(self):
        flags = [
            "-k",
            "fill",
            "--kernel-name",
            "regex:^co",
            "--exclude-kernel",
            "cook",
            "--exclude-kernel",
            "comb",
        ]
        self.finish(
            self.launch(
                *flags, PROGRAM, "fill:1", "copy:2", "other:3", "cook:4", "comb:5", kernel="other"
            )
        )
        self.assertEqual(self.outcomes(), ["measured"] * 2 + ["kernel_filter"] * 3)
        self.assertIn(
            "--kernel fill --kernel regex:^co", self.value("SELECT options FROM run_summary")
        )

    def test_other_repeated_options_must_agree(self):
        for flags in (
            ("-c", "1", "--launch-count", "2"),
            ("-o", "a.db", "--db", "b.db"),
            ("--per-shape", "1", "--per-shape", "2"),
        ):
            self.finish(self.launch(*flags, "touch", "ran"), "given twice", status=2)
        self.finish(
            self.start("metrics --chip GA100 --chip GH100", (SECTORLENS,), collector=False),
            "given twice",
            status=2,
        )
        self.assertEqual(os.listdir(self.folder), [])
        self.finish(self.launch("-c", "1", "-c", "1", PROGRAM))

    def test_a_foreign_file_is_left_alone(self):
        self.database.write_text("notes\n")
        self.finish(self.launch("touch", "ran"), "not a sectorlens database", status=2)
        self.assertEqual(
            (self.database.read_text(), os.listdir(self.folder)), ("notes\n", [self.database.name])
        )

    @without_driver
    @unittest.skipUnless(LANES, "built without lanes")
    def test_locked_counters_fall_back_to_lanes_unless_a_mode_is_given(self):
        self.finish(self.launch(PROGRAM, STANDIN_START_ERROR=35), "so recording in lanes mode")
        self.finish(
            self.launch("--mode", "counters", PROGRAM, STANDIN_START_ERROR=35), "administrators"
        )
        self.assertEqual(
            self.query("SELECT DISTINCT mode, reason FROM launch_summary"),
            [("lanes", None), ("counters", "counters_denied")],
        )

    @without_driver
    def test_doctor_gives_the_remedy(self):
        for error, remedy in (
            (0, "counters can be read"),
            (35, "NVreg_RestrictProfilingToAdminUsers=0"),
            (26, "dcgmi profile --pause"),
        ):
            process = self.start(
                command=(SECTORLENS, "doctor"), collector=False, STANDIN_START_ERROR=error
            )
            self.assertIn(remedy, self.finish(process, status=int(bool(error) or not LANES)))


if __name__ == "__main__":
    unittest.main()

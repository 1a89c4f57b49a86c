"""When the collector cannot do its job, it warns once and the program runs as it would without."""

import os
import resource
import sqlite3
import unittest

from harness import MODES, Case

STEPS = "fill:1 fill:2 sync fill:3 exit:7"


class Refusals(Case):
    def refused(self, warning, **settings):
        self.record(STEPS, warning, status=7, **settings)

    def test_denied_counters(self):
        for mode in self.each_mode(("counters", "lean", "exact")):
            self.refused("administrators.*error 35.*lanes", mode=mode, STANDIN_START_ERROR=35)
            self.assertEqual(self.outcomes(), ["counters_denied"] * 3)
            self.assertEqual(
                self.query("SELECT code FROM event_summary WHERE kind = 'warning'"),
                [("counters_denied",)],
            )
            self.assertTrue(self.finished())

    def test_busy_counters(self):
        self.refused("error 26.*dcgmi profile --pause", STANDIN_START_ERROR=26)
        self.assertEqual(self.outcomes(), ["counters_busy"] * 3)

    def test_other_cupti_error(self):
        self.refused("error 999.*doctor", STANDIN_START_ERROR=999)
        self.assertEqual(self.outcomes(), ["counters_failed"] * 3)

    def test_one_busy_gpu_leaves_the_other_measured(self):
        self.record(
            "fill:1 device:1 fill:2 device:0 fill:3",
            "error 26",
            STANDIN_DEVICES=2,
            STANDIN_START_ERROR=26,
            STANDIN_START_DEVICE=1,
        )
        self.assertEqual(self.outcomes(), ["measured", "counters_busy", "measured"])

    def test_another_subscriber(self):
        self.refused("another profiler.*error 39", STANDIN_SUBSCRIBE_ERROR=39)
        self.assertIn("another profiler", self.value("SELECT detail FROM event_summary"))

    def test_missing_cupti(self):
        self.refused("cannot load CUPTI from SECTORLENS_CUPTI", cupti=self.folder / "absent.so")
        self.assertIn("cannot load CUPTI", self.value("SELECT detail FROM event_summary"))

    def test_library_without_the_range_profiler(self):
        self.refused("too old: it lacks cupti", cupti="libm.so.6")

    def test_lanes_without_its_library(self):
        self.refused(
            "SECTORLENS_SANITIZER" if "lanes" in MODES else "built without lanes",
            mode="lanes",
            sanitizer=self.folder / "absent.so",
        )

    def test_bad_options_make_no_file(self):
        for name, value, warning in (
            ("mode", "quick", "SECTORLENS_MODE.*'quick'"),
            ("count", "0", "SECTORLENS_COUNT"),
            ("kernel", "regex:(", "not a regular expression"),
            ("nvtx_include", "regex:a(", "not a regular expression"),
            ("db", "%q{NEVER_SET}.db", "NEVER_SET"),
        ):
            with self.subTest(name):
                self.refused(warning, **{name: value})
                self.assertEqual(os.listdir(self.folder), [])

    def test_two_modes(self):
        self.refused("one mode.*sectorlens record", mode="counters,lean")

    def test_unknown_metric(self):
        self.refused(
            "no metric 'sm__inst_exected.sum'; the nearest are sm__inst_executed.sum",
            metrics="sm__inst_exected.sum",
        )
        self.assertEqual(self.outcomes(), ["bad_metrics"] * 3)

    def test_unwritable_paths(self):
        (self.folder / "file").touch()
        for path in ("absent/a.db", "file/a.db", "."):
            with self.subTest(path):
                self.refused("cannot open", db=path)
                self.assertEqual(os.listdir(self.folder), ["file"])

    def assert_left_alone(self, warning):
        before = self.database.read_bytes()
        self.refused(warning)
        self.assertEqual(self.database.read_bytes(), before)
        self.assertEqual(os.listdir(self.folder), [self.database.name])

    def test_text_files(self):
        for text in ("x", "notes\n", "notes\n" * 1024):
            self.database.write_text(text)
            self.assert_left_alone("not a sectorlens database")

    def test_another_programs_database(self):
        for journal in ("DELETE", "WAL"):
            self.database.unlink(missing_ok=True)
            database = sqlite3.connect(self.database)
            database.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE theirs (x)")
            database.close()
            self.assert_left_alone("not a sectorlens database")

    def test_truncated_files(self):
        self.record("count_up:2000")
        whole = self.database.read_bytes()
        for size in (
            100,
            4096,
            len(whole) // 2,
            len(whole) - 4096,
            len(whole) - 512,
            len(whole) - 1,
        ):
            with self.subTest(missing=len(whole) - size):
                self.database.write_bytes(whole[:size])
                self.assert_left_alone("truncated")

    def test_newer_format(self):
        self.record()
        self.query("PRAGMA user_version = 99")
        self.assert_left_alone("format 99")

    def test_locked_database_is_written_once_it_is_free(self):
        self.record()
        with self.connect() as holder:
            holder.execute("BEGIN EXCLUSIVE")
            process = self.start("count_up:50 read fill:51")
            self.read_until(process, "count_up:50")
            self.assertRegex(process.stderr.readline(), "^sectorlens: .*locked.*runs on")
        self.finish(process)
        self.assertEqual(self.outcomes(), ["measured"] * 54)
        self.assertTrue(self.finished())

    def test_database_that_stays_locked(self):
        self.record()
        with self.connect() as holder:
            holder.execute("BEGIN EXCLUSIVE")
            self.refused("locked")
        self.assertEqual(self.value("SELECT count(*) FROM run_summary"), 1)

    def limited(self, size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    def test_disk_that_fills(self):
        self.record(
            "count_up:80000 exit:7", "cannot write.*runs on", 7, before=self.limited(200_000)
        )
        self.assertEqual(self.value("PRAGMA integrity_check"), "ok")
        self.assertFalse(self.finished())
        self.assert_figures_are_true()

    def test_disk_that_is_full_from_the_start(self):
        self.refused("sectorlens.db.*recording nothing", before=self.limited(5000))
        self.record()
        self.assertEqual(self.outcomes(), ["measured"] * 3)


if __name__ == "__main__":
    unittest.main()

"""Runs the stand-in program with and without the collector, and reads what was recorded."""

import contextlib
import os
import pathlib
import signal
import sqlite3
import subprocess
import tempfile
import time
import unittest

BUILD = pathlib.Path(os.environ["SECTORLENS_BUILD"])
COLLECTOR = str(BUILD / "lib/libsectorlens.so")
PROGRAM = str(BUILD / "tests/standin/standin_program")
STANDIN = BUILD / "tests/standin/libcuda.so.1"
SANITIZE = os.environ.get("STANDIN_SANITIZE", "")
COUNTER_MODES = ("counters", "lean", "exact")
MODES = COUNTER_MODES + (("lanes",) if (BUILD / "collector/patch.fatbin").exists() else ())
SECTORS_PER_BLOCK = 8
PATIENCE = 60
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on "ignore"


class Case(unittest.TestCase):
    """Each test has a folder of its own. Keyword arguments in lower case are SECTORLENS_*
    variables, and those in upper case are other variables."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name).resolve()
        self.database = self.folder / "sectorlens.db"

    def each_mode(self, modes=MODES):
        """Yields each mode, with no database yet. A failure's traceback follows its mode's name."""
        for mode in modes:
            print(self.id(), mode, flush=True)
            self.database.unlink(missing_ok=True)
            yield mode

    def environment(self, collector=True, **settings):
        variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("SECTORLENS_", "CUDA_INJECTION", "NVTX_", "LD_PRELOAD"))
        }
        variables.update(
            LD_LIBRARY_PATH=str(STANDIN.parent),
            SECTORLENS_CUPTI=str(STANDIN),
            SECTORLENS_SANITIZER=str(STANDIN),
            TSAN_OPTIONS="atexit_sleep_ms=0",
        )
        if collector:  # a sanitizer's runtime must be the first library, so nothing is preloaded
            variables["CUDA_INJECTION64_PATH" if SANITIZE else "LD_PRELOAD"] = COLLECTOR
        for name, value in settings.items():
            variables[name if name.isupper() else "SECTORLENS_" + name.upper()] = str(value)
        return variables

    def start(self, steps="", command=(PROGRAM,), before=None, **settings):
        process = subprocess.Popen(
            [*command, *steps.split()],
            cwd=self.folder,
            text=True,
            env=self.environment(**settings),
            preexec_fn=before,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, warning=None, status=0):
        """Checks the exit status, and that standard error has the one warning or nothing."""
        output, errors = process.communicate(timeout=PATIENCE)
        if warning:
            self.assertRegex(errors, r"\Asectorlens: [^\n]*\n\Z")
            self.assertRegex(errors, warning)
        else:
            self.assertEqual(errors, "")
        self.assertEqual(process.returncode, status)
        return output

    def record(self, steps="", warning=None, status=0, **settings):
        """Also checks that the program does the same as without the collector."""
        plain = self.finish(self.start(steps, collector=False, **settings), status=status)
        self.assertEqual(self.finish(self.start(steps, **settings), warning, status), plain)
        return plain

    def read_until(self, process, step):
        for line in process.stdout:
            if line.startswith(step + " "):
                return
        self.fail(f"the program ended before {step}: {process.stderr.read()}")

    def connect(self, path=None):
        return contextlib.closing(
            sqlite3.connect(
                f"file:{path or self.database}?mode=rw",
                uri=True,
                timeout=PATIENCE,
                isolation_level=None,
            )
        )

    def query(self, sql, path=None):
        with self.connect(path) as database:
            return database.execute(sql).fetchall()

    def value(self, sql, path=None):
        return self.query(sql, path)[0][0]

    def count_so_far(self, condition):
        with contextlib.suppress(sqlite3.OperationalError):  # there may be no tables yet
            return self.value(f"SELECT count(*) FROM launch_summary WHERE {condition}")
        return 0

    def wait_for_launches(self, count, condition="1"):
        deadline = time.monotonic() + PATIENCE
        while self.count_so_far(condition) < count:
            self.assertLess(time.monotonic(), deadline, "the rows never came")
            time.sleep(0.05)

    def outcomes(self):
        """Each launch's reason, or "measured". Checks that no launch has another's figures."""
        self.assert_figures_are_true()
        return [
            row[0]
            for row in self.query(
                "SELECT ifnull(reason, status) FROM launch_summary ORDER BY launch_id"
            )
        ]

    def assert_figures_are_true(self, path=None):
        self.assertEqual(
            [],
            self.query(
                f"""SELECT seq, status, grid_x, store_sectors FROM launch_summary
                WHERE kind != 'graph' AND store_sectors
                IS NOT iif(status = 'measured', {SECTORS_PER_BLOCK} * grid_x, NULL)
                LIMIT 5""",
                path,
            ),
        )

    def finished(self):
        return self.value("SELECT min(finished) FROM run_summary")

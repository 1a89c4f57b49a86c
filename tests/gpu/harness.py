"""Runs all tests at once, and each GPU program once, however many tests ask for it.

SECTORLENS_RESULTS names a folder in which to keep the runs. Runs that are already there are not
repeated, so the assertions can be worked on, without a GPU, against a copy of that folder.
"""

import collections
import concurrent.futures
import json
import os
import re
import shutil
import sys
import tempfile
import threading
import time
import unittest
import zlib
from pathlib import Path

import turns

import support

MODES = ["counters", "exact", "lanes"]
_scratch = tempfile.TemporaryDirectory()
RESULTS = Path(os.environ.get("SECTORLENS_RESULTS", _scratch.name))
Result = collections.namedtuple("Result", "status out err seconds db")
DOCTOR = [support.SECTORLENS, "doctor"]
LAUNCH_FROM_DEVICE = ("children", "device_launches")
_by_themselves = []
_locks = collections.defaultdict(threading.Lock)


def workload(name, *arguments):
    return [support.BUILD / "workloads" / name, *arguments]


def program(name, *arguments):
    return [support.BUILD / "tests" / "gpu" / name, *arguments]


def by_itself(command):
    """Marks a command that must have the GPU alone in every mode."""
    _by_themselves.append(command)
    return command


def faulting(command):
    """Marks a command that faults. Several of those at once can stall the GPU for a minute."""
    return by_itself(command)


def turnstile():
    """A copy of it beside links to this machine's CUPTI; None if it was not built."""
    built = support.BUILD / "tests" / "gpu" / "libturnstile.so"
    found = re.search(r"CUPTI is\s+(\S+),", result("plain", DOCTOR).out)
    copy = Path(_scratch.name) / built.name
    with _locks[copy]:
        if found and built.exists() and not copy.exists():
            for pattern in ("libcupti.so*", "libnvperf*"):
                for library in Path(found[1]).parent.glob(pattern):
                    (copy.parent / library.name).symlink_to(library)
            shutil.copy(built, copy)
    return copy if copy.exists() else None


def run(mode, command, flags, db):
    record = [
        support.SECTORLENS,
        "record",
        "--progress",
        "off",
        "-o",
        db,
        "--mode",
        mode,
        *flags,
        "--",
    ]
    start = {"plain": [], "preload": [], "ncu": [*support.NCU, "--csv", *flags]}.get(mode, record)
    env = (
        {"LD_PRELOAD": str(support.COLLECTOR), "SECTORLENS_DB": str(db)}
        if mode == "preload"
        else {}
    )
    if mode == "fast":
        return turns.run([*start, *command], env, "sampled", None)
    counted = mode not in ("plain", "lanes")
    alone = counted or command == DOCTOR or Path(command[0]).name in LAUNCH_FROM_DEVICE
    alone |= command in _by_themselves or command[-1] == "time"  # the program times itself
    kind = "alone" if alone else "sharing"
    gate = turnstile() if counted and start is record else None
    return turns.run([*start, *command], env, "ncu" if mode == "ncu" else kind, gate)


def result(mode, command, *flags):
    """`mode` is one of record's, or "plain", "preload" or "ncu"."""
    words = [
        Path(word).name if "/" in str(word)[:-1] else word for word in [*command, *flags, mode]
    ]
    name = re.sub(r"[^\w.]+", "-", "-".join(map(str, words)))
    if len(name) > 200:
        name = f"{name[:120]}-{zlib.crc32(name.encode()):x}-{mode}"
    saved, db = RESULTS / f"{name}.json", RESULTS / f"{name}.db"
    with _locks[name]:
        if not saved.exists():
            RESULTS.mkdir(parents=True, exist_ok=True)
            saved.write_text(json.dumps(run(mode, command, flags, db)))
    return Result(*json.loads(saved.read_text()), db)


def recorded(mode, command, *flags):
    """The database of a run that must succeed."""
    done = result(mode, command, *flags)
    assert done.status == 0, f"{command} in {mode} gave {done.status}: {done.err[-2000:]}"
    return done.db


def in_threads(jobs):
    with concurrent.futures.ThreadPoolExecutor(len(jobs) + 1) as pool:
        return [future.result() for future in [pool.submit(*job) for job in jobs]]


def run_together(commands):
    """Starts the plain and traced runs that a test would ask for one after another."""
    in_threads([(result, mode, command) for command in commands for mode in ("plain", "lanes")])


class GpuTest(unittest.TestCase):
    def unchanged(self, mode, command, *flags):
        """Checks that the program behaves as it does alone, and gives the database."""
        alone, watched = result("plain", command), result(mode, command, *flags)
        self.assertEqual(
            (watched.status, watched.out), (alone.status, alone.out), watched.err[-2000:]
        )
        return watched.db

    def each_mode(self, command, check, modes=MODES):
        for mode in modes:
            with self.subTest(mode=mode):
                check(mode, self.unchanged(mode, command))


def cases_in(suite):
    return (
        [case for test in suite for case in cases_in(test)]
        if isinstance(suite, unittest.TestSuite)
        else [suite]
    )


class Runner(unittest.TextTestRunner):
    """Each test has a thread. `setUpModule` runs beside them, so it may only ask for runs."""

    def run(self, test):
        cases, total, began = cases_in(test), self._makeResult(), time.monotonic()

        def run_case(case):
            own = case.run(unittest.TestResult())
            with _locks[Runner]:
                total.testsRun += 1
                for outcome in ("failures", "errors", "skipped"):
                    getattr(total, outcome).extend(getattr(own, outcome))
                verdict = "skipped" if own.skipped else "ok"
                verdict = verdict if own.wasSuccessful() else "FAILED"
                self.stream.writeln(f"{time.monotonic() - began:4.0f} s  {case.id()} {verdict}")
                self.stream.flush()

        modules = {sys.modules[type(case).__module__] for case in cases}
        preparations = [
            (module.setUpModule,) for module in modules if hasattr(module, "setUpModule")
        ]
        in_threads(
            [(result, "plain", DOCTOR), *preparations, *((run_case, case) for case in cases)]
        )
        total.printErrors()
        failures = len(total.failures) + len(total.errors)
        self.stream.writeln(
            f"{total.testsRun} tests, {len(total.skipped)} skipped: {failures} failures"
        )
        return total


def main(**arguments):
    if not any(RESULTS.glob("*.json")) and support.run(*DOCTOR, "--launch", 0).returncode:
        print("skipped: there is no GPU")
        sys.exit(support.SKIPPED)
    unittest.main(testRunner=Runner, **arguments)

"""--stacks, from C and from every CPython found. PYTHONS names more, separated by colons."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

import harness

LAUNCHER = Path(__file__).resolve().with_name("launcher.py")
HELPER = harness.BUILD / "tests/standin/liblaunch_helper.so"
ORIGINS = """SELECT grid_x, substr(source, instr(source, '# ') + 2), function, count(*)
             FROM launch_summary JOIN launch_origin USING (launch_id) WHERE {}
             GROUP BY 1, 2, 3 ORDER BY min(launch_id)"""


def interpreters():
    """One of each version from 3.9 on, by its minor number."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    paths = [
        sys.executable,
        *pyenv.glob("versions/3.*/bin/python3"),
        *os.environ.get("PYTHONS", "").split(":"),
    ]
    ask = ["-Sc", "import sys; print(sys.version_info[1])"]
    found = {int(subprocess.check_output([path, *ask])): path for path in paths if path}
    return {minor: path for minor, path in found.items() if minor >= 9}


PYTHONS = interpreters()
KNOWN = [path for minor, path in sorted(PYTHONS.items()) if 10 <= minor <= 13]
UNKNOWN = [path for path in PYTHONS.values() if path not in KNOWN]


class Native(harness.Case):
    def test_off_by_default(self):
        self.record()
        self.assertEqual(self.value("SELECT count(*) FROM launch_frame"), 0)

    def test_line_and_frames(self):
        for mode in self.each_mode():
            self.record("fill:1 fill:0 threads:2", stacks=" ON ", mode=mode)
            [(file, function, source, operator, launches)] = self.query(
                """SELECT file, function, source, operator, count(*) FROM launch_origin
                   GROUP BY 1, 2, 3, 4"""
            )
            self.assertEqual(
                (Path(file).name, function, operator, launches), ("program.c", "launch", None, 602)
            )
            self.assertIn("cuLaunchKernel(", source)
            first = self.query(
                "SELECT function FROM launch_frame ORDER BY launch_id, depth LIMIT 4"
            )
            self.assertEqual(first, [("launch",), ("take_step",), ("run_step",), ("main",)])

    def test_equal_stacks_are_stored_once_across_runs(self):
        for _ in range(2):
            self.record("count_up:50", stacks="on")
        self.assertEqual(self.value("SELECT count(*) FROM launch_origin"), 100)
        self.assertEqual(self.value("SELECT count(*) FROM stacks"), 1)

    def test_without_addr2line(self):
        self.record(stacks="on", PATH="/nowhere", warning="addr2line cannot be run")
        self.assertEqual(self.query("SELECT DISTINCT line FROM launch_origin"), [(None,)])

    def test_filters_can_see_whole_names(self):
        steps = "_Z4eachI4CopyEvv:1 _Z4eachI3AddEvv:1"
        self.record(steps, kernel="regex:Copy", warning="add --kernel-name-base demangled")
        self.record(steps, kernel="regex:Copy", kernel_name_base="Demangled")
        self.assertEqual(self.outcomes(), ["kernel_filter"] * 2 + ["measured", "kernel_filter"])

    def test_bad_value(self):
        self.record(stacks="python", warning="--stacks .* takes on or off")


@unittest.skipIf(harness.SANITIZE, "Python cannot load a sanitized library")
class Python(harness.Case):
    def run_job(self, python, job, warning=None, **settings):
        print(self.id(), python, flush=True)
        self.database.unlink(missing_ok=True)
        process = self.start(job, (python, "-S", LAUNCHER), stacks="on", HELPER=HELPER, **settings)
        self.assertEqual(self.finish(process, warning), "")

    def origins(self, condition="1"):
        return self.query(ORIGINS.format(condition))

    def test_lines_and_a_sample_of_each(self):
        lines = [
            (1, "plain", "lines"),
            (1, "holding the GIL", "lines"),
            (2, "generator", "生成"),
            (3, "constructor", "__init__"),
        ]
        for python in KNOWN:
            self.run_job(python, "lines", per_shape=2)
            self.assertEqual(self.origins(), [(*line, 20) for line in lines])
            self.assertEqual(self.origins("status = 'measured'"), [(*line, 2) for line in lines])
            last = self.query(
                """SELECT function FROM launch_frame WHERE language = 'python'
                   AND launch_id = (SELECT max(id) FROM launches) ORDER BY depth"""
            )
            self.assertEqual(last, [("launch",), ("__init__",), ("lines",), ("<module>",)])

    def test_code_at_a_reused_address(self):
        for python in KNOWN:
            self.run_job(python, "cells")
            self.assertEqual(
                self.query("SELECT file, line FROM launch_origin ORDER BY launch_id"),
                [(f"/cells/é{number}.py", 1 + number % 2) for number in range(1, 21)],
            )

    def test_threads_that_launch_and_allocate(self):
        for python in KNOWN:
            self.run_job(python, "threads")
            self.assertEqual(self.origins(), [(1, "worker", "work", 1200)])

    def test_the_gil_is_never_waited_for(self):
        for python in KNOWN:
            self.run_job(python, "held")
            frames = self.query("SELECT language, function FROM launch_frame ORDER BY depth")
            self.assertEqual(frames[:2], [("native", "launch"), ("native", "launch_between")])
            self.assertIn(("python", "run"), frames)

    def test_exit(self):
        for python in KNOWN:
            self.run_job(python, "leave")
            self.assertEqual(self.value("SELECT count(*) FROM launch_summary WHERE grid_x = 7"), 1)
            self.assertEqual(self.finished(), 1)

    def test_unknown_interpreter(self):
        for python in UNKNOWN:
            self.run_job(python, "lines", warning=r"native frames only: this Python is 3\.\d+")
            self.assertEqual(
                self.query("SELECT DISTINCT language FROM launch_frame"), [("native",)]
            )

    @unittest.skipUnless(KNOWN, "needs CPython 3.10 to 3.13")
    def test_graph_nodes_keep_their_capture(self):
        nodes = [(1, "first node", "graphs", 1), (1, "second node", "graphs", 1)]
        for mode in harness.MODES:
            self.run_job(KNOWN[-1], "graphs", mode=mode)
            if mode in ("counters", "lean"):
                self.assertEqual(self.origins(), [(None, "replay", "graphs", 1)])
            else:
                self.assertEqual(self.origins(), nodes)

    @unittest.skipUnless(KNOWN, "needs CPython 3.10 to 3.13")
    def test_backward_passes_lead_to_their_callers(self):
        self.run_job(KNOWN[-1], "passes")
        self.assertEqual(
            self.origins(), [(1, "first pass", "passes", 1), (2, "second pass", "passes", 1)]
        )

    @unittest.skipUnless(KNOWN, "needs CPython 3.10 to 3.13")
    def test_the_program_sees_no_child(self):
        self.run_job(KNOWN[-1], "children")
        self.assertEqual(self.query("SELECT function FROM launch_origin"), [("launch",)])


if __name__ == "__main__":
    unittest.main()

"""Origins in C++ and PyTorch, and advice on the planted mistakes of a script."""

import importlib.util
import json
import sys
import unittest
from pathlib import Path

import harness
from harness import program, recorded, result
from support import document, rows

HERE = Path(__file__).resolve().parent
PLANTED = [sys.executable, HERE / "planted.py"]
OPERANDS = [sys.executable, HERE / "operands.py"]
OPERATORS = {
    "transposed": "aten::add",
    "stepped": "aten::mul",
    "gathered": "aten::index_select",
    "permuted": "aten::contiguous",
}
HAS_TORCH = importlib.util.find_spec("torch") or any(harness.RESULTS.glob("*planted.py*"))


class Callers(harness.GpuTest):
    def assert_close(self, change, measured):
        predicted, source = change["predicted_speedup"], change["origin"]["source"]
        print(f"{predicted:.2f} predicted, {measured:.2f} measured: {source}")
        with self.subTest(source):
            self.assertLess(max(predicted / measured, measured / predicted), 1.5)

    def test_the_line_of_each_launch(self):
        source = (HERE / "launch_lines.cu").read_text().splitlines()
        for name in ("launch_lines", "launch_lines_unoptimised"):
            db = recorded("lanes", program(name), "--stacks", "on")
            lines = rows(db, "SELECT line FROM launch_origin ORDER BY launch_id")
            self.assertEqual(
                [source[line - 1].partition("// ")[2] for (line,) in lines],
                ["plain", "templated", "unmangled", "kernel", "captured"],
            )

    @unittest.skipUnless(HAS_TORCH, "torch is not installed")
    def test_planted_mistakes(self):
        measured = json.loads(result("plain", [*PLANTED, "time"]).out)
        db = recorded("counters,lanes", PLANTED, "--stacks", "on", "--per-shape", 4)
        changes = document("advise", db)["changes"]
        names = [change["origin"]["source"].partition("# ")[2] for change in changes]
        self.assertCountEqual(names, OPERATORS)
        for name, change in zip(names, changes):
            self.assertEqual(change["origin"]["operator"], OPERATORS[name])
            self.assert_close(change, measured[name])

    @unittest.skipUnless(HAS_TORCH, "torch is not installed")
    def test_each_kind_of_operand(self):
        measured = json.loads(result("plain", [*OPERANDS, "time"]).out)
        db = recorded("counters,lanes", OPERANDS, "--stacks", "on")
        changes = document("advise", db)["changes"]
        self.assertCountEqual([str(change["origin"]["line"]) for change in changes], measured)
        for change in changes:
            self.assert_close(change, measured[str(change["origin"]["line"])])


if __name__ == "__main__":
    harness.main()

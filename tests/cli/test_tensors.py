"""Advice on PyTorch scripts, from recordings of tests/gpu/planted.py and operands.py."""

import unittest

import simulated
from support import SOURCE, document, prose, recording

# Each line's operator, and the speed-up that was measured on the recording's H100.
PLANTED = {
    "gathered": ("aten::index_select", 4.19),
    "transposed": ("aten::add", 2.16),
    "stepped": ("aten::mul", 2.32),
    "permuted": ("aten::contiguous", 1.57),
}


def comment_of(change):
    return change["origin"]["source"].partition("# ")[2]


class Tensors(simulated.Case):
    def test_only_the_planted_lines_get_advice(self):
        changes = document("advise", recording("pytorch-planted", self.folder))["changes"]
        self.assertCountEqual(map(comment_of, changes), PLANTED)
        for change in changes:
            operator, measured = PLANTED[comment_of(change)]
            self.assertEqual(change["kind"], "tensor_layout")
            self.assertEqual(change["origin"]["operator"], operator)
            self.assertTrue(1 / 1.5 < change["predicted_speedup"] / measured < 1.5, change)

    def test_report_opens_with_the_same_changes(self):
        db = recording("pytorch-operands", self.folder)
        self.assertEqual(document("report", db)["changes"], document("advise", db)["changes"])
        self.assertIn("10 changes would save", prose("report", db))

    def test_each_operand_is_described_as_its_comment_says(self):
        db = recording("pytorch-operands", self.folder)
        script = (SOURCE / "tests" / "gpu" / "operands.py").read_text().splitlines()
        lines = [change["origin"]["line"] for change in document("advise", db)["changes"]]
        comments = [script[line - 1].partition("# ")[2] for line in lines]
        reasons = " ".join(
            part.partition("Assumes")[0] for part in prose("advise", db, "--all").split(" Why ")[1:]
        )
        self.assertEqual(len(set(comments) - {""}), len(comments))
        self.assertEqual(len(comments), 10)
        for comment in comments:
            self.assertIn(comment, reasons)


if __name__ == "__main__":
    unittest.main()

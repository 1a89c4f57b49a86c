"""What programs written against the first release rely on.

released.json holds that release's answers, as `answer` gives them: each command's exit status, and
its CSV columns or the type of each JSON field. It is never renewed.
"""

import json
import unittest
from pathlib import Path

import simulated
from support import SECTORLENS, run

TYPES = {dict: "object", list: "array", str: "text", bool: "flag", int: "number", float: "number"}


def fields(value, path=""):
    """Such as ".kernels[].warps: number", for everything that is not null."""
    found = set() if value is None else {f"{path}: {TYPES[type(value)]}"}
    if isinstance(value, dict):
        found.update(*(fields(each, f"{path}.{name}") for name, each in value.items()))
    if isinstance(value, list):
        found.update(*(fields(each, f"{path}[]") for each in value))
    return found


class Released(simulated.Case):
    def answer(self, command):
        words = [self.recording(w[:-3]) if w.endswith(".db") else w for w in command.split()]
        done = run(SECTORLENS, *words)
        answer = {"status": done.returncode}
        if command.endswith("json"):
            answer["fields"] = sorted(fields(json.loads(done.stdout)))
        if command.endswith("csv"):
            answer["columns"] = done.stdout.partition("\n")[0]
        return answer

    def test_statuses_fields_and_columns_are_kept(self):
        released = json.loads(Path(__file__).with_name("released.json").read_text())
        for command, then in released.items():
            with self.subTest(command):
                now = self.answer(command)
                self.assertEqual(now["status"], then["status"])
                self.assertEqual(set(then.get("fields", [])) - set(now.get("fields", [])), set())
                self.assertTrue(now.get("columns", "").startswith(then.get("columns", "")))

    def test_a_site_that_only_later_launches_ran_has_its_sample(self):
        explained = run(SECTORLENS, "explain", self.recording("pytorch-train"), "--format", "json")
        self.assertNotIn(None, [site["sample"] for site in json.loads(explained.stdout)["sites"]])


if __name__ == "__main__":
    unittest.main()

"""Any name stays text, and fits the terminal."""

import dataclasses
import os
import pty
import subprocess
import unittest

import simulated
from simulated import BOTH, copy
from support import SECTORLENS, document, output, run, table

LONG_NAME = (
    "at::native::(anonymous namespace)::kernel<" + ", ".join(["std::array<char*, 3ul>"] * 40) + ">"
)
HOSTILE = "=cmd|' /C calc'!A0 \"</script>\", \x1b[2J\x07\r\n\u202e %s%n'; DROP TABLE runs; --"


def on_terminal(*arguments, **env):
    ours, theirs = pty.openpty()
    variables = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run(
        [SECTORLENS, *arguments],
        stdout=theirs,
        env={**variables, "TERM": "xterm", **env},
        check=True,
    )
    text = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return text


class Text(simulated.Case):
    def every_text(self, name):
        kernel = copy(name, 2, nvtx=name)
        kernel.sites[0] = dataclasses.replace(kernel.sites[0], source=name, file=f"/src/{name}.cu")
        db, old = self.database([kernel], *BOTH, command=name), self.database([copy(name)], *BOTH)
        commands = [
            ["report", db],
            ["report", db, "--launches"],
            ["report", db, "--group-by", "nvtx"],
            ["explain", db],
            ["advise", db, "--all"],
            ["diff", old, db],
            ["check", db, "--min-efficiency", 1, "--baseline", old],
        ]
        texts = [run(SECTORLENS, *command).stdout for command in commands]
        self.assertTrue(all(texts))
        return db, texts

    def test_text_fits_100_columns(self):
        for name in (LONG_NAME, "k" * 500, HOSTILE):
            for text in self.every_text(name)[1]:
                self.assertLessEqual(len(max(text.splitlines(), key=len)), 100, text)

    def test_names_stay_text(self):
        db, texts = self.every_text(HOSTILE)
        for text in [
            *texts,
            output("query", db, "SELECT * FROM site_summary"),
            output("report", db, "--format", "csv"),
        ]:
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\u202e]")
        self.assertEqual(document("explain", db)["sites"][0]["source"], HOSTILE)
        for row in table("report", db) + table("report", db, "--launches"):
            self.assertTrue(
                row["kernel"].startswith("'=cmd|' /C calc'!A0 \"</script>\", \\x1b[2J"),
                row["kernel"],
            )

    def test_colour_only_on_a_terminal_that_wants_it(self):
        db = self.database([copy()])
        self.assertIn(b"\x1b[", on_terminal("report", db))
        self.assertNotIn(b"\x1b[", on_terminal("report", db, NO_COLOR="1"))


if __name__ == "__main__":
    unittest.main()

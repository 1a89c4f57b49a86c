"""The page, in headless Chromium."""

import dataclasses
import html
import json
import os
import re
import shutil
import sys
import unittest
from pathlib import Path

import simulated
import support
from simulated import Kernel, Site, copy

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
HOSTILE = '</script><img src=x onerror="document.body.remove()"><!-- \'&amp; /*SCRIPT*/ \u2028'
DARK, LIGHT = 0, 1


class Page(simulated.Case):
    def seen(self, scheme):
        hostile = copy(HOSTILE, duration=1000)
        hostile.sites[0] = dataclasses.replace(hostile.sites[0], source=HOSTILE)
        columns = Kernel(
            "columns",
            [Site(lambda t: 16384 * t.gx + 4 * t.gy, "store")],
            (8, 32, 1),
            (4, 2, 1),
            duration=90000,
        )
        tile = Kernel("tile", [Site(lambda t: 8 * t.x, space="shared")], duration=50000)
        page = self.folder / "page.html"
        support.output(
            "report",
            self.database([hostile, tile, *[columns] * 3], "counters", "lanes", command=HOSTILE),
            "-o",
            page,
        )
        before, _, after = page.read_text().rpartition("</body>")
        page.write_text(
            f"{before}<script>{Path(__file__).with_name('page_driver.js').read_text()}</script></body>{after}"
        )
        done = support.run(
            CHROMIUM,
            *FLAGS,
            f"--user-data-dir={self.folder / 'profile'}",
            f"--blink-settings=preferredColorScheme={scheme}",
            "--dump-dom",
            page.as_uri(),
        )
        found = re.search('<pre id="seen">(.*)</pre>', done.stdout, re.DOTALL)
        self.assertTrue(found, done.stderr)
        return json.loads(html.unescape(found[1]))

    def test_in_light(self):
        seen = self.seen(LIGHT)
        self.assertEqual(seen["ranked"], ["columns", "tile", HOSTILE])
        self.assertEqual(
            seen["sorted"], [[HOSTILE, "tile", "columns"], ["columns", "tile", HOSTILE]]
        )
        self.assertEqual(seen["found"], ["tile"])
        self.assertEqual(
            seen["fixes"][0], "4 sectors in 1 line per request (predicted): 768 in all, from 1,536."
        )
        self.assertEqual(seen["bars"], 2 * 3)
        self.assertEqual(
            seen["mouse"],
            [
                ["9"],
                ["+16384"],
                "Lane 9 is thread (1, 1, 0): 4 bytes at alloc1 + 16388, in the sector at +16384.",
            ],
        )
        self.assertEqual((seen["focused"], seen["keyboard"][:2]), ("17", [["17"], ["+16384"]]))
        self.assertEqual(seen["banks"][:2], [["3"], ["6"]])
        self.assertEqual(seen["hostile"], [HOSTILE, HOSTILE, f"kernels.cu:10  {HOSTILE}"])
        self.assertEqual((seen["foreign"], seen["paper"]), (0, "rgb(255, 255, 255)"))

    def test_in_dark(self):
        self.assertEqual(self.seen(DARK)["paper"], "rgb(18, 22, 27)")


if __name__ == "__main__":
    if not CHROMIUM:
        print("skipped: chromium is not installed")
        sys.exit(support.SKIPPED)
    unittest.main()

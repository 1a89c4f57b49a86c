"""Renews page.png from the tutorial's recording. It needs a build, and Chromium."""

import contextlib
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "tests"))

import browser
import support

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    page = folder / "report.html"
    support.output("report", support.recording("tutorial-before", folder), "-o", page)
    with contextlib.closing(browser.Chromium(folder / "profile")) as window:
        window.resize(1100, 860)
        window.open(f"{page.as_uri()}#at=kernel")
        window.evaluate("(document.activeElement.blur(), document.body.style.overflow = 'hidden')")
        window.point(".piece[data-lane='5']")
        window.evaluate("document.getElementById('kernel').scrollIntoView()")
        (DOCS / "page.png").write_bytes(window.screenshot())

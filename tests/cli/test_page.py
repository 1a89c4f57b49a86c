"""The page, used with mouse and keyboard in headless Chromium and Firefox."""

import dataclasses
import sys
import tempfile
import unittest
from pathlib import Path

import browser
import simulated
import support
from simulated import Kernel, Site, copy

WIDTH, HEIGHT = 1024, 768
HOSTILE = '</script><img src=x onerror="document.body.remove()"><!-- \'&amp; /*DATA*/ \u2028.'
NAMES = "#kernels .name"
IN_SIGHT = (
    "node.getBoundingClientRect().top >= 0 && node.getBoundingClientRect().bottom <= innerHeight"
)
IS_CLIPPED = "node.scrollWidth > node.clientWidth + 1"
BOX = "(({x, y, width}) => [x, y, width])(node.getBoundingClientRect())"


def start(kind, add_cleanup, dark=False):
    folder = tempfile.TemporaryDirectory()
    add_cleanup(folder.cleanup)
    window = kind(Path(folder.name) / "profile", dark)
    add_cleanup(window.close)
    window.resize(WIDTH, HEIGHT)
    return window


class Tests:
    """Each browser runs these."""

    @classmethod
    def setUpClass(cls):
        if not cls.KIND.program():
            raise unittest.SkipTest(f"{cls.KIND.COMMANDS[0]} is not installed")
        cls.page = start(cls.KIND, cls.addClassCleanup)

    def tearDown(self):
        self.assertFalse(self.page.errors())

    def write(self, *arguments):
        file = self.folder / f"{next(self.numbers)}.html"
        support.output(*arguments, "-o", file)
        return file.as_uri()

    def open(self, database, *options):
        """A real recording by its name, or a database by its path."""
        if isinstance(database, str):
            database = support.recording(database, self.folder)
        self.page.open(self.write("report", database, *options))
        return database

    def text(self, selector):
        return " ".join(self.page.texts(selector))

    def column(self, title):
        titles = self.page.texts("#kernels thead th")
        [number] = [i for i, text in enumerate(titles, 1) if text.startswith(title)]
        return self.page.texts(f"#kernels tr.linked td:nth-child({number})")

    def place(self):
        return [
            self.text(selector)
            for selector in ("#kernel h2", "#lanes h3", "#lanes [aria-current]", "#count")
        ]

    def test_it_opens_with_the_changes_that_advise_gives(self):
        for name in ("patterns", "pytorch-planted", "pytorch-train"):
            advice = support.document("advise", self.open(name))
            self.assertEqual(self.text("h1"), advice["summary"])
            self.assertEqual(
                self.page.texts("#top > .change dd.fix"),
                [change["text"] for change in advice["changes"]],
            )
            self.assertTrue(self.page.each(".change", IN_SIGHT)[0])
            [whole] = self.page.each(".slices", "node.offsetWidth")
            saved = sum(self.page.each(".saved", "node.getBoundingClientRect().width"))
            share = advice["predicted_saving_ns"] / advice["gpu_time_ns"]
            self.assertAlmostEqual(saved / whole, share, delta=0.015)
        self.assertIn("the trace misses some of the traffic", self.text(".warnings"))
        self.assertEqual(self.page.each(".warnings", IN_SIGHT), [True])

    def test_a_change_leads_to_its_warp_before_and_after(self):
        self.open("patterns")
        self.page.click(".place", "patterns.cu:152")
        self.assertEqual(self.text("#kernel h2"), "transpose_naive")
        self.assertEqual(
            self.page.texts(".warp h4"),
            ["Now: 32 sectors in 32 lines, where 4 would do", "Predicted: 4 sectors in 1 line"],
        )
        self.assertEqual(
            self.page.each(".warp", "node.querySelectorAll('.sector').length"), [32, 4]
        )
        self.assertEqual(self.page.each(".lanes", IN_SIGHT), [True, True])
        left, right = self.page.each(".lanes", BOX)
        self.assertEqual(left[1], right[1])
        self.assertLess(left[0] + left[2], right[0])

        self.page.point(".piece[data-lane='9']")
        self.assertEqual(self.page.texts(".lane.lit, .piece.lit"), ["9"] * 4)
        self.assertEqual(
            self.page.texts(".readout"),
            [
                "Lane 9, thread (9, 0, 0): 4 bytes at +36,864, in the sector at +36,864.",
                "Lane 9: 4 bytes at +36, in the sector at +32.",
            ],
        )

    def test_a_change_in_python_leads_to_its_kernel(self):
        self.open("pytorch-planted")
        self.page.click(".place", "planted.py:24")
        self.assertRegex(self.text("#kernel dd.from"), r"aten::add at planted.py:24 .*b\.t\(\)")
        self.assertEqual(self.page.each("#kernel h2", IN_SIGHT), [True])
        self.assertRegex(self.text(".warp h4"), "^Now: 32 sectors")

    def test_a_held_key_walks_the_whole_table(self):
        self.open("gallery")
        self.page.press("/", "Enter")
        self.page.evaluate(
            "Array.from({ length: 300 }, () => document.activeElement.dispatchEvent("
            "new KeyboardEvent('keydown', { key: 'ArrowDown', bubbles: true })))"
        )
        names = self.page.texts(NAMES)
        self.assertEqual((len(names), self.text("#kernel h2")), (232, names[-1]))
        self.page.wait_for("location.hash.includes(document.activeElement.dataset.key)")

    def test_every_change_of_the_gallery_can_be_followed(self):
        self.open("gallery")
        titles = self.page.each(
            ".place",
            "(node.click(), [node.textContent, document.querySelector('#lanes h3').textContent])",
        )
        self.assertGreater(len(titles), 100)
        self.assertEqual([each for each in titles if not each[1].startswith(f"{each[0]} ")], [])

    def test_a_kernel_and_a_line_bring_their_lanes_into_sight(self):
        self.open("patterns")
        self.page.click(NAMES, "transpose_tile")
        self.assertEqual(self.page.each("#kernel h2", IN_SIGHT), [True])
        self.page.resize(WIDTH, 500)
        self.addCleanup(self.page.resize, WIDTH, HEIGHT)
        self.page.click(".listing a", "shared load")
        self.assertEqual(self.page.each(".lanes", IN_SIGHT), [True, True])

    def test_a_kernel_shows_its_source_limiter_and_traffic(self):
        self.open("tutorial-before")
        self.assertIn("limited by L2", self.text("#kernel dd.time"))
        self.assertEqual(self.page.texts(".listing .number"), ["6", "7", "8", "9", "9", "10"])
        self.assertEqual(
            self.page.texts(".listing .chosen td"),
            [
                "9",
                "    image[row * width + column] *= gain;",
                "load",
                "32 sectors / 4",
                "block_shape",
                "88%",
            ],
        )
        self.assertEqual(
            self.page.texts(".traffic tbody th"),
            ["Loads at L1", "from L2", "from DRAM", "Stores at L1", "to L2", "to DRAM"],
        )
        self.assertEqual(self.page.texts(".traffic thead th")[1], "Sectorsa launch")
        self.assertEqual(self.page.texts(".traffic tbody td")[:2], ["16,777,216", "32"])

    def test_the_place_survives_a_link_a_reload_and_back(self):
        self.open("patterns")
        first = self.place()
        self.page.click(NAMES, "transpose_tile")
        self.page.click(".listing a", "shared store")
        self.page.click(".listing a", "shared load")
        before_fix = self.place()
        self.page.click("#lanes .switcher a:not([aria-current])")
        chosen = self.place()
        self.assertEqual(
            (chosen[0], len({*map(str, [first, before_fix, chosen])})), ("transpose_tile", 3)
        )
        link = self.page.evaluate("location.href")

        self.page.back()
        self.assertEqual(self.place(), before_fix)
        for _ in range(3):
            self.page.back()
        self.assertEqual(self.place(), first)
        self.page.open(link)
        self.assertEqual(self.place(), chosen)
        self.assertTrue(all(self.page.each(".lanes", IN_SIGHT)))
        self.page.evaluate("scrollBy(0, -100)")
        scrolled = self.page.evaluate("scrollY")
        self.page.reload()
        self.assertEqual(self.place(), chosen)
        self.assertAlmostEqual(self.page.evaluate("scrollY"), scrolled, delta=1)

        self.page.open(link.partition("#")[0] + "#kernel=no&line=no&sort=99&group=no&at=no")
        self.assertEqual(self.place(), first)

    def test_names_are_whole_distinct_and_found_as_shown(self):
        kernels = support.document("report", self.open("pytorch-train"))["kernels"]
        names = self.page.texts(NAMES)
        self.assertEqual(len(names), len(kernels))
        pairs = set(zip(names, (kernel["kernel"] for kernel in kernels)))
        self.assertEqual([len(set(side)) for side in zip(*pairs)], [len(pairs)] * 2)
        self.assertEqual([name for name in names if "..." in name], [])
        self.assertEqual(self.column("Share")[0], "14%")
        self.assertEqual(self.column("Wasteglobal")[2], "78%")
        missed = self.page.evaluate(
            f"""[...document.querySelectorAll("{NAMES}")].map((node) => node.textContent)
                .filter((name) => {{
                    const search = document.getElementById("search");
                    search.value = name;
                    search.dispatchEvent(new Event("input"));
                    return ![...document.querySelectorAll("{NAMES}")]
                        .some((node) => node.textContent === name);
                }})"""
        )
        self.assertEqual(missed, [])

    def test_the_detail_follows_a_search(self):
        self.open("patterns")
        self.page.click(NAMES, "stride_8")
        self.page.press("/", *"TILE")
        self.assertEqual(self.page.texts(NAMES), ["transpose_tile"])
        self.assertEqual(self.text("#kernel h2"), "transpose_tile")
        self.page.wait_for("location.hash.includes('TILE')")
        self.page.reload()
        self.assertEqual(self.page.texts(NAMES), ["transpose_tile"])
        self.page.click("#search")
        self.page.press("q")
        self.assertEqual(self.text("#kernel"), "No kernel matches.")

    def test_a_column_sorts_largest_first_from_the_top(self):
        self.open("pytorch-train")
        ranked = self.column("Launches")
        self.page.click("#kernels tr:last-child .name")
        self.assertGreater(self.page.each("#kernels .box", "node.scrollTop")[0], 0)
        largest_first = sorted(ranked, key=int, reverse=True)
        for expected in (largest_first, largest_first[::-1], ranked):
            self.page.click("#kernels th button", "Launches")
            self.assertEqual(self.column("Launches"), expected)
            self.assertEqual(self.page.each("#kernels .box", "node.scrollTop"), [0])

    def test_launches_are_grouped_by_range(self):
        launches = [
            copy("scale", nvtx="forward", duration=600),
            copy("scale", nvtx="backward", duration=100),
            copy("blur", nvtx="backward", duration=300),
        ]
        database = self.open(self.database(launches, "counters"))
        self.assertEqual(self.column("Share"), ["70%", "30%"])
        self.page.choose("#group", "nvtx")
        groups = [["in forward", "1", "", "60%"], ["in backward", "2", "", "40%"]]
        cells = "[...node.cells].slice(0, 4).map((cell) => cell.textContent)"
        self.assertEqual(self.page.each("tr.group", cells), groups)
        self.assertEqual(self.column("Share"), ["60%", "30%", "10%"])
        self.page.click(NAMES, "blur")
        self.assertEqual(self.text("#kernel h2"), "blur")
        self.open(database, "--group-by", "nvtx")
        self.assertEqual(self.page.each("tr.group", cells), groups)
        self.assertEqual(self.text("#kernel dd.range"), "forward")

    def test_launches_are_grouped_by_origin_and_operator(self):
        database = self.database([copy(duration=each) for each in (500, 300, 200)], "counters")
        for sql in (
            "INSERT INTO host_frames (id, language, file, line) "
            "VALUES (1, 'python', 'a.py', 5), (2, 'python', 'a.py', 6), (3, 'python', 'a.py', 7)",
            "INSERT INTO stacks (id, origin_id, operator) "
            "VALUES (1, 1, 'aten::add'), (2, 2, 'aten::mul'), (3, 3, 'aten::mul')",
            f"UPDATE launches SET stack_id = id - {support.IDS_PER_RUN}",
        ):
            simulated.change(database, sql)
        self.open(database, "--group-by", "operator")
        shares = "`${node.cells[0].textContent} ${node.cells[3].textContent}`"
        self.assertEqual(
            self.page.each("tr.group", shares), ["from aten::add 50%", "from aten::mul 50%"]
        )
        self.page.choose("#group", "origin")
        self.page.reload()
        self.assertEqual(
            self.page.each("tr.group", shares),
            [
                "from aten::add at a.py:5 50%",
                "from aten::mul at a.py:6 30%",
                "from aten::mul at a.py:7 20%",
            ],
        )
        self.page.click("#kernels tr:last-child .name")
        self.assertEqual(self.text("#kernel dd.from"), "aten::mul at a.py:7")

    def test_a_long_table_grows_as_it_is_scrolled(self):
        kernels = [Kernel(f"kernel{i}", [], duration=9000 - i) for i in range(700)]
        self.open(self.database(kernels, "counters"))
        self.assertNotIn("kernel699", self.page.texts(NAMES))
        self.page.wait_for(
            "(document.querySelector('#kernels .box').scrollTop = 1e6) && "
            f"document.querySelectorAll('{NAMES}').length === 700"
        )
        self.page.click(NAMES, "kernel699")
        self.page.reload()
        self.assertEqual(self.page.texts("#kernels .chosen .name, h2 code"), ["kernel699"] * 2)

    def test_counters_alone_give_l2_sectors_why_and_the_next_command(self):
        self.open("matrix_fill-counters")
        self.page.click(NAMES, "store_by_cols")
        self.assertEqual(self.page.texts(".traffic thead th")[3], "Sectorsa warp")
        self.assertEqual(
            self.page.texts(".traffic tbody tr:nth-child(2) > *")[:4],
            ["to L2", "2,156,880", "~4.11", "4.11"],
        )
        self.assertIn("because L1 merged stores", self.text(".notes"))
        self.assertEqual(
            self.text("#kernel .command"),
            "sectorlens record --mode counters,lanes -k store_by_cols -- ./matrix_fill 8 32 4 32",
        )

    def test_fast_mode_gives_sectors_and_transfers(self):
        db = self.database([copy(stride=8), copy(stride=8), copy("beside", joint=1)], "fast")
        memset = {"kind": "memset", "bytes": 3000, "duration_ns": 2000}
        hostile = {**memset, "kind": "copy", "direction": HOSTILE}
        self.open(simulated.add_to_fast_run(db, "transfers", memset, hostile))
        self.assertEqual(self.column("L1 loads"), ["768", "–"])
        self.assertEqual(self.page.texts(".transfers tbody td")[:4], ["1", "3 kB", "2 µs", "1.5"])
        self.assertIn("<img src=x", self.text(".transfers"))
        self.assertEqual(
            self.page.texts(".traffic tbody th"),
            ["Loads at L1", "from L2", "from DRAM", "Stores and other at L1", "to L2", "to DRAM"],
        )
        self.assertNotIn("request", self.text("main"))
        self.assertIn("1 launch has only a duration", self.text(".findings"))

    def test_shared_memory_shows_every_bank_and_wavefront(self):
        wide = Kernel("wide", [Site(lambda t: 32 * t.x, width=16, space="shared")])
        self.open(self.database([wide]))
        self.assertEqual(self.page.texts(".warp h4")[0], "Now: 8 wavefronts, where 4 would do")
        self.page.point(".lane", "13")
        self.assertRegex(
            self.page.texts(".readout")[0], "Lane 13.* 16 bytes .*banks 8–11, wavefront 4"
        )
        strips = self.page.each(".warp:first-child .strip", BOX)
        [piece] = self.page.each(".warp:first-child .piece.lit", BOX)
        left, top, width = strips[3]
        self.assertEqual(len(strips), 8)
        self.assertEqual(
            [round(32 * (piece[0] - left) / width), piece[1], round(32 * piece[2] / width)],
            [8, top, 4],
        )

    def test_nothing_is_clipped(self):
        for name in ("gallery", "pytorch-planted", "pytorch-train", "merge_sort-overrun"):
            self.open(name)
            self.assertEqual(set(self.page.each("html, .box, td, th, dd, h3", IS_CLIPPED)), {False})

    def test_a_kernel_that_never_ran_or_trapped(self):
        self.open("stencil-truncated")
        self.assertRegex(self.text("#top .finding"), "grid 0 by 1 by 16.*grid.x is 0.*round up")
        self.assertEqual(self.page.each("#top .finding", IN_SIGHT), [True])
        self.assertIn("It never ran", self.text("#kernel .step"))
        self.assertNotRegex(self.text("main"), "0x1|--mode")
        self.open("texture_lut-trap")
        self.assertIn("faulted on a trap", self.text("#kernel .finding"))
        self.assertEqual(self.text("#top .command"), "compute-sanitizer ./texture_lut --trap")
        self.assertNotIn("--mode", self.text("main"))

    def test_charts_have_axes_a_fault_and_their_averaging(self):
        self.open("merge_sort-overrun")
        self.assertEqual(self.text(".fault"), "its launch 11 faulted")
        last, [fault] = self.page.each(".column", BOX)[-1], self.page.each(".fault", BOX)
        self.assertTrue(last[0] < fault[0] < last[0] + last[2])
        launches = [Kernel("k", [], duration=each) for each in [1000, 3000] * 30 + [4000] * 60]
        self.open(self.database(launches, "counters"))
        self.assertEqual(
            self.page.texts(".chart:first-child :is(h4, span, p)"),
            [
                "Time a launch",
                *["0", "2 µs", "4 µs"],
                *["1", "this kernel's launches, in order", "120"],
                "A bar is the mean of 2 launches in a row.",
            ],
        )
        self.assertEqual(
            self.page.each(".chart:first-child .column div", "node.style.height"),
            ["50%"] * 30 + ["100%"] * 30,
        )

    def test_a_few_keys_reach_the_lanes(self):
        self.open("patterns")
        self.page.press(*["Tab"] * 5, "Enter")
        self.assertEqual(self.text(".lane:focus"), "0")
        self.page.press("ArrowDown", "ArrowRight")
        self.assertEqual(self.page.texts(".lane:focus, .piece.lit"), ["17", "17"])
        self.page.press("/", *"stride_", "Enter", "ArrowDown")
        self.assertEqual(self.text("#kernel h2"), self.page.texts(NAMES)[1])
        self.page.press("Tab", "ArrowDown")
        self.assertEqual(self.text(".listing .chosen a:focus"), "store")
        self.page.press("l", "ArrowLeft")
        self.assertEqual(self.text(".lane:focus"), "31")
        self.assertEqual(self.page.each(".lane:focus", IN_SIGHT), [True])

    def test_a_diff_shows_before_and_after(self):
        sides = [support.recording(f"tutorial-{side}", self.folder) for side in ("before", "after")]
        self.page.open(self.write("diff", *sides))
        self.assertIn("1.85 ms -> 278 µs", self.text(".totals"))
        self.assertEqual(self.column("Verdict"), ["better"])
        self.assertIn("6.7x measured", self.text("#kernel dl"))
        self.page.click(".pairs tr:last-child a")
        self.page.reload()
        self.assertIn("4-byte store", self.text("#lanes h3"))
        self.assertEqual(
            self.page.texts(".warp h4"),
            ["Before: 32 sectors in 32 lines, where 4 would do", "After: 4 sectors in 1 line"],
        )

    def test_a_diff_of_kernels_that_came_and_went(self):
        old, new = (self.database([copy(name), copy("kept")]) for name in ("gone", "come"))
        self.page.open(self.write("diff", old, new))
        verdicts = dict(zip(self.page.texts(NAMES), self.column("Verdict")))
        self.assertEqual(verdicts, {"kept": "same", "come": "added", "gone": "removed"})
        for name in ("come", "gone"):
            self.page.click(NAMES, name)
            self.assertIn("This recording has no such kernel.", self.text("#kernel"))

    def test_names_paths_and_source_stay_text(self):
        kernel = copy(HOSTILE, stride=8, nvtx=HOSTILE)
        path = HOSTILE.replace("/", "")
        kernel.sites[0] = dataclasses.replace(kernel.sites[0], source=HOSTILE, file=path)
        database = self.database([kernel], "counters", "lanes", command=HOSTILE)
        for arguments in (["diff", database, database], ["report", database, "--group-by", "nvtx"]):
            self.page.open(self.write(*arguments))
            for selector in (".recording code", ".whole code", "td.code"):
                self.assertIn(HOSTILE, self.page.texts(selector), selector)
            self.assertEqual(self.page.texts("img, [src], [href]:not([href^='#'])"), [])
            self.assertEqual(self.page.evaluate("performance.getEntriesByType('resource')"), [])
        self.assertIn(path, self.page.texts(".listing .file"))

    def test_an_empty_recording(self):
        self.open(self.database([]))
        self.assertIn("The recording has no launches", self.text(".finding"))
        self.assertEqual(self.page.each("#kernels", "node.offsetHeight"), [0])

    def test_it_follows_the_colour_scheme(self):
        url = self.write("report", self.database([copy()]))
        dark = start(self.KIND, self.addCleanup, dark=True)
        for window, paper in ((self.page, "rgb(255, 255, 255)"), (dark, "rgb(18, 22, 27)")):
            window.open(url)
            self.assertEqual(window.each("body", "getComputedStyle(node).backgroundColor"), [paper])


class InChromium(Tests, simulated.Case):
    KIND = browser.Chromium


class InFirefox(Tests, simulated.Case):
    KIND = browser.Firefox


if __name__ == "__main__":
    if not (browser.Chromium.program() or browser.Firefox.program()):
        print("skipped: neither Chromium nor Firefox is installed")
        sys.exit(support.SKIPPED)
    unittest.main()

"""What the page holds, read without a browser."""

import json
import re
import unittest

import simulated
import support
from simulated import Kernel, Site, copy

MOST_BYTES = 5_000_000
TRACED = ("gallery", "patterns", "pytorch-planted", "pytorch-train", "merge_sort-overrun")


def accesses_of(data):
    for kernel in data["details"]:
        for line in kernel["lines"]:
            yield from line["accesses"]


def first_number(text):
    return float(re.search(r"[\d.]+", text)[0])


class PageData(simulated.Case):
    def data(self, *arguments):
        page = support.output(*arguments, "--format", "html")
        self.assertLess(len(page.encode()), MOST_BYTES)
        return json.loads(re.search('type="application/json">(.*?)</script>', page, re.DOTALL)[1])

    def real(self, name):
        return self.data("report", support.recording(name, self.folder))

    def test_each_change_leads_to_its_own_fix(self):
        followed = 0
        for name in TRACED:
            data = self.real(name)
            details = {kernel["id"]: kernel for kernel in data["details"]}
            for change in data["changes"]:
                target = change["target"]
                kernel = details[target["kernel"]]
                offered = kernel["fixes"]
                if "fix" in target:
                    [line] = [each for each in kernel["lines"] if each["id"] == target["line"]]
                    [access] = [each for each in line["accesses"] if each["id"] == target["access"]]
                    offered = [f["advice"] for f in access["fixes"] if f["kind"] == target["fix"]]
                self.assertIn(change["rows"][0], [rows[0] for rows in offered], change)
                followed += 1
        self.assertGreater(followed, 100)

    def test_the_table_leads_with_savings_and_then_costly_waste(self):
        data = self.real("pytorch-train")
        titles = [(column["title"], column["note"]) for column in data["columns"]]
        saving, waste = titles.index(("Would save", "in all")), titles.index(("Waste", "global"))
        cells = [row["cells"] for row in data["rows"]]
        savings = [row[saving][1] for row in cells if row[saving]]
        self.assertEqual([row[saving][1] for row in cells[:2]], sorted(savings, reverse=True))
        self.assertEqual(cells[2][waste][0], "78%")

    def test_a_predicted_warp_costs_what_is_predicted(self):
        """The prediction is a mean over unlike requests, so a few may be further off."""
        near, kinds = [], set()
        for access in accesses_of(self.real("gallery")):
            for fix in access["fixes"]:
                if "warp" in fix:
                    drawn, mean = first_number(fix["warp"]["cost"]), first_number(fix["rows"][0][1])
                    near.append(abs(drawn - mean) <= 0.25 * mean)
                    kinds.add(fix["kind"])
        self.assertGreater(sum(near) / len(near), 0.95)
        self.assertGreaterEqual(len(kinds), 14)

    def test_a_wavefront_uses_a_bank_once(self):
        widths = set()
        for name in TRACED:
            for access in accesses_of(self.real(name)):
                warp = access.get("warp", {})
                if "wavefronts" not in warp:
                    continue
                words = {}
                for offset, row in zip(warp["offsets"], warp["wavefronts"]):
                    if offset is not None:
                        self.assertEqual(
                            words.setdefault((row, offset // 4 % 32), offset // 4), offset // 4
                        )
                rows = len({row for row, _ in words})
                if not re.search("go as one|bypasses", warp["note"] or ""):
                    self.assertEqual(rows, first_number(warp["cost"]), warp)
                widths.add(warp["width"])
        self.assertLessEqual({4, 8, 16}, widths)

    def test_rows_keep_the_order_of_the_terminal(self):
        database = support.recording("patterns", self.folder)
        for options in ([], ["--sort", "time"]):
            self.assertEqual(
                [row["whole_name"] for row in self.data("report", database, *options)["rows"]],
                [row["kernel"] for row in support.table("report", database, *options)],
            )

    def test_many_kernels_with_long_names_fit(self):
        small = {"grid": (1, 1, 1), "block": (32, 1, 1)}
        kernels = [copy(f"k{i}<{'<' * 5000}>", nvtx=f"{i}{'<' * 300}", **small) for i in range(300)]
        database = self.database(kernels, "counters", "lanes", command="<" * 100_000)
        for arguments in (["report", database], ["diff", database, database]):
            data = self.data(*arguments)
            self.assertIn(
                f"leaves out {300 - len(data['rows'])} more kernels", data["rows_left_out"]
            )
            self.assertTrue(data["details"] and data["details_left_out"])

    def test_one_kernel_with_many_long_lines_fits(self):
        sites = [
            Site(lambda t: 128 * t.x, array=i, line=i + 1, source=f"{i}{'<' * 3000}")
            for i in range(400)
        ]
        database = self.database([Kernel("long", sites, (32, 1, 1), (1, 1, 1))])
        [kernel] = self.data("report", database)["details"]
        self.assertTrue(kernel["lines"] and kernel["lines_left_out"] and kernel["listing_left_out"])

    def test_diff_has_no_csv(self):
        database = self.database([copy()])
        self.refused("text, json or html", "diff", database, database, "--format", "csv")


if __name__ == "__main__":
    unittest.main()

"""`explain`, on simulated kernels."""

import shlex
import unittest

import simulated
from simulated import BOTH, Kernel, Site, copy
from support import document, output, prose, rows


class Explain(simulated.Case):
    def test_counters_alone_say_what_each_width_implies_and_how_to_trace(self):
        db = self.database(
            [copy("fine"), copy("ns::wasteful<float>", 2)], "counters", command="./app 'a b'"
        )
        self.assertIn(
            "(estimated), of 8 sectors each at L1. Counters do not know the access width: with all "
            "lanes active that is "
            "50% efficient for 4-byte lanes, ideal for 8-byte lanes.",
            prose("report", db),
        )
        self.assertEqual(
            shlex.split(output("explain", db).splitlines()[-1]),
            [
                "sectorlens",
                "record",
                "--mode",
                "counters,lanes",
                "-k",
                "wasteful",
                "--",
                "./app",
                "a b",
            ],
        )

    def test_an_unrolled_line_is_shown_once(self):
        unrolled = [simulated.Site(lambda t, n=n: 128 * t.gx + 4 * n) for n in range(12)]
        db = self.database(
            [
                simulated.Kernel(
                    "sum",
                    [*unrolled, simulated.Site(lambda t: 8 * t.gx, "store", array=1, line=11)],
                )
            ]
        )
        self.assertEqual(
            [prose("explain", db, *top).count("Cause ") for top in ([], ["--top", 0])], [2, 2]
        )
        self.assertIn(
            "4-byte load (12 instructions), block 128, 288 requests", prose("explain", db)
        )
        self.assertRegex(
            prose("report", db),
            r"Worst kernels.cu:10 4-byte load \(12 instructions\), [^:]* kernels.cu:11 ",
        )
        self.assertEqual(len(document("explain", db)["sites"]), 13)

    def test_lines_are_the_rows_of_line_summary(self):
        unrolled = [Site(lambda t, n=n: 8 * t.gx + 4096 * n, line=12) for n in range(9)]
        db = self.database([Kernel("sum", [Site(lambda t: 128 * t.gx), *unrolled])] * 2)
        names = "line, op, instructions, requests, sectors, ideal_sectors"
        lines = [
            tuple(line[name] for name in names.split(", "))
            for line in document("explain", db)["lines"]
        ]
        self.assertEqual(lines, rows(db, f"SELECT {names} FROM line_summary ORDER BY line DESC"))

    def test_source_has_figures_beside_its_lines(self):
        text = prose("explain", self.database([copy(stride=2)]), "--source")
        self.assertIn(
            "load 24 192 96 strided 10 | value = in[index]; store 24 96 96 ideal 11 | out[i] = "
            "value;",
            text,
        )

    def test_local_traffic_is_never_called_ideal(self):
        db = self.database([Kernel("spill", [Site(lambda t: 4 * t.gx, space="local")])])
        self.assertIn("local load 24 96 96 avoidable", prose("explain", db, "--source"))
        self.assertIn("100% efficient, avoidable", prose("report", db))

    def test_time_outranks_excess(self):
        kernels = [copy("brief", 8, duration=2000), copy("long", 2, duration=10**6)]
        self.assertEqual(document("explain", self.database(kernels))["sites"][0]["kernel"], "brief")
        timed = document("explain", self.database(kernels, *BOTH))
        self.assertEqual(timed["sites"][0]["kernel"], "long")
        self.assertIn("what any launch costs", timed["kernels"][1]["warnings"][0])

    def test_explain_shows_the_line_the_lanes_and_the_mixture(self):
        text = prose(
            "explain",
            self.database([Kernel("mixed", [Site(lambda t: 4 * t.gx * (2 if t.gx < 192 else 1))])]),
        )
        for part in (
            "kernels.cu:10",
            "value = in[index];",
            "+0 █░█░█░█░ 0-3",
            "75% take 4 (ideal 4), 25% take 8 (ideal 4)",
        ):
            self.assertIn(part, text)

    def test_without_line_information(self):
        self.assertRegex(
            prose(
                "explain", self.database([Kernel("bare", [Site(lambda t: 8 * t.gx, file=None)])])
            ),
            "offset 0x0 .*-lineinfo",
        )


if __name__ == "__main__":
    unittest.main()

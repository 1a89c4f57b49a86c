"""`report`, `explain`, `query` and `merge`, on simulated kernels."""

import csv
import dataclasses
import io
import os
import pty
import shlex
import subprocess
import unittest

import simulated
from simulated import Kernel, Site, copy
from support import SECTORLENS, document, output, prose, rows, run

WARPS = 24  # of `copy`
BOTH = ("counters", "lanes")
LONG_NAME = (
    "at::native::(anonymous namespace)::kernel<" + ", ".join(["std::array<char*, 3ul>"] * 40) + ">"
)
HOSTILE = "=cmd|' /C calc'!A0 \"</script>\", \x1b[2J\x07\r\n\u202e %s%n'; DROP TABLE runs; --"


def table(*arguments):
    return list(csv.DictReader(io.StringIO(output(*arguments, "--format", "csv"))))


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


class Reports(simulated.Case):
    def test_figures_agree_in_json_csv_and_sql(self):
        db = self.database([copy(stride=2)] * 3, "counters")
        [kernel], [row] = document("report", db)["kernels"], table("report", db)
        [view] = document("query", db, "SELECT * FROM kernel_summary")
        for name, value in dict(
            launches=3,
            warps=3 * WARPS,
            load_sectors=24 * WARPS,
            load_sectors_per_request=8,
            l2_write_sectors_per_warp=4,
        ).items():
            self.assertEqual((kernel[name], float(row[name]), view[name]), (value,) * 3, name)
        self.assertEqual(
            (
                kernel["dram_read_sectors"],
                row["dram_read_sectors"],
                view["dram_read_sectors"],
                kernel["efficiency"],
            ),
            (None, "", None, None),
        )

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

    def test_an_impossible_ratio_is_never_given(self):
        for requests in (0, 1, 100000):
            db = self.database([copy()], "counters")
            simulated.change(db, "UPDATE launches SET load_requests = ?", requests)
            self.assertIsNone(document("report", db)["kernels"][0]["load_sectors_per_request"])
            self.assertEqual(
                rows(db, "SELECT load_sectors_per_request FROM kernel_summary"), [(None,)]
            )
            self.assertIn("does not fit the sectors", prose("report", db))

    def test_write_backs_of_earlier_work_are_not_given_per_request(self):
        db = self.database([copy()], "counters")
        simulated.change(db, "UPDATE launches SET dram_write_sectors = 100000")
        [kernel] = document("report", db)["kernels"]
        self.assertEqual(
            (
                kernel["l2_write_sectors_per_request"],
                kernel["dram_write_sectors"],
                kernel["dram_write_sectors_per_request"],
            ),
            (4, 100000, None),
        )
        self.assertRegex(prose("report", db), "DRAM 100,000 - .* from earlier work")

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

    def test_waste_is_shown_for_each_space(self):
        sites = [Site(lambda t: 4 * t.gx), Site(lambda t: 128 * t.x, space="shared", line=11)]
        db = self.database([Kernel("tile", sites)])
        self.assertIn(
            "96 global sectors, none wasted; 768 shared wavefronts, 97% wasted", prose("report", db)
        )
        [kernel] = document("report", db)["kernels"]
        self.assertEqual(
            (
                kernel["shared_wavefronts"],
                kernel["ideal_shared_wavefronts"],
                kernel["local_sectors"],
            ),
            (768, 24, 0),
        )

    def test_source_has_figures_beside_its_lines(self):
        text = prose("explain", self.database([copy(stride=2)]), "--source")
        self.assertIn(
            "load 24 192 96 strided 10 | value = in[index]; store 24 96 96 ideal 11 | out[i] = "
            "value;",
            text,
        )

    def test_a_repeated_k_selects_all_that_it_names(self):
        db = self.database([copy("bad", 8), copy("good"), copy("other")])
        for verb in (["report"], ["explain"], ["diff", db]):
            self.assertEqual(
                {
                    kernel["kernel"]
                    for kernel in document(*verb, db, "-k", "bad", "-k", "good")["kernels"]
                },
                {"bad", "good"},
            )
            self.assertEqual(
                {
                    kernel["kernel"]
                    for kernel in document(*verb, db, "--exclude-kernel", "regex:o")["kernels"]
                },
                {"bad"},
            )
        for names, status in (
            ("bad good", 1),
            ("good bad", 1),
            ("good other", 0),
            ("good misspelt", 2),
        ):
            flags = [word for name in names.split() for word in ("-k", name)]
            self.assertEqual(
                run(SECTORLENS, "check", db, "--min-efficiency", 0.9, *flags).returncode,
                status,
                names,
            )

    def test_lean_has_sectors_and_no_requests(self):
        [kernel] = document("report", self.database([copy()], "lean"))["kernels"]
        self.assertEqual(
            (
                kernel["load_sectors_per_warp"],
                kernel["load_requests"],
                kernel["load_sectors_per_request"],
            ),
            (4, None, None),
        )

    def test_each_launch_is_listed(self):
        db = self.database(
            [copy("a"), copy("b", outcome=("skipped", "kernel_filter", None)), copy("a", 8)],
            "counters",
        )
        self.assertEqual(
            [(row["seq"], row["load_sectors"]) for row in table("report", db, "--launches")],
            [("1", "96"), ("2", ""), ("3", "768")],
        )
        self.assertEqual(
            [row["seq"] for row in document("report", db, "--launches", "-k", "a")["launches"]],
            [1, 3],
        )
        self.assertIn("2 b 128 skipped: kernel_filter", prose("report", db, "--launches"))

    def test_choosing_kernels_ranges_and_recordings(self):
        db = self.database(
            [
                copy("ns::scale<int>", nvtx="forward"),
                copy("ns::scale<int>", nvtx="backward"),
                copy("scale_all"),
            ]
        )
        simulated.write(db, [copy("later")])

        def found(*flags):
            return sorted(
                (kernel["kernel"], kernel["nvtx_range"] or "")
                for kernel in document("report", db, *flags)["kernels"]
            )

        self.assertEqual(found(), [("later", "")])
        self.assertEqual(found("--recording", 1, "-k", "scale"), [("ns::scale<int>", "")])
        self.assertEqual(found("--recording", 1, "-k", "regex:_all$"), [("scale_all", "")])
        self.assertEqual(
            [name for _, name in found("--recording", 1, "--group-by", "NVTX")],
            ["backward", "forward", ""],
        )
        self.assertIn("No kernel's base name matches -k scale", prose("report", db, "-k", "scale"))

    def test_time_outranks_excess(self):
        kernels = [copy("brief", 8, duration=2000), copy("long", 2, duration=10**6)]
        self.assertEqual(document("explain", self.database(kernels))["sites"][0]["kernel"], "brief")
        timed = document("explain", self.database(kernels, *BOTH))
        self.assertEqual(timed["sites"][0]["kernel"], "long")
        self.assertIn("what any launch costs", timed["kernels"][1]["warnings"][0])

    def test_modes_are_joined_only_where_they_launched_the_same(self):
        runs = {
            "counters": [copy("same"), copy("other_data"), copy("other_count")],
            "lanes": [copy("same"), copy("other_data", 2), *[copy("other_count")] * 2],
        }
        report = document("report", self.database(runs, *BOTH))
        self.assertEqual(
            {kernel["kernel"]: kernel["agreement"] for kernel in report["kernels"]},
            {"same": "agree", "other_data": "disagree", "other_count": "different_launches"},
        )
        self.assertEqual(
            [finding["kind"] for finding in report["findings"]],
            ["different_launches", "sectors_differ"],
        )

    def test_blind_spots(self):
        self.assertNotIn(
            "Blind spot",
            prose("explain", self.database([Kernel("fill", [Site(lambda t: 4 * t.gx, "store")])])),
        )
        self.assertIn(
            "Blind spot: no global load was traced",
            prose("explain", self.database([Kernel("bulk", [])])),
        )
        db = self.database([copy()], *BOTH)
        self.assertNotIn("Blind spot", prose("report", db))
        simulated.change(db, "UPDATE launches SET l2_read_sectors = 5000 WHERE trace_id IS NULL")
        self.assertIn(
            "L2 supplied 5,000 sectors a launch, where L1 counted 96",
            prose("report", db),
        )

    def test_tma_is_named_only_where_it_is_used(self):
        db = self.database([copy()], *BOTH)
        simulated.change(db, "UPDATE launches SET l2_read_sectors = 5000 WHERE trace_id IS NULL")
        simulated.change(
            db,
            "INSERT OR REPLACE INTO traces (id, uses_tensor_maps) SELECT trace_id, 0 FROM launches "
            "WHERE trace_id",
        )
        self.assertIn("Blind spot", prose("report", db))
        self.assertNotIn("TMA", prose("report", db) + prose("advise", db))
        simulated.change(db, "UPDATE traces SET uses_tensor_maps = 1, child_grids = 2")
        self.assertRegex(
            prose("report", db), "copies with tensor-map TMA.* up to 2 grids from the device"
        )
        self.assertRegex(prose("advise", db), "Not judged 100% .* TMA")

    def test_the_doubled_sectors_of_cp_async_are_its_own(self):
        db = self.database([copy()], *BOTH)
        simulated.change(db, "UPDATE sites SET instruction = 'async' WHERE op = 'load'")
        simulated.change(
            db,
            "UPDATE launches SET load_sectors = 192, l2_read_sectors = 384 WHERE trace_id IS NULL",
        )
        text = prose("report", db) + prose("explain", db)
        self.assertNotRegex(text, "TMA|texture|Blind spot|other data")
        self.assertRegex(text, r"L1 192 .* L2 384 .*\(384 against 192 a launch\): a cp.async")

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

    def test_findings_come_first(self):
        never = copy("smooth", grid=(0, 1, 1), outcome=("rejected", "empty_grid", "grid.x is 0"))
        db = self.database(
            [copy(), *[never] * 100, copy(outcome=("skipped", "per_shape_limit", None))],
            "counters",
            finished=False,
        )
        self.assertRegex(
            prose("report", db),
            "100 launches of smooth .* never ran, because grid.x is 0. Integer division"
            ".*did not end cleanly.*rests on a sample.*Kernels, worst first",
        )

    def test_a_launch_near_the_watchdog(self):
        db = self.database([copy(duration=1_500_000_000)], "counters")
        self.assertEqual(document("report", db)["findings"], [])
        simulated.change(db, "UPDATE devices SET watchdog = 1")
        self.assertEqual(
            [finding["kind"] for finding in document("report", db)["findings"]], ["watchdog"]
        )

    def test_an_empty_recording_says_why(self):
        self.assertIn("was not seen to launch", prose("report", self.database([])))
        self.assertIn(
            "never started CUDA",
            prose("explain", simulated.write(self.folder / "none.db", [], modes=())),
        )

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


class Files(simulated.Case):
    def test_bad_files_are_named_and_left_alone(self):
        good = self.database([copy()])
        newer, foreign, text, cut, empty = (self.folder / name for name in "abcde")
        newer.write_bytes(good.read_bytes())
        simulated.change(newer, "PRAGMA user_version = 99")
        simulated.change(foreign, "CREATE TABLE theirs (x)")
        text.write_text("notes\r\n" * 100)
        cut.write_bytes(good.read_bytes()[:9000])
        empty.touch()
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for path, cause in (
            (newer, "format 99"),
            (foreign, "not a sectorlens database"),
            (text, "not a sectorlens database"),
            (cut, "truncated"),
            (empty, "is empty"),
            (self.folder / "absent", "No such file"),
            (self.folder, "directory"),
        ):
            for command in (
                ["report", path],
                ["explain", path],
                ["advise", path],
                ["diff", good, path],
                ["query", path, "SELECT 1"],
                ["check", good, "--baseline", path],
                ["merge", "-o", self.folder / "all.db", good, path],
            ):
                self.refused(cause, *command)
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_no_repeated_option_is_dropped(self):
        db = self.database([copy()])
        for verb, flag, *values in (
            ("report", "--top", 1, 2),
            ("explain", "--format", "text", "json"),
            ("check", "--min-efficiency", 1, 0),
            ("diff", "--tolerance", 0, 1),
            ("merge", "-o", self.folder / "a", self.folder / "b"),
            ("model", "--width", 4, 8),
        ):
            self.refused("given twice", verb, flag, values[0], flag, values[1], db)
        output("report", db, "--top", 1, "--top", 1)

    def test_a_failed_output_leaves_the_old_file(self):
        db, path, link = (
            self.database([copy()]),
            self.folder / "out.json",
            self.folder / "link.json",
        )
        path.write_text("good")
        path.chmod(0o640)
        link.symlink_to(path)
        before = set(self.folder.iterdir())
        self.refused(
            "malformed JSON",
            "query",
            db,
            "SELECT json(column1) FROM (VALUES ('1'), ('{'))",
            "-o",
            path,
        )
        full = run(
            "sh",
            "-c",
            'trap "" XFSZ; ulimit -f 1; exec "$@"',
            "sh",
            SECTORLENS,
            "report",
            db,
            "-o",
            path,
        )
        self.assertEqual(
            (full.returncode, path.read_text(), set(self.folder.iterdir())), (2, "good", before)
        )
        output("report", db, "-o", link)
        self.assertEqual(
            (link.is_symlink(), path.read_text()[0], path.stat().st_mode & 0o777),
            (True, "{", 0o640),
        )

    def test_json_and_csv_hold_one_table(self):
        db = self.database([copy()])
        for kind in ("json", "csv"):
            self.refused("one table", "query", db, "SELECT 1; SELECT 2", "--format", kind)
        self.assertEqual(document("query", db, "BEGIN; SELECT 1 AS a; -- done"), [{"a": 1}])
        self.assertEqual(document("query", db, "/* nothing */"), [])
        self.assertEqual(prose("query", db, "SELECT 1 AS a; SELECT 2 AS b"), "a 1 b 2")

    def test_an_unknown_mode_is_from_a_newer_release(self):
        db = self.database([copy()])
        simulated.change(db, "UPDATE runs SET mode = 'future'")
        self.refused("from a newer release", "report", db)

    def test_bad_arguments(self):
        db = self.database([copy()])
        for cause, *arguments in (
            ("no recording 9", "report", db, "--recording", 9),
            ("text or json", "explain", db, "--format", "html"),
            ("no option --colour", "report", db, "--colour"),
            ("regular expression", "report", db, "-k", "regex:("),
            ("would overwrite", "report", db, "-o", db),
            ("No space", "report", db, "-o", "/dev/full"),
            ("only reads", "query", db, "DELETE FROM launches"),
            ("no such table", "query", db, "SELECT * FROM absent"),
            ("no earlier recording", "diff", db),
            ("threshold", "check", db),
            ("80%", "check", db, "--min-efficiency", 80),
        ):
            self.refused(cause, *arguments)
        self.assertEqual(rows(db, "SELECT count(*) FROM launches"), [(1,)])

    def test_merge_keeps_everything_once(self):
        first, second, merged = (
            self.database([copy("a", 2)], *BOTH),
            self.database([copy("b", 8)]),
            self.folder / "all.db",
        )
        output("merge", "-o", merged, first, second)
        output("merge", "-o", merged, second, merged, first)
        self.assertEqual(
            rows(merged, "SELECT recording_id, kernel FROM launch_summary"),
            [(1, "a"), (1, "a"), (2, "b")],
        )
        self.assertEqual(output("explain", merged, "--recording", 1), output("explain", first))
        self.assertEqual(
            output("explain", merged).replace("Recording 2", "Recording 1"),
            output("explain", second),
        )

    def test_merge_can_join_ranks(self):
        merged = self.folder / "all.db"
        output("merge", "--join", "-o", merged, *(self.database([copy()]) for _ in range(3)))
        self.assertEqual(document("report", merged)["kernels"][0]["launches"], 3)


if __name__ == "__main__":
    unittest.main()

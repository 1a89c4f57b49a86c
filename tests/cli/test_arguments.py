"""What all verbs share: options, input files and `-o`."""

import shutil
import signal
import unittest

import simulated
from simulated import copy
from support import SECTORLENS, UNPRIVILEGED, document, limit_files, output, prose, rows, run


class Arguments(simulated.Case):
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

    def test_an_interrupted_output_leaves_no_draft(self):
        db, path = self.database([copy()]), self.folder / "out.json"
        path.write_text("good")
        done = run(
            SECTORLENS, "report", db, "-o", path, preexec_fn=limit_files(512, signal.SIG_DFL)
        )
        self.assertEqual((done.returncode, path.read_text()), (-signal.SIGXFSZ, "good"))
        self.assertEqual(set(self.folder.iterdir()), {db, path})

    def test_output_to_a_file_in_a_folder_that_is_not_ours(self):
        db, path = self.database([copy()]), self.folder / "out.json"
        program = shutil.copy(SECTORLENS, self.folder)
        path.write_text("good")
        path.chmod(0o666)
        self.addCleanup(self.folder.chmod, 0o755)
        self.folder.chmod(0o555)
        for sql, status, text in (
            ("SELECT json(column1) FROM (VALUES ('1'), ('{'))", 2, "good"),
            ("SELECT 1 AS a", 0, '[{"a":1}]'),
        ):
            done = run(program, "query", db, sql, "-o", path, user=UNPRIVILEGED)
            self.assertEqual((done.returncode, "".join(path.read_text().split())), (status, text))

    def test_output_through_a_link_to_a_new_file(self):
        path, link = self.folder / "out.json", self.folder / "link.json"
        link.symlink_to(path)
        output("report", self.database([copy()]), "-o", link)
        self.assertEqual((link.is_symlink(), path.read_text()[0]), (True, "{"))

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
            ("--sort orders kernels", "report", db, "--launches", "--sort", "time"),
            ("80%", "check", db, "--baseline", db, "--max-slowdown", 10),
            ("threshold", "check", db),
            ("80%", "check", db, "--min-efficiency", 80),
        ):
            self.refused(cause, *arguments)
        self.assertEqual(rows(db, "SELECT count(*) FROM launches"), [(1,)])


if __name__ == "__main__":
    unittest.main()

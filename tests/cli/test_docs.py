"""The manual against the product."""

import os
import re
import shlex
import shutil
import unittest

import simulated
from support import SECTORLENS, SOURCE, document, output, recording, rows, run

PAGES = {path: path.read_text() for path in [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]}
EXAMPLE = re.compile(r"```console\n\$ sectorlens ([^\n]*)\n.*?```", re.DOTALL)
SCHEMA = PAGES[SOURCE / "docs" / "schema.md"]


class Docs(simulated.Case):
    def printed_by(self, example):
        command, _, wanted = example[1].partition(" | grep ")
        for name in re.findall(r"(\S+)\.db", command):
            recording(name, self.folder)
        lines = run(SECTORLENS, *shlex.split(command), cwd=self.folder).stdout.splitlines(True)
        text = "".join(line for line in lines if wanted in line)
        self.assertTrue(text, command)
        return f"```console\n$ sectorlens {example[1]}\n{text}```"

    def test_examples_show_what_is_printed(self):
        """With SECTORLENS_RENEW_DOCS=1, a page that differs is rewritten."""
        self.assertRegex(PAGES[SOURCE / "README.md"], EXAMPLE)
        for page, text in PAGES.items():
            renewed = EXAMPLE.sub(self.printed_by, text)
            if os.environ.get("SECTORLENS_RENEW_DOCS"):
                page.write_text(renewed)
            self.assertEqual(page.read_text(), renewed)

    def test_queries_give_rows(self):
        db = self.database(
            [simulated.copy(), simulated.copy(outcome=("lost", "not_drained", None))],
            "counters",
            "lanes",
        )
        queries = re.findall(r"```sql\n(.*?)```", SCHEMA, re.DOTALL)
        self.assertTrue(queries)
        for sql in queries:
            self.assertEqual(len(document("query", db, sql)), len(rows(db, sql)))
            self.assertTrue(rows(db, sql), sql)

    def test_every_column_and_reason_is_listed(self):
        db = self.database([])
        columns = rows(
            db,
            "SELECT c.name FROM sqlite_schema v, pragma_table_info(v.name) c WHERE v.name LIKE "
            "'%summary'",
        )
        reasons = re.findall(
            r'^    \{"(\w+)",',
            (SOURCE / "tools" / "wording" / "reasons.c").read_text(),
            re.MULTILINE,
        )
        self.assertIn("counters_busy", reasons)
        self.assertEqual(
            [
                name
                for name in [*sum(columns, ()), *reasons]
                if f"`{name}`" not in SCHEMA and not re.match("thread_[yz]", name)
            ],
            [],
        )

    def test_every_reason_of_the_manual_is_explained(self):
        listed = set(
            re.findall(
                r"`(\w+)`",
                "".join(re.findall(r"^\| `(?:skipped|lost)`[^|]*\|([^|]*)", SCHEMA, re.MULTILINE)),
            )
        )
        self.assertIn("over_limit", listed)
        for reason in listed:
            db = self.database([simulated.copy(outcome=("skipped", reason, None))])
            self.assertIn(f"({reason}): ", document("report", db)["findings"][0]["text"])

    def test_links_lead_somewhere(self):
        for page, text in PAGES.items():
            for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
                target = (page.parent / file).resolve() if file else page
                headings = re.findall(r"^#+ (.*)", target.read_text(errors="replace"), re.MULTILINE)
                self.assertIn(
                    anchor,
                    [
                        "",
                        *(
                            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-")
                            for each in headings
                        ),
                    ],
                    page,
                )

    def test_help_opens_with_an_example(self):
        verbs = re.findall(r"^  (\w+)   ", output("--help"), re.MULTILINE)
        self.assertEqual(len(verbs), 11)
        for verb in verbs:
            self.assertTrue(
                output(verb, "--help").startswith(f"Example:\n  sectorlens {verb}"), verb
            )
        self.assertRegex(output("--version"), r"^sectorlens \d+\.\d+\.\d+")

    @unittest.skipUnless(shutil.which("groff"), "groff is not installed")
    def test_the_manual_page_is_well_formed(self):
        done = run("groff", "-man", "-ww", "-Tutf8", SOURCE / "docs" / "sectorlens.1")
        self.assertEqual((done.returncode, done.stderr), (0, ""))


if __name__ == "__main__":
    unittest.main()

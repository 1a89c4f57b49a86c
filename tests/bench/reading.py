"""What the reading commands cost on a real recording, and on ten times its sites."""

import contextlib
import shutil
import sqlite3
import statistics
import subprocess
import time
from pathlib import Path

import support

COMMANDS = [
    "advise DB",
    "advise DB --all --format json",
    "report DB",
    "report DB --verbose --top 0",
    "report DB --launches",
    "report DB --format json",
    "report DB --format html",
    "explain DB",
    "explain DB --source",
    "explain DB --format json",
    "diff DB DB",
    "diff DB DB --format json",
    "diff DB DB --format html",
    "check DB --baseline DB",
]
ID_STEP = 1 << 32  # ids are hashes, so this far from one there is no other


def with_more_sites(source: Path, copy: Path, times: int) -> Path:
    """Each kernel gets `times` copies of every site, at other places in its code and its source."""
    shutil.copy(source, copy)
    with contextlib.closing(sqlite3.connect(copy)) as db, db:
        for table, key in (
            ("sites", "id"),
            ("trace_sites", "site_id"),
            ("samples", "site_id"),
            ("site_samples", "site_id"),
        ):
            names = [
                name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))
            ]
            moved = {key: f"{key} + ?1 * {ID_STEP}"}
            if table == "sites":
                moved |= {"pc": "pc + ?1 * 100000", "line": "line + ?1 * 100000"}
            columns = ", ".join(moved.get(name, name) for name in names)
            if names:
                db.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
                db.executemany(
                    f"INSERT INTO {table} SELECT {columns} FROM first_{table}",
                    [(number,) for number in range(1, times)],
                )
    return copy


def seconds(command: str, database: Path, repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        words = [str(database) if word == "DB" else word for word in command.split()]
        subprocess.run([support.SECTORLENS, *words], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def measure(folder: Path, repeats: int) -> None:
    for name in ("pytorch-train", "pytorch-planted"):
        real = support.recording(name, folder)
        larger = with_more_sites(real, folder / "larger.db", 10)
        for command in COMMANDS:
            plain, tenfold = (seconds(command, db, repeats) for db in (real, larger))
            print(
                f"{command.replace('DB', name)}: {plain:.2f} s (target 1); {tenfold / plain:.1f} "
                "times that on ten times the sites (12)",
                flush=True,
            )
    small = support.recording("brighten-before", folder)
    few, many = (
        seconds("diff DB DB", with_more_sites(small, folder / "wide.db", times), repeats)
        for times in (1500, 1500 * 10)
    )
    print(
        f"diff of one kernel with 30,000 sites: {many:.2f} s; {many / few:.1f} times that of 3,000 "
        "(target 12)"
    )

"""What the command-line tests, the GPU tests and the benchmark share."""

import contextlib
import csv
import io
import json
import lzma
import os
import resource
import signal
import sqlite3
import subprocess
from pathlib import Path
from typing import Any, Callable, Optional

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SECTORLENS_BUILD", SOURCE / "build")).resolve()
SECTORLENS = BUILD / "bin" / "sectorlens"
COLLECTOR = BUILD / "lib" / "libsectorlens.so"
RECORDINGS = SOURCE / "tests" / "recordings"
RECORDING_NAMES = sorted(path.name.partition(".db")[0] for path in RECORDINGS.glob("*.db*"))
UNPRIVILEGED = 65534 if os.getuid() == 0 else None  # a user to whom permissions apply
SKIPPED = 77
IDS_PER_RUN = 10**10
NCU = ["ncu", "--clock-control", "none", "--cache-control", "none"]


def run(
    *command: object, env: Optional[dict[str, str]] = None, timeout: float = 120, **more: Any
) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **more,
    )


def limit_files(size: int, on_overflow: signal.Handlers) -> Callable[[], None]:
    """For preexec_fn. Writing past `size` kills with SIG_DFL, and with SIG_IGN is a full disk."""

    def limit() -> None:
        signal.signal(signal.SIGXFSZ, on_overflow)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def output(*arguments: object) -> str:
    """What sectorlens prints, provided that it succeeds."""
    result = run(SECTORLENS, *arguments)
    if result.returncode:
        raise AssertionError(f"sectorlens {arguments} gave {result.returncode}: {result.stderr}")
    return result.stdout


def document(*arguments: object) -> Any:
    return json.loads(output(*arguments, "--format", "json"))


def table(*arguments: object) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(output(*arguments, "--format", "csv"))))


def prose(*arguments: object) -> str:
    """Text output with its wrapping undone."""
    return " ".join(output(*arguments).split())


def rows(database: object, sql: str, *values: object) -> list[tuple[Any, ...]]:
    with contextlib.closing(sqlite3.connect(str(database))) as connection:
        return connection.execute(sql, values).fetchall()


def create_tables(database: sqlite3.Connection) -> None:
    """Gives an empty database the newest format."""
    migrations = sorted((SOURCE / "schema" / "migrations").glob("*.sql"))
    schema = "".join(path.read_text() for path in [*migrations, SOURCE / "schema" / "views.sql"])
    stamp = f"PRAGMA application_id = {0x53454C4E}; PRAGMA user_version = {len(migrations)};"
    database.executescript(
        f"BEGIN; {stamp} {schema.replace('IDS_PER_RUN', str(IDS_PER_RUN))} COMMIT"
    )


def recording(name: str, folder: Path) -> Path:
    """A copy in `folder` of one of the recordings from a real GPU."""
    [kept] = RECORDINGS.glob(f"{name}.db*")
    copy = folder / f"{name}.db"
    copy.write_bytes(
        lzma.decompress(kept.read_bytes()) if kept.suffix == ".xz" else kept.read_bytes()
    )
    return copy


def has_gpu() -> bool:
    return "GPU 0 is" in run(SECTORLENS, "doctor").stdout

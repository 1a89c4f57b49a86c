"""Turns a scratch copy of a `counters` recording into what `fast` would have kept of it."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

from support import IDS_PER_RUN

RANGE_NS = 1300  # by which a duration reads longer in `counters`; test_fast_recordings.py checks it
NEVER = """requests_source load_requests async_requests store_requests store_sectors
    l2_write_sectors_total l2_read_requests l2_write_requests l1_wavefronts instructions sm_cycles
    sm_active_cycles warp_cycles l2_atomic_cycles""".split()
COUNTS = """load_sectors l1_other_sectors l2_read_sectors l2_write_sectors l2_sectors
    dram_read_sectors dram_write_sectors""".split()


def as_fast(db: Path, with_counts: bool) -> Path:
    """No counts is as where the counters are locked. Stores stand for L1's other sectors."""
    copy = db.with_name(f"{db.stem}-{'counts' if with_counts else 'durations'}.db")
    shutil.copy(db, copy)
    blanked = ", ".join(f"{name} = NULL" for name in NEVER + ([] if with_counts else COUNTS))
    counted = f"id / {IDS_PER_RUN} IN (SELECT id FROM runs WHERE mode = 'counters')"
    with contextlib.closing(sqlite3.connect(copy)) as connection:
        connection.executescript(
            f"""UPDATE launches SET l1_other_sectors = store_sectors,
                                duration_ns = duration_ns - {RANGE_NS} WHERE {counted};
            UPDATE launches SET {blanked} WHERE {counted};
            DELETE FROM launch_values;
            DELETE FROM device_metrics;
            UPDATE runs SET mode = 'fast' WHERE mode = 'counters';"""
        )
    return copy

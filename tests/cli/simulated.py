"""Runs small kernels lane by lane, and writes what they access as a database.

The counting here shares no code with the product, so it also serves as the right answer. These
databases are not recordings: their GPU is named "Simulated".
"""

import collections
import contextlib
import dataclasses
import hashlib
import itertools
import json
import math
import sqlite3
import tempfile
import unittest
from pathlib import Path

import support

BOTH = ("counters", "lanes")
BUFFER = 0x7F0000000000
ARRAY = 1 << 28  # the distance between a kernel's arrays
Thread = collections.namedtuple(
    "Thread", "x y z gx gy i"
)  # gx and gy are global; i is the iteration
Request = collections.namedtuple("Request", "block warp iteration addresses cost ideal lines")


@dataclasses.dataclass
class Site:
    address: object  # of a Thread: bytes into its array, or None for an inactive lane
    op: str = "load"
    width: int = 4
    space: str = "global"  # shared sites are 4 bytes wide
    trips: int = 1
    array: int = 0
    source: str = "value = in[index];"
    line: int = 10
    file: str = "/src/kernels.cu"


@dataclasses.dataclass
class Kernel:
    name: str
    sites: list
    block: tuple = (128, 1, 1)
    grid: tuple = (6, 1, 1)
    nvtx: str = None
    duration: int = 100_000
    outcome: tuple = ("measured", None, None)  # status, reason and detail
    # In fast mode:
    start: int = None  # by default, launches are a second apart
    joint: int = None
    counts: str = "other"  # what L1 has beside loads: "other" or "stores"; None without counters
    is_timed: bool = True  # even if it is not measured
    kind: str = "kernel"


def key(*parts):
    return int(hashlib.sha256(repr(parts).encode()).hexdigest()[:13], 16)


def footprint(site, addresses):
    """A request's cost, ideal and lines."""
    distinct = set(addresses) - {None}
    if site.space == "shared":
        return max(collections.Counter(address // 4 % 32 for address in distinct).values()), 1, 0
    return (
        len({a // 32 for a in distinct}),
        math.ceil(len(distinct) * site.width / 32),
        len({a // 128 for a in distinct}),
    )


def requests(kernel, site):
    threads = [place[::-1] for place in itertools.product(*map(range, kernel.block[::-1]))]
    base = 0 if site.space == "shared" else BUFFER + ARRAY * site.array
    for block, first, i in itertools.product(
        itertools.product(*map(range, kernel.grid)), range(0, len(threads), 32), range(site.trips)
    ):
        left, top = block[0] * kernel.block[0], block[1] * kernel.block[1]
        offsets = [
            site.address(Thread(x, y, z, left + x, top + y, i))
            for x, y, z in threads[first : first + 32]
        ]
        addresses = [None if offset is None else base + offset for offset in offsets] + [None] * (
            32 - len(offsets)
        )
        if set(addresses) != {None}:
            yield Request(block, first // 32, i, addresses, *footprint(site, addresses))


def totals(kernel, sites=None):
    """Cost and lines, over some of the kernel's sites."""
    made = [request for site in sites or kernel.sites for request in requests(kernel, site)]
    return sum(request.cost for request in made), sum(request.lines for request in made)


def is_probe(kernel, request):
    """Like the patch, this keeps warps that lie one step apart in each dimension."""
    steps = [at - (size - 1) // 2 for at, size in zip(request.block, kernel.grid)]
    last = (math.prod(kernel.block) - 1) // 32
    if any(steps):
        near = sorted(steps) == [0, 0, 1] or not any(request.block)
        return near and (request.warp, request.iteration) == (last // 2, 0)
    if request.warp == last // 2:
        return request.iteration < 3
    return not request.iteration and request.warp in (
        0,
        last // 2 + 1,
        kernel.block[0] // 32,
        kernel.block[0] * kernel.block[1] // 32,
        last,
    )


def insert(db, table, *values, **columns):
    first = [row[1] for row in db.execute(f"PRAGMA table_info({table})")][: len(values)]
    names = f"({', '.join(columns or first)})"
    values = values or tuple(columns.values())
    db.execute(
        f"INSERT OR IGNORE INTO {table} {names} VALUES ({', '.join('?' * len(values))})", values
    )


def write_site(db, run, trace, kernel, number, made):
    site = kernel.sites[number]
    site_id = key(
        kernel.name, number, site.source, site.line, site.file, site.op, site.width, site.space
    )
    allocation = None if site.space == "shared" else run * support.IDS_PER_RUN + site.array + 1
    classes = collections.Counter((request.cost, request.ideal) for request in made)
    lanes = [[address for address in request.addresses if address is not None] for request in made]
    insert(
        db,
        "sites",
        site_id,
        kernel.name,
        16 * number,
        site.space,
        site.op,
        "plain",
        site.width,
        *((site.file, site.line, site.source) if site.file else [None] * 3),
    )
    insert(
        db,
        "trace_sites",
        trace,
        site_id,
        len(made),
        sum(map(len, lanes)),
        site.width * sum(len(set(each)) for each in lanes),
        *(sum(request[column] for request in made) for column in (-3, -2, -1)),
        json.dumps([[*kind, count] for kind, count in classes.items()]),
    )
    if allocation:
        insert(db, "allocations", allocation, "device", BUFFER + ARRAY * site.array, ARRAY)
    for sample, (request, active) in enumerate(zip(made, lanes)):
        first_of_its_kind, probe = (
            classes.pop((request.cost, request.ideal), None),
            is_probe(kernel, request),
        )
        if first_of_its_kind or probe:
            offsets = [
                None if address is None else address - active[0] for address in request.addresses
            ]
            insert(
                db,
                "samples",
                trace,
                site_id,
                sample,
                *request.block,
                request.warp,
                request.iteration if probe else None,
                request.cost,
                request.ideal,
                allocation,
                active[0],
                json.dumps(offsets),
            )


def measure(db, run, mode, kernel):
    """A launch's figures. Every sector goes on to L2, and DRAM is not measured."""
    made = [list(requests(kernel, site)) for site in kernel.sites]
    figures = {
        "requests_source": {"counters": "estimated", "exact": "counted", "lanes": "traced"}.get(
            mode
        )
    }
    for op, beyond in (("load", "read"), ("store", "write")):
        own = [
            request
            for site, each in zip(kernel.sites, made)
            if (site.space, site.op) == ("global", op)
            for request in each
        ]
        figures[f"{op}_requests"] = None if mode == "lean" else len(own)
        figures[f"{op}_sectors"] = sum(request.cost for request in own)
        if mode != "lanes":
            figures.update(
                {
                    f"l2_{beyond}_sectors": figures[f"{op}_sectors"],
                    f"l2_{beyond}_requests": sum(request.lines for request in own),
                    "duration_ns": kernel.duration,
                }
            )
    if mode == "lanes":
        figures["trace_id"] = key(
            kernel.name, [(site.source, site.line) for site in kernel.sites], made
        )
        for number, each in enumerate(made):
            write_site(db, run, figures["trace_id"], kernel, number, each)
    return figures


def sample(db, run, seq, kernel):
    """A launch's figures in fast mode. DRAM moves what L2 does."""
    start = seq * 10**9 if kernel.start is None else kernel.start
    figures = {"start_ns": start, "duration_ns": kernel.duration, "joint": kernel.joint}
    if kernel.outcome[0] != "measured" or kernel.joint or not kernel.counts:
        return figures if kernel.is_timed else {}
    counted = measure(db, run, "lean", kernel)
    loads, stores = counted["load_sectors"], counted["store_sectors"]
    return {
        **figures,
        "load_sectors": loads,
        "store_sectors" if kernel.counts == "stores" else "l1_other_sectors": stores,
        "l2_sectors": loads + stores,
        **{f"{level}_read_sectors": loads for level in ("l2", "dram")},
        **{f"{level}_write_sectors": stores for level in ("l2", "dram")},
    }


def figures_of(db, run, seq, mode, kernel):
    if mode == "fast":
        return sample(db, run, seq, kernel)
    return measure(db, run, mode, kernel) if kernel.outcome[0] == "measured" else {}


def write_run(db, recording, mode, kernels, command, finished):
    run = db.execute("SELECT count(*) + 1 FROM runs").fetchone()[0]
    insert(
        db,
        "runs",
        id=run,
        token=key(db.execute("PRAGMA database_list").fetchall(), run),
        recording_id=recording,
        mode=mode,
        host="simulated",
        pid=1000 + run,
        command=command,
        options="",
        tool_version="0",
        finished=finished,
        ended_at="2000-01-01T00:00:00Z" if finished else None,
    )
    insert(db, "devices", run, 0, "Simulated", "9.0", 1, 1 << 20, 0)
    for seq, kernel in enumerate(kernels, 1):
        status, reason, detail = kernel.outcome
        shape, nvtx = key(kernel.name, kernel.grid, kernel.block), kernel.nvtx and key(kernel.nvtx)
        insert(
            db,
            "kernels",
            key(kernel.name),
            kernel.name,
            kernel.name,
            kernel.name.split("<")[0].split("::")[-1],
        )
        insert(db, "shapes", shape, key(kernel.name), *kernel.grid, *kernel.block)
        if nvtx:
            insert(db, "nvtx_ranges", nvtx, kernel.nvtx)
        insert(
            db,
            "launches",
            id=run * support.IDS_PER_RUN + seq,
            shape_id=shape,
            kind=kernel.kind,
            device=0,
            stream=7,
            nvtx_id=nvtx,
            status=status,
            reason=reason,
            detail=detail,
            **figures_of(db, run, seq, mode, kernel),
        )


def write(path, kernels, modes=("lanes",), command="./app", finished=True):
    """Adds a recording. `kernels` is a list, or a list for each mode."""
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            support.create_tables(db)
        recording = db.execute("SELECT count(*) + 1 FROM recordings").fetchone()[0]
        insert(db, "recordings", id=recording, name=f"{path} {recording}", command=command)
        for mode in modes:
            write_run(
                db,
                recording,
                mode,
                kernels[mode] if isinstance(kernels, dict) else kernels,
                command,
                finished,
            )
    return path


def change(path, sql, *values):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute(sql, values)


def add_to_fast_run(path, table, *rows):
    """Numbers the rows, and adds them to `transfers` or `joint_traffic`."""
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        [run] = db.execute("SELECT max(id) FROM runs WHERE mode = 'fast'").fetchone()
        for number, row in enumerate(rows, 1):
            insert(db, table, **{"run_id": run, "number": number, "device": 0, **row})
    return path


def copy(name="copy", stride=1, **more):
    """A strided load, and a contiguous store."""
    return Kernel(
        name,
        [
            Site(lambda t: 4 * stride * t.gx),
            Site(lambda t: 4 * t.gx, "store", array=1, source="out[i] = value;", line=11),
        ],
        **more,
    )


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.numbers = itertools.count()

    def database(self, kernels, *modes, **more):
        return write(self.folder / f"{next(self.numbers)}.db", kernels, modes or ("lanes",), **more)

    def recording(self, name):
        return support.recording(name, self.folder)

    def refused(self, cause, *arguments):
        done = support.run(support.SECTORLENS, *arguments)
        self.assertEqual((done.returncode, done.stdout), (2, ""), arguments)
        self.assertRegex(done.stderr, r"\Asectorlens: [^\n]*\n\Z")
        self.assertRegex(done.stderr, cause)

"""Reads site_samples.samples, from the description in schema/sample_codec.h."""

from collections.abc import Iterator
from typing import NamedTuple

import support

FIELDS = "address iteration warp x iterations y z cost ideal allocation active".split()


class Sample(NamedTuple):
    block: tuple[int, int, int]
    warp: int
    iteration: int  # -1 where it is not known
    iterations: int
    cost: int
    ideal: int
    allocation: int
    addresses: dict[int, int]  # of each active lane


def varints(blob: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in blob:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


def signed(number: int) -> int:
    return number >> 1 ^ -(number & 1)


def decode(blob: bytes) -> Iterator[Sample]:
    numbers = varints(blob)
    now = dict.fromkeys(FIELDS, 0)
    steps: list[int] = []
    for changes in numbers:
        for bit, field in enumerate(FIELDS, 1):
            if changes >> bit & 1:
                now[field] += signed(next(numbers))
        lanes = [lane for lane in range(32) if now["active"] >> lane & 1]
        if changes & 1:
            steps = []
            while len(steps) < len(lanes) - 1:
                steps += [signed(next(numbers))] * next(numbers)
        yield Sample(
            (now["x"], now["y"], now["z"]),
            now["warp"],
            now["iteration"],
            now["iterations"],
            now["cost"],
            now["ideal"],
            now["allocation"],
            {lane: now["address"] + sum(steps[:i]) for i, lane in enumerate(lanes)},
        )


class Site(NamedTuple):
    space: str
    op: str
    instruction: str
    width: int


def samples_of(database: object, condition: str = "1") -> list[tuple[Site, Sample]]:
    """Every sample of the sites that meet an SQL condition."""
    sql = f"""SELECT space, op, instruction, width, samples FROM site_samples JOIN sites ON id
              = site_id WHERE {condition}"""
    return [
        (Site(*site), sample)
        for *site, blob in support.rows(database, sql)
        for sample in decode(blob)
    ]


def footprints(samples: list[tuple[Site, Sample]]) -> list[tuple[int, ...]]:
    """The cost and the ideal that the analysis works out for each sample's addresses."""
    lines = [
        [
            ["global", "shared", "local"].index(site.space),
            ["load", "store", "atomic"].index(site.op),
            ["plain", "async", "matrix", "remote", "bulk", "bypass"].index(site.instruction),
            site.width,
            sum(1 << lane for lane in sample.addresses),
            *(sample.addresses.get(lane, 0) for lane in range(32)),
        ]
        for site, sample in samples
    ]
    text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
    printed = support.run(support.BUILD / "tests/unit/print_footprints", input=text).stdout
    return [tuple(map(int, line.split())) for line in printed.splitlines()]


def miscosted(database: object) -> list[tuple[Site, Sample]]:
    """The samples to which the analysis gives another cost than the patch did. It takes a copy's
    other side to be contiguous, so a copy is judged only where a sample shows that to be so."""
    samples = samples_of(database, "instruction NOT IN ('async', 'bypass')")
    sql = """SELECT a.space, a.op, a.instruction, a.width, own.samples, other.samples
             FROM site_samples own JOIN sites a ON a.id = own.site_id
             JOIN site_samples other USING (trace_id) JOIN sites b ON b.id = other.site_id
             WHERE a.instruction IN ('async', 'bypass') AND a.pc = b.pc AND a.space <> b.space"""
    for *fields, own, other in support.rows(database, sql):
        site = Site(*fields)
        plain = {sample[:3] for sample in decode(other) if is_contiguous(sample, site.width)}
        samples += [(site, s) for s in decode(own) if s[:3] in plain and s.iteration >= 0]
    costs = footprints(samples)
    assert len(costs) == len(samples) > 0
    return [(site, s) for (site, s), cost in zip(samples, costs) if cost != (s.cost, s.ideal)]


def is_contiguous(sample: Sample, width: int) -> bool:
    starts = {address - lane * width for lane, address in sample.addresses.items()}
    return len(starts) == 1 and starts.pop() % 128 == 0

"""Reads site_samples.samples, from the description in schema/sample_codec.h."""

from collections.abc import Iterator
from typing import NamedTuple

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

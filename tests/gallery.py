"""Holds the advice for the gallery's slow kernels against their fixed forms' traces."""

import collections
import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import support

Site = dict[str, Any]
ABOUT_THE_GRID = ("more_blocks", "fewer_blocks")  # they change no site
RETRIES_BY_CHANCE = ("shared_total",)


def cost(site: Site) -> int:
    return int(site["wavefronts" if site["space"] == "shared" else "sectors"])


def pairs() -> list[dict[str, str]]:
    with open(support.SOURCE / "workloads" / "gallery" / "pairs.csv", newline="") as file:
        return list(csv.DictReader(file))


def faults_of(pair: dict[str, str], slow: list[Site], fixed: list[Site]) -> Iterator[str]:
    if pair["cause"] not in {site["cause"] for site in slow}:
        yield f"no site is {pair['cause']}"
    kind = pair["fix"].partition("+")[0]
    if pair["first"] != "yes" or kind in ABOUT_THE_GRID:
        return
    advised = [site for site in slow if site["fixes"] and site["fixes"][0]["kind"] == kind]
    if not advised:
        yield f"{kind} is no site's first fix"
        return
    worst = max(advised, key=cost)
    fix = worst["fixes"][0]
    before, traced = (
        sum(cost(site) for site in sites if site["space"] == worst["space"])
        for sites in (slow, fixed)
    )
    predicted = before - fix["net_before"] + fix["net_after"]
    allowed = traced / 10 if any(site["fixes"][0]["scaled"] for site in advised) else 0
    if abs(predicted - traced) > allowed and pair["pair"] not in RETRIES_BY_CHANCE:
        yield f"{predicted} predicted, {traced} traced"


def faults(db: Path) -> list[str]:
    by_kernel = collections.defaultdict(list)
    for site in support.document("explain", db)["sites"]:
        by_kernel[site["kernel"]].append(site)
    return [
        f"{pair['pair']}: {fault}"
        for pair in pairs()
        for fault in faults_of(pair, by_kernel[pair["slow"]], by_kernel[pair["fixed"]])
    ]

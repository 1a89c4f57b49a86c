"""The time model against the gallery: its constants, and its predictions beside ncu's estimates.

usage: predictions.py DATABASE [NCU_CSV]     judges a recording that was made before
"""

import csv
import math
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import gallery
import support

PATTERNS = support.BUILD / "workloads" / "patterns"
BENCH = support.BUILD / "tests" / "bench"
PAYS = 1.15
NCU_RULES = ("UncoalescedGlobalAccess", "UncoalescedSharedAccess", "LaunchConfiguration")


class Outcome(NamedTuple):
    pair: str
    predicted: float
    measured: float

    @property
    def error(self) -> float:
        return math.exp(abs(math.log(self.predicted / self.measured)))


def pairs_in(*sets: str) -> list[dict[str, str]]:
    """The pairs that have a fix."""
    return [pair for pair in gallery.pairs() if pair["set"] in sets and pair["fix"]]


def printed(*command: object) -> str:
    done = support.run(*command, timeout=1200)
    if done.returncode:
        sys.exit(f"{command} failed: {done.stdout}{done.stderr}")
    return done.stdout


def recorded_gallery(folder: Path) -> Path:
    """Five launches of each kernel, so that the median one finds the caches warm."""
    db = folder / "gallery.db"
    if not db.exists():
        record = [support.SECTORLENS, "record", "-o", db, "--mode", "counters,lanes"]
        printed(*record, "--", PATTERNS, "--pairs", "--repeat", 5)
    return db


def measured_speedups(db: Path) -> dict[str, float]:
    durations = defaultdict(list)
    timed = "SELECT kernel, duration_ns FROM launch_summary WHERE duration_ns IS NOT NULL"
    for kernel, duration in support.rows(db, timed):
        durations[kernel].append(duration)
    return {
        pair["pair"]: statistics.median(durations[pair["slow"]])
        / statistics.median(durations[pair["fixed"]])
        for pair in pairs_in("fit", "held")
    }


def predicted_speedup(db: Path, pair: dict[str, str]) -> tuple[float, bool]:
    """What `advise` says of the slow kernel alone, and whether the fixed one follows it. Where it
    offers nothing, it has said that nothing gains."""
    advice = support.document("advise", db, "-k", pair["slow"], "--all")
    changes = [change for change in advice["changes"] if change["pays"]] or advice["changes"][:1]
    followed = sorted(change["kind"] for change in changes) == sorted(pair["fix"].split("+"))
    if len(changes) == 1:
        return changes[0]["predicted_speedup"], followed
    return advice["gpu_time_ns"] / (advice["gpu_time_ns"] - advice["predicted_saving_ns"]), followed


def ncu_estimates(table: str) -> dict[str, float]:
    """For each kernel, the largest gain that its rules on accesses and on the grid estimate."""
    estimates: dict[str, float] = {}
    for row in csv.DictReader(line for line in table.splitlines() if line.startswith('"')):
        kernel = row["Kernel Name"].partition("(")[0]
        saved = 0.0
        if row.get("Rule Name") in NCU_RULES and row.get("Estimated Speedup Type") == "global":
            saved = min(float(row["Estimated Speedup"]) / 100, 0.9999)
        estimates[kernel] = max(estimates.get(kernel, 1), 1 / (1 - saved))
    return estimates


def show_errors(what: str, outcomes: list[Outcome], with_targets: bool = False) -> None:
    def share(which: list[bool]) -> str:
        return f"{sum(which) / len(which):.0%}"

    worst = max(outcomes, key=lambda outcome: outcome.error)
    figures = [
        (f"median error {statistics.median(each.error for each in outcomes):.2f}x", "1.15x"),
        (f"{share([each.error <= 1.25 for each in outcomes])} within 25%", "80%"),
        (f"worst {worst.error:.2f}x, {worst.pair}", "2x"),
        (
            f"'pays' right for {share([(p > PAYS) == (m > PAYS) for _, p, m in outcomes])}",
            "95%",
        ),
    ]
    parts = [f"{text} (target {target})" if with_targets else text for text, target in figures]
    print(f"{what}, {len(outcomes)} pairs: {'; '.join(parts)}", flush=True)


def judge(db: Path, ncu_table: str) -> None:
    measured = measured_speedups(db)
    estimates = ncu_estimates(ncu_table)
    [(card,)] = support.rows(db, "SELECT DISTINCT name FROM device_summary")
    for name, label in (("fit", "fitted"), ("held", "held out")):
        ours, theirs = [], []
        for pair in pairs_in(name):
            predicted, followed = predicted_speedup(db, pair)
            ours.append(Outcome(pair["pair"], predicted, measured[pair["pair"]]))
            line = f"  {pair['pair']:20} measured {ours[-1].measured:6.2f}x  "
            line += f"predicted {predicted:6.2f}x"
            if pair["slow"] in estimates:
                theirs.append(ours[-1]._replace(predicted=estimates[pair["slow"]]))
                line += f"  ncu {theirs[-1].predicted:6.2f}x"
            print(line if followed else f"{line}  (the advice is not this pair's fix)")
        show_errors(f"predictions on the {card}, {label}", ours, with_targets=name == "held")
        if theirs:
            show_errors(f"ncu's estimates, {label}", theirs)
        spoke = [outcome for outcome in theirs if outcome.predicted > 1]
        if spoke:
            show_errors("ncu's estimates, only where it gives one", spoke)


def measure_predictions(folder: Path) -> None:
    sections = ["--section", "SourceCounters", "--section", "LaunchStats"]
    slow = [pair["slow"] for pair in pairs_in("held")]
    table = printed(*support.NCU, *sections, "--csv", "--page", "details", PATTERNS, *slow)
    judge(recorded_gallery(folder), table)


def measure_constants(folder: Path) -> None:
    header = (support.SOURCE / "tools" / "analysis" / "time" / "constants.h").read_text()
    kept = dict(re.findall(r"(?:MEASURED|FITTED)\((\w+), ([\d.]+),", header))
    fitting = [pair["pair"] for pair in pairs_in("fit")]
    found = printed(BENCH / "constants")
    found += printed(BENCH / "fit_constants", recorded_gallery(folder), *fitting)
    for name, value in (line.split() for line in found.splitlines()):
        print(f"{name}: {value} (the model has {kept[name]})", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    judge(Path(sys.argv[1]), Path(sys.argv[2]).read_text() if sys.argv[2:] else "")

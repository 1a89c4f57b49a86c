"""Measures sectorlens beside ncu and the unprofiled program, and prints medians with their targets.

usage: benchmark.py [--repeats N] [SECTION...]

The sections `database` and `reading` need no GPU. The others are left out where there is none:
tiny fill train fast advise excluded stacks start endurance constants predictions
"""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Optional

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import browser
import predictions
import reading
import support  # noqa: E402

BENCH = support.BUILD / "tests" / "bench"
EMPTY_PATCH = {"SECTORLENS_BENCHMARK_PATCH": str(BENCH / "empty.fatbin")}
TRAIN = [sys.executable, Path(__file__).with_name("train.py")]
Command = Sequence[object]
Environment = Optional[dict[str, str]]


class Benchmark:
    def __init__(self, folder: Path, repeats: int) -> None:
        self.db = folder / "bench.db"
        self.folder = folder
        self.repeats = repeats

    def median(self, measure: Callable[[], float]) -> float:
        return statistics.median(measure() for _ in range(self.repeats))

    def printed(self, command: Command, env: Environment = None) -> float:
        """The median of the rounds that a program times itself, in microseconds."""
        self.db.unlink(missing_ok=True)
        done = support.run(*command, env=env, timeout=600)
        rounds = re.findall(r"^microseconds (\S+)", done.stdout, re.MULTILINE)
        if not rounds:
            sys.exit(f"{command} failed: {done.stdout}{done.stderr}")
        return statistics.median(map(float, rounds))

    def recorded(
        self, mode: str, command: Command, *flags: object, env: Environment = None
    ) -> float:
        cost = self.printed(
            [support.SECTORLENS, "record", "-o", self.db, "--mode", mode, *flags, "--", *command],
            env,
        )
        gaps = support.rows(
            self.db,
            "SELECT reason FROM launch_summary WHERE status <> 'measured' "
            "AND reason NOT IN ('kernel_filter', 'per_shape_limit')",
        )
        if gaps:
            sys.exit(f"{mode} left {len(gaps)} launches of {command} unmeasured: {gaps[0][0]}")
        return cost

    def same_metrics(self) -> list[str]:
        """ncu's flags for the metrics of the last recording."""
        return [
            "--metrics",
            ",".join(name for (name,) in support.rows(self.db, "SELECT name FROM device_metrics")),
        ]

    def wall(self, command: Command, env: Environment = None, repeats: int = 1) -> float:
        def once() -> float:
            start = time.perf_counter()
            for _ in range(repeats):
                support.run(*command, env=env).check_returncode()
            return (time.perf_counter() - start) / repeats

        return self.median(once)

    def tiny(self) -> None:
        def tiny(warm: int, timed: int) -> Command:
            return [BENCH / "launch_cost", "tiny", warm, timed, self.repeats]

        show("tiny launch, unprofiled", self.printed(tiny(100, 20000)), "us")
        short = self.recorded("counters", tiny(100, 512))
        ncu = self.printed([*support.NCU, *self.same_metrics(), *tiny(2, 8)])
        compare(
            "counters, tiny launches of a short run",
            short,
            "ncu, same metrics",
            ncu,
            "50 times cheaper",
        )
        compare(
            "counters, tiny launches of a long run",
            self.recorded("counters", tiny(6400, 1024)),
            "ncu",
            ncu,
            "65 times cheaper",
        )
        compare(
            "lean, tiny launches of a long run",
            self.recorded("lean", tiny(6400, 2048)),
            "ncu",
            ncu,
            "300 times cheaper",
        )
        show("exact, tiny launch", self.recorded("exact", tiny(2, 4)), "us")
        source = self.printed([*support.NCU, "--section", "SourceCounters", *tiny(1, 3)])
        compare(
            "lanes, tiny launches",
            self.recorded("lanes", tiny(100, 20000)),
            "ncu SourceCounters",
            source,
            "2,500 times cheaper",
        )

    def fill(self) -> None:
        fill = [BENCH / "launch_cost", "fill", 20, 50, self.repeats]
        compare(
            "lanes, rows 16x32",
            self.recorded("lanes", fill),
            "an empty patch",
            self.recorded("lanes", fill, env=EMPTY_PATCH),
            "2 times slower",
        )

    def train(self) -> None:
        def train(warm: int, timed: int) -> Command:
            return [*TRAIN, warm, timed, self.repeats]

        plain = self.printed(train(5, 20))
        counters = self.recorded("counters", train(3, 2))
        ncu = self.printed(
            [*support.NCU, *self.same_metrics(), "--profile-from-start", "off", *TRAIN, 3, 1, 1]
        )
        compare("counters, training step of a short run", counters, "ncu", ncu, "50 times cheaper")
        compare(
            "counters, training step of a long run",
            self.recorded("counters", train(24, 4)),
            "ncu",
            ncu,
            "50 times cheaper",
        )
        floor = self.recorded("lanes", train(3, 3), env=EMPTY_PATCH)
        compare(
            "lanes, training step",
            self.recorded("lanes", train(3, 3)),
            "an empty patch",
            floor,
            "1.5 times slower",
        )
        compare(
            "lanes --per-shape 2, later steps",
            self.recorded("lanes", train(10, 20), "--per-shape", 2),
            "unprofiled",
            plain,
            "2 times slower",
        )

    def sampled(self, command: Command, timed: int) -> tuple[float, float]:
        """Microseconds in fast mode and unprofiled. The former include how much longer the program
        then takes to end, which is when the decoding is finished."""
        self.db.unlink(missing_ok=True)
        plain, plain_ending = printed_and_ending(command)
        cost, ending = printed_and_ending(command, self.preloaded("fast"))
        [(uncounted,)] = support.rows(
            self.db, "SELECT count(*) - count(load_sectors) FROM launches"
        )
        if uncounted:
            print(f"fast left {uncounted} launches of {command} without counts (target 0)")
        show("fast, time added to the program's end", (ending - plain_ending) / 1000, "ms")
        return cost + max(ending - plain_ending, 0) / timed, plain

    def fast(self) -> None:
        tiny = [BENCH / "launch_cost", "tiny"]
        ours = self.median(lambda: self.sampled([*tiny, 100, 100000, 1], 100000)[0])
        ncu = self.printed([*support.NCU, *self.same_metrics(), *tiny, 2, 8, self.repeats])
        compare("fast, 100,000 tiny launches", ours, "ncu, same metrics", ncu, "700 times cheaper")
        runs = [self.sampled([*TRAIN, 5, 200, 1], 200) for _ in range(self.repeats)]
        ours, plain = (statistics.median(each) for each in zip(*runs))
        compare("fast, 200 training steps", ours, "unprofiled", plain, "2 times slower")

    def endurance(self) -> None:
        """Five minutes of tiny launches in fast mode, which are then cut short."""
        tiny = [BENCH / "launch_cost", "tiny", 1, 100000]
        [base] = memory_peaks(tiny)
        self.db.unlink(missing_ok=True)
        minutes = memory_peaks([*tiny, 1000], self.preloaded("fast"), minutes=5)
        for minute, peaks in enumerate(minutes, 1):
            show(
                f"fast, memory added in minute {minute}",
                peaks["VmRSS"] - base["VmRSS"],
                "MB",
                "512",
            )
        sql = (
            "SELECT ifnull(reason, iif(joint, 'joint', status)), count(*) FROM launches GROUP BY 1"
        )
        for outcome, launches in support.rows(self.db, sql):
            print(f"fast, launches of that run, {outcome}: {launches:,}", flush=True)

    def preloaded(self, mode: str) -> dict[str, str]:
        return {
            "LD_PRELOAD": str(support.COLLECTOR),
            "SECTORLENS_DB": str(self.db),
            "SECTORLENS_MODE": mode,
        }

    def advise(self) -> None:
        script = [*TRAIN, 1, 99, 1]
        advising = [support.SECTORLENS, "advise", "-o", self.folder / "advice.db", "--", *script]
        alone, advised = (
            statistics.median(footprint(command)[0] for _ in range(self.repeats))
            for command in (script, advising)
        )
        show("a script of 100 training steps", alone, "s")
        show("advise on it", advised / alone, "times that", "3")

    def excluded(self) -> None:
        stretch = [BENCH / "launch_cost", "tiny", 1000, 100000, self.repeats]
        plain = self.printed(stretch)
        for mode in ("counters", "lean", "lanes"):
            compare(
                f"{mode}, launches that -k excludes",
                self.recorded(mode, stretch, "-k", "chosen"),
                "unprofiled",
                plain,
                "2 times slower",
            )

    def stacks(self) -> None:
        """A launch pays for its stack whether or not it is measured, and shows it best when not."""
        programs: list[tuple[str, Command, int]] = [
            ("a tiny launch", [BENCH / "launch_cost", "tiny", 1000, 20000, self.repeats], 1),
            ("a training step's launch", [*TRAIN, 10, 20, self.repeats], 10 + 20 * self.repeats),
        ]
        for name, command, steps in programs:
            costs, sizes = [], []
            for stacks in ("off", "on"):
                costs.append(self.recorded("lanes", command, "-k", "chosen", "--stacks", stacks))
                sizes.append(self.db.stat().st_size)
            [(launches,)] = support.rows(self.db, "SELECT count(*) FROM launch_summary")
            timed_together = launches / steps if steps > 1 else 1
            show(
                f"stacks, time added to {name}", (costs[1] - costs[0]) / timed_together, "us", "50"
            )
            show(f"stacks, size added to {name}", (sizes[1] - sizes[0]) / launches, "bytes", "20")

    def start(self) -> None:
        short = [BENCH / "launch_cost", "tiny", 1, 1]
        plain = self.wall(short)
        for mode, target in (("counters", "0.7"), ("lanes", "0.7"), ("fast", "1")):
            show(
                f"start-up added, {mode}",
                self.wall(short, self.preloaded(mode)) - plain,
                "s",
                target,
            )
        show(
            "start-up added without CUDA",
            1000
            * (self.wall(["true"], self.preloaded("counters"), 50) - self.wall(["true"], {}, 50)),
            "ms",
            "5",
        )
        [base] = memory_peaks([BENCH / "launch_cost", "tiny", 1, 100000])
        for launches in (2000, 10000, 30000):
            [peaks] = memory_peaks(
                [BENCH / "launch_cost", "tiny", 1, launches], self.preloaded("lean")
            )
            show(
                f"lean, {launches:,} launches: heap added, with counter images",
                peaks["RssAnon"] - base["RssAnon"],
                "MB",
                "256",
            )
            show(
                f"lean, {launches:,} launches: all memory added, with CUPTI's pinned buffers",
                peaks["VmRSS"] - base["VmRSS"],
                "MB",
            )

    def constants(self) -> None:
        predictions.measure_constants(self.folder)

    def predictions(self) -> None:
        predictions.measure_predictions(self.folder)

    def reading(self) -> None:
        reading.measure(self.folder, self.repeats)

    def database(self) -> None:
        for mode in ("counters", "lanes"):
            small, large = self.folder / f"{mode}-small.db", self.folder / f"{mode}.db"
            support.run(BENCH / "write_cost", small, 100000, 1000, mode).check_returncode()
            written = dict(
                line.split()
                for line in support.run(
                    BENCH / "write_cost", large, 1000000, 1000, mode
                ).stdout.splitlines()
            )
            show(f"{mode}: writing", float(written["launches_per_second"]), "launches/s", "100,000")
            show(f"{mode}: size", float(written["bytes_per_launch"]), "bytes a launch", "300")
            show(f"{mode}: the writer's memory", float(written["peak_megabytes"]), "MB", "256")
            page = self.folder / "page.html"
            readings: list[tuple[str, Command]] = [
                ("report", []),
                ("explain", []),
                ("diff", []),
                ("report", ["-o", page]),
            ]
            for verb, more in readings:
                big, little = (
                    [
                        footprint(
                            [support.SECTORLENS, verb, db, *([db] if verb == "diff" else more)]
                        )
                        for _ in range(self.repeats)
                    ]
                    for db in (large, small)
                )
                seconds, tenth = (
                    statistics.median(each for each, _ in runs) for runs in (big, little)
                )
                print(
                    f"{mode}: {verb}{' as a page' if more else ''} of a million launches: "
                    f"{seconds:.2f} s (target 2), "
                    f"{big[0][1]:.0f} MB (200), "
                    f"{seconds / tenth:.1f} times the time of 100,000 (12)"
                )
            support.output("report", large, "-o", page)
            show(f"{mode}: the page", page.stat().st_size / 1e6, "MB", "5")
            for kind in (browser.Chromium, browser.Firefox):
                if kind.program():
                    opening = self.seconds_to_open(kind, page)
                    show(f"{mode}: opening it in {kind.__name__}", opening, "s", "1")

    def seconds_to_open(self, kind: type[browser.Browser], page: Path) -> float:
        """From the start of loading until a frame has been drawn of the whole page."""
        drawn = (
            "new Promise((done) => "
            "requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
        )
        times: list[float] = []
        with tempfile.TemporaryDirectory() as folder:
            with contextlib.closing(kind(Path(folder) / "profile")) as window:
                window.resize(1280, 800)
                for _ in range(self.repeats):
                    window.open(page.as_uri())
                    times.append(window.evaluate(drawn) / 1000)
        return statistics.median(times)


def printed_and_ending(command: Command, env: Environment = None) -> tuple[float, float]:
    """The microseconds that a program prints, and those from then until it has ended."""
    with subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, "PYTHONUNBUFFERED": "1", **(env or {})},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        line = process.stdout.readline() if process.stdout else ""
        printed_at = time.perf_counter()
        process.communicate()
    if process.returncode:
        sys.exit(f"{command} failed")
    return float(line.split()[1]), (time.perf_counter() - printed_at) * 1e6


def footprint(command: Command, env: Environment = None) -> tuple[float, float]:
    """A command's seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        stdout=subprocess.DEVNULL,
    )
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def memory_peaks(
    command: Command, env: Environment = None, minutes: int = 1
) -> list[dict[str, float]]:
    """For each minute, the most megabytes seen in each line of a command's /proc status."""
    peaks: list[dict[str, float]] = [{} for _ in range(minutes)]
    start = time.monotonic()
    with subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        stdout=subprocess.DEVNULL,
    ) as process:
        while process.poll() is None and (minute := int(time.monotonic() - start) // 60) < minutes:
            for name, size in re.findall(
                r"(\w+):\s+(\d+) kB", Path(f"/proc/{process.pid}/status").read_text()
            ):
                peaks[minute][name] = max(peaks[minute].get(name, 0), int(size) / 1024)
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"{command} failed")
        process.terminate()
    return peaks


def show(what: str, value: float, unit: str, target: str = "") -> None:
    print(f"{what}: {value:,.2f} {unit}" + (f" (target {target})" if target else ""), flush=True)


def compare(what: str, ours: float, other: str, theirs: float, target: str) -> None:
    factor = theirs / ours if "cheaper" in target else ours / theirs
    print(
        f"{what}: {ours:,.1f} us; {other}: {theirs:,.1f} us; "
        f"{factor:,.2f} {target.split(maxsplit=1)[1]} (target {target.split()[0]})",
        flush=True,
    )


def main() -> None:
    sections = [
        "database",
        "reading",
        "tiny",
        "fill",
        "train",
        "fast",
        "advise",
        "excluded",
        "stacks",
        "start",
        "endurance",
        "constants",
        "predictions",
    ]
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("chosen", nargs="*")
    arguments = parser.parse_args()
    if set(arguments.chosen) - set(sections):
        parser.error(f"the sections are {', '.join(sections)}")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), arguments.repeats)
        for section in arguments.chosen or (sections if support.has_gpu() else sections[:2]):
            getattr(benchmark, section)()


if __name__ == "__main__":
    main()

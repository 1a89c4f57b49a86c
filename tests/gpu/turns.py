"""Lets many test programs use one GPU at once.

Plain and traced runs share it. A counted run has it alone, since another process's kernels could
disturb its figures, and another's fault could end it; so has one that launches from the device.
Half of a short counted run is its start, so such runs start early and wait in turnstile.c. Runs of
ncu take turns by themselves, and share the GPU only with each other. Samples see even a program
that is starting, so a sampled run lets none start early.
"""

import contextlib
import fcntl
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

SECONDS = 100
MOST_AT_ONCE = {"sharing": 14, "ncu": 7, "alone": 1, "sampled": 1}
MOST_EARLY = 6

_changed = threading.Condition()
_now = dict.fromkeys(MOST_AT_ONCE, 0)
_started_early = threading.Semaphore(MOST_EARLY)
_taking_all = threading.Lock()


def _may_begin(kind: str) -> bool:
    return sum(_now.values()) == _now[kind] < MOST_AT_ONCE[kind]


@contextlib.contextmanager
def _turn(kind: str) -> Iterator[None]:
    with _changed:
        _changed.wait_for(lambda: _may_begin(kind))
        _now[kind] += 1
    try:
        yield
    finally:
        with _changed:
            _now[kind] -= 1
            _changed.notify_all()


def _finish(process: "subprocess.Popen[bytes]") -> float:
    began = time.monotonic()
    timer = threading.Timer(SECONDS, os.killpg, (process.pid, signal.SIGKILL))
    timer.start()
    process.wait()
    timer.cancel()
    return time.monotonic() - began


def run(
    command: list[object], env: dict[str, str], kind: str, turnstile: Optional[Path]
) -> tuple[int, str, str, float]:
    """The status, output and errors of the command, and how long its turn took."""
    with contextlib.ExitStack() as stack:
        out, err, gate = (stack.enter_context(tempfile.NamedTemporaryFile()) for _ in range(3))
        if turnstile:
            stack.enter_context(_started_early)
            fcntl.flock(gate, fcntl.LOCK_EX)
            env = {**env, "SECTORLENS_CUPTI": str(turnstile), "TURNSTILE": gate.name}
        else:
            if kind == "sampled":
                stack.enter_context(_taking_all)
                for _ in range(MOST_EARLY):
                    stack.enter_context(_started_early)
            stack.enter_context(_turn(kind))
        process = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        deadline = time.monotonic() + SECONDS
        while turnstile and process.poll() is None:
            if os.path.getsize(gate.name) or time.monotonic() > deadline:
                stack.enter_context(_turn(kind))
                fcntl.flock(gate, fcntl.LOCK_UN)
                break
            time.sleep(0.01)
        seconds = _finish(process)
        output, errors = (Path(file.name).read_text(errors="replace") for file in (out, err))
        return process.returncode, output, errors, seconds

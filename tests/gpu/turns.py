"""Lets many test programs use one GPU at once.

Plain and traced runs share it. A counted run has it alone, since another process's kernels could
disturb its figures, and another's fault could end it; so has one that launches from the device.
Half of a short counted run is its start, so
such runs start early and wait in turnstile.c.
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
MOST_SHARING = 14

_changed = threading.Condition()
_now = {"sharing": 0, "alone": 0}
_started_early = threading.Semaphore(6)


def _may_begin(alone: bool) -> bool:
    return not _now["alone"] and _now["sharing"] < (1 if alone else MOST_SHARING)


@contextlib.contextmanager
def _turn(alone: bool) -> Iterator[None]:
    kind = "alone" if alone else "sharing"
    with _changed:
        _changed.wait_for(lambda: _may_begin(alone))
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
    command: list[object], env: dict[str, str], alone: bool, turnstile: Optional[Path]
) -> tuple[int, str, str, float]:
    """The status, output and errors of the command, and how long its turn took."""
    with contextlib.ExitStack() as stack:
        out, err, gate = (stack.enter_context(tempfile.NamedTemporaryFile()) for _ in range(3))
        if turnstile:
            stack.enter_context(_started_early)
            fcntl.flock(gate, fcntl.LOCK_EX)
            env = {**env, "SECTORLENS_CUPTI": str(turnstile), "TURNSTILE": gate.name}
        else:
            stack.enter_context(_turn(alone))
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
                stack.enter_context(_turn(alone))
                fcntl.flock(gate, fcntl.LOCK_UN)
                break
            time.sleep(0.01)
        seconds = _finish(process)
        output, errors = (Path(file.name).read_text(errors="replace") for file in (out, err))
        return process.returncode, output, errors, seconds

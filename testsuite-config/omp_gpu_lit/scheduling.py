"""The order of the tests, and the limits on their concurrency.

Builds and native runs occupy a core each. Device runs mostly wait for a GPU, so far more of them are in flight.
"""

import contextlib
import fcntl
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Iterator, Optional, TypeVar

from .codes import PHASE_CONTEXT_WAIT
from .settings import Settings

PROGRESS_INTERVAL_SECONDS = 10

Item = TypeVar("Item")
Value = TypeVar("Value")


def map_on_cores(function: Callable[[Item], Value], items: list[Item], settings: Settings, action: str) -> list[Value]:
    """Calls `function` on up to `settings.core_count` items at a time. `action` describes it in progress messages."""
    values: list[Value] = []
    message_time = time.monotonic()
    with ThreadPoolExecutor(settings.core_count) as executor:
        for value in executor.map(function, items):
            values.append(value)
            if time.monotonic() > message_time + PROGRESS_INTERVAL_SECONDS:
                print(f"omp-gpu: {action}: {len(values)} of {len(items)}", file=sys.stderr, flush=True)
                message_time = time.monotonic()
    return values


@contextlib.contextmanager
def acquire_core(settings: Settings) -> Iterator[None]:
    """A semaphore for lit's worker processes, with one byte of the scheduler file for each core."""
    if not settings.scheduler_file:
        yield
        return
    with open(settings.scheduler_file, "r+b") as file:
        for index in range(settings.core_count):
            with contextlib.suppress(BlockingIOError, PermissionError):
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, index)
                break
        else:
            fcntl.lockf(file, fcntl.LOCK_EX, 1, os.getpid() % settings.core_count)
        yield


def record_progress(settings: Settings) -> None:
    if settings.scheduler_file:
        os.utime(settings.scheduler_file)


def get_seconds_since_progress(settings: Settings) -> float:
    """The time since any test's device run ended."""
    return time.time() - settings.scheduler_file.stat().st_mtime if settings.scheduler_file else float("inf")


def get_running_seconds(result: dict[str, Any]) -> float:
    """The duration of a result's device run, without its wait in the pool."""
    return max(float(result.get("seconds", 0)) - float(result.get("phases", {}).get(PHASE_CONTEXT_WAIT, 0)), 0)


def estimate_device_seconds(previous: Optional[dict[str, Any]], native_seconds: float, timeout: float) -> float:
    """A test without a previous run may be the longest, so it precedes the others, in the order of `native_seconds`."""
    return min(get_running_seconds(previous), timeout) if previous else timeout + 1 + native_seconds


def estimate_preparation_seconds(previous: Optional[dict[str, Any]]) -> float:
    return previous.get("build_seconds", 0) + previous.get("native_seconds", 0) if previous else float("inf")

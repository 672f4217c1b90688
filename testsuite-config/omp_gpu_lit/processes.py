"""Runs a command with a timeout and a limit on its output size."""

import contextlib
import dataclasses
import json
import os
import resource
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Callable, Optional

from .scheduling import get_seconds_since_progress, record_progress
from .settings import DEVICE, Settings

MAX_FILE_SIZE = 1 << 30
BUILD_TIMEOUT_SECONDS = 1800
# A device program enforces its own timeout, which excludes its wait in the pool. That wait has no bound, so a test's
# command is killed only if no test has ended for this many timeouts, plus the time to create a context.
BACKSTOP_TIMEOUT_COUNT = 4
CONTEXT_WAIT_SECONDS = 60


@dataclasses.dataclass
class CommandResult:
    status: Optional[int]  # None after a timeout; the negated signal number after a signal.
    output: bytes
    error_output: bytes
    seconds: float
    # The --time-json report of each device program that the command ran.
    timing_reports: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    # The number of device programs that left no valid report, because they were killed or the launcher failed.
    unfinished_count: int = 0

    @property
    def has_started_program(self) -> bool:
        """Whether the command started a device program."""
        return bool(self.timing_reports or self.unfinished_count)

    @property
    def text(self) -> str:
        return (self.output + self.error_output).decode(errors="replace")

    def encode(self) -> list[Any]:
        """The JSON form of a build command's result. Latin-1 preserves every byte."""
        return [self.status, self.output.decode("latin-1"), self.error_output.decode("latin-1"), self.seconds]

    @staticmethod
    def decode(fields: list[Any]) -> "CommandResult":
        status, output, error_output, seconds = fields
        return CommandResult(status, output.encode("latin-1"), error_output.encode("latin-1"), seconds)


def run_command(
    command: list[str],
    directory: Path,
    environment: dict[str, str],
    timeout: float = BUILD_TIMEOUT_SECONDS,
    get_extension: Callable[[], float] = lambda: 0,
) -> CommandResult:
    """When `timeout` expires, the command gets the further seconds that `get_extension` returns, repeatedly."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as error_output:
        start = time.monotonic()
        process = subprocess.Popen(
            command,
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=error_output,
            start_new_session=True,
        )
        try:
            with contextlib.suppress(OSError):
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (MAX_FILE_SIZE, MAX_FILE_SIZE))
            has_exited = wait_for_exit(process, timeout, get_extension)
            seconds = time.monotonic() - start
        finally:
            # Also kills any processes that remain in the command's process group.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        error_output.seek(0)
        return CommandResult(process.returncode if has_exited else None, output.read(), error_output.read(), seconds)


def wait_for_exit(process: "subprocess.Popen[bytes]", timeout: float, get_extension: Callable[[], float]) -> bool:
    """Returns False on a timeout. Popen.wait(timeout) polls, which would distort short durations."""
    exited, expired = threading.Event(), threading.Event()

    def kill_on_timeout(remaining_seconds: float) -> None:
        while remaining_seconds > 0:
            if exited.wait(remaining_seconds):
                return
            remaining_seconds = get_extension()
        expired.set()
        os.kill(process.pid, signal.SIGKILL)

    watchdog = threading.Thread(target=kill_on_timeout, args=[timeout])
    watchdog.start()
    try:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        return not expired.is_set()
    finally:
        exited.set()
        watchdog.join()


def run_test_command(
    command: list[str], directory: Path, variant: str, scratch_directory: Path, settings: Settings
) -> CommandResult:
    """Runs a test's command in `directory`. `scratch_directory` is private to the test."""
    environment = settings.get_environment()
    if variant != DEVICE:
        return run_command(command, directory, environment, settings.timeout)
    report_directory = Path(tempfile.mkdtemp(dir=scratch_directory))
    environment.update(_OMP_GPU_TIME_JSON=str(report_directory), _OMP_GPU_TIMEOUT=str(settings.timeout))
    if settings.cold_gpu_index is not None:
        environment["_OMP_GPU_DEVICE"] = str(settings.cold_gpu_index)
    if settings.runs_alone:
        environment["_OMP_GPU_BATCH_SIZE"] = "1"
    if settings.debug_runtime:
        environment["_OMP_GPU_DEBUG_LOG"] = str(scratch_directory / "libomptarget.log")
    backstop = BACKSTOP_TIMEOUT_COUNT * settings.timeout + CONTEXT_WAIT_SECONDS
    result = run_command(
        command, directory, environment, backstop, lambda: backstop - get_seconds_since_progress(settings)
    )
    if result.status is not None:
        record_progress(settings)
    for path in sorted(report_directory.iterdir()):
        try:
            result.timing_reports.append(json.loads(path.read_bytes()))
        except ValueError:
            result.unfinished_count += 1
        path.unlink()
    report_directory.rmdir()
    return result

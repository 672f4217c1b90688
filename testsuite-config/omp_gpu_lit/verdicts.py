"""Classifies a test's outcome as a verdict and a cause."""

import ctypes
import dataclasses
import re
import signal
from typing import Optional

from . import codes
from .processes import CommandResult

PASS = "pass"
BUILT = "built"
UNSUPPORTED = "unsupported"
FAILS_NATIVELY = "fails natively too"
WRONG_OUTPUT = "wrong output"
DEVICE_FAULT = "device fault"
TIMEOUT = "time-out"
COMPILER_FAILURE = "compiler failure"
FAILURES = [WRONG_OUTPUT, DEVICE_FAULT, TIMEOUT, COMPILER_FAILURE]

# Stock LLVM's messages have no codes. These are its rejections on the direct path, and the feature that each names.
STOCK_LLVM_REJECTIONS = [
    (r"[uU]ndefined (?:reference to|symbol:?) [`']?(\w+)", r"the symbol \1"),
    (r"fatal error: '(\S+)' file not found", r"the header \1"),
    (r"error: (.* not supported (?:for|on) (?:the current|this) target)", r"\1"),
]


@dataclasses.dataclass
class Outcome:
    """The build and run of one variant of a test."""

    build: Optional[CommandResult] = None  # Set if the test has its own build, or if its executable failed to build.
    run: Optional[CommandResult] = None
    mismatch: Optional[str] = None  # How the result differs from what is expected.
    diff: str = ""
    skip_reason: Optional[str] = None
    differs_from_native: bool = False  # Independent of the test's own check and reference.
    is_direct: bool = False
    missing_executables: list[str] = dataclasses.field(default_factory=list)  # A project's, which failed to build.

    @property
    def has_passed(self) -> bool:
        return self.run is not None and self.run.status is not None and not self.mismatch and not self.skip_reason


def describe_status(status: Optional[int]) -> str:
    if status is None:
        return "it timed out"
    return f"it ended by signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"it exited with {status}"


def find_messages(text: str) -> list[str]:
    """omp-gpu's diagnostics, without their prefix. One may follow an unterminated line of the program's output."""
    return re.findall(r"(?<![\w/.-])omp-gpu: (.*)", text)


def is_libc_symbol(name: str) -> bool:
    """An undefined symbol outside libc belongs to the program or to a runtime, so it indicates a compiler failure."""
    return any(hasattr(ctypes.CDLL(library), name) for library in ("libm.so.6", "libresolv.so.2"))


def get_unsupported_feature(message: str) -> Optional[str]:
    """The feature that a build diagnostic rejects, or None if it reports any other error."""
    code = codes.parse_diagnostic_code(message)
    if code and code.kind == codes.UNDEFINED_SYMBOL and is_libc_symbol(code.subject):
        return f"the symbol {code.subject}"
    return code.subject if code and code.kind == codes.UNSUPPORTED_FEATURE else None


def get_unsupported_call(message: str) -> Optional[str]:
    code = codes.parse_diagnostic_code(message)
    return code.subject if code and code.kind == codes.UNSUPPORTED_CALL else None


def classify_build_failure(build: CommandResult, is_direct: bool) -> tuple[str, str]:
    """A failed build is unsupported only if each of its errors is a deliberate rejection."""
    if build.status is None or build.status < 0:
        return COMPILER_FAILURE, describe_status(build.status)
    for pattern, feature in STOCK_LLVM_REJECTIONS if is_direct else []:
        if match := re.search(pattern, build.text):
            return UNSUPPORTED, match.expand(feature)
    # Remove the source lines that diagnostics quote, and lit's line about the exit status, which may contain "error:".
    text = re.sub(r"(?m)^(?:(?:# \||\d+:)? +\d* \| |# error: command failed).*", "", build.text)
    messages = find_messages(text)
    errors = re.findall(r"(?:LLVM ERROR|\berror\s*|\bfatal\s*): *(.*)", text)
    errors += [message for message in messages if not get_unsupported_feature(message)]
    if errors or not messages:
        return COMPILER_FAILURE, errors[0][:200] if errors else "no message"
    return UNSUPPORTED, get_unsupported_feature(messages[0]) or ""


def classify_build(build: Optional[CommandResult], native_build: Optional[CommandResult]) -> tuple[str, str]:
    """The verdict of --build-only. None stands for a successful build."""
    if not build or build.status == 0:
        return BUILT, ""
    verdict, cause = classify_build_failure(build, is_direct=False)
    if native_build and native_build.status != 0:
        return FAILS_NATIVELY, "it does not build"
    return verdict, cause


def find_launcher_failure(run: CommandResult) -> Optional[str]:
    """The last diagnostic, if a device program ended without a timing report because the launcher failed."""
    messages = [message for message in find_messages(run.text) if not get_unsupported_call(message)]
    return messages[-1][:200] if messages and run.unfinished_count and run.status is not None else None


def classify_run_failure(run: CommandResult, mismatch: str) -> tuple[str, str]:
    for message in find_messages(run.text):
        if function_name := get_unsupported_call(message):
            return UNSUPPORTED, f"the function {function_name}"
    reports_by_termination = {report["ending"]: report for report in run.timing_reports}
    if run.status is None or codes.TERMINATION_TIMEOUT in reports_by_termination:
        return TIMEOUT, ""
    # A self-checking test reports a failure with abort().
    if fault := reports_by_termination.get(codes.TERMINATION_FAULT):
        if fault["status"] == 128 + signal.SIGABRT:
            return WRONG_OUTPUT, "it aborted"
        return DEVICE_FAULT, codes.get_fault_summary(fault["cause"])
    # An error of omp-gpu or llvm-gpu-loader. CTest prefixes each line with the test's number.
    if match := re.search(r"^(?:\d+: )?(?:omp-gpu|\S+nvptx\.cpp:\d+:0: Error): (.*)", run.text, re.MULTILINE):
        return DEVICE_FAULT, match.group(1)[:200]
    return WRONG_OUTPUT, mismatch


def classify_outcome(outcome: Outcome, native: Outcome) -> tuple[str, str]:
    if outcome.has_passed:
        return PASS, ""
    if outcome.run and (failure := find_launcher_failure(outcome.run)):
        return DEVICE_FAULT, failure
    if outcome.skip_reason:
        return UNSUPPORTED, outcome.skip_reason
    if outcome.build and not outcome.run:
        if native.run:
            return classify_build_failure(outcome.build, outcome.is_direct)
        if native.build:
            return classify_build(outcome.build, native.build)
    if outcome.run and (native.has_passed or outcome.differs_from_native):
        return classify_run_failure(outcome.run, outcome.mismatch or "")
    return FAILS_NATIVELY, (
        native.mismatch or native.skip_reason or "it timed out"
    ) if native.run else "it does not build"

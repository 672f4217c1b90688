"""Runs a test natively under the sanitizers, to find undefined behavior."""

import re
from pathlib import Path
from typing import NamedTuple, Optional

from .cases import Case

SANITIZERS = {"address": "address,undefined", "memory": "memory"}
FLAGS = ["-O1", "-g", "-fno-inline", "-fuse-ld=lld", "-Wno-unused-command-line-argument"]
# Instrumented frames are larger, so a stack overflow does not indicate an error in the test.
REPORT_PATTERN = r"SUMMARY: \w+Sanitizer: (?!stack-overflow)([\w-]+) (?:.* in (\S+))?"


class SanitizerReport(NamedTuple):
    kind: str
    function: str
    path: Path


def find_undefined_behavior(case: Case) -> Optional[SanitizerReport]:
    for label, sanitizers in SANITIZERS.items():
        if label == "memory" and case.uses_native_libraries():
            continue
        executable = case.build_natively(label, [*FLAGS, f"-fsanitize={sanitizers}"])
        if not executable:
            continue
        # A test may redirect standard error.
        options = f'log_path="{case.scratch_directory / label}-report":allocator_may_return_null=1'
        variables = {
            "ASAN_OPTIONS": f"{options}:detect_leaks=0",
            "UBSAN_OPTIONS": f"{options}:print_summary=1:report_error_type=1:print_stacktrace=1",
            "MSAN_OPTIONS": options,
        }
        case.check(case.wrap_executable(executable, variables, is_native=True))
        for path in sorted(case.scratch_directory.glob(f"{label}-report.*")):
            text = path.read_text(errors="replace")
            if match := re.search(REPORT_PATTERN, text):
                frame = re.search(r"#0 \S+ in (\S+)", text)
                function = match.group(2) or (frame.group(1) if frame else "")
                return SanitizerReport(match.group(1), function, path.rename(case.tools.directory / "sanitizer.log"))
    return None

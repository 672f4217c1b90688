"""The codes by which omp-gpu's programs report a failure. tests/suites/codes.test checks them against the C headers."""

import re
from typing import NamedTuple, Optional

# From wrapper/abi/diagnostic_codes.h.
UNSUPPORTED_FEATURE = "unsupported"
UNDEFINED_SYMBOL = "undefined-symbol"
UNSUPPORTED_CALL = "unsupported-call"

# The values of a timing report's "ending", from wrapper/abi/timing_report.h.
TERMINATION_EXIT = "exit"
TERMINATION_FAULT = "fault"
TERMINATION_TIMEOUT = "time-out"
# The name of one of its phases.
PHASE_CONTEXT_WAIT = "wait for a context"

# From wrapper/abi/fault_cause.h.
FAULT_LOCATION_SEPARATOR = " in "
FAULT_HINT_SEPARATOR = "; "


class DiagnosticCode(NamedTuple):
    kind: str
    subject: str


def parse_diagnostic_code(message: str) -> Optional[DiagnosticCode]:
    """Parses the " [KIND: SUBJECT]" that ends `message`, if there is one."""
    match = re.fullmatch(rf".* \[({UNSUPPORTED_FEATURE}|{UNDEFINED_SYMBOL}|{UNSUPPORTED_CALL}): (.*)\]\s*", message)
    return DiagnosticCode(*match.groups()) if match else None


def get_fault_summary(cause: str) -> str:
    """A timing report's "cause" without its location, hint and backtrace."""
    return re.split(f"{FAULT_LOCATION_SEPARATOR}|{FAULT_HINT_SEPARATOR}|\n", cause)[0]

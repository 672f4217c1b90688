"""The result of one failure's triage."""

import dataclasses
from pathlib import Path
from typing import Any, Callable, Optional

from ..store import sanitize_text

# The stages; see docs/triage.md. omp-gpu-link reports a step by one of the first three.
OMP_GPU, OPT, LLC = "omp-gpu", "opt", "llc"
PTXAS, NVLINK = "ptxas", "nvlink"
FRONT_END = "front end"
BACK_END = "back end"
TEST = "test"
NONDETERMINISTIC = "nondeterministic"
UNKNOWN = "unknown"


@dataclasses.dataclass
class Reproducer:
    script: Path
    is_stock: bool  # Whether it runs without omp-gpu.
    versions: dict[str, str]
    ir: Optional[Path] = None


@dataclasses.dataclass
class Finding:
    stage: str
    # It omits what is specific to the test, because findings with equal stages and causes form a group.
    cause: str
    pass_name: str = ""
    function: str = ""
    # The verdict of the test in each other configuration.
    comparisons: dict[str, str] = dataclasses.field(default_factory=dict)
    reproducer: Optional[Reproducer] = None
    # Shrinks the case until a deadline on the monotonic clock, and updates `reproducer`. Returns whether it finished.
    reduce: Optional[Callable[[float], bool]] = None
    # Whether equal causes imply the same fault, so that one reduction serves the group.
    is_cause_specific: bool = False

    def encode(self, is_complete: bool) -> dict[str, Any]:
        fields = {"stage": self.stage, "cause": self.cause, "pass": self.pass_name, "function": self.function}
        encoded: dict[str, Any] = {key: sanitize_text(value) for key, value in fields.items() if value}
        encoded.update(comparisons=self.comparisons, complete=is_complete)
        if reproducer := self.reproducer:
            encoded.update(
                reproducer=sanitize_text(str(reproducer.script)), stock=reproducer.is_stock, versions=reproducer.versions
            )
            if reproducer.ir:
                line_count = len(reproducer.ir.read_bytes().splitlines())
                encoded.update(ir=sanitize_text(str(reproducer.ir)), ir_lines=line_count)
        return encoded

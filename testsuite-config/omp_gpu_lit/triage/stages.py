"""Infers the stage of a wrong result or a device fault from the test's verdicts in other configurations."""

import dataclasses
from typing import NamedTuple, Optional

from .. import verdicts
from . import findings
from .bisection import RUN_FAILURES
from .linker import SKIP_OPTION, Link

# The names of the comparisons.
RERUN = "rerun"
SANITIZED = "native with sanitizers"
NATIVE_MODULE = "native from the device's IR"
HOST_DEVICE = "host device"
LLVM_O0, LLVM_O1 = "LLVM -O0", "LLVM -O1"
PTXAS_O0, PTXAS_O1 = "ptxas -O0", "ptxas -O1"
ALL_WORKAROUNDS = "all workarounds"
# From the narrowest to the widest.
NO_IDIOMS, NO_LATENCY_HIDING, NO_SPREAD = "-fno-omp-gpu-idioms", "-fno-omp-gpu-latency-hiding", "-fno-omp-gpu-spread"


class Conclusion(NamedTuple):
    stage: str
    cause: str
    passing_configuration: Optional[str] = None
    pass_name: str = ""


def list_configurations(link: Link) -> dict[str, Link]:
    configurations = {
        NO_IDIOMS: link.add_options("--no-idioms"),
        NO_LATENCY_HIDING: link.add_options("--no-latency-hiding"),
        NO_SPREAD: link.remove_options("--parallelize"),
        LLVM_O1: link.add_options("--level=1"),
        LLVM_O0: link.limit_optimizations(0),
    }
    if link.architecture != "host":
        configurations[HOST_DEVICE] = dataclasses.replace(link, architecture="host")
        configurations[PTXAS_O1] = dataclasses.replace(link, ptxas_level=1)
        configurations[PTXAS_O0] = dataclasses.replace(link, ptxas_level=0)
    if link.remove_options(SKIP_OPTION) != link:
        configurations[ALL_WORKAROUNDS] = link.remove_options(SKIP_OPTION)
    return configurations


def infer_stage(comparisons: dict[str, str], link: Link) -> Conclusion:
    """The stage OPT means that the optimizations must be bisected, which may also end in LLC or OMP_GPU."""
    passing = {name for name, verdict in comparisons.items() if verdict == verdicts.PASS}
    workarounds = [option.removeprefix(SKIP_OPTION) for option in link.options if option.startswith(SKIP_OPTION)]
    if comparisons.get(NATIVE_MODULE) in RUN_FAILURES:
        return Conclusion(findings.FRONT_END, "the source means something else with omp-gpu's macros and headers")
    # The PTX is the same at each level, and a fault that the host device shares cannot be ptxas's.
    for name in (PTXAS_O1, PTXAS_O0) if comparisons.get(HOST_DEVICE) not in RUN_FAILURES else ():
        if name in passing:
            return Conclusion(findings.PTXAS, f"the same PTX passes with {name}", name)
    if ALL_WORKAROUNDS in passing and workarounds == ["ptx-repairs"]:
        return Conclusion(findings.PTXAS, "it needs the workaround ptx-repairs", ALL_WORKAROUNDS)
    for name in (NO_IDIOMS, NO_LATENCY_HIDING, NO_SPREAD) if ALL_WORKAROUNDS not in passing else ():
        if name in passing:
            return Conclusion(findings.OMP_GPU, f"it passes with {name}", name, name.removeprefix("-fno-omp-gpu-"))
    if LLVM_O0 in passing:
        return Conclusion(findings.OPT, "it passes without optimization", LLVM_O0)
    if ALL_WORKAROUNDS in passing:
        return Conclusion(findings.BACK_END, f"it needs the workaround {' or '.join(workarounds)}", ALL_WORKAROUNDS)
    if HOST_DEVICE in passing:
        return Conclusion(findings.BACK_END, "it fails only on the GPU, at every optimization level", HOST_DEVICE)
    if comparisons[LLVM_O0] not in RUN_FAILURES:
        return Conclusion(findings.UNKNOWN, f"no configuration passes, and {LLVM_O0} gives no result")
    return Conclusion(findings.OMP_GPU, "it fails in every configuration, so lowering or the runtime is at fault")

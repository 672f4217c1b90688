"""Bisects a wrong result to the optimization or the function on which it depends."""

import dataclasses
import re
import shutil
import time
from typing import Callable, Optional

from .. import verdicts
from .cases import Case, Checker
from .linker import Link, read_record
from .signatures import get_source_name

# The verdicts that triage follows. Any other, apart from a pass, is inconclusive.
RUN_FAILURES = (verdicts.WRONG_OUTPUT, verdicts.DEVICE_FAULT)
INITIAL_LIMIT, LIMIT_GROWTH = 128, 4
CULPRIT_INPUT = "before.bc"


@dataclasses.dataclass
class Culprit:
    stage: str
    pass_name: str
    symbol: str  # The function that the pass ran on, or empty.

    @property
    def function(self) -> str:
        return get_source_name(self.symbol)


def find_last_pass(get_verdict: Callable[[int], str], low: int, high: int, deadline: float) -> Optional[int]:
    """An index that passes while its successor fails, given that `high` fails. None if it is not found by `deadline`."""
    low_verdict = None
    while high - low > 1:
        if time.monotonic() > deadline:
            return None
        middle = (low + high) // 2
        verdict = get_verdict(middle)
        if verdict in RUN_FAILURES:
            high = middle
        else:
            low, low_verdict = middle, verdict
    return low if (low_verdict or get_verdict(low)) == verdicts.PASS else None


def bisect_passes(case: Case, link: Link, deadline: float, checker: Optional[Checker] = None) -> Optional[Culprit]:
    """`link` must pass without optimizations. The culprit's input is saved as CULPRIT_INPUT."""
    directory = case.tools.directory

    def get_verdict(limit: int) -> str:
        return case.check_link(link.limit_optimizations(limit), checker)

    low, high = 0, INITIAL_LIMIT
    while get_verdict(high) not in RUN_FAILURES:
        if time.monotonic() > deadline or not read_record(directory / "trial.skipped"):
            return None
        low, high = high, high * LIMIT_GROWTH
    limit = find_last_pass(get_verdict, low, high, deadline)
    if limit is None:
        return None
    link.limit_optimizations(limit).run(case.tools, "trial")
    if not (record := read_record(directory / "trial.skipped")):
        return None
    shutil.move(directory / "trial.step.bc", directory / CULPRIT_INPUT)
    stage, pass_name, unit = record
    # As in "f", "(f, g)", "function (f)" and "loop %l in function f". "[module]" has no function.
    match = re.search(r"(?:^|function )\(?([\w.$]+)(?:[,)]|$)", unit)
    return Culprit(stage, pass_name, match.group(1) if match else "")


def bisect_functions(case: Case, link: Link, deadline: float) -> str:
    """The function whose optimization makes `link` fail, or an empty string."""
    tools, module = case.tools, case.tools.directory / "candidate.bc"
    functions = re.findall(r"(?m)^\S+ [TtW] (\S+)$", tools.run("llvm-nm", "--defined-only", link.module).text)

    def get_verdict(optimized_count: int) -> str:
        options = [
            f"-force-attribute={name}:{attribute}"
            for name in functions[optimized_count:]
            for attribute in ("noinline", "optnone")
        ]
        (tools.directory / "candidate.options").write_text("\n".join(options))
        if tools.run("opt", "-passes=forceattrs", "@candidate.options", link.module, "-o", module).status != 0:
            return verdicts.COMPILER_FAILURE
        return case.check_link(dataclasses.replace(link, module=module))

    index = find_last_pass(get_verdict, 0, len(functions), deadline) if functions else None
    return "" if index is None else functions[index]

"""Triage of a wrong output or a device fault."""

import dataclasses
import shlex
import shutil
import time
from pathlib import Path
from typing import Optional

from .. import verdicts
from . import findings, stages
from .bisection import CULPRIT_INPUT, RUN_FAILURES, Culprit, bisect_functions, bisect_passes
from .cases import Case, Checker, DirectoryCase
from .findings import Finding, Reproducer
from .linker import Link
from .reduction import Reduction, format_predicate_test
from .sanitizers import find_undefined_behavior

# A failure that recurs in none of this many runs is nondeterministic.
RERUN_COUNT = 3
# The part of the time budget that is reserved for bisecting the reduced program.
FINAL_BISECTION_SHARE = 0.2
# A candidate of a reduction may loop forever. It gets this multiple of the test's time, and at least the minimum.
CANDIDATE_TIME_FACTOR, MIN_CANDIDATE_SECONDS = 3, 2


@dataclasses.dataclass
class FailurePredicate:
    """Whether a module is correct natively and with `passing_link`, but has `verdict` with `failing_link`."""

    case: Case
    verdict: str
    failing_link: Link
    passing_link: Optional[Link]

    def __call__(self, module: Path) -> bool:
        checker = self.case.create_checker(module)
        expectations = [(self.failing_link, self.verdict), (self.passing_link, verdicts.PASS)]
        return checker is not None and all(
            self.case.check_link(dataclasses.replace(link, module=module), checker) == verdict
            for link, verdict in expectations
            if link
        )


class Investigation:
    """Bisects and reduces a failure whose stage is known."""

    def __init__(self, finding: Finding, predicate: FailurePredicate) -> None:
        self.finding = finding
        self.predicate = predicate
        self.case, self.tools = predicate.case, predicate.case.tools
        self.ir = self.tools.directory / "reduced.ll"
        self.tools.run("opt", "-strip-debug", predicate.failing_link.module, "-S", "-o", self.ir)
        self.reduced_link = dataclasses.replace(predicate.failing_link, module=self.ir)

    def write_link_reproducer(self, name: str) -> Reproducer:
        commands = []
        for output, link in (("passes", self.predicate.passing_link), ("fails", self.predicate.failing_link)):
            if link:
                device = "OMP_GPU_DEVICE=host " if link.architecture == "host" else ""
                commands.append(f"{link.format_command(self.tools, self.ir.name, output)} && {device}./{output}")
                commands.append(f'echo "{output}: exit status $?"')
        description = f"{self.finding.stage}: {self.finding.cause}"
        if not isinstance(self.case, DirectoryCase):
            description += f"\nThe programs need the arguments and the input of the test {self.case.name}."
        return self.tools.write_reproducer(description, commands, False, self.ir, name)

    def write_stock_reproducer(self, description: str, commands: list[str], ir: Path) -> None:
        self.write_link_reproducer("run.sh")
        description = f"{description}\nrun.sh runs both builds of the program, with omp-gpu."
        self.finding.reproducer = self.tools.write_reproducer(description, commands, True, ir)

    def write_optimizer_reproducer(self, culprit: Culprit, checker: Optional[Checker]) -> None:
        """The script also runs the IR from before and after the pass, if that shows the fault natively."""
        before, after = self.tools.directory / "before.ll", self.tools.directory / "after.ll"
        self.tools.run("opt", "-strip-debug", CULPRIT_INPUT, "-S", "-o", before)
        commands = [f"opt -passes={shlex.quote(culprit.pass_name)} -S {before.name} -o {after.name}"]
        self.tools.run_shell(commands[0])
        native_verdicts = [
            (checker or self.case.check)(self.case.wrap_executable(executable, {}, is_native=True))
            for module in (before, after)
            if isinstance(self.case, DirectoryCase) and (executable := self.case.build_module_natively(module))
        ]
        if len(native_verdicts) == 2 and native_verdicts[0] == verdicts.PASS != native_verdicts[1]:
            for name in ("before", "after"):
                commands.append(f'clang -w -O0 {name}.ll -lm -o {name} && ./{name}; echo "{name}: exit status $?"')
        elif culprit.symbol:
            self.tools.run("llvm-extract", f"--func={culprit.symbol}", before, "-S", "-o", before)
            self.tools.run_shell(commands[0])
        self.write_stock_reproducer(f"opt: {culprit.pass_name} changes the program's result.", commands, before)

    def write_back_end_reproducer(self, link: Link, passing_level: int) -> None:
        """Compiles the final IR of `link` at the level that fails, and at `passing_level` of the faulty tool."""
        if link.run(self.tools, "trial").status != 0:
            return
        ir, architecture = self.tools.directory / "device.ll", link.architecture
        shutil.move(self.tools.directory / "trial.ll", ir)
        llc = f"{self.tools.get_llc_command(architecture)} {ir.name}"
        commands = [f"{llc} -O{passing_level} -o passes.s", f"{llc} -o fails.s"]
        if self.finding.stage == findings.PTXAS:
            # The PTX of a program that is not partitioned is kept as ptxas read it, with omp-gpu's repairs.
            commands = [f"{llc} -o device.ptx"]
            if not (self.tools.directory / "trial.1.ptx").exists():
                shutil.move(self.tools.directory / "trial.ptx", self.tools.directory / "device.ptx")
                commands = []
            ptxas = f"{self.tools.get_ptxas_command(architecture)} device.ptx"
            commands += [f"{ptxas} -O{passing_level} -o passes.cubin", f"{ptxas} -o fails.cubin"]
        self.write_stock_reproducer(f"{self.finding.stage}: {self.finding.cause}", commands, ir)

    def apply_culprit(self, culprit: Culprit, link: Link, checker: Optional[Checker]) -> None:
        finding = self.finding
        finding.stage, finding.pass_name, finding.function = culprit.stage, culprit.pass_name, culprit.function
        finding.cause = f"the pass {culprit.pass_name} changes the result"
        finding.reproducer = self.write_link_reproducer("reproduce.sh")
        if culprit.stage == findings.OPT:
            self.write_optimizer_reproducer(culprit, checker)
        elif culprit.stage == findings.LLC:
            self.write_back_end_reproducer(link, 0)
        (self.tools.directory / CULPRIT_INPUT).unlink()

    def shrink_program(self, deadline: float) -> bool:
        settings = self.tools.settings
        timeout = settings.timeout
        settings.timeout = min(timeout, max(CANDIDATE_TIME_FACTOR * self.case.max_run_seconds, MIN_CANDIDATE_SECONDS))
        condition = format_predicate_test(self.tools, self.predicate)
        settings.timeout = timeout
        reduction = Reduction(self.tools, self.ir, condition)
        # One step does what takes llvm-reduce hundreds of candidates.
        if time.monotonic() < deadline:
            reduction.try_transformation("opt", "-passes=sroa,strip-dead-prototypes")
        return reduction.run(deadline, preserves_behavior=True)

    def reduce_optimization(self, deadline: float) -> bool:
        link = self.predicate.failing_link
        reduction_deadline = deadline - FINAL_BISECTION_SHARE * (deadline - time.monotonic())
        culprit = bisect_passes(self.case, link, deadline)
        if culprit:
            self.apply_culprit(culprit, link, None)
        original_size = self.ir.stat().st_size
        is_complete = self.shrink_program(reduction_deadline)
        if culprit and self.ir.stat().st_size < original_size and (checker := self.case.create_checker(self.ir)):
            # If another pass is now the culprit, the reduction has found another fault.
            reduced_culprit = bisect_passes(self.case, self.reduced_link, deadline, checker)
            if reduced_culprit and reduced_culprit.pass_name == culprit.pass_name:
                self.apply_culprit(reduced_culprit, self.reduced_link, checker)
        return is_complete

    def reduce_program(self, deadline: float) -> bool:
        self.finding.function = bisect_functions(self.case, self.predicate.failing_link, deadline)
        is_complete = self.shrink_program(deadline)
        passing_link = self.predicate.passing_link
        if passing_link and passing_link.ptxas_level is not None:
            self.write_back_end_reproducer(self.reduced_link, passing_link.ptxas_level)
        return is_complete


def diagnose_run_failure(case: Case) -> Finding:
    _, link = case.capture_link(has_run=True)
    if not link:
        raise ValueError("its executable cannot be rebuilt")
    comparisons: dict[str, str] = {}
    rerun_verdicts = (case.check_link(link) for _ in range(RERUN_COUNT))
    verdict = next((verdict for verdict in rerun_verdicts if verdict != verdicts.PASS), verdicts.PASS)
    comparisons[stages.RERUN] = verdict
    report = find_undefined_behavior(case)
    comparisons[stages.SANITIZED] = report.kind if report else "no report"
    if report:
        cause = f"undefined behavior: {report.kind}"
        reproducer = case.tools.write_reproducer(cause, [f"cat {report.path.name}"], is_stock=True)
        return Finding(findings.TEST, cause, "", report.function, comparisons, reproducer)
    if verdict not in RUN_FAILURES:
        return Finding(findings.NONDETERMINISTIC, "the failure does not recur alone", comparisons=comparisons)

    comparisons[stages.NATIVE_MODULE] = case.check_module_natively(link.module) or verdicts.COMPILER_FAILURE
    configurations = stages.list_configurations(link)
    for name, other_link in configurations.items():
        comparisons[name] = case.check_link(other_link)
    conclusion = stages.infer_stage(comparisons, link)
    finding = Finding(conclusion.stage, conclusion.cause, conclusion.pass_name, comparisons=comparisons)
    passing_link = configurations.get(conclusion.passing_configuration or "")
    investigation = Investigation(finding, FailurePredicate(case, verdict, link, passing_link))
    finding.reproducer = investigation.write_link_reproducer("reproduce.sh")
    if conclusion.stage != findings.FRONT_END:
        is_optimization = conclusion.stage == findings.OPT
        finding.reduce = investigation.reduce_optimization if is_optimization else investigation.reduce_program
    return finding

"""Triage of a compiler failure: finds the tool that fails, and prefers a reproducer for a stock tool."""

import re
import shlex
from pathlib import Path
from typing import Optional

from .. import verdicts
from . import findings
from .cases import Case
from .findings import Finding
from .linker import Link, read_record
from .reduction import Reduction, format_signature_test
from .signatures import STATUS_PREFIX, compute_signature, get_source_name
from .tools import Tools


def try_command(tools: Tools, stage: str, module: Path, command: str, is_stock: bool = True) -> Optional[Finding]:
    """A finding for `stage` if the shell command `command` fails on the IR file "$1", which starts as `module`."""
    ir = tools.directory / "reduced.ll"
    if tools.run("opt", "-disable-verify", module, "-S", "-o", ir).status != 0:
        return None
    invocation = command.replace('"$1"', ir.name)
    result = tools.run_shell(invocation)
    if result.status == 0:
        return None
    signature = compute_signature(result)
    cause = re.sub("^Running pass", "a crash in the pass", signature.text)
    if stage == findings.PTXAS:
        cause = f"on llc's output: {cause}"

    def reduce(deadline: float) -> bool:
        reduction = Reduction(tools, ir, format_signature_test(command, signature))
        if is_stock and signature.function:
            reduction.try_transformation("llvm-extract", f"--func={signature.function}")
        reduction.try_transformation("opt", "-strip-debug")
        return reduction.run(deadline)

    reproducer = tools.write_reproducer(f"{stage}: {cause}", [invocation], is_stock, ir)
    function = get_source_name(signature.function)
    return Finding(stage, cause, signature.pass_name, function, {}, reproducer, reduce, is_cause_specific=True)


def try_back_end(tools: Tools, architecture: str, module: Path) -> Optional[Finding]:
    llc = f'{tools.get_llc_command(architecture)} "$1"'
    if finding := try_command(tools, findings.LLC, module, f"{llc} -o /dev/null"):
        return finding
    if architecture == "host" or not tools.ptxas:
        return None
    ptxas = f"{tools.get_ptxas_command(architecture)} reduced.ptx -o /dev/null"
    return try_command(tools, findings.PTXAS, module, f"{llc} -o reduced.ptx && {ptxas}")


def diagnose_link(tools: Tools, link: Link) -> Optional[Finding]:
    """None if the link succeeds."""
    result = link.add_options("--trace-steps").run(tools, "trial")
    if result.status == 0:
        return None
    final_module, step_input = tools.directory / "trial.ll", tools.directory / "trial.step.bc"
    stage, step = read_record(tools.directory / "trial.step") or (findings.OMP_GPU, "")
    if final_module.exists():
        if finding := try_back_end(tools, link.architecture, final_module):
            return finding
        # Partitioning and the PTX repairs are omp-gpu's.
        stage, step = findings.NVLINK if "nvlink failed" in result.text else findings.OMP_GPU, ""
    elif stage == findings.OPT:
        command = f'opt -passes={shlex.quote(step)} -verify-each -disable-output "$1"'
        if finding := try_command(tools, findings.OPT, step_input, command):
            return finding
    finding = try_command(tools, stage, link.module, link.format_command(tools, '"$1"', "trial"), is_stock=False)
    if finding and step:
        finding.pass_name, finding.cause = step, f"{step}: {finding.cause}"
    return finding


def diagnose_build_failure(case: Case) -> Finding:
    build, link = case.capture_link(has_run=False)
    if link and (finding := diagnose_link(case.tools, link)):
        return finding
    if link or build.status == 0:
        stage, cause = findings.NONDETERMINISTIC, "the build does not fail again"
    else:
        cause = compute_signature(build).text
        is_linking = re.search(r"(?m)^ '.*/(ld\.lld|omp-gpu-resolve)' ", build.text)
        stage = findings.OMP_GPU if is_linking else findings.FRONT_END
        if cause.startswith(STATUS_PREFIX):
            cause = verdicts.describe_status(build.status)
    reproducer = case.tools.write_reproducer(f"{stage}: {cause}", [case.format_build_command()], is_stock=False)
    return Finding(stage, cause, reproducer=reproducer)

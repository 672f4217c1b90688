"""Shrinks IR with llvm-reduce, until a deadline."""

import json
import pickle
import shlex
import sys
import time
from pathlib import Path
from typing import Callable

from ..processes import run_command
from .signatures import STATUS_PREFIX, Signature
from .tools import Tools, write_script

# These remove the most for each test of a candidate, so they run before the others.
COARSE_PASSES = "function-bodies,functions,global-initializers,global-variables,basic-blocks,instructions,attributes"
# They insert undefined behavior, which would explain any difference between two runs.
UNSAFE_PASSES = "operands-poison,operands-nan"
CANDIDATE_TIMEOUT_SECONDS = 60


def format_signature_test(command: str, signature: Signature) -> str:
    """A shell condition that holds if `command` fails with `signature`. `command` reads the IR file "$1"."""
    script = shlex.quote(f"{command} || echo {STATUS_PREFIX}$?")
    return (
        f'output=$(timeout {CANDIDATE_TIMEOUT_SECONDS} bash -c {script} - "$1" 2>&1) && '
        f'[[ $output == *"{STATUS_PREFIX}"* ]] && grep -qE -e {shlex.quote(signature.pattern)} <<<"$output"'
    )


def format_predicate_test(tools: Tools, predicate: Callable[[Path], bool]) -> str:
    """A shell condition that calls `predicate`, which must be picklable, on the IR file "$1"."""
    (tools.directory / "predicate").write_bytes(pickle.dumps(predicate))
    program = (
        f"import pathlib, pickle, sys; sys.path[:] = {json.dumps(sys.path)}; "
        'sys.exit(not pickle.load(open("predicate", "rb"))(pathlib.Path(sys.argv[1]).absolute()))'
    )
    return f'{shlex.join([sys.executable, "-B", "-c", program])} "$1"'


class Reduction:
    def __init__(self, tools: Tools, ir: Path, condition: str) -> None:
        """Each candidate for which the shell command `condition` succeeds replaces `ir`, so a deadline loses nothing."""
        self.tools = tools
        self.ir = ir
        copy, target = shlex.quote(f"{ir}.new"), shlex.quote(str(ir))
        self.test = write_script(
            tools.directory / "is-interesting.sh",
            tools.get_path_assignment(),
            f"{condition} || exit",
            f"grep -v -e '^; ModuleID' -e '^source_filename' \"$1\" >{copy} && mv {copy} {target}",
        )

    def try_transformation(self, *command: str) -> bool:
        """Keeps the output of an LLVM tool's `command` on the IR, if that still fails."""
        candidate = self.tools.directory / "candidate.ll"
        return self.tools.run(*command, self.ir, "-S", "-o", candidate).status == 0 and (
            self.tools.run(self.test, candidate).status == 0
        )

    def run(self, deadline: float, preserves_behavior: bool = False) -> bool:
        """Returns whether llvm-reduce reached a fixed point, or rejected the input, before `deadline`."""
        command = [str(self.tools.llvm_directory / "llvm-reduce"), str(self.ir), f"--test={self.test}", "-o", "/dev/null"]
        command += ["--skip-verify-interesting-after-counting-chunks"]
        fine_options = [f"--skip-delta-passes={UNSAFE_PASSES}"] if preserves_behavior else []
        for options in ([f"--delta-passes={COARSE_PASSES}", "--max-pass-iterations=2"], fine_options):
            seconds = deadline - time.monotonic()
            environment = self.tools.settings.get_environment()
            if seconds <= 0 or run_command(command + options, self.tools.directory, environment, seconds).status is None:
                return False
        return True

"""A directory of C programs. Each must match its .reference_output, or else its native build."""

import difflib
import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any, Optional

from .fingerprints import compute_digest, fingerprint_files
from .languages import CXX_SUFFIXES, SOURCE_SUFFIXES, get_cxx_compiler
from .processes import CommandResult, run_command, run_test_command
from .references import Reference, get_reference_path, normalize_output
from .scheduling import acquire_core
from .settings import DEVICE, NATIVE, Settings
from .sources import list_source_files
from .store import get_file_name
from .verdicts import Outcome, describe_status


def format_diff(expected: bytes, actual: bytes) -> str:
    """A unified diff of up to 20 lines, starting near the first line that differs."""
    expected_lines, actual_lines = (
        text.decode(errors="replace").splitlines(keepends=True) for text in (expected, actual)
    )
    first_index = next(
        (index for index, pair in enumerate(zip(expected_lines, actual_lines)) if pair[0] != pair[1]),
        min(len(expected_lines), len(actual_lines)),
    )
    window = slice(max(first_index - 2, 0), first_index + 20)
    return f"From line {first_index + 1}:\n" + "".join(
        difflib.unified_diff(expected_lines[window], actual_lines[window], "expected", "actual")
    )


def compare_runs(expected: CommandResult, actual: CommandResult) -> Optional[str]:
    """Describes how `actual` differs from `expected`, or returns None."""
    if actual.status != expected.status:
        return describe_status(actual.status)
    return "its output differs" if actual.output != expected.output else None


def has_exited(result: CommandResult) -> bool:
    return result.status is not None and result.status >= 0


class SourceDirectory:
    def __init__(self, settings: Settings, tools_fingerprint: str) -> None:
        self.settings = settings
        self.tools_fingerprint = tools_fingerprint

    def find_tests(self) -> list[str]:
        root = self.settings.source_root
        paths = list_source_files(root, self.settings)
        return [str(path.relative_to(root)) for path in paths if path.suffix in SOURCE_SUFFIXES]

    def get_compile_command(self, name: str, variant: str) -> list[str]:
        flags = self.settings.get_flags()
        if variant != DEVICE:
            flags = [flag for flag in flags if not re.match("-f(no-)?omp-gpu", flag)]
        elif self.settings.offload_architecture:
            flags.append(f"--offload-arch={self.settings.offload_architecture}")
        compiler = self.settings.compilers[variant]
        if name.endswith(CXX_SUFFIXES):
            compiler = get_cxx_compiler(compiler)
        return [compiler, "-O2", str(self.settings.source_root / name), *flags]

    def get_build_command(self, name: str, variant: str) -> list[str]:
        return [*self.get_compile_command(name, variant), "-lm", "-o", "program"]

    def list_flag_files(self) -> list[Path]:
        """The absolute paths in the flags: objects, response files, scripts, and the libraries in directories."""
        paths = [Path(path) for flag in self.settings.flags for path in re.findall(r"/[^,]*", flag)]
        return paths + [library for path in paths if os.path.isdir(path) for library in path.glob("lib*")]

    def fingerprint_test(self, name: str) -> str:
        """The preprocessed source covers every header, including one that was missing or is now shadowed."""
        if not self.settings.builds_tests:
            return str(self.read_build_record(name)["fingerprint"])
        source = self.settings.source_root / name
        # SOURCE_DATE_EPOCH makes __DATE__ and __TIME__ constant.
        environment = {**self.settings.get_environment(), "SOURCE_DATE_EPOCH": "0"}
        results = [
            run_command([*self.get_compile_command(name, variant), "-E"], self.settings.work_directory, environment)
            for variant in (NATIVE, DEVICE)
        ]
        files = fingerprint_files([source, get_reference_path(source), *self.list_flag_files()])
        return compute_digest(files, [(result.output, result.error_output) for result in results])

    def get_program_directory(self, name: str) -> Path:
        return self.settings.work_directory / "programs" / get_file_name(name)

    def read_build_record(self, name: str) -> dict[str, Any]:
        """Empty unless all variants of the test have been built."""
        try:
            return dict(json.loads((self.get_program_directory(name) / "build.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}

    def build_test(self, name: str, fingerprint: str) -> None:
        """Builds every variant, unless a resumed run finds them up to date."""
        settings, directory = self.settings, self.get_program_directory(name)
        commands = {variant: self.get_build_command(name, variant) for variant in settings.compilers}
        stamp = compute_digest(fingerprint, commands, settings.architecture, self.tools_fingerprint)
        if settings.resume and not settings.rerun_failed and self.read_build_record(name).get("stamp") == stamp:
            return
        self.remove_build(name)
        record: dict[str, Any] = {"stamp": stamp, "fingerprint": fingerprint}
        for variant, command in commands.items():
            (directory / variant).mkdir(parents=True)
            record[variant] = run_command(command, directory / variant, settings.get_environment()).encode()
        (directory / "build.json").write_text(json.dumps(record))

    def get_build_result(self, name: str, variant: str) -> CommandResult:
        return CommandResult.decode(self.read_build_record(name)[variant])

    def remove_build(self, name: str) -> None:
        shutil.rmtree(self.get_program_directory(name), ignore_errors=True)

    def run_variant(self, name: str, variant: str, scratch_directory: Path, native: Optional[Outcome]) -> Outcome:
        build = self.get_build_result(name, variant)
        if build.status != 0:
            return Outcome(build)
        program = self.get_program_directory(name) / variant / "program"
        outcome = self.run_program(name, program, variant, scratch_directory, native)
        outcome.build = build
        return outcome

    def run_program(
        self, name: str, program: Path, variant: str, scratch_directory: Path, native: Optional[Outcome]
    ) -> Outcome:
        """Runs `program` in an empty directory, and checks its result."""
        directory = scratch_directory / variant
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        (directory / "program").symlink_to(os.path.relpath(program, directory))
        result = run_test_command(["./program"], directory, variant, scratch_directory, self.settings)
        outcome = Outcome(run=result)
        reference_path = get_reference_path(self.settings.source_root / name)
        if reference_path.exists():
            self.check_reference(Reference(reference_path), outcome, result)
        elif not has_exited(result) or (native and not native.has_passed):
            outcome.mismatch = describe_status(result.status)
        # The native run is not a valid baseline if it crashed, or if only the device run matches the reference.
        if native and native.run and has_exited(native.run) and (native.has_passed or outcome.mismatch):
            self.check_native(outcome, result, native, native.run, scratch_directory, reference_path.exists())
        return outcome

    @staticmethod
    def check_reference(reference: Reference, outcome: Outcome, result: CommandResult) -> None:
        accepted_statuses = reference.get_accepted_statuses(result)
        if result.status in accepted_statuses:
            return
        has_wrong_status = accepted_statuses or all(result.status != status for _, status in reference.interpretations)
        outcome.mismatch = (
            describe_status(result.status) if has_wrong_status else "its output differs from the reference"
        )
        if not accepted_statuses:
            outcome.diff = format_diff(reference.interpretations[0][0] + b"\n", normalize_output(result.output) + b"\n")

    def check_native(
        self,
        outcome: Outcome,
        result: CommandResult,
        native: Outcome,
        expected: CommandResult,
        scratch_directory: Path,
        has_reference: bool,
    ) -> None:
        """Compares byte for byte, which also detects differences that normalize_output hides from check_reference."""
        mismatch = compare_runs(expected, result)
        if not mismatch:
            return
        with acquire_core(self.settings):
            repeated = run_test_command(
                ["./program"], scratch_directory / NATIVE, NATIVE, scratch_directory, self.settings
            )
        # Nondeterministic output, such as an address or a time, is not a valid baseline, but a stable exit status is.
        if compare_runs(expected, repeated) and (
            repeated.status != expected.status or result.status == expected.status
        ):
            if outcome.mismatch or not has_reference:
                outcome.mismatch, native.mismatch = mismatch, "its result changes from run to run"
            return
        outcome.mismatch, outcome.differs_from_native = mismatch, True
        if result.output != expected.output:
            outcome.diff = format_diff(expected.output, result.output)

    def format_reproducer(self, name: str, scratch_directory: Path) -> str:
        prefix = self.settings.get_device_assignment()
        return f"cd {shlex.quote(str(scratch_directory / DEVICE))} && {prefix}{shlex.join(self.get_build_command(name, DEVICE))} && ./program"

    def save_intermediate_files(self, name: str, scratch_directory: Path, outcome: Outcome) -> list[Path]:
        """Rebuilds the test with -save-temps, and returns the path prefixes of the saved files."""
        directory = scratch_directory / DEVICE
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "program").unlink(missing_ok=True)
        run_command([*self.get_build_command(name, DEVICE), "-save-temps"], directory, self.settings.get_environment())
        return [directory / "program"]

"""A failed test, which triage rebuilds in other ways, and runs with other executables."""

import abc
import dataclasses
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path
from typing import Callable, Optional

from .. import verdicts
from ..directory import SourceDirectory, compare_runs, has_exited
from ..processes import CommandResult, run_command, run_test_command
from ..project import Project
from ..replacements import replace_executable
from ..settings import DEVICE, NATIVE
from .linker import CAPTURE_FLAGS, Link, parse_link
from .tools import Tools, write_script

# Returns the verdict of an executable.
Checker = Callable[[Path], str]


class Case(abc.ABC):
    def __init__(self, name: str, tools: Tools) -> None:
        self.name = name
        self.tools = tools
        self.scratch_directory = tools.directory / "runs"
        self.scratch_directory.mkdir()
        self.native = verdicts.Outcome()
        self.max_run_seconds = 0.0  # Of the device runs that did not time out.

    @abc.abstractmethod
    def capture_link(self, has_run: bool) -> tuple[CommandResult, Optional[Link]]:
        """Repeats the build that failed, or if `has_run`, that of the executable that failed."""

    @abc.abstractmethod
    def format_build_command(self) -> str:
        """The shell command that capture_link repeated."""

    @abc.abstractmethod
    def build_natively(self, label: str, flags: list[str]) -> Optional[Path]:
        """Builds that executable from its sources with further `flags`, which `label` identifies."""

    @abc.abstractmethod
    def check(self, executable: Path) -> str:
        """Runs the test with `executable` in place of its own, and returns the verdict."""

    @abc.abstractmethod
    def create_checker(self, module: Path) -> Optional[Checker]:
        """Checks the builds of a reduced `module`. None unless its unoptimized native build is a valid baseline."""

    def uses_native_libraries(self) -> bool:
        """MemorySanitizer reports false errors for memory that an uninstrumented library writes."""
        return bool(re.search(r"-fopenmp| -l(?!m\b)|\+\+", self.format_build_command()))

    def wrap_executable(self, executable: Path, variables: dict[str, str], is_native: bool) -> Path:
        """A script that runs `executable` with `variables`. A device program enforces its own timeout."""
        command = f'exec -a "$0" {shlex.quote(str(executable))} "$@"'
        if is_native:
            command = f'exec timeout {self.tools.settings.timeout} bash -c {shlex.quote(command)} "$0" "$@"'
        assignments = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
        return write_script(self.tools.directory / "wrapper", *assignments, command)

    def build_module_natively(self, module: Path, *flags: str) -> Optional[Path]:
        executable = self.tools.directory / "native"
        libraries = ["-Wl,--as-needed", "-latomic", *re.findall(r"-fopenmp\b", self.format_build_command())]
        build = self.tools.run("clang++", "-w", "-O0", "-fuse-ld=lld", *flags, module, *libraries, "-o", executable)
        return executable if build.status == 0 else None

    def check_module_natively(self, module: Path) -> Optional[str]:
        executable = self.build_module_natively(module)
        return self.check(self.wrap_executable(executable, {}, is_native=True)) if executable else None

    def check_link(self, link: Link, checker: Optional[Checker] = None) -> str:
        if link.run(self.tools, "trial").status != 0:
            return verdicts.COMPILER_FAILURE
        executable = self.tools.directory / "trial"
        if link.architecture != self.tools.settings.architecture:
            executable = self.wrap_executable(executable, {"_OMP_GPU_DEVICE": "host"}, is_native=False)
        start = time.monotonic()
        verdict = (checker or self.check)(executable)
        if verdict != verdicts.TIMEOUT:
            self.max_run_seconds = max(self.max_run_seconds, time.monotonic() - start)
        return verdict


class DirectoryCase(Case):
    def __init__(self, name: str, tools: Tools, suite: SourceDirectory) -> None:
        super().__init__(name, tools)
        self.suite = suite

    def capture_link(self, has_run: bool) -> tuple[CommandResult, Optional[Link]]:
        if has_run:
            self.native = self.suite.run_variant(self.name, NATIVE, self.scratch_directory, None)
        command = self.suite.get_build_command(self.name, DEVICE) + CAPTURE_FLAGS
        build = run_command(command, self.scratch_directory, self.suite.settings.get_environment())
        return build, parse_link(build, self.scratch_directory, self.tools.directory / "original.bc")

    def format_build_command(self) -> str:
        settings = self.suite.settings
        return settings.get_device_assignment() + settings.remove_alias(
            shlex.join(self.suite.get_build_command(self.name, DEVICE))
        )

    def build_natively(self, label: str, flags: list[str]) -> Optional[Path]:
        executable = self.scratch_directory / label
        build = self.tools.run(*self.suite.get_build_command(self.name, NATIVE), *flags, "-o", executable)
        return executable if build.status == 0 else None

    def check(self, executable: Path) -> str:
        # A comparison may mark the baseline as nondeterministic.
        native = dataclasses.replace(self.native)
        outcome = self.suite.run_program(self.name, executable, DEVICE, self.scratch_directory, native)
        return verdicts.classify_outcome(outcome, native)[0]

    def run_executable(self, executable: Path, variant: str) -> CommandResult:
        directory = Path(tempfile.mkdtemp(dir=self.scratch_directory))
        (directory / "program").symlink_to(executable)
        return run_test_command(["./program"], directory, variant, self.scratch_directory, self.suite.settings)

    def create_checker(self, module: Path) -> Optional[Checker]:
        """Compares with the module's own native output, so that a reduction can remove output."""
        flags = [] if self.uses_native_libraries() else ["-fsanitize=memory"]
        attributed = self.tools.directory / "native.bc"
        self.tools.run("opt", "-passes=forceattrs", "-force-attribute=sanitize_memory", module, "-o", attributed)
        executable = self.build_module_natively(attributed, *flags)
        if not executable:
            return None
        expected = self.run_executable(executable, NATIVE)
        if not has_exited(expected) or b"MemorySanitizer" in expected.error_output:
            return None
        if compare_runs(expected, self.run_executable(executable, NATIVE)):
            return None

        def check_output(executable: Path) -> str:
            actual = self.run_executable(executable, DEVICE)
            mismatch = compare_runs(expected, actual)
            return verdicts.classify_run_failure(actual, mismatch)[0] if mismatch else verdicts.PASS

        return check_output


class ProjectCase(Case):
    """After --build-only, `name` is an executable instead of a test."""

    def __init__(self, name: str, tools: Tools, suite: Project) -> None:
        super().__init__(name, tools)
        self.suite = suite
        self.target = name
        self.build_command = ""

    def find_faulty_executable(self, candidates: list[str]) -> str:
        """The one whose native build makes the test pass."""
        for self.target in candidates:
            native_executable = self.suite.get_build_directory(NATIVE) / self.target
            if len(candidates) == 1 or self.check(self.wrap_executable(native_executable, {}, True)) == verdicts.PASS:
                return self.target
        return candidates[0]

    def find_target(self, has_run: bool) -> Optional[str]:
        """None if the failure does not recur, or involves no target of the project."""
        executables = [self.name]
        if self.suite.settings.runs_tests:
            with self.suite.lock_build_directories():
                self.native = self.suite.run_variant(self.name, NATIVE, self.scratch_directory, None)
                outcome = self.suite.run_variant(self.name, DEVICE, self.scratch_directory, self.native)
            if has_run and outcome.run:
                started = set(self.suite.find_started_executables(outcome.run)) & set(self.suite.list_executables())
                return self.find_faulty_executable(sorted(started)) if started else None
            executables = outcome.missing_executables
        return next(iter(self.suite.find_failed_commands(executables, DEVICE)), None)

    def capture_link(self, has_run: bool) -> tuple[CommandResult, Optional[Link]]:
        target, build_directory = self.find_target(has_run), self.suite.get_build_directory(DEVICE)
        if not target:
            raise ValueError("the test's failure involves none of the project's executables")
        self.target = target
        with self.suite.lock_build_directories():
            self.build_command = self.suite.get_ninja(DEVICE)("-t", "commands", "-s", target).text.strip()
            build = self.suite.rerun_command(target, shlex.join(CAPTURE_FLAGS))
            if not build:
                raise ValueError(f"Ninja has no command for {target}")
            return build, parse_link(build, build_directory, self.tools.directory / "original.bc")

    def format_build_command(self) -> str:
        directory = shlex.quote(str(self.suite.get_build_directory(DEVICE)))
        return self.suite.settings.remove_alias(f"cd {directory} && {self.build_command}")

    def build_natively(self, label: str, flags: list[str]) -> Optional[Path]:
        """Builds in a directory of its own, which all tests share."""
        directory = self.suite.settings.build_root / f"compilers-{label}"
        with self.suite.lock_build_directories():
            directory.mkdir(exist_ok=True)
            for name in ("clang", "clang++"):
                driver = shlex.quote(str(self.tools.llvm_directory / name))
                write_script(directory / name, f'exec {driver} "$@" {shlex.join(flags)}')
            try:
                self.suite.configure(label, str(directory / "clang"))
            except ValueError:
                return None
            build = self.suite.get_ninja(label)(self.target)
        return self.suite.get_build_directory(label) / self.target if build.status == 0 else None

    def check(self, executable: Path) -> str:
        with replace_executable(self.suite, self.target, executable):
            outcome = self.suite.run_variant(self.name, DEVICE, self.scratch_directory, self.native)
        # A native executable starts no device program, for which a test that passes counts as skipped.
        has_passed = outcome.run and outcome.run.status == 0 and not outcome.mismatch
        return verdicts.PASS if has_passed else verdicts.classify_outcome(outcome, self.native)[0]

    def create_checker(self, module: Path) -> Optional[Checker]:
        """Only the test knows the program's arguments and input, so a reduced program must still pass it natively."""
        return self.check if self.check_module_natively(module) == verdicts.PASS else None


def remove_scratch_files(directory: Path) -> None:
    shutil.rmtree(directory / "runs", ignore_errors=True)
    for pattern in ("trial*", "candidate*", "native*", "wrapper", "predicate", "stages", "is-interesting.sh", "*.new"):
        for path in directory.glob(pattern):
            path.unlink()

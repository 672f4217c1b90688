"""A CMake project, built once for each variant. Its tests are those of its lit suites, or else CTest's."""

import contextlib
import fcntl
import functools
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any, Callable, Iterator, Optional

from . import ninja
from .codes import TERMINATION_EXIT
from .fingerprints import compute_digest, fingerprint_files
from .inner_lit import SKIPPED_STATUS
from .languages import get_cxx_compiler
from .processes import CommandResult, run_command, run_test_command
from .scheduling import acquire_core
from .settings import CONFIGURATION_DIRECTORY, DEVICE, NATIVE, Settings
from .sources import list_source_files
from .store import write_json
from .verdicts import Outcome, find_launcher_failure, find_messages

PROJECT_BUILD_TIMEOUT_SECONDS = 24 * 3600
# In each build directory.
FAILURES_FILE = "omp-gpu-failures.json"


class Project:
    def __init__(self, settings: Settings, tools_fingerprint: str) -> None:
        self.settings = settings
        self.tools_fingerprint = tools_fingerprint
        # For each variant, the executables that failed to build.
        self.failed_executables: dict[str, list[str]] = {}
        self.fingerprint = ""
        self.lit_suites: list[str] = []

    def get_state(self) -> dict[str, Any]:
        """The attributes that `build_variants` computes, for `set_state` in a run that does not build."""
        return {name: getattr(self, name) for name in ("failed_executables", "fingerprint", "lit_suites")}

    def set_state(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def build_variants(self, log: Callable[[str], None]) -> None:
        """Builds the project, unless the run is only being planned."""
        settings = self.settings
        with self.lock_build_directories():
            # Computed before the build, so that an edit during the build invalidates the results.
            sources = fingerprint_files(list_source_files(settings.source, settings))
            for variant in settings.compilers if settings.architecture else []:
                log(f"building the project: {variant}; its log is {settings.work_directory}/build-{variant}.log")
                self.build(variant)
            built_variants = [variant for variant in settings.compilers if self.get_build_directory(variant).exists()]
            included = [
                self.get_build_directory(variant) / path
                for variant in built_variants
                for path in ninja.list_included_files(self.get_ninja(variant))
            ]
        # A generated file changes only with the sources, though a build may write it anew.
        external = [path for path in included if not Path(os.path.normpath(path)).is_relative_to(settings.build_root)]
        self.fingerprint = compute_digest(sources, fingerprint_files(external))
        self.lit_suites = self.find_lit_suites()

    def fingerprint_test(self, name: str) -> str:
        """A test's command may read any of the project's files."""
        return self.fingerprint

    def get_ninja(self, variant: str) -> ninja.Ninja:
        return functools.partial(self.run_in_build_directory, "ninja", variant=variant)

    def get_build_directory(self, variant: str) -> Path:
        return self.settings.build_root / f"build-{variant}"

    @contextlib.contextmanager
    def lock_build_directories(self) -> Iterator[None]:
        """Concurrent builds would corrupt a build directory, which tests and shards share."""
        with open(self.settings.work_directory / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def run_in_build_directory(self, *command: str, variant: str = DEVICE) -> CommandResult:
        directory = self.get_build_directory(variant)
        # CMake preserves the links in the working directory's path only if PWD has them.
        environment = {**self.settings.get_environment(), "PWD": str(directory), "NINJA_STATUS": ninja.STATUS_FORMAT}
        # A configuration check is linked for this machine, which need not have the GPU of --offload-arch.
        if not self.settings.runs_tests and self.settings.offload_architecture:
            environment["OMP_GPU_DEVICE"] = "host"
        return run_command(list(command), directory, environment, PROJECT_BUILD_TIMEOUT_SECONDS)

    def configure(self, variant: str, compiler: str) -> bytes:
        """Returns CMake's output, if it had to run."""
        build_directory, settings = self.get_build_directory(variant), self.settings
        flags = settings.get_flags()
        if variant != DEVICE:
            flags = [re.sub(r"-f(no-)?omp-gpu\S*", "", flag) for flag in flags]
        elif settings.offload_architecture:
            flags.append(f"-DOMP_GPU_OFFLOAD_ARCH={settings.offload_architecture}")
        command = ["cmake", "-G", "Ninja", "-S", str(settings.source_root), "-B", str(build_directory)]
        command += ["--toolchain", str(CONFIGURATION_DIRECTORY / "toolchain.cmake")]
        command += [f"-DOMP_GPU_C_COMPILER={compiler}", f"-DOMP_GPU_CXX_COMPILER={get_cxx_compiler(compiler)}", *flags]
        # A changed configuration needs a clean build: CMake caches removed options, and Ninja does not track the device
        # or the tools.
        stamp, expected_stamp = (
            build_directory / "omp-gpu-configuration",
            json.dumps([command, settings.architecture, self.tools_fingerprint]),
        )
        if stamp.exists() and stamp.read_text() == expected_stamp:
            return b""
        shutil.rmtree(build_directory, ignore_errors=True)
        build_directory.mkdir(parents=True)
        configured = self.run_in_build_directory(*command, variant=variant)
        if configured.status != 0:
            raise ValueError(f"CMake cannot configure the {variant} build:\n{configured.text[-3000:]}")
        stamp.write_text(expected_stamp)
        return configured.output + configured.error_output

    def build(self, variant: str) -> None:
        build_directory, run_ninja = self.get_build_directory(variant), self.get_ninja(variant)
        configure_output = self.configure(variant, self.settings.compilers[variant])
        # -k 0 continues after errors, which are reported by the tests that need the failed targets.
        build = run_ninja("-k", "0", "-j", str(self.settings.core_count))
        build_directory.with_suffix(".log").write_bytes(configure_output + build.output + build.error_output)
        failures = ninja.find_failures(run_ninja, build)
        if build.status != 0 and (not failures or "build.ninja" in failures):
            raise ValueError(f"Ninja cannot run the {variant} build:\n{build.text[-3000:]}")
        failed_inputs = ninja.find_failed_inputs(run_ninja, set(failures))
        failed_executables = [target for target in ninja.list_executables(run_ninja) if target in failed_inputs]
        self.failed_executables[variant] = failed_executables
        # Remove stale executables, which a test would otherwise run in place of one that failed to build.
        for target in failed_executables:
            (build_directory / target).unlink(missing_ok=True)
        record = {"logs": failures, "inputs": {target: sorted(failed_inputs[target]) for target in failed_executables}}
        write_json(build_directory / FAILURES_FILE, record)

    def find_failed_commands(self, executables: list[str], variant: str) -> dict[str, str]:
        """Maps the output of each failed command on which `executables` depend to that command's log."""
        record = json.loads((self.get_build_directory(variant) / FAILURES_FILE).read_bytes())
        return {output: record["logs"][output] for target in executables for output in record["inputs"][target]}

    def get_build_failure(self, executables: list[str], variant: str) -> CommandResult:
        return CommandResult(1, "".join(self.find_failed_commands(executables, variant).values()).encode(), b"", 0)

    def get_build_result(self, executable: str, variant: str) -> Optional[CommandResult]:
        """None if `executable` was built."""
        has_failed = executable in self.failed_executables[variant]
        return self.get_build_failure([executable], variant) if has_failed else None

    def list_executables(self) -> list[str]:
        return ninja.list_executables(self.get_ninja(DEVICE))

    def find_lit_suites(self) -> list[str]:
        """The outermost directories that contain a lit configuration."""
        suites = []
        for directory, subdirectories, files in os.walk(self.get_build_directory(DEVICE)):
            if any(re.fullmatch(r"lit\.(site\.)?cfg(\.py)?", file) for file in files):
                suites.append(os.path.relpath(directory, self.get_build_directory(DEVICE)))
                subdirectories.clear()
        return suites

    @staticmethod
    def get_inner_lit_command(*arguments: str) -> list[str]:
        return [
            sys.executable,
            "-B",
            str(CONFIGURATION_DIRECTORY / "omp_gpu_lit/inner_lit.py"),
            json.dumps(sys.path),
            *arguments,
        ]

    def find_tests(self) -> list[str]:
        listing = self.run_in_build_directory(
            *(
                self.get_inner_lit_command("list", *self.lit_suites)
                if self.lit_suites
                else ["ctest", "--show-only=json-v1"]
            )
        )
        if listing.status != 0:
            raise ValueError(f"cannot list the project's tests:\n{listing.text[-3000:]}")
        parsed = json.loads(listing.output)
        return list(parsed) if self.lit_suites else [test["name"] for test in parsed["tests"]]

    def get_test_command(self, name: str) -> list[str]:
        pattern = "^" + re.sub(r"[][^$.|?*+()\\]", r"\\\g<0>", name) + "$"
        return (
            self.get_inner_lit_command("run", name)
            if self.lit_suites
            else ["ctest", "--verbose", "--no-tests=error", "-R", pattern]
        )

    def get_aliased_text(self, result: CommandResult) -> str:
        """The output of `result`, with one spelling of the build directories' paths."""
        return result.text.replace(f"{self.settings.work_directory}/build-", f"{self.settings.build_root}/build-")

    def find_missing_executables(self, variant: str, result: CommandResult) -> list[str]:
        """The failed executables that the test needs, inferred from the command and output in `result`."""
        failed, end_of_name = self.failed_executables[variant], r"(?![\w./+-])"
        text = re.sub(r"/[^\s'\"]+", lambda path: os.path.normpath(path.group()), self.get_aliased_text(result))
        mentioned = [target for target in failed if os.path.basename(target) in text]
        by_path = [
            target
            for target in mentioned
            if re.search(re.escape(str(self.get_build_directory(variant) / target)) + end_of_name, text)
        ]
        if by_path or result.status == 0:
            return by_path
        by_name = [
            target
            for target in mentioned
            if re.search("(/|executable:? )" + re.escape(os.path.basename(target)) + end_of_name, text)
        ]
        if by_name or variant != DEVICE or result.has_started_program:
            return by_name
        # A script may suppress the name of the program that it could not start.
        return sorted(set(failed) - set(self.failed_executables[NATIVE]))

    def run_test(self, name: str, variant: str, scratch_directory: Path) -> CommandResult:
        return run_test_command(
            self.get_test_command(name), self.get_build_directory(variant), variant, scratch_directory, self.settings
        )

    def run_variant(self, name: str, variant: str, scratch_directory: Path, native: Optional[Outcome]) -> Outcome:
        result = self.run_test(name, variant, scratch_directory)
        is_skipped = result.status == SKIPPED_STATUS or (
            not self.lit_suites and re.search(r" \((Skipped|Disabled)\)$", result.text, re.MULTILINE)
        )
        if is_skipped and not (native and native.has_passed):
            return Outcome(run=result, skip_reason="the suite skips it")
        if (result.status != 0 or not result.has_started_program) and (
            missing := self.find_missing_executables(variant, result)
        ):
            return Outcome(self.get_build_failure(missing, variant), missing_executables=missing)
        if is_skipped:
            return Outcome(run=result, skip_reason="the suite skips it")
        if result.status == 0:
            # A test that is expected to fail also passes when the launcher does.
            if failure := find_launcher_failure(result):
                return Outcome(run=result, mismatch=failure)
            return Outcome(
                run=result,
                skip_reason="it runs no program on the device"
                if variant == DEVICE and not result.has_started_program
                else None,
            )
        # The test itself may have run the compiler.
        if native and native.has_passed and not result.has_started_program and find_messages(result.text):
            return Outcome(result)
        differs_from_native = bool(
            native and native.run and self.has_different_failure(name, variant, scratch_directory, result, native.run)
        )
        return Outcome(run=result, mismatch="its own check fails", differs_from_native=differs_from_native)

    def has_different_failure(
        self, name: str, variant: str, scratch_directory: Path, result: CommandResult, native: CommandResult
    ) -> bool:
        """Only CTest distinguishes a failed check from a crash or a timeout, after which `native` is not a valid baseline."""
        if self.lit_suites or "***Failed" not in native.text:
            return False
        if any(report["ending"] != TERMINATION_EXIT for report in result.timing_reports):
            return True
        expected = self.get_test_output(native, NATIVE)
        if self.get_test_output(result, variant) == expected:
            return False
        with acquire_core(self.settings):
            return self.get_test_output(self.run_test(name, NATIVE, scratch_directory), NATIVE) == expected

    def get_test_output(self, result: CommandResult, variant: str) -> list[str]:
        """The lines that CTest quotes, without the paths that differ between the builds."""
        text = self.get_aliased_text(result).replace(str(self.get_build_directory(variant)), "")
        return re.findall(r"^\d+: (.*)", re.sub(self.get_compiler_pattern(variant), "", text), re.MULTILINE)

    def get_compiler_pattern(self, variant: str) -> str:
        """A regular expression for the path of the C++ or the C compiler."""
        compiler = self.settings.compilers[variant]
        return f"(?:{re.escape(get_cxx_compiler(compiler))}|{re.escape(compiler)})"

    def format_reproducer(self, name: str, scratch_directory: Path) -> str:
        command = [sys.argv[0], "-v", name] if self.lit_suites else self.get_test_command(name)
        prefix = self.settings.get_device_assignment()
        return f"cd {shlex.quote(str(self.get_build_directory(DEVICE)))} && {{ {prefix}ninja -k 0; {shlex.join(command)}; }}"

    def find_started_executables(self, run: CommandResult) -> list[str]:
        """The paths, relative to the build directory, of the device programs that `run` started."""
        build_directory = self.get_build_directory(DEVICE).resolve()
        return sorted({os.path.relpath(report["executable"], build_directory) for report in run.timing_reports})

    def rerun_command(self, target: str, flags: str) -> Optional[CommandResult]:
        """Repeats the device build's command for `target` with further compiler flags. None if there is no such command."""
        command = self.run_in_build_directory("ninja", "-t", "commands", "-s", target)
        if command.status != 0:
            return None
        pattern = self.get_compiler_pattern(DEVICE) + '"?'
        modified = re.sub(pattern, lambda match: f"{match.group()} {flags}", command.text, count=1)
        return self.run_in_build_directory("sh", "-c", modified)

    def save_intermediate_files(self, name: str, scratch_directory: Path, outcome: Outcome) -> list[Path]:
        """Relinks the test's executables with -save-temps, and returns their paths, which are the saved files' prefixes."""
        if outcome.run:
            targets = self.find_started_executables(outcome.run)
        else:
            targets = list(self.find_failed_commands(outcome.missing_executables, DEVICE))
        with self.lock_build_directories():
            for target in targets:
                self.rerun_command(target, "-save-temps")
        return [self.get_build_directory(DEVICE) / target for target in targets]

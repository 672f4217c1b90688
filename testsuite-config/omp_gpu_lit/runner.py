"""Builds and runs one test in each variant, and summarizes the outcomes as a JSON result."""

import collections
import dataclasses
import glob
import pickle
import re
import shlex
import shutil
from pathlib import Path
from typing import Any, Optional, Union

from . import verdicts
from .directory import SourceDirectory
from .project import Project
from .scheduling import acquire_core
from .settings import DEVICE, DIRECT, NATIVE
from .store import ResultStore, get_file_name, sanitize_text

Suite = Union[SourceDirectory, Project]

MAX_OUTPUT_CHARACTERS = 4000


def format_output(outcome: verdicts.Outcome) -> str:
    last_command = outcome.run or outcome.build
    text = last_command.text if last_command else ""
    return sanitize_text(outcome.diff[:MAX_OUTPUT_CHARACTERS] + text[-MAX_OUTPUT_CHARACTERS:])


def get_batch_size(outcome: verdicts.Outcome) -> int:
    timing_reports = outcome.run.timing_reports if outcome.run else []
    return max((int(report.get("batch_size", 1)) for report in timing_reports), default=1)


def collect_metrics(outcome: verdicts.Outcome, native: verdicts.Outcome) -> dict[str, Any]:
    metrics: dict[str, Any] = {}
    if outcome.build and outcome.build.seconds:
        metrics["build_seconds"] = outcome.build.seconds
    if native.run:
        metrics["native_seconds"] = native.run.seconds
    if outcome.run:
        metrics["seconds"] = outcome.run.seconds
    if outcome.run and outcome.run.timing_reports:
        timing_reports = outcome.run.timing_reports
        phases: dict[str, float] = collections.defaultdict(float)
        for phase in (phase for report in timing_reports for phase in report["phases"]):
            phases[phase["name"]] += phase["seconds"]
        workarounds = {row[0] for report in timing_reports for row in report["notes"].get("workarounds", [])}
        metrics.update(
            device=timing_reports[0]["device"],
            context=timing_reports[0].get("context"),
            batch_size=get_batch_size(outcome),
            phases=phases,
            workarounds=sorted(workarounds),
        )
    return metrics


@dataclasses.dataclass
class Preparation:
    """What precedes a test's device run."""

    fingerprint: str
    native: verdicts.Outcome
    direct: Optional[verdicts.Outcome] = None


class Runner:
    def __init__(self, suite: Suite, store: ResultStore) -> None:
        self.settings = suite.settings
        self.suite = suite
        self.store = store

    def get_scratch_directory(self, name: str) -> Path:
        return self.settings.work_directory / "tests" / get_file_name(name)

    def build_test(self, name: str) -> str:
        """Returns the fingerprint from before the build, so that a later edit invalidates the result."""
        fingerprint = self.suite.fingerprint_test(name)
        if isinstance(self.suite, SourceDirectory) and self.settings.builds_tests:
            self.suite.build_test(name, fingerprint)
        return fingerprint

    def report_build(self, name: str) -> None:
        """Stores the result of --build-only. For a project, `name` is an executable."""
        fingerprint = self.build_test(name)
        build, native_build = (self.suite.get_build_result(name, variant) for variant in (DEVICE, NATIVE))
        verdict, cause = verdicts.classify_build(build, native_build)
        outcome, native = verdicts.Outcome(build, missing_executables=[name]), verdicts.Outcome(native_build)
        self.store.save(name, self.create_result(name, verdict, cause, outcome, native), fingerprint)

    def prepare_test(self, name: str) -> float:
        """Does the work that occupies a core, and saves it for `run_test`. Returns the duration of the native run."""
        scratch_directory, fingerprint = self.get_scratch_directory(name), self.build_test(name)
        shutil.rmtree(scratch_directory, ignore_errors=True)
        scratch_directory.mkdir(parents=True)
        preparation = Preparation(fingerprint, self.suite.run_variant(name, NATIVE, scratch_directory, None))
        if DIRECT in self.settings.compilers:
            preparation.direct = self.suite.run_variant(name, DIRECT, scratch_directory, preparation.native)
            preparation.direct.is_direct = True
        (scratch_directory / "preparation").write_bytes(pickle.dumps(preparation))
        return preparation.native.run.seconds if preparation.native.run else 0

    def run_on_device(self, name: str, native: verdicts.Outcome) -> verdicts.Outcome:
        """A wild store of another program in the batch can cause wrong output, so that verdict is confirmed alone."""
        outcome = self.suite.run_variant(name, DEVICE, self.get_scratch_directory(name), native)
        if get_batch_size(outcome) > 1 and verdicts.classify_outcome(outcome, native)[0] == verdicts.WRONG_OUTPUT:
            self.settings.runs_alone = True
            outcome = self.suite.run_variant(name, DEVICE, self.get_scratch_directory(name), native)
            self.settings.runs_alone = False
        return outcome

    def run_test(self, name: str) -> dict[str, Any]:
        """Runs a prepared test on the device, and stores its result."""
        scratch_directory = self.get_scratch_directory(name)
        preparation: Preparation = pickle.loads((scratch_directory / "preparation").read_bytes())
        (scratch_directory / "preparation").unlink()
        outcome = self.run_on_device(name, preparation.native)
        verdict, cause = verdicts.classify_outcome(outcome, preparation.native)
        result = self.create_result(name, verdict, cause, outcome, preparation.native)
        if direct := preparation.direct:
            direct_verdict, direct_cause = verdicts.classify_outcome(direct, preparation.native)
            result[DIRECT] = {
                "verdict": direct_verdict,
                "cause": sanitize_text(direct_cause),
                "seconds": direct.run and direct.run.seconds,
            }
        self.store.save(name, result, preparation.fingerprint)
        if verdict not in verdicts.FAILURES:
            self.remove_files(name, keeps_logs=bool(result["kept"]))
        return result

    def remove_files(self, name: str, keeps_logs: bool) -> None:
        scratch_directory = self.get_scratch_directory(name)
        variant_directories = [scratch_directory / variant for variant in self.settings.compilers]
        for directory in variant_directories if keeps_logs else [scratch_directory]:
            shutil.rmtree(directory, ignore_errors=True)
        if isinstance(self.suite, SourceDirectory) and self.settings.builds_tests:
            self.suite.remove_build(name)

    def format_reproducer(self, name: str) -> str:
        settings = self.settings
        if not settings.alias_directory:
            return self.suite.format_reproducer(name, self.get_scratch_directory(name))
        # The paths of a relocatable build exist only while omp-gpu-suite runs.
        command = ["omp-gpu-suite", "--work", str(settings.work_directory)]
        if settings.runs_tests or isinstance(self.suite, SourceDirectory):
            command += ["--filter", f"^{re.escape(name)}$"]
        return settings.get_device_assignment() + shlex.join(command)

    def create_result(
        self, name: str, verdict: str, cause: str, outcome: verdicts.Outcome, native: verdicts.Outcome
    ) -> dict[str, Any]:
        result: dict[str, Any] = {
            "name": sanitize_text(name),
            "verdict": verdict,
            "cause": sanitize_text(cause),
            **collect_metrics(outcome, native),
        }
        if verdict not in (verdicts.PASS, verdicts.BUILT):
            result["output"] = format_output(native if verdict == verdicts.FAILS_NATIVELY else outcome)
        scratch_directory = self.get_scratch_directory(name)
        artifacts = list(scratch_directory.glob("*.log"))
        if verdict in verdicts.FAILURES:
            result["reproducer"] = sanitize_text(self.format_reproducer(name))
        if verdict in verdicts.FAILURES and self.settings.builds_tests:
            with acquire_core(self.settings):
                stems = self.suite.save_intermediate_files(name, scratch_directory, outcome)
            artifacts += [
                Path(path).resolve()
                for stem in stems
                for kind in ("ll", "ptx")
                for path in sorted(glob.glob(f"{glob.escape(str(stem))}.*{kind}"))
            ]
        result["kept"] = [sanitize_text(str(path)) for path in artifacts]
        return result

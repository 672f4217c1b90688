"""Triages the failures of a run, and adds the findings to their stored results."""

import collections
import copy
import shutil
import sys
import time
from typing import Any, Optional

from .. import scheduling, verdicts
from ..project import Project
from ..runner import Runner
from ..store import get_file_name, sanitize_text
from .bisection import RUN_FAILURES
from .build_failures import diagnose_build_failure
from .cases import Case, DirectoryCase, ProjectCase, remove_scratch_files
from .findings import Finding
from .run_failures import diagnose_run_failure
from .tools import Tools


class Triage:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.settings = runner.settings
        self.root = self.settings.work_directory / "triage"
        self.results: dict[str, dict[str, Any]] = {}

    def create_case(self, name: str) -> Case:
        directory = self.root / get_file_name(name)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        # A case changes its timeout.
        suite = copy.deepcopy(self.runner.suite)
        tools = Tools(suite.settings, directory)
        return ProjectCase(name, tools, suite) if isinstance(suite, Project) else DirectoryCase(name, tools, suite)

    def save_finding(self, name: str, encoded: dict[str, Any]) -> None:
        self.runner.store.write(get_file_name(name), {**self.results[name], "triage": encoded})

    def diagnose_failure(self, name: str) -> Optional[Finding]:
        has_run = self.results[name]["verdict"] in RUN_FAILURES
        try:
            finding = (diagnose_run_failure if has_run else diagnose_build_failure)(self.create_case(name))
        except ValueError as error:
            print(f"omp-gpu: cannot triage {sanitize_text(name)}: {error}", file=sys.stderr)
            return None
        self.save_finding(name, finding.encode(is_complete=not finding.reduce))
        return finding

    def reduce_group(self, group: dict[str, Finding]) -> None:
        """Reduces the smallest case, whose reproducer then serves each test of `group`."""

        def get_ir_size(name: str) -> int:
            reproducer = group[name].reproducer
            return reproducer.ir.stat().st_size if reproducer and reproducer.ir else 0

        smallest = group[min(group, key=get_ir_size)]
        is_complete = not smallest.reduce or smallest.reduce(time.monotonic() + self.settings.reduce_seconds)
        for name, finding in group.items():
            remove_scratch_files(self.root / get_file_name(name))
            if finding is not smallest:
                shutil.rmtree(self.root / get_file_name(name))
            finding.reproducer = smallest.reproducer
            self.save_finding(name, finding.encode(is_complete))

    def run(self, names: list[str]) -> None:
        """A resumed run keeps the findings whose reduction was complete."""
        for name in names:
            result = self.runner.store.load(name)
            if not result or result["stamp"].get("run_id") != self.settings.run_id:
                continue
            is_triaged = result.get("triage", {}).get("complete")
            if result["verdict"] in (verdicts.COMPILER_FAILURE, *RUN_FAILURES) and not is_triaged:
                self.results[name] = result
        findings = scheduling.map_on_cores(self.diagnose_failure, list(self.results), self.settings, "failures diagnosed")
        groups: dict[object, dict[str, Finding]] = collections.defaultdict(dict)
        for name, finding in zip(self.results, findings):
            if finding:
                groups[(finding.stage, finding.cause) if finding.is_cause_specific else name][name] = finding
        scheduling.map_on_cores(self.reduce_group, list(groups.values()), self.settings, "failures reduced")

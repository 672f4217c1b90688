"""The lit test format. It stores each test's result in a file, for resuming a run and for merging shards."""

import fcntl
import json
import os
import re
import resource
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator, Optional

import lit.formats
import lit.Test

from . import relocation, scheduling, verdicts
from .directory import SourceDirectory
from .fingerprints import fingerprint_tools
from .project import Project
from .replacements import restore_executables
from .runner import Runner, Suite
from .settings import DEVICE, LOCK_FILE, Settings, read_settings
from .store import ResultStore, sanitize_text, write_json
from .triage.driver import Triage

PROJECT_STATE_FILE = "project.json"

LIT_RESULT_CODES = {
    verdicts.PASS: lit.Test.PASS,
    verdicts.UNSUPPORTED: lit.Test.UNSUPPORTED,
    verdicts.TIMEOUT: lit.Test.TIMEOUT,
}
for _verdict in (verdicts.FAILS_NATIVELY, verdicts.WRONG_OUTPUT, verdicts.DEVICE_FAULT, verdicts.COMPILER_FAILURE):
    LIT_RESULT_CODES[_verdict] = lit.Test.ResultCode(
        _verdict.upper().replace(" ", "_"), _verdict.title(), _verdict in verdicts.FAILURES
    )


class DeviceFormat(lit.formats.TestFormat):  # type: ignore[misc]
    def __init__(self, runner: Runner, expected_seconds: dict[str, float], is_prepared: bool) -> None:
        """`expected_seconds` has the duration of each test, by which lit starts the longest first."""
        self.runner = runner
        self.expected_seconds = expected_seconds
        self.is_prepared = is_prepared

    def __getstate__(self) -> dict[str, object]:
        """Omits `expected_seconds`, because lit pickles the format with every test that it sends to a worker."""
        return {**self.__dict__, "expected_seconds": {}}

    def getTestsInDirectory(self, suite: Any, path: Any, lit_config: Any, config: Any) -> Iterator[Any]:
        for rank, (name, seconds) in enumerate(sorted(self.expected_seconds.items(), key=lambda item: -item[1])):
            test = lit.Test.Test(suite, (sanitize_text(name),), config)
            test.original_name, test.rank, test.previous_elapsed, test.previous_failure = name, rank, seconds, False
            yield test

    def execute(self, test: Any, lit_config: Any) -> Any:
        if not self.is_prepared:
            self.runner.prepare_test(test.original_name)
        # Each test has its own unpickled copy of the settings.
        if gpu_count := self.runner.settings.cold_gpu_count:
            self.runner.settings.cold_gpu_index = test.rank % gpu_count
        test_result = self.runner.run_test(test.original_name)
        result = lit.Test.Result(
            LIT_RESULT_CODES[test_result["verdict"]],
            "\n".join(test_result.get(key, "") for key in ("cause", "reproducer", "output")),
        )
        metrics = {key: value for key, value in test_result.items() if key.endswith("seconds")} | test_result.get(
            "phases", {}
        )
        for key, value in metrics.items():
            result.addMetric(key.replace(" ", "_"), lit.Test.RealMetricValue(value))
        return result


def adopt_valid_results(names: list[str], suite: Suite, store: ResultStore) -> set[str]:
    """Adopts the stored results whose input fingerprints are unchanged, and returns their tests' names."""
    candidates = {name: result for name in names if (result := store.find_candidate(name))}
    fingerprints = scheduling.map_on_cores(suite.fingerprint_test, list(candidates), store.settings, "results checked")
    valid_names = {
        name for name, inputs in zip(candidates, fingerprints) if candidates[name]["stamp"]["inputs"] == inputs
    }
    for name in valid_names:
        store.adopt(name, candidates[name])
    return valid_names


def filter_tests(names: list[str], settings: Settings, allows_none: bool = False) -> list[str]:
    selected_names = sorted(name for name in set(names) if re.search(settings.filter or "", name))
    if not selected_names and not allows_none:
        raise ValueError(f"{settings.source} has no tests" + (" that match the filter" if settings.filter else ""))
    return selected_names


def select_tests(names: list[str], suite: Suite, store: ResultStore, parameters: dict[str, str]) -> list[str]:
    """Writes the list of tests, and returns those that this process must run.

    With the parameter `plan`, returns none. omp-gpu-suite then submits the shards that the list requires, or all
    shards if no list was written.
    """
    is_planning = "plan" in parameters
    shard, shard_count = map(int, parameters.get("shard", "1/1").split("/"))
    shard_names = names[shard - 1 :: shard_count]
    valid_names = adopt_valid_results(shard_names, suite, store)
    # A modified project may have different tests after it is rebuilt.
    if valid_names or not is_planning:
        store.write_list(names)
    return [] if is_planning else [name for name in shard_names if name not in valid_names]


def read_previous_results(names: list[str], store: ResultStore) -> dict[str, Optional[dict[str, Any]]]:
    """Each test's stored result, valid or not, or else its device run in the file that --compare names."""
    baseline = store.settings.baseline
    tests = json.loads(Path(baseline).read_bytes()).get("tests", []) if baseline and os.path.isfile(baseline) else []
    baseline_results = {test.get("name"): test for test in tests if "seconds" in test}
    return {name: store.load(name) or baseline_results.get(sanitize_text(name)) for name in names}


def schedule_tests(names: list[str], runner: Runner, job_count: int) -> DeviceFormat:
    """Prepares all tests first, so that `job_count` device runs are then in flight together.

    If `job_count` is zero, lit is used directly, and applies its own filter later. Each test then prepares itself.
    """
    settings, previous = runner.settings, read_previous_results(names, runner.store)
    native_seconds = dict.fromkeys(names, 0.0)
    if job_count:
        names = sorted(names, key=lambda name: -scheduling.estimate_preparation_seconds(previous[name]))
        action = "tests built and run natively" if settings.builds_tests else "tests run natively"
        durations = scheduling.map_on_cores(runner.prepare_test, names, settings, action)
        # With one job the order does not affect the total time, so it should not depend on measurement noise.
        native_seconds.update(zip(names, durations) if job_count > 1 else [])
        # The supervisor of omp-gpu-suite removes the temporary directory.
        descriptor, path = tempfile.mkstemp()
        os.close(descriptor)
        settings.scheduler_file = Path(path)
    expected_seconds = {
        name: scheduling.estimate_device_seconds(previous[name], native_seconds[name], settings.timeout)
        for name in names
    }
    return DeviceFormat(runner, expected_seconds, is_prepared=job_count > 0)


def raise_descriptor_limit(job_count: int) -> None:
    """lit keeps two pipes open for each worker."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(soft_limit, 4 * job_count), hard_limit), hard_limit))


def lock_work_directory(work_directory: Path) -> None:
    """Holds the lock until this process exits. omp-gpu-suite acquires it itself, so this is for direct use of lit."""
    try:
        fcntl.lockf(os.open(work_directory / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ValueError(
            f"{work_directory} is in use by another run; wait for it, or specify another directory with -Dwork"
        ) from None


def create_runner(settings: Settings, tools_fingerprint: str) -> Runner:
    store = ResultStore(settings, tools_fingerprint)
    if settings.resume and settings.runs_tests:
        store.check_configuration()
    if (settings.source_root / "CMakeLists.txt").exists():
        return Runner(Project(settings, tools_fingerprint), store)
    return Runner(SourceDirectory(settings, tools_fingerprint), store)


def build_project(project: Project, lit_config: Any) -> None:
    restore_executables(project)
    project.build_variants(lit_config.note)
    write_json(project.settings.work_directory / PROJECT_STATE_FILE, project.get_state())


def load_project(project: Project) -> None:
    """Reads what `build_project` has saved in an earlier process."""
    restore_executables(project)
    project.set_state(json.loads((project.settings.work_directory / PROJECT_STATE_FILE).read_bytes()))


def build_relocatable(settings: Settings, lit_config: Any) -> None:
    tools_fingerprint = fingerprint_tools(settings)
    relocation.begin_build(settings)
    runner = create_runner(settings, tools_fingerprint)
    state: dict[str, Any] = {"tools": tools_fingerprint}
    if isinstance(runner.suite, Project):
        build_project(runner.suite, lit_config)
    state["tests"] = filter_tests(runner.suite.find_tests(), settings)
    names = sorted(runner.suite.list_executables()) if isinstance(runner.suite, Project) else state["tests"]
    runner.store.write_list(names)
    scheduling.map_on_cores(runner.report_build, names, settings, "programs built")
    relocation.finish_build(settings, state)


def open_suite(settings: Settings, lit_config: Any) -> tuple[Runner, list[str]]:
    """Returns a runner, and the tests that match the filter. Builds a project, unless --build-only has."""
    is_planning = "plan" in lit_config.params
    if not settings.builds_tests:
        state = relocation.begin_run(settings)
        runner = create_runner(settings, state["tools"])
        if isinstance(runner.suite, Project):
            load_project(runner.suite)
        return runner, filter_tests(state["tests"], settings)
    runner = create_runner(settings, fingerprint_tools(settings))
    if isinstance(runner.suite, Project):
        build_project(runner.suite, lit_config)
        if is_planning and not runner.suite.get_build_directory(DEVICE).exists():
            return runner, []
    return runner, filter_tests(runner.suite.find_tests(), settings, allows_none=is_planning)


def triage_failures(settings: Settings) -> None:
    """Follows a run or a build by an earlier process, with the same settings."""
    if not settings.builds_tests:
        relocation.begin_run(settings)
    elif not settings.runs_tests:
        relocation.activate_alias(settings)
    runner = create_runner(settings, fingerprint_tools(settings))
    if not isinstance(suite := runner.suite, Project):
        return Triage(runner).run(suite.find_tests())
    load_project(suite)
    Triage(runner).run(suite.find_tests() if settings.runs_tests else suite.list_executables())
    restore_executables(suite)


def create_format(settings: Settings, lit_config: Any) -> Optional[DeviceFormat]:
    """None if lit has no test to run."""
    if "reduce" in lit_config.params:
        triage_failures(settings)
        return None
    if not settings.runs_tests:
        build_relocatable(settings, lit_config)
        return None
    job_count = int(lit_config.params.get("jobs", 0))
    raise_descriptor_limit(job_count)
    runner, names = open_suite(settings, lit_config)
    names = select_tests(names, runner.suite, runner.store, lit_config.params)
    return schedule_tests(names, runner, job_count) if names else None


def configure(config: Any, lit_config: Any) -> None:
    try:
        settings = read_settings(lit_config.params)
        (settings.work_directory / "empty").mkdir(parents=True, exist_ok=True)
        if "source" in lit_config.params:
            lock_work_directory(settings.work_directory)
        config.test_format = create_format(settings, lit_config)
    except (ValueError, OSError, re.error) as error:
        lit_config.fatal(str(error))
    # lit reports an empty suite as an error.
    if not config.test_format:
        sys.exit(0)
    config.name = "omp-gpu"
    # The format has the list of tests, so lit searches an empty directory.
    config.test_source_root = config.test_exec_root = str(settings.work_directory / "empty")

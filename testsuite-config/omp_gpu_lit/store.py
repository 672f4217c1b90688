"""The work directory's results, one file for each test. A result is only ever replaced by a newer one."""

import hashlib
import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any, Optional

from .fingerprints import compute_digest
from .scheduling import get_running_seconds
from .settings import Settings
from .verdicts import FAILURES


def sanitize_text(text: str) -> str:
    """Replaces the characters that are invalid in JSON or XML, or that control a terminal."""
    return re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def get_file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+-]", "_", name)[-80:] + "-" + hashlib.sha256(os.fsencode(name)).hexdigest()[:10]


def write_json(path: Path, value: object) -> None:
    """Replaces `path` atomically."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        json.dump(value, file)
    os.replace(file.name, path)


def read_result(path: Path) -> Optional[dict[str, Any]]:
    """None if the file is missing or damaged, or has no stamp to validate it by."""
    try:
        result = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return result if isinstance(result, dict) and isinstance(result.get("stamp"), dict) else None


class ResultStore:
    """Each result's stamp identifies its inputs. omp-gpu-suite reports only the results with the current `run_id`."""

    def __init__(self, settings: Settings, tools_fingerprint: str) -> None:
        self.settings = settings
        self.directory = settings.work_directory / ("results" if settings.runs_tests else "build-results")
        self.directory.mkdir(exist_ok=True)
        self.configuration = compute_digest(
            str(settings.source), settings.flags, settings.device, sorted(settings.compilers)
        )
        variables = sorted(
            item
            for item in settings.get_environment().items()
            if re.match("OMP_(?!GPU_DEVICE|GPU_DIRECT_ARCH)", item[0])
        )
        self.environment = compute_digest(tools_fingerprint, variables)

    def write(self, file_name: str, value: object) -> None:
        write_json(self.directory / file_name, value)

    def write_list(self, names: list[str]) -> None:
        """Lists the tests that omp-gpu-suite reports."""
        self.write("list", {get_file_name(name): sanitize_text(name) for name in names})

    def load(self, name: str) -> Optional[dict[str, Any]]:
        return read_result(self.directory / get_file_name(name))

    def save(self, name: str, result: dict[str, Any], inputs_fingerprint: str) -> None:
        stamp = {
            "run_id": self.settings.run_id,
            "configuration": self.configuration,
            "environment": self.environment,
            "inputs": inputs_fingerprint,
            "architecture": self.settings.architecture,
            "timeout": self.settings.timeout,
        }
        self.write(get_file_name(name), {**result, "stamp": stamp})

    def check_configuration(self) -> None:
        """Raises ValueError if no stored result has this configuration, since resuming would then overwrite them all."""
        configurations = {
            result["stamp"].get("configuration") for result in map(read_result, self.directory.iterdir()) if result
        }
        if configurations and self.configuration not in configurations:
            raise ValueError(
                f"the results in {self.settings.work_directory} are for another directory, device or set of flags, so they cannot be resumed"
            )

    def find_candidate(self, name: str) -> Optional[dict[str, Any]]:
        """The stored result, if it is valid for this run provided that the test's inputs are unchanged."""
        settings, result = self.settings, self.load(name)
        if not result:
            return None
        stamp = result["stamp"]
        # Slurm may requeue a shard.
        if stamp.get("run_id") != settings.run_id and (
            not settings.resume or (settings.rerun_failed and result["verdict"] in FAILURES)
        ):
            return None
        if (stamp.get("configuration"), stamp.get("environment")) != (self.configuration, self.environment):
            return None
        if settings.architecture not in (None, stamp["architecture"]):
            return None
        longest_seconds = max(get_running_seconds(result), result.get("native_seconds", 0))
        return (
            result
            if settings.timeout == stamp["timeout"] or longest_seconds < min(settings.timeout, stamp["timeout"])
            else None
        )

    def adopt(self, name: str, result: dict[str, Any]) -> None:
        """Stamps a stored result with this run's ID."""
        self.write(get_file_name(name), {**result, "stamp": {**result["stamp"], "run_id": self.settings.run_id}})

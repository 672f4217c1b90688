"""The files of a suite's directory."""

import os
from pathlib import Path
from typing import Iterator

from .settings import LOCK_FILE, Settings


def is_excluded(path: Path, settings: Settings) -> bool:
    """.git, work directories and this run's output files are not part of a suite."""
    return (
        path.name == ".git" or os.path.exists(path / LOCK_FILE) or os.path.realpath(path) in settings.output_files
    )


def list_source_files(root: Path, settings: Settings) -> Iterator[Path]:
    for directory, subdirectories, files in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if not is_excluded(Path(directory, name), settings)]
        yield from (Path(directory, name) for name in files if not is_excluded(Path(directory, name), settings))

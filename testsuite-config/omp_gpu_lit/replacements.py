"""A project's test names its executable by path, so triage must put another build of it at that path for a while."""

import contextlib
import urllib.parse
from pathlib import Path
from typing import Iterator

from .project import Project
from .settings import DEVICE

# In the work directory. It holds each original under its quoted path.
ORIGINALS_DIRECTORY = "replaced"


def restore_executables(project: Project) -> None:
    """Undoes `replace_executable`, even if its process was killed."""
    for original in (project.settings.work_directory / ORIGINALS_DIRECTORY).glob("*"):
        # Another shard may be first.
        with contextlib.suppress(FileNotFoundError):
            original.replace(project.get_build_directory(DEVICE) / urllib.parse.unquote(original.name))


@contextlib.contextmanager
def replace_executable(project: Project, target: str, replacement: Path) -> Iterator[None]:
    path = project.get_build_directory(DEVICE) / target
    directory = project.settings.work_directory / ORIGINALS_DIRECTORY
    directory.mkdir(exist_ok=True)
    with project.lock_build_directories():
        restore_executables(project)
        path.rename(directory / urllib.parse.quote(target, safe=""))
        try:
            path.symlink_to(replacement)
            yield
        finally:
            restore_executables(project)

"""A build that runs from a moved work directory, on a machine with neither the compilers nor the suite's directory.

Absolute paths end up in test commands, symbolic links, run paths and string literals, and cannot all be rewritten.
Such a build therefore accesses its files through a directory of two links, whose path is the same on every machine:

    ALIAS/work      the work directory
    ALIAS/source    the suite's directory during the build, and its copy in the work directory during a run
"""

import atexit
import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path
from typing import Any

import lit

from .fingerprints import fingerprint_files
from .settings import NATIVE, Settings
from .sources import is_excluded, list_source_files

# In the work directory. wrapper/commands/suite.c writes BUILD_FILE when a build is complete, and runs RUNTIME_DIRECTORY.
BUILD_FILE, STATE_FILE, ALIAS_FILE = "build.json", "build-state.json", "alias"
SOURCE_COPY, RUNTIME_DIRECTORY = "source", "runtime"


def get_alias_directory(work_directory: Path) -> Path:
    """It is not under $TMPDIR, which differs between machines and jobs."""
    path = work_directory / ALIAS_FILE
    if not path.exists():
        path.write_text(str(uuid.uuid4()))
    return Path(f"/tmp/omp-gpu-suite-{uuid.UUID(path.read_text())}")


def try_exclusive_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def remove_alias(directory: Path, descriptor: int) -> None:
    if try_exclusive_lock(descriptor) and os.fstat(descriptor).st_nlink:
        shutil.rmtree(directory)


def create_alias(directory: Path, targets: dict[str, Path]) -> None:
    """Shards on one machine share the links. Each holds a shared lock, and the last to exit removes them."""
    while True:
        with contextlib.suppress(FileExistsError):
            directory.mkdir(mode=0o700)
        try:
            descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except FileNotFoundError:
            continue
        if os.fstat(descriptor).st_uid != os.geteuid():
            raise ValueError(f"{directory} belongs to another user, who may be running a copy of this build")
        if try_exclusive_lock(descriptor) and os.fstat(descriptor).st_nlink:
            for name, target in targets.items():
                (directory / name).unlink(missing_ok=True)
                (directory / name).symlink_to(target)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if os.fstat(descriptor).st_nlink:
            break
        os.close(descriptor)
    if any((directory / name).readlink() != target for name, target in targets.items()):
        raise ValueError(f"a copy of this build is in use on this machine, in {(directory / 'work').readlink()}")
    atexit.register(remove_alias, directory, descriptor)


def activate_alias(settings: Settings) -> None:
    settings.alias_directory = get_alias_directory(settings.work_directory)
    source = settings.source if settings.builds_tests else settings.work_directory / SOURCE_COPY
    create_alias(settings.alias_directory, {"work": settings.work_directory, "source": source})


def copy_sources(source: Path, destination: Path, settings: Settings) -> None:
    """A link to a file of the suite stays a link. Any other link's target is copied, unless it contains the link."""
    root = source.resolve()
    destination.mkdir()
    pending = [root]
    while pending:
        for path in pending.pop().iterdir():
            if is_excluded(path, settings):
                continue
            copy, target = destination / path.relative_to(root), Path(os.path.realpath(path))
            if path.is_symlink() and target.is_relative_to(root):
                copy.symlink_to(os.path.relpath(destination / target.relative_to(root), copy.parent))
            elif path.is_symlink() and any(
                parent.resolve().is_relative_to(target) for parent in (*path.parents, destination)
            ):
                copy.symlink_to(target)
            elif path.is_dir():
                copy.mkdir()
                pending.append(path)
            elif path.is_file():
                shutil.copy2(path, copy)


def copy_runtime(destination: Path, settings: Settings) -> None:
    """Copies what a run needs of LLVM's packages: lit, and the OpenMP runtime of the native builds."""
    shutil.copytree(Path(lit.__file__).parent, destination / "lit", ignore=shutil.ignore_patterns("__pycache__"))
    (destination / "__main__.py").write_text('from lit.main import main\n\nif __name__ == "__main__":\n    main()\n')
    query = [settings.compilers[NATIVE], "-print-file-name=libomp.so.5"]
    (destination / "lib").mkdir()
    shutil.copy(subprocess.check_output(query, text=True).strip(), destination / "lib")


def fingerprint_sources(settings: Settings) -> str:
    return fingerprint_files(list_source_files(settings.source, settings))


def begin_build(settings: Settings) -> None:
    (settings.work_directory / BUILD_FILE).unlink(missing_ok=True)
    activate_alias(settings)


def finish_build(settings: Settings, state: dict[str, Any]) -> None:
    """Saves `state`, which begin_run returns."""
    for name in (SOURCE_COPY, RUNTIME_DIRECTORY):
        shutil.rmtree(settings.work_directory / name, ignore_errors=True)
    copy_sources(settings.source, settings.work_directory / SOURCE_COPY, settings)
    copy_runtime(settings.work_directory / RUNTIME_DIRECTORY, settings)
    state = {**state, "compilers": settings.compilers, "sources": fingerprint_sources(settings)}
    (settings.work_directory / STATE_FILE).write_text(json.dumps(state))


def begin_run(settings: Settings) -> dict[str, Any]:
    state: dict[str, Any] = json.loads((settings.work_directory / STATE_FILE).read_text())
    if settings.checks_sources and state["sources"] != fingerprint_sources(settings):
        raise ValueError(
            f"{settings.source} has changed since --build-only; repeat that, or omit the directory to run the old build"
        )
    settings.compilers = settings.compilers or state["compilers"]
    activate_alias(settings)
    directories = [os.environ.get("LD_LIBRARY_PATH"), str(settings.work_directory / RUNTIME_DIRECTORY / "lib")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, directories))
    return state

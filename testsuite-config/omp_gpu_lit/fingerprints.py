"""Digests of a test's inputs, which determine whether a stored result is still valid."""

import hashlib
import os
import subprocess
from pathlib import Path
from typing import Iterable

from .settings import CONFIGURATION_DIRECTORY, DEVICE, NATIVE, Settings, find_ptxas


def compute_digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def fingerprint_files(paths: Iterable[Path]) -> str:
    """Hashes each file's name, size and modification time. Paths that are not regular files are skipped."""
    statuses = {str(path): path.stat() for path in paths if os.path.isfile(path)}
    return compute_digest(sorted((name, status.st_size, status.st_mtime_ns) for name, status in statuses.items()))


def fingerprint_tools(settings: Settings) -> str:
    """Clang and ptxas are identified by version, since each node of a cluster may have its own copies."""
    compiler = Path(settings.compilers[DEVICE]).resolve()
    files = [
        compiler,
        *(compiler.parent.parent / "lib/omp-gpu").rglob("*"),
        *CONFIGURATION_DIRECTORY.glob("omp_gpu_lit/*.py"),
        *CONFIGURATION_DIRECTORY.glob("*"),
    ]
    versions = [
        subprocess.run([tool, "--version"], capture_output=True).stdout
        for tool in (settings.compilers[NATIVE], find_ptxas())
        if tool
    ]
    return compute_digest(fingerprint_files(files), versions)

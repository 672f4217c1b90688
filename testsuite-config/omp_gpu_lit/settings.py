"""The options of a suite run, and the paths of its compilers."""

import dataclasses
import json
import os
import re
import shlex
import shutil
import subprocess
import uuid
from pathlib import Path
from typing import Optional

CONFIGURATION_DIRECTORY = Path(__file__).resolve().parent.parent
# In the work directory; see wrapper/commands/work_directory.c.
LOCK_FILE = "run.lock"

# The variants in which each test is built and run. DIRECT is stock LLVM's NVPTX target, and is optional.
NATIVE, DEVICE, DIRECT = "native", "device", "direct"


@dataclasses.dataclass
class Settings:
    work_directory: Path
    source: Path
    flags: list[str]
    timeout: float
    compilers: dict[str, str]
    device: Optional[str] = None
    filter: Optional[str] = None
    debug_runtime: bool = False
    architecture: Optional[str] = "native"  # None on a cluster's login node, which only plans the run.
    offload_architecture: Optional[str] = None  # The value of --offload-arch.
    run_id: str = dataclasses.field(default_factory=lambda: str(uuid.uuid4()))
    resume: bool = False
    rerun_failed: bool = False
    output_files: list[str] = dataclasses.field(default_factory=list)
    baseline: Optional[str] = None  # The path that --compare names.
    # --build-only clears `runs_tests`. A run of such a build clears `builds_tests`.
    builds_tests: bool = True
    runs_tests: bool = True
    checks_sources: bool = False  # Whether such a run fails if `source` has changed since the build.
    # The limit on concurrent builds and native runs.
    core_count: int = len(os.sched_getaffinity(0))
    # The number of GPUs over which the suite distributes the tests itself, because they use no pool.
    cold_gpu_count: int = 0
    cold_gpu_index: Optional[int] = None
    runs_alone: bool = False
    reduce_seconds: float = 0
    # The directory of the links through which a relocatable build accesses its files; see relocation.py.
    alias_directory: Optional[Path] = None
    # A file that lit's workers share; see scheduling.py. None if the tests do not wait for each other.
    scheduler_file: Optional[Path] = None

    @property
    def source_root(self) -> Path:
        """The path of the suite's directory in commands."""
        return self.alias_directory / "source" if self.alias_directory else self.source

    @property
    def build_root(self) -> Path:
        """The path of the work directory in commands."""
        return self.alias_directory / "work" if self.alias_directory else self.work_directory

    def remove_alias(self, command: str) -> str:
        """`command`, with paths that still exist after omp-gpu-suite has exited."""
        for root in (self.source_root, self.build_root) if self.alias_directory else ():
            command = command.replace(str(root), shlex.quote(str(root.resolve())))
        return command

    def get_flags(self) -> list[str]:
        """`flags`, with `source_root` in place of the suite's directory."""
        pattern = re.escape(str(self.source)) + r"(?![\w.+-])"
        return [re.sub(pattern, lambda _: str(self.source_root), flag) for flag in self.flags]

    def get_environment(self) -> dict[str, str]:
        """The environment of every build and run. The internal _OMP_GPU_* variables apply only to the pool, and are removed."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("_OMP_GPU_")}
        device = "host" if self.architecture == "host" else self.device
        if device:
            environment["OMP_GPU_DEVICE"] = device
        if self.architecture and self.architecture != "host":
            environment["OMP_GPU_DIRECT_ARCH"] = self.architecture
        return environment

    def get_device_assignment(self) -> str:
        return f"OMP_GPU_DEVICE={shlex.quote(self.device)} " if self.device else ""


def find_ptxas() -> Optional[str]:
    toolkits = [os.path.join(os.environ.get("CUDA_HOME", "/"), "bin"), os.environ["PATH"], "/usr/local/cuda/bin"]
    return shutil.which(os.environ.get("OMP_GPU_PTXAS", "ptxas"), path=os.pathsep.join(toolkits))


def find_compilers(direct: bool) -> dict[str, str]:
    directories = [
        str(CONFIGURATION_DIRECTORY / "../../../bin"),
        str(CONFIGURATION_DIRECTORY / "../build/bin"),
        os.environ["PATH"],
    ]
    driver = shutil.which("omp-gpu-cc", path=os.pathsep.join(directories))
    if not driver:
        raise ValueError("cannot find omp-gpu-cc; put it on PATH")
    query = subprocess.run([driver, "-print-prog-name=clang"], capture_output=True, text=True)
    if query.returncode:
        raise ValueError(f"cannot find Clang: {query.stderr.strip()}")
    compilers = {NATIVE: query.stdout.strip(), DEVICE: os.path.normpath(driver)}
    if direct:
        compilers[DIRECT] = str(CONFIGURATION_DIRECTORY / "direct-cc")
    return compilers


def read_settings(parameters: dict[str, str]) -> Settings:
    """Reads lit's parameters, or else the settings.json that omp-gpu-suite writes in the work directory.

    `compilers` is empty unless this process may build.
    """
    if "work" not in parameters:
        raise ValueError("-Dsource=DIR and -Dwork=DIR are required")
    work_directory = Path(parameters["work"]).resolve()
    if "source" in parameters:
        flags = shlex.split(parameters.get("flags", ""))
        timeout = float(parameters.get("timeout", 60))
        return Settings(work_directory, Path(parameters["source"]).resolve(), flags, timeout, find_compilers(False))
    saved = json.loads((work_directory / "settings.json").read_text())
    suite = saved["suite"]
    return Settings(
        work_directory,
        Path(suite["source"]),
        suite["flags"],
        saved["timeout"],
        find_compilers(suite["direct"]) if saved["builds_tests"] or saved["reduce_seconds"] else {},
        device=suite["device"],
        filter=saved["filter"],
        debug_runtime=saved["debug_runtime"],
        architecture=parameters.get("architecture"),
        offload_architecture=suite["offload_architecture"],
        run_id=saved["run_id"],
        resume=saved["resume"],
        rerun_failed=saved["rerun_failed"],
        output_files=saved["output_files"],
        baseline=saved["baseline"],
        builds_tests=saved["builds_tests"],
        runs_tests=saved["runs_tests"],
        checks_sources=saved["checks_sources"] and "shard" not in parameters,
        core_count=min(saved["jobs"] or Settings.core_count, Settings.core_count),
        cold_gpu_count=int(parameters.get("cold_gpu_count", 0)),
        reduce_seconds=saved["reduce_seconds"],
    )

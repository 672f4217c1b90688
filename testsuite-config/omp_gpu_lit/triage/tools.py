"""The stock tools, and scripts that run them."""

import functools
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Optional

from ..processes import CommandResult, run_command
from ..settings import DEVICE, NATIVE, Settings, find_ptxas
from .findings import Reproducer


def write_script(path: Path, *lines: str) -> Path:
    """Another thread's child could hold a file that this process writes open, which would prevent its execution."""
    text = "\n".join(["#!/usr/bin/env bash", *lines, ""])
    subprocess.run(["sh", "-c", 'cat >"$0" && chmod +x "$0"', path], input=os.fsencode(text), check=True)
    return path


@functools.cache
def query_version(tool: str) -> str:
    output = subprocess.run([tool, "--version"], capture_output=True, text=True).stdout
    match = re.search(r".*(version|release|omp-gpu-cc) \d.*", output)
    return match.group().strip() if match else output.strip()


class Tools:
    def __init__(self, settings: Settings, directory: Path) -> None:
        """Commands run in `directory`."""
        self.settings = settings
        self.directory = directory
        self.llvm_directory = Path(settings.compilers[NATIVE]).resolve().parent
        self.linker = Path(settings.compilers[DEVICE]).resolve().parent.parent / "lib/omp-gpu/omp-gpu-link"
        ptxas = find_ptxas()
        self.ptxas = Path(ptxas).absolute() if ptxas else None

    def get_path_assignment(self) -> str:
        directories = [self.llvm_directory, *([self.ptxas.parent] if self.ptxas else [])]
        return f"export PATH={shlex.quote(os.pathsep.join(map(str, directories)))}:$PATH"

    def run_shell(self, command: str) -> CommandResult:
        """Runs `command` as a script would, with the tools on PATH."""
        # Symbolizing a stack dump takes far longer than the crash.
        environment = {**self.settings.get_environment(), "LLVM_DISABLE_SYMBOLIZATION": "1"}
        return run_command(["bash", "-c", f"{self.get_path_assignment()}; {command}"], self.directory, environment)

    def run(self, *command: object) -> CommandResult:
        return self.run_shell(shlex.join(map(str, command)))

    def get_llc_command(self, architecture: str) -> str:
        """It has the options of wrapper/linker/targets."""
        if architecture == "host":
            target = "-mcpu=x86-64-v3 -relocation-model=pic"
        else:
            capability = int(architecture.removeprefix("sm_"))
            features = " -mattr=+ptx83" if capability < 100 and capability != 88 else ""
            target = f"-mtriple=nvptx64-nvidia-cuda -mcpu={architecture}{features}"
        return f"llc {target} -trap-unreachable"

    def get_ptxas_command(self, architecture: str) -> str:
        assert self.ptxas
        return shlex.join([self.ptxas.name, "-arch", architecture])

    def write_reproducer(
        self, description: str, commands: list[str], is_stock: bool, ir: Optional[Path] = None, name: str = "reproduce.sh"
    ) -> Reproducer:
        versions = {"LLVM": query_version(str(self.llvm_directory / "llc"))}
        if self.ptxas and self.settings.architecture != "host":
            versions["ptxas"] = query_version(str(self.ptxas))
        if not is_stock:
            versions["omp-gpu"] = query_version(self.settings.compilers[DEVICE])
        comments = [*description.splitlines(), *(f"{tool}: {version}" for tool, version in versions.items())]
        script = write_script(
            self.directory / name,
            *(f"# {comment}" for comment in comments),
            self.get_path_assignment(),
            'cd "$(dirname "$0")" || exit',
            *commands,
        )
        return Reproducer(script, is_stock, versions, ir)

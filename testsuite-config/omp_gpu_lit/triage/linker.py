"""Repeats a test's run of omp-gpu-link with other options. wrapper/linker/support/steps.h describes its records."""

import dataclasses
import re
import shlex
import shutil
from pathlib import Path
from typing import Optional

from ..processes import CommandResult
from .tools import Tools, write_script

# The flags of omp-gpu-cc with which parse_link can find the link and its input.
CAPTURE_FLAGS = ["-v", "-save-temps"]
SKIP_OPTION = "--skip="


@dataclasses.dataclass(frozen=True)
class Link:
    module: Path  # The whole program, before any pass.
    architecture: str
    options: tuple[str, ...]
    ptxas_level: Optional[int] = None

    def add_options(self, *options: str) -> "Link":
        return dataclasses.replace(self, options=self.options + options)

    def remove_options(self, prefix: str) -> "Link":
        return dataclasses.replace(self, options=tuple(item for item in self.options if not item.startswith(prefix)))

    def limit_optimizations(self, limit: int) -> "Link":
        return self.add_options(f"--optimization-limit={limit}")

    def format_command(self, tools: Tools, module: str, output: str) -> str:
        """A shell command for the directory of `tools`. `module` is a shell word. Intermediate files are `output`.*."""
        command = [str(tools.linker), f"--architecture={self.architecture}", *self.options]
        command += ["--work=.", f"--save={output}", f"--output={output}"]
        if self.ptxas_level is None:
            return f"{shlex.join(command)} {module}"
        return f'OMP_GPU_PTXAS="$PWD/{create_ptxas_wrapper(tools, self.ptxas_level)}" {shlex.join(command)} {module}'

    def run(self, tools: Tools, output: str) -> CommandResult:
        for path in [tools.directory / output, *tools.directory.glob(f"{output}.*")]:
            path.unlink(missing_ok=True)
        return tools.run_shell(self.format_command(tools, shlex.quote(str(self.module)), output))


def create_ptxas_wrapper(tools: Tools, level: int) -> str:
    """Returns its path in the directory of `tools`. omp-gpu-link expects nvlink beside it."""
    assert tools.ptxas
    directory = tools.directory / f"ptxas-O{level}"
    if not directory.exists():
        directory.mkdir()
        write_script(directory / "ptxas", f'exec {shlex.quote(str(tools.ptxas))} -O{level} "$@"')
        (directory / "nvlink").symlink_to(tools.ptxas.with_name("nvlink"))
    return f"{directory.name}/ptxas"


def parse_link(build: CommandResult, build_directory: Path, module: Path) -> Optional[Link]:
    """Finds the link in a build with CAPTURE_FLAGS, and copies its input to `module`. None if the build failed earlier."""
    match = re.search(r"(?m)^ '.*/omp-gpu-link' (.*)", build.text)
    if not match:
        return None
    arguments = iter(shlex.split(match.group(1))[:-1])
    options, values = [], {}
    for argument in arguments:
        if argument in ("--architecture", "--work", "--output", "--save"):
            values[argument] = next(arguments)
        elif argument not in ("--verbose", "--host-by-default"):
            options.append(argument)
    saved_module = build_directory / f"{values['--save']}.input.bc"
    if not saved_module.exists():
        return None
    shutil.move(saved_module, module)
    return Link(module, values["--architecture"], tuple(options))


def read_record(path: Path) -> list[str]:
    """The fields of a .step or .skipped file. Empty if there is no record."""
    text = path.read_text(errors="replace") if path.exists() else ""
    return text.split("\t") if text else []

"""Queries on the dependency graph of a CMake project's Ninja build."""

import itertools
import re
from typing import Callable

from .processes import CommandResult

# Ninja's default for NINJA_STATUS, by which find_failures splits a log.
STATUS_FORMAT = "[%f/%t] "

# Runs Ninja with the given arguments in one build tree.
Ninja = Callable[..., CommandResult]


def list_targets(ninja: Ninja) -> dict[str, str]:
    """Maps each target to its rule."""
    return dict(re.findall(r"^(.*): (\S+)$", ninja("-t", "targets", "all").text, re.MULTILINE))


def list_executables(ninja: Ninja) -> list[str]:
    return [target for target, rule in list_targets(ninja).items() if "_EXECUTABLE_LINKER" in rule]


def list_included_files(ninja: Ninja) -> list[str]:
    """Every source and header that the objects were compiled from."""
    return list(set(re.findall(r"^    (.+)$", ninja("-t", "deps").text, re.MULTILINE)))


def find_failures(ninja: Ninja, build: CommandResult) -> dict[str, str]:
    """Maps each output of a command that failed in `build` to that command's part of the log."""
    sections = re.findall(r"^(FAILED: (.*)\n(?:(?!\[\d+/\d+\] |ninja: |FAILED: ).*\n)*)", build.text, re.MULTILINE)
    targets = list_targets(ninja) if sections else {}
    failures = {}
    for section, outputs in sections:
        # Ninja separates the outputs by spaces, which a name may also contain.
        tokens = outputs.split(" ")
        for start, end in itertools.combinations(range(len(tokens) + 1), 2):
            if (name := " ".join(tokens[start:end])) in targets:
                failures[name] = section
    return failures


def find_failed_inputs(ninja: Ninja, failed_targets: set[str]) -> dict[str, set[str]]:
    """Maps `failed_targets` and their transitive dependents to those of `failed_targets` on which they depend."""
    dependents: dict[str, list[str]] = {}
    targets = failed_targets
    while frontier := targets - set(dependents):
        dependents.update((target, []) for target in frontier)
        for target, section in re.findall(
            r"^(\S.*):\n(?:  .*\n)*?  outputs:\n((?:    .*\n)*)", ninja("-t", "query", *frontier).text, re.MULTILINE
        ):
            dependents[target] = [line.strip() for line in section.splitlines()]
        targets = {dependent for target in frontier for dependent in dependents[target]}
    failed_inputs: dict[str, set[str]] = {target: set() for target in dependents}
    for failed_target in failed_targets:
        pending = [failed_target]
        while pending:
            if failed_target not in failed_inputs[target := pending.pop()]:
                failed_inputs[target].add(failed_target)
                pending += dependents[target]
    return failed_inputs

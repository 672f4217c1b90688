"""Identifies a tool's failure by the part of its output that does not depend on the input's size, names or addresses."""

import dataclasses
import re

from ..processes import CommandResult

WILDCARD = "…"
# A command that is matched against `Signature.pattern` ends its output with this and its status.
STATUS_PREFIX = "exit status "

# In order of precedence. The group of each is the message.
MESSAGE_PATTERNS = [
    r"(Cannot select: .*? = [\w:]+)",
    r"LLVM ERROR: (.*)",
    r"LLVM cannot compile this program for the device: (.*)",
    r"not valid IR .*\n(.*)",
    r"(?m)^(?:ptxas|nvlink).*?(?:error|fatal) *: (.*)",
    r"error: (?:<unknown>:0:0: )?(?:in function .*?\): )?(.*)",
    r"(?s).*(Running pass [\"'][^\n]*?[\"']) on ",
    r"omp-gpu: (?:\S+:\d+: )?(.*)",
]
VARIABLE_PARTS = r"(?<=Cannot select: ).*(?= = )|0x[0-9a-f]+|%\w+\d|\bin \S+ at \S+:\d+|\S*/\S+|(?<![\w.])\d+\b"


@dataclasses.dataclass
class Signature:
    text: str  # With WILDCARD in place of the variable parts.
    pass_name: str = ""
    function: str = ""

    @property
    def pattern(self) -> str:
        """A POSIX extended regular expression."""
        return ".*".join(re.sub(r"[][\\.*^$+?(){}|]", r"\\\g<0>", part) for part in self.text.split(WILDCARD))


def get_source_name(symbol: str) -> str:
    """Removes the prefix that the pass `names` gives a local symbol."""
    return re.sub(r"^s\d+_", "", symbol)


def compute_signature(result: CommandResult) -> Signature:
    """`result` is that of a failed command."""
    status = result.status if result.status is not None else 124
    text = f"{STATUS_PREFIX}{128 - status if status < 0 else status}"
    for pattern in MESSAGE_PATTERNS:
        if match := re.search(pattern, result.text):
            text = re.sub(VARIABLE_PARTS, WILDCARD, match.group(1).strip()[:200])
            break
    # LLVM's stack dump lists the innermost pass last.
    passes = re.findall(r"Running pass [\"'](.*?)[\"'] on (?:function [\"']@?(.*?)[\"'])?", result.text)
    pass_name, function = passes[-1] if passes else ("", "")
    if match := re.search(r"\b[Ii]n function:? (\S+)", result.text):
        function = function or match.group(1)
    return Signature(text, pass_name, function)

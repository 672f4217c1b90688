"""Variables that carry a value between iterations. The strings are templates for `expand_template`; {s} is the variable."""

import dataclasses
import random

from expressions import expand_template


@dataclasses.dataclass
class Accumulator:
    """State of one thread, whose result may depend on the order of the updates."""

    declaration: str
    update: str
    # A non-negative expression that converts to the element type.
    result: str = "{s}"
    cleanup: str = ""


SCALAR_ACCUMULATORS = [
    *[Accumulator("{T} {s} = 1;", "{s} += {value};")] * 4,
    Accumulator("{T} {s} = 1;", "if ({condition}) {s} += {value};"),
    Accumulator("{T} {s} = 1;", "{s} = {s} / 2 + {value};"),
    Accumulator("{T} {s} = 1;", "{s} = {value};"),
    Accumulator("{T} {s} = 1;", "if ({condition}) {s} = {value};"),
    Accumulator("{T} {s} = 0;", "{{ {T} term = {value}; if (term > {s}) {s} = term; }}"),
    Accumulator("{T} {s} = 200;", "{{ {T} term = {value}; {s} = MIN({s}, term); }}"),
    Accumulator("{T} {s} = 1, {s}_previous = 2;", "{s} += {s}_previous / 2, {s}_previous = {value};"),
    Accumulator("double {s} = 0;", "{s} += {integer} / 977.0;", "hash_double({s}) % 251"),
    Accumulator("float {s} = 0;", "{s} -= {integer} % 1000 * 0.1f;", "hash_double({s}) % 251"),
    Accumulator("double {s} = 1;", "{s} *= 1 + {integer} % 100 * 1e-4;", "hash_double({s}) % 251"),
    Accumulator("int {s} = 0;", "{s} += (int)({integer} % 200) - 90;", "({s} & 1023)"),
    Accumulator("int {s} = 0;", "{s} += 3;"),
    Accumulator("int {s} = 0;", "{s} += {condition};"),
    Accumulator("int {s} = 0;", "{s} = MIN({s} + (int)({integer} % 9) - 4, 20);", "({s} & 1023)"),
    Accumulator("uint32_t {s} = 0;", "{s} ^= {integer};", "{s} % 251"),
    Accumulator("uint32_t {s} = 0;", "{s} = {integer} - {s};", "{s} % 251"),
    Accumulator("uint32_t {s} = 0;", "if ({condition}) {s} += {integer}; else {s} ^= {key};", "{s} % 251"),
    Accumulator("uint32_t {s} = 0, {s}_sum = 0;", "{s} += {integer}, {s}_sum += {s};", "{s}_sum % 251"),
    Accumulator("uint8_t {s} = 250;", "{s} += {integer};"),
    Accumulator("_Bool {s} = 0;", "if ({integer} % 97 == 0) {s} = 1;"),
    # The position of the first or the last maximum.
    Accumulator(
        "int {s} = 0, {s}_max = -1;", "{{ int term = {integer} % 9; if (term > {s}_max) {s}_max = term, {s} = {index}; }}"
    ),
    Accumulator(
        "int {s} = 0, {s}_max = -1;", "{{ int term = {integer} % 9; if (term >= {s}_max) {s}_max = term, {s} = {index}; }}"
    ),
    # Maxima in which signed zeros or NaNs make the order observable.
    Accumulator(
        "double {s} = -1;",
        "{{ double term = {integer} & 8 ? 0.0 : -0.0; if (term > {s}) {s} = term; }}",
        "hash_double({s}) % 251",
    ),
    Accumulator(
        "double {s} = 0;",
        "{{ double term = {key} % 16 ? {integer} % 200 : NAN; {s} = {s} > term ? {s} : term; }}",
        "(isnan({s}) ? 201 : {s})",
    ),
    # Random number generators.
    Accumulator("uint32_t {s} = {integer};", "{s} = {s} * 1664525 + 1013904223;", "({s} >> 24)"),
    Accumulator("uint32_t {s} = 1, {s}_state = {integer};", "if ({condition}) {s} += generate_random(&{s}_state);", "{s} % 251"),
    Accumulator("uint64_t {s} = {integer} | 1;", "{s} ^= {s} << 13, {s} ^= {s} >> 7;", "{s} % 251"),
]
ARRAY_ACCUMULATORS = [
    Accumulator("{T} {s}[8] = {{0}};", "{s}[{key} % 8] += {value};", "hash_sequence_{T}({s}, 8) % 251"),
    Accumulator("uint32_t {s}[10] = {{0}};", "{s}[{key} % 10]++;", "({s}[0] + 3 * {s}[4] + 7 * {s}[9])"),
    Accumulator(
        "{T} {s}[3] = {{0}};", "for (int k = 0; k < 3; k++) {s}[k] += {value} + k;", "({s}[0] / 2 + {s}[1] / 4 + {s}[2] / 4)"
    ),
    Accumulator("{T} {s}[2] = {{1, 2}};", "{s}[{index} & 1] = {s}[~{index} & 1] / 2 + {value};", "({s}[0] / 2 + {s}[1] / 2)"),
    Accumulator("{T} {s} = 1;", "update_{T}(&{s}, {value});"),
]
APPENDING_ACCUMULATORS = [
    Accumulator(
        "{T} *{s} = malloc(sizeof({T}) * {capacity}); int {s}_count = 0;",
        "if ({condition}) {s}[{s}_count++] = {value};",
        "hash_sequence_{T}({s}, {s}_count) % 251",
        "free({s});",
    ),
    Accumulator(
        "{T} *{s} = malloc(sizeof({T}) * {capacity}), *{s}_end = {s};",
        "*{s}_end++ = {value};",
        "hash_sequence_{T}({s}, {s}_end - {s}) % 251",
        "free({s});",
    ),
]


def instantiate_accumulator(scope, candidates):
    """Returns a random accumulator, in which `update` is a function from a scope to a statement that may appear once."""
    template, name = random.choice(candidates), scope.kernel.create_name("state")
    declaration, result, cleanup = (
        expand_template(text, scope, s=name, capacity=scope.count_inner_iterations())
        for text in (template.declaration, template.result, template.cleanup)
    )
    return Accumulator(declaration, lambda inner_scope: expand_template(template.update, inner_scope, s=name), result, cleanup)


@dataclasses.dataclass
class Reduction:
    """An exact, associative and commutative operation."""

    value_type: str
    operator: str
    identity: str
    term: str

    def has_compound_assignment(self):
        return self.operator in ("+", "*", "^", "|", "&")

    def format_update(self, variable, operand):
        if self.has_compound_assignment():
            return f"{variable} {self.operator}= {operand};"
        if self.operator in ("min", "max"):
            comparison = "<" if self.operator == "min" else ">"
            return f"{{ {self.value_type} term = {operand}; if (term {comparison} {variable}) {variable} = term; }}"
        return f"{variable} = {variable} {self.operator} ({operand});"

    def generate_update(self, scope, variable):
        return self.format_update(expand_template(variable, scope), expand_template(self.term, scope))


REDUCTIONS = [
    *[Reduction("uint64_t", "+", "0", "{integer}"), Reduction("double", "+", "0", "{integer} % 1000 * 0.25")] * 3,
    Reduction("int", "+", "0", "(int)({integer} % 200) - 90"),
    Reduction("uint8_t", "+", "0", "{integer}"),
    Reduction("float", "+", "0", "{integer} % 8"),
    Reduction("uint32_t", "*", "1", "{integer} | 1"),
    Reduction("uint32_t", "^", "0", "{integer}"),
    Reduction("uint32_t", "|", "0", "({key} % 64 == 0) << {integer} % 31"),
    Reduction("uint32_t", "&", "~0u", "~(({key} % 64 == 0) << {integer} % 31)"),
    Reduction("int", "max", "INT32_MIN", "(int){integer}"),
    Reduction("uint32_t", "min", "UINT32_MAX", "{integer}"),
    Reduction("double", "max", "-1", "{integer} / 977.0"),
    Reduction("float", "min", "1e30f", "{integer} / 977.0f"),
    Reduction("int", "||", "0", "{integer} % 1009 == 0"),
    Reduction("int", "&&", "1", "{integer} % 1009 != 0"),
]

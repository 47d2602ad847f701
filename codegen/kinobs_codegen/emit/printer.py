"""Prints kernels as straight-line C functions."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter

import casadi as ca
import numpy as np

from kinobs_codegen.emit.listing import Listing, cheapest
from kinobs_codegen.emit.placement import Placement, Segment
from kinobs_codegen.emit.statements import formula, operand_text
from kinobs_codegen.filters.kernel import PAGE, Argument, Kernel, Stage
from kinobs_codegen.symbolic.graphs import COMMON, uses
from kinobs_codegen.symbolic.lowering import Operand
from kinobs_codegen.symbolic.normal_form import ONE
from kinobs_codegen.symbolic.translation import Callee
from kinobs_codegen.symbolic.vectors import stack

INLINE_LIMIT = 5000
"""A stage is inlined if its copies in one step have no more operations than this."""


@dataclass(frozen=True)
class Function:
    """What the template needs to print one."""

    name: str
    comment: str
    inline: bool
    parameters: list[tuple[str, str]]
    """Each one's declaration and name."""
    lines: list[str]

    @property
    def unused(self) -> list[str]:
        words = set(re.findall(r"(?<!->)\b[a-z_]+\b", " ".join(self.lines)))  # not c->core->memory
        return [name for _, name in self.parameters if name not in words]


@dataclass(frozen=True, eq=False)
class Clock:
    time: ca.SX
    step: float


@dataclass(eq=False)
class Printer:
    precision: str
    context: Argument
    whole: Collection[int]
    tables: Mapping[str, int]
    """Their row counts."""
    clock: Clock | None = None
    functions: list[Function] = field(default_factory=list)
    """Each after those that it calls."""
    caches: dict[str, int] = field(default_factory=dict)
    """For each kernel in stages or parts, how many values pass between them."""
    used_tables: set[str] = field(default_factory=set)
    _callees: dict[Callee, str] = field(default_factory=dict)

    def add(self, alternatives: Sequence[Kernel]) -> None:
        """A kernel that takes a symbol of the context as an argument reads it from there."""
        own = stack(argument.value for stage in alternatives[0].stages for argument in stage.inputs)
        symbols = self.context.value.nonzeros()
        kept = [index for index, is_own in enumerate(uses(own, symbols)) if not is_own]
        readable, whole, times = [(symbols[i], self.context.texts()[i]) for i in kept], set(self.whole), {}
        in_shares = any(stage.shares for stage in alternatives[0].stages)
        if self.clock and (in_shares or not uses(own, [self.clock.time])[0]):
            # Work in shares is all for the step in which its round began.
            steps = "ko_clock(c->core)" + " - (uint32_t)c->core->multirate.step" * in_shares
            digits = [(ca.SX.sym(digit), f"ko_{digit}_digit({steps})") for digit in ("low", "high")]
            readable, times = [*digits, (self.clock.time, ""), *readable], {len(digits): self.clock.step}
            whole |= {digit.element_hash() for digit, _ in digits}
            alternatives = [_without(kernel, self.clock.time) for kernel in alternatives]
        context = Argument("c", stack(symbol for symbol, _ in readable), [text for _, text in readable])
        _KernelPrinter(self, cheapest(alternatives, context, whole, times), has_context=True).print()

    def callee_name(self, callee: Callee, whole: list[bool]) -> str:
        if callee not in self._callees:
            function, name = callee.function, f"shared{len(self._callees)}"
            self._callees[callee] = f"ko_model_{name}"
            arguments = [ca.SX.sym("argument", function.sparsity_in(index)) for index in range(function.n_in())]
            digits, results = ca.SX.sym("digit", 2 if callee.times else 0), stack(function.call(arguments))
            arguments = [digits, *arguments]
            inputs = [Argument("in", symbols := stack(arguments))]
            if function.name_in()[-1] == COMMON:
                inputs = [Argument("in", stack(arguments[:-1])), Argument(COMMON, arguments[-1])]
            stage = Stage(name, "A part that is used several times.", inputs, [Argument("out", results)], inline=False)
            hashes = {symbol.element_hash() for symbol, flag in zip(symbols.nonzeros(), whole, strict=False) if flag}
            times = {digits.numel() + index: step for index, step in callee.times.items()}
            listing = cheapest([Kernel(name, [stage], function)], Argument("", stack([])), hashes, times)
            _KernelPrinter(self, listing, has_context=False).print()
        return self._callees[callee]


def _without(kernel: Kernel, symbol: ca.SX) -> Kernel:
    """The same function, which no longer reads the argument that held this symbol."""

    def kept(argument: Argument) -> Argument:
        is_own = argument.value.is_scalar() and ca.is_equal(argument.value, symbol)
        return replace(argument, value=ca.SX.sym("unread")) if is_own else argument

    return replace(kernel, stages=[replace(stage, inputs=list(map(kept, stage.inputs))) for stage in kernel.stages])


class _KernelPrinter:
    """Values that one segment makes and another needs go through the kernel's cache."""

    def __init__(self, printer: Printer, listing: Listing, has_context: bool) -> None:
        self._printer, self._listing, self._has_context = printer, listing, has_context
        self._instructions, self._kernel = listing.program.instructions, listing.kernel
        self._placement = Placement(listing)
        self._home, self._slots = self._placement.home, self._placement.slots
        self._lines: dict[Segment, list[str]] = defaultdict(list)
        self._declared: dict[Segment, set[int]] = defaultdict(set)
        self._pages: set[tuple[Segment, str]] = set()
        arguments = (argument for stage in self._kernel.stages for argument in (*stage.inputs, *stage.outputs))
        self._paged = {"cache", *(argument.name for argument in arguments if argument.is_paged)}

    def print(self) -> None:
        for index in self._listing.order:
            if self._instructions[index].op != "input" or index in self._slots:
                self._define(index, self._home[index])
            self._store(index)
        self._store(ONE)
        if self._slots or len(self._kernel.stages) > 1:
            self._printer.caches[self._kernel.name] = max(self._placement.size, 1)
        for index, stage in enumerate(self._kernel.stages):
            self._print_stage(index, stage)

    def _text(self, operand: Operand, segment: Segment) -> str:
        if operand.node != ONE and operand.node not in self._declared[segment]:
            if self._placement.is_readable(operand.node, segment):
                source = self._listing.sources[self._instructions[operand.node].detail]
                self._declare(operand.node, segment, self._near(source.text, segment))
            else:
                self._declare(operand.node, segment, self._slot_text(operand.node, segment))
        return operand_text(operand, self._printer.precision)

    def _slot_text(self, node: int, segment: Segment) -> str:
        return self._near(f"cache->value[{self._slots[node]}]", segment)

    def _near(self, entry: str, segment: Segment) -> str:
        """An entry far into a long array is reached through a pointer to its page."""
        match = re.fullmatch(r"((\w+)(?:->value)?)\[(\d+)\]", entry)
        if not match or int(match[3]) < PAGE or match[2] not in self._paged:
            return entry
        page, offset = divmod(int(match[3]), PAGE)
        if (segment, name := f"{match[2]}{page}") not in self._pages:
            self._pages.add((segment, name))
            self._lines[segment].append(f"ko_real *const {name} = ko_near(&{match[1]}[{page * PAGE}]);")
        return f"{name}[{offset}]"

    def _declare(self, index: int, segment: Segment, text: str) -> None:
        self._declared[segment].add(index)
        self._lines[segment].append(f"const ko_real v{index} = {text};")

    def _define(self, index: int, segment: Segment) -> None:
        op, operands, detail = self._instructions[index]
        if op == "block":
            self._block(index, segment)
            return
        if op == "result":
            self._declare(index, segment, f"r{operands[0].node}[{detail}]")
        elif op == "sincos":
            angle = self._text(operands[0], segment)
            self._lines[segment] += [f"ko_real r{index}[2];", f"ko_sincos({angle}, &r{index}[0], &r{index}[1]);"]
        elif op == "call":
            self._call(index, segment)
        elif op != "input":
            self._declare(
                index, segment, formula(op, [self._text(each, segment) for each in operands], self._printer.precision)
            )
        if index in self._slots:
            value = self._text(Operand(1.0, index), segment)
            place = self._slot_text(index, segment)
            self._lines[segment].append(f"{place} = {value};")

    def _block(self, index: int, segment: Segment) -> None:
        """Values side by side, for calls to point at."""
        texts = [self._text(operand, segment) for operand in self._instructions[index].operands]
        if index not in self._slots:
            self._lines[segment].append(f"ko_real b{index}[{len(texts)}] = {{{', '.join(texts)}}};")
            return
        for slot, text in enumerate(texts, self._slots[index]):
            place = self._near(f"cache->value[{slot}]", segment)
            self._lines[segment].append(f"{place} = {text};")

    def _call(self, index: int, segment: Segment) -> None:
        _, operands, callee = self._instructions[index]
        common = ""
        if self._instructions[block := operands[-1].node].op == "block":
            common = f"&cache->value[{self._slots[block]}], " if block in self._slots else f"b{block}, "
            operands = operands[:-1]
        texts, lines = [self._text(operand, segment) for operand in operands], self._lines[segment]
        if callee.name in self._printer.tables:
            self._printer.used_tables.add(callee.name)
            row = f"ko_nearest_bits({texts[0]}) & {self._printer.tables[callee.name] - 1}U"
            lines.append(f"const ko_real *const r{index} = ko_{callee.name}[{row}];")
            return
        sources = (self._instructions[node] for _, node in operands)
        whole = [op == "input" and self._listing.sources[detail].is_whole for op, _, detail in sources]
        name = self._printer.callee_name(callee, whole)
        lines += [f"const ko_real a{index}[{len(texts)}] = {{{', '.join(texts)}}};"]
        lines += [f"ko_real r{index}[{callee.function.nnz_out()}];", f"{name}(a{index}, {common}r{index});"]

    def _store(self, index: int) -> None:
        for segment, store in self._placement.stores[index]:
            value = self._text(store.operand, segment)
            place = self._near(store.text, segment)
            self._lines[segment].append(f"{place} = {value};")

    def _print_stage(self, index: int, stage: Stage) -> None:
        parameters = [("const ko_context *c", "c")] * self._has_context + stage.parameters()
        cache = [(f"ko_{self._kernel.name}_cache *restrict cache", "cache")] * (
            self._kernel.name in self._printer.caches
        )
        parts = [self._lines[segment] for segment in sorted(self._lines) if segment[0] == index] or [[]]
        ops = Counter(self._instructions[each].op for each, home in self._home.items() if home[0] == index)
        counts = {op: count for op, count in sorted(ops.items()) if op not in ("input", "result")}
        comment = (
            f"{stage.purpose}\n * Operations: {', '.join(f'{count} {op}' for op, count in counts.items()) or 'none'}"
        )
        name, lines, is_staged = f"ko_model_{stage.name}", parts[0], len(self._kernel.stages) > 1
        if len(parts) > 1 or stage.shares:
            calls = []
            for number, part in enumerate(parts):
                self._printer.functions.append(Function(f"{name}_{number}", "", False, parameters + cache, part))
                calls.append(f"{name}_{number}({', '.join(argument for _, argument in parameters + cache)});")
            lines = ([] if is_staged or not cache else [f"ko_{self._kernel.name}_cache cache[1];"]) + calls
            if stage.shares:
                lines, parameters = _in_shares(calls, parts, stage.shares), [*parameters, ("int32_t share", "share")]
        inline = stage.inline and sum(counts.values()) * stage.calls <= INLINE_LIMIT
        self._printer.functions.append(Function(name, comment, inline, parameters + cache * is_staged, lines))


def _in_shares(calls: list[str], parts: list[list[str]], shares: Sequence[float]) -> list[str]:
    lengths = np.array([len(part) + 1 for part in parts])
    owners = np.searchsorted(np.cumsum(shares)[:-1], (np.cumsum(lengths) - lengths / 2) / lengths.sum())
    lines = []
    for share, owned in groupby(zip(owners, calls, strict=True), key=itemgetter(0)):
        lines += [f"if (share == {share}) {{", *(f"    {call}" for _, call in owned), "}"]
    return lines

"""Prints kernels as straight-line C functions."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter

import casadi as ca
import numpy as np

from kinobs_codegen.emit.annotation import Annotations
from kinobs_codegen.emit.legend import Legend
from kinobs_codegen.emit.listing import Listing, cheapest
from kinobs_codegen.emit.names import comment_text
from kinobs_codegen.emit.placement import Area, Placement, Segment
from kinobs_codegen.emit.registers import with_spills
from kinobs_codegen.emit.statements import formula, lane_constants, literal, operand_text, table_loop
from kinobs_codegen.emit.tables import Stored
from kinobs_codegen.filters.kernel import PAGE, Argument, Entry, Kernel, Stage
from kinobs_codegen.symbolic.graphs import COMMON, uses
from kinobs_codegen.symbolic.lanes import is_tabled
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
    comment: list[str]
    inline: bool
    parameters: list[tuple[str, str]]
    """Each one's declaration and name."""
    lines: list[str]
    used: Collection[str]
    """The parameters that the lines read or write."""

    @property
    def unused(self) -> list[str]:
        return [name for _, name in self.parameters if name not in self.used]


@dataclass(frozen=True, eq=False)
class Clock:
    time: ca.SX
    step: float


@dataclass(eq=False)
class Printer:
    precision: str
    context: Argument
    whole: Collection[int]
    tables: Mapping[str, Stored]
    clock: Clock | None = None
    legend: Legend = field(default_factory=Legend)
    functions: list[Function] = field(default_factory=list)
    """Each after those that it calls."""
    caches: dict[str, int] = field(default_factory=dict)
    """For each kernel in stages or parts, how many values pass between them."""
    used_tables: set[str] = field(default_factory=set)
    needs_sine: bool = False
    """Whether any function calls `ko_sincos`."""
    _callees: dict[Callee, str] = field(default_factory=dict)

    def add(self, alternatives: Sequence[Kernel]) -> None:
        """A kernel that takes a symbol of the context as an argument reads it from there."""
        own = stack(argument.value for stage in alternatives[0].stages for argument in stage.inputs)
        pairs = zip(self.context.elements(), uses(own, self.context.value.nonzeros()), strict=True)
        readable = [(entry.value, entry.text) for entry, is_own in pairs if not is_own]
        whole, times = set(self.whole), {}
        in_shares = any(stage.shares for stage in alternatives[0].stages)
        if self.clock and (in_shares or not uses(own, [self.clock.time])[0]):
            # Work in shares is all for the step in which its round began.
            steps = "ko_clock(c->core)" + " - (uint32_t)c->core->multirate.step" * in_shares
            digits = [
                (ca.SX.sym(f"{digit} digit of the clock"), f"ko_{digit}_digit({steps})") for digit in ("low", "high")
            ]
            readable, times = [*digits, (self.clock.time, ""), *readable], {len(digits): self.clock.step}
            whole |= {digit.element_hash() for digit, _ in digits}
            alternatives = [_without(kernel, self.clock.time) for kernel in alternatives]
        context = Argument("c", stack(symbol for symbol, _ in readable), [text for _, text in readable])
        _KernelPrinter(self, cheapest(alternatives, context, whole, times), has_context=True).print()

    def callee_name(self, callee: Callee, whole: list[bool]) -> str:
        if callee not in self._callees:
            function, name = callee.function, f"shared{len(self._callees)}"
            self._callees[callee] = f"ko_model_{name}"
            arguments = function.sx_in()  # its own symbols, whose names tell what they are
            digits, results = ca.SX.sym("digit", 2 if callee.times else 0), stack(function.call(arguments))
            arguments = [digits, *arguments]
            inputs = [Argument("in", symbols := stack(arguments))]
            if function.name_in()[-1] == COMMON:
                inputs = [Argument("in", stack(arguments[:-1])), Argument(COMMON, arguments[-1])]
            purpose = f"The function `{function.name()}`, which is used several times."
            stage = Stage(name, purpose, inputs, [Argument("out", results)], inline=False)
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


@dataclass(eq=False)
class _Body:
    """The code of one segment, and what it has used so far."""

    lines: list[str] = field(default_factory=list)
    declared: set[int] = field(default_factory=set)
    parameters: set[str] = field(default_factory=set)
    pages: set[str] = field(default_factory=set)
    ends: list[tuple[int, int]] = field(default_factory=list)
    """Each instruction, with the number of lines once it is printed."""
    constants: list[tuple[Operand, ...]] = field(default_factory=list)
    """Those that differ between the lanes of a part that has any."""

    def add(self, statement: str, comment: str = "") -> None:
        self.lines.append(f"{statement} /* {comment_text(comment)} */" if comment else statement)

    def place(self, entry: Entry) -> str:
        self.parameters.add(name := entry.argument.name)
        return self._paged(name, name, entry.offset) if entry.argument.is_paged else entry.text

    def slot(self, slot: int) -> str:
        self.parameters.add("cache")
        return self._paged("cache", "cache->value", slot)

    def own_slot(self, area: Area, slot: int) -> str:
        """In the area of the lane for which the part is called."""
        self.parameters |= {"cache", "lane"}
        page, offset = divmod(slot, PAGE)
        self._point(f"cache_lane{page}", f"cache->value[{area.start + page * PAGE} + (lane * {area.size})]")
        return f"cache_lane{page}[{offset}]"

    def constant(self, values: tuple[Operand, ...]) -> str:
        self.parameters.add("lane")
        self.constants.append(values)
        return f"constants[{len(self.constants) - 1}]"

    def _point(self, pointer: str, target: str) -> None:
        if pointer not in self.pages:
            self.pages.add(pointer)
            self.add(f"ko_real *const {pointer} = ko_near(&{target});")

    def _paged(self, name: str, array: str, index: int) -> str:
        """An entry far into a long array is reached through a pointer to its page."""
        page, offset = divmod(index, PAGE)
        if not page:
            return f"{array}[{index}]"
        self._point(f"{name}_page{page}", f"{array}[{page * PAGE}]")
        return f"{name}_page{page}[{offset}]"


class _KernelPrinter:
    """Values that one segment makes and another needs go through the kernel's cache."""

    def __init__(self, printer: Printer, listing: Listing, has_context: bool) -> None:
        self._printer, self._listing, self._has_context = printer, listing, has_context
        self._instructions, self._kernel = listing.program.instructions, listing.kernel
        self._placement, self._notes = Placement(listing), Annotations(listing, printer.legend)
        self._home, self._slots = self._placement.home, self._placement.slots
        self._bodies: dict[Segment, _Body] = defaultdict(_Body)

    def print(self) -> None:
        copies = {index: lines for index in range(len(self._kernel.stages)) if (lines := self._copies(index))}
        for index in self._listing.order:
            is_made = self._instructions[index].op not in ("input", "extract") and not is_tabled(
                self._instructions[index]
            )
            if is_made or index in self._slots:
                self._define(index, self._home[index])
            self._store(index, copies)
            if is_made:
                body = self._bodies[self._home[index]]
                body.ends.append((index, len(body.lines)))
        self._store(ONE, copies)
        for index, lines in copies.items():
            written = {store.entry.argument.name for store in self._listing.stores if store.stage == index}
            self._bodies[index, 0] = _Body(lines, parameters={"cache", *written})
        if self._slots or len(self._kernel.stages) > 1:
            self._printer.caches[self._kernel.name] = max(self._placement.size, 1)
        for index, stage in enumerate(self._kernel.stages):
            self._print_stage(index, stage)

    def _text(self, operand: Operand, segment: Segment) -> str:
        node, body = operand.node, self._bodies[segment]
        if node != ONE and node not in body.declared:
            if self._placement.is_readable(node, segment):
                entry = self._listing.inputs[self._instructions[node].detail].entry
                label = self._notes.value(node)
                self._declare(node, segment, body.place(entry), "" if entry.text.endswith(f">{label}") else label)
            elif is_tabled(self._instructions[node]):
                self._declare(node, segment, body.constant(self._instructions[node].operands), "of this lane")
            else:
                sign, text = self._cached(node, body)
                self._declare(node, segment, "-" * (sign < 0) + text, self._notes.cached(node))
        return operand_text(operand, self._printer.precision)

    def _cached(self, node: int, body: _Body) -> tuple[float, str]:
        """The value's sign, and its place in the cache."""
        if lanes := self._placement.lanes[node]:
            return 1.0, body.own_slot(self._placement.areas[lanes], self._slots[node])
        sign, slot = self._signed_slot(node)
        return sign, body.slot(slot)

    def _signed_slot(self, node: int) -> tuple[float, int]:
        op, operands, lane = self._instructions[node]
        if op == "extract":
            return operands[0].factor, self._placement.slot_in_lane(operands[0].node, lane)
        return 1.0, self._slots[node]

    def _copies(self, stage: int) -> list[str]:
        """A stage that only fills one long array from the cache is a loop. Empty for any other."""
        stores = [store for store in self._listing.stores if store.stage == stage]
        outputs, is_idle = self._kernel.stages[stage].outputs, all(home[0] != stage for home in self._home.values())
        if not (is_idle and len(outputs) == 1 and outputs[0].is_paged and self._slots):
            return []
        if any(self._placement.is_readable(store.operand.node, (stage, 0)) for store in stores):
            return []
        numbers = dict.fromkeys(factor for _, _, (factor, node) in stores if node == ONE)
        constants = {number: slot for slot, number in enumerate(numbers, self._placement.size)}
        self._placement.size += len(constants)
        sources = [
            (1.0, constants[factor]) if node == ONE else self._signed_slot(node) for _, _, (factor, node) in stores
        ]
        pairs = enumerate(zip(stores, sources, strict=True))
        negated = [
            place for place, ((_, _, value), (sign, _)) in pairs if value.node != ONE and sign * value.factor < 0
        ]
        name, precision = outputs[0].name, self._printer.precision
        return [
            *(
                f"cache->value[{slot}] = {literal(each, precision)}; /* a constant */"
                for each, slot in constants.items()
            ),
            *table_loop("slots", [slot for _, slot in sources], f"{name}[k] = cache->value[slots[k]];"),
            *table_loop("negated", negated, f"{name}[negated[k]] = -{name}[negated[k]];"),
        ]

    def _declare(self, index: int, segment: Segment, text: str, comment: str) -> None:
        self._bodies[segment].declared.add(index)
        self._bodies[segment].add(f"const ko_real v{index} = {text};", comment)

    def _define(self, index: int, segment: Segment) -> None:
        (op, operands, detail), body = self._instructions[index], self._bodies[segment]
        if op == "block":
            self._block(index, segment)
            return
        if op == "result" and operands[0].node in self._slots:
            return
        if op == "gather":
            for lane, operand in enumerate(operands):
                value, slot = self._text(operand, segment), self._placement.slot_in_lane(index, lane)
                body.add(f"{body.slot(slot)} = {value};", f"v{index} of lane {lane}")
            return
        if op == "result":
            source = self._instructions[operands[0].node]
            table = self._printer.tables.get(source.detail.name) if source.op == "call" else None
            sign = "-" if table and detail in table.negated else ""
            self._declare(index, segment, f"{sign}r{operands[0].node}[{detail}]", self._notes.value(index))
        elif op == "sincos":
            self._printer.needs_sine = True
            angle = self._text(operands[0], segment)
            body.lines += [f"ko_real r{index}[2];", f"ko_sincos({angle}, &r{index}[0], &r{index}[1]);"]
        elif op == "call":
            self._call(index, segment)
            return
        elif op != "input":
            texts = [self._text(operand, segment) for operand in operands]
            self._declare(index, segment, formula(op, texts, self._printer.precision), self._notes.value(index))
        if index in self._slots:
            value = self._text(Operand(1.0, index), segment)
            body.add(f"{self._cached(index, body)[1]} = {value};", self._notes.cached(index))

    def _block(self, index: int, segment: Segment) -> None:
        """Values side by side, for calls to point at."""
        body = self._bodies[segment]
        texts = [self._text(operand, segment) for operand in self._instructions[index].operands]
        if index not in self._slots:
            body.add(f"ko_real b{index}[{len(texts)}] = {{{', '.join(texts)}}};")
            return
        for slot, text in enumerate(texts, self._slots[index]):
            body.add(f"{body.slot(slot)} = {text};", "common to several calls")

    def _call(self, index: int, segment: Segment) -> None:
        (_, operands, callee), body, common = self._instructions[index], self._bodies[segment], ""
        if self._instructions[block := operands[-1].node].op == "block":
            common, operands = f"b{block}, ", operands[:-1]
            if block in self._slots:
                body.parameters.add("cache")
                common = f"&cache->value[{self._slots[block]}], "
        texts = [self._text(operand, segment) for operand in operands]
        if table := self._printer.tables.get(callee.name):
            self._printer.used_tables.add(table.name)
            row = f"ko_nearest_bits({texts[0]}) & {table.rows - 1}U"
            body.add(f"const ko_real *const r{index} = ko_{table.name}[{row}];")
            return
        given = (self._instructions[node] for _, node in operands)
        whole = [op == "input" and self._listing.inputs[detail].is_whole for op, _, detail in given]
        name = self._printer.callee_name(callee, whole)
        body.add(f"const ko_real a{index}[{len(texts)}] = {{{', '.join(texts)}}};")
        if index in self._slots:
            body.parameters.add("cache")
            body.add(f"{name}(a{index}, {common}&cache->value[{self._slots[index]}]);")
        else:
            body.lines += [f"ko_real r{index}[{callee.function.nnz_out()}];", f"{name}(a{index}, {common}r{index});"]

    def _store(self, index: int, looped: Collection[int]) -> None:
        for segment, store in self._placement.stores[index]:
            if store.stage not in looped:
                body, value = self._bodies[segment], self._text(store.operand, segment)
                body.add(f"{body.place(store.entry)} = {value};", self._notes.label(store.stage, store.entry))

    def _print_stage(self, index: int, stage: Stage) -> None:
        kernel, name, is_staged = self._kernel.name, f"ko_model_{stage.name}", len(self._kernel.stages) > 1
        parameters = [("const ko_context *c", "c")] * self._has_context + stage.parameters()
        cache = [(f"ko_{kernel}_cache *restrict cache", "cache")] * (kernel in self._printer.caches)
        segments = [segment for segment in sorted(self._bodies) if segment[0] == index]
        parts = [self._bodies[segment] for segment in segments] or [_Body()]
        if len(parts) == 1 and not stage.shares and not self._placement.repeats.keys() & segments:
            lines, used = self._with_headings(parts[0]), parts[0].parameters
        else:
            calls = [call for each in segments for call in self._print_part(name, each, segments, parameters + cache)]
            lines = ([] if is_staged or not cache else [f"ko_{kernel}_cache cache[1];"]) + [text for text, _ in calls]
            if stage.shares:
                lines = _in_shares(calls, stage.shares)
                parameters = [*parameters, ("int32_t share", "share")]
            used = {"share"}.union(*(part.parameters for part in parts)) if calls else set()
        counts = self._operations(parts)
        comment = [stage.purpose, *self._notes.arguments(stage), _counted(counts)]
        inline = stage.inline and counts.total() * stage.calls <= INLINE_LIMIT
        self._printer.functions.append(Function(name, comment, inline, parameters + cache * is_staged, lines, used))

    def _print_part(
        self, stage: str, segment: Segment, segments: list[Segment], parameters: list[tuple[str, str]]
    ) -> list[tuple[str, int]]:
        """Returns its calls, each with its length in lines. It takes only the parameters that it uses."""
        body, number, lanes = self._bodies[segment], segments.index(segment), self._placement.repeats.get(segment)
        name, heading = f"{stage}_{number}", f"Part {number + 1} of {len(segments)} of {stage}."
        if lanes:
            heading += f" It serves {lanes.width} like pieces of the model, its lanes, and has the names of the first."
        summary = _wrapped(self._notes.summary(node for node, _ in body.ends))
        comment = [*_wrapped(heading), *summary, _counted(self._operations([body]))]
        lines = [*lane_constants(body.constants, self._printer.precision), *self._with_headings(body)]
        own = [each for each in [*parameters, ("int32_t lane", "lane")] if each[1] in body.parameters]
        self._printer.functions.append(Function(name, comment, False, own, lines, body.parameters))
        arguments = (
            [str(lane) if each == "lane" else each for _, each in own] for lane in range(lanes.width if lanes else 1)
        )
        return [(f"{name}({', '.join(each)});", len(body.lines) + 1) for each in arguments]

    def _with_headings(self, body: _Body) -> list[str]:
        headings, lines = self._notes.sections(body.ends), []
        for number, line in enumerate(body.lines):
            if heading := headings.get(number):
                lines += [""] * (number > 0) + ("/* " + "\n * ".join(_wrapped(heading)) + " */").splitlines()
            lines.append(line)
        return with_spills(lines) if self._printer.precision == "single" else lines

    def _operations(self, parts: list[_Body]) -> Counter[str]:
        ops = (self._instructions[node].op for part in parts for node, _ in part.ends)
        return Counter(op for op in ops if op != "result")


def _wrapped(comment: str) -> list[str]:
    return textwrap.wrap(comment_text(comment), 110, break_long_words=False)


def _counted(operations: Counter[str]) -> str:
    return f"Operations: {', '.join(f'{count} {op}' for op, count in sorted(operations.items())) or 'none'}"


def _in_shares(calls: list[tuple[str, int]], shares: Sequence[float]) -> list[str]:
    lengths = np.array([length for _, length in calls])
    owners = np.searchsorted(np.cumsum(shares)[:-1], (np.cumsum(lengths) - lengths / 2) / lengths.sum())
    lines = []
    for share, owned in groupby(zip(owners, calls, strict=True), key=itemgetter(0)):
        lines += [f"if (share == {share}) {{", *(f"    {call}" for _, (call, _) in owned), "}"]
    return lines

"""Says what the instructions of a kernel compute, in the model's words."""

from collections.abc import Iterable, Sequence

import numpy as np

from kinobs_codegen.emit.legend import Legend
from kinobs_codegen.emit.listing import Listing
from kinobs_codegen.filters.kernel import Entry, Stage
from kinobs_codegen.symbolic.lanes import unrolled
from kinobs_codegen.symbolic.normal_form import ONE
from kinobs_codegen.symbolic.recognition import UNKNOWN, Match, evaluate
from kinobs_codegen.symbolic.vectors import Floats

SHORTEST_SECTION, LONGEST_SECTION = 20, 80
"""In lines. Between the two, a section ends with the first value that has a name."""
MOST_NAMES = 6


class Annotations:
    def __init__(self, listing: Listing, legend: Legend) -> None:
        self._listing, self._legend, self._instructions = listing, legend, listing.program.instructions
        self._indices: dict[tuple[str, str], dict[str, int]] = {}
        samples, self._input_labels = [], []
        for stage, entry, _ in listing.inputs:
            label, symbol = self._look_up(stage, entry)
            self._input_labels.append(label or str(entry.value))
            samples.append(legend.samples.get(symbol, UNKNOWN))
        self._varies = [bool(np.ptp(values) > 0) for values in samples]
        self._matches = self._recognised(evaluate(*unrolled(self._instructions, listing.order), samples))
        self._names = {store.operand.node: self.label(store.stage, store.entry) for store in reversed(listing.stores)}
        self._names = {node: name for node, name in self._names.items() if name and node != ONE}
        self._names |= {node: match.name for node, match in self._matches.items() if not match.is_scaled}
        self._goals, self._reads = self._find_goals(), self._find_reads()

    def label(self, stage: int | None, entry: Entry) -> str:
        """Of an entry of an argument, or empty."""
        return self._look_up(stage, entry)[0]

    def value(self, node: int) -> str:
        """What an instruction's result is, or empty."""
        op, operands, detail = self._instructions[node]
        if op == "input":
            return self._input_labels[detail]
        if match := self._matches.get(node):
            return f"{match.factor:.4g} * {match.name}" if match.is_scaled else "-" * (match.factor < 0) + match.name
        source = self._instructions[operands[0].node]
        if op == "result" and source.op == "call" and source.detail.name in self._legend.columns:
            return self._legend.columns[source.detail.name][detail]
        return ""

    def cached(self, node: int) -> str:
        """A value that passes through the cache is told by its name, or else by what it is needed for."""
        return self.value(node) or self._names.get(node) or (f"for {goal}" if (goal := self._goals.get(node)) else "")

    def arguments(self, stage: Stage) -> list[str]:
        """The shape and meaning of each."""
        lines, inputs, outputs = [], {each.name for each in stage.inputs}, {each.name for each in stage.outputs}
        for name, argument in stage.arguments().items():
            use = " and ".join(["read"] * (name in inputs) + ["written"] * (name in outputs))
            array = self._legend.array(stage.name, name)
            shape = "".join(f"[{size}]" for size in (array.shape if array else [argument.value.numel()]))
            lines.append(f"  {name}{shape}, {use}" + (f": {array.meaning}" if array else ""))
        return lines

    def sections(self, ends: Sequence[tuple[int, int]]) -> dict[int, str]:
        """Headings by the line that they precede, given each instruction of a function and the line after its own."""
        if not ends or ends[-1][1] < 2 * SHORTEST_SECTION:
            return {}
        headings, start, nodes = {}, 0, []
        for node, end in ends:
            nodes.append(node)
            if end - start >= (SHORTEST_SECTION if node in self._names else LONGEST_SECTION) or node == ends[-1][0]:
                if end > start:
                    headings[start] = self.summary(nodes)
                start, nodes = end, []
        return headings

    def summary(self, nodes: Iterable[int]) -> str:
        """What these instructions complete, what else they work towards, and the states and inputs that they use."""
        nodes = [node for node in nodes if self._instructions[node].op != "input"]
        done = [self._names[node] for node in nodes if node in self._names]
        goals = [goal for node in nodes if (goal := self._goals.get(node)) and goal not in done]
        reads = 0
        for node in nodes:
            reads |= self._reads[node]
        sources = [label for index, label in enumerate(self._input_labels) if reads >> index & 1]
        clauses = (("Computes", done), ("Works towards", goals), ("Depends on", sources))
        return " ".join(f"{verb} {_listed(names)}." for verb, names in clauses if names)

    def _look_up(self, stage: int | None, entry: Entry) -> tuple[str, int]:
        """The entry's label, and the hash of the model's symbol that it stands for."""
        key = "" if stage is None else self._listing.kernel.stages[stage].name, entry.argument.name
        if not (array := self._legend.array(*key)):
            return "", entry.value.element_hash()
        if key not in self._indices:
            self._indices[key] = array.indices(entry.argument.name)
        index = self._indices[key][entry.text]
        return array.labels[index], (array.symbols[index] if array.symbols else entry.value).element_hash()

    def _recognised(self, values: Floats) -> dict[int, Match]:
        """A sum may equal a quantity before terms are added that vanish at the points, so only its last step counts."""
        found = self._legend.quantities.recognise(values[: len(self._instructions)])
        for node, match in list(found.items()):
            op, operands, _ = self._instructions[node]
            for _, operand in operands if op not in ("gather", "extract") else ():
                earlier = found.get(operand)
                if earlier and earlier.name == match.name and earlier.is_scaled >= match.is_scaled:
                    del found[operand]
        return found

    def _find_goals(self) -> dict[int, str]:
        """For each value, the first named one that it leads to."""
        goals: dict[int, str] = {}
        for node in reversed(self._listing.order):
            if goal := self._names.get(node) or goals.get(node):
                goals[node] = goal
                goals |= {operand: goal for _, operand in self._instructions[node].operands}
        return goals

    def _find_reads(self) -> dict[int, int]:
        """For each value, a bit for each state and input that it depends on."""
        reads = {ONE: 0}
        for node in self._listing.order:
            op, operands, detail = self._instructions[node]
            reads[node] = self._varies[detail] << detail if op == "input" else 0
            for _, operand in operands:
                reads[node] |= reads[operand]
        return reads


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > MOST_NAMES + 1:
        return f"{', '.join(distinct[:MOST_NAMES])} and {len(distinct) - MOST_NAMES} more"
    return ", ".join(distinct)

"""A piece of the model's mathematics, as the runtime calls it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca

from kinobs_codegen.symbolic.vectors import entries

PAGE = 256
"""Entries of an array that one pointer reaches: see `ko_near`."""


@dataclass(frozen=True, eq=False)
class Argument:
    """An array: `value` has symbols if the kernel reads it, expressions if it writes it."""

    name: str
    value: ca.SX
    entries: Sequence[str] | None = None
    """Each value's place in C, if not the next element."""
    is_matrix: bool = False

    @property
    def is_paged(self) -> bool:
        return self.entries is None and self.value.numel() > PAGE

    def elements(self) -> list["Entry"]:
        texts = (
            [f"{self.name}[{index}]" for index in range(self.value.numel())] if self.entries is None else self.entries
        )
        return [Entry(self, index, *pair) for index, pair in enumerate(zip(texts, entries(self.value), strict=True))]


class Entry(NamedTuple):
    """One value of an argument, with its place in C."""

    argument: Argument
    offset: int
    text: str
    value: ca.SX


def matrix_argument(name: str, places: Sequence[tuple[int, int]], value: ca.SX) -> Argument:
    """Some entries of a matrix that has a column for each state."""
    return Argument(name, value, [f"{name}[{row}][{column}]" for row, column in places], is_matrix=True)


@dataclass(frozen=True, eq=False)
class Stage:
    """One C function. An argument among both its inputs and its outputs is changed in place, entry by entry."""

    name: str
    purpose: str
    inputs: Sequence[Argument]
    outputs: Sequence[Argument]
    calls: int = 1
    """In one step."""
    inline: bool = True
    shares: Sequence[float] = ()
    """If it has any, a call does only the share of the work whose index it is given."""

    def arguments(self) -> dict[str, Argument]:
        return {argument.name: argument for argument in (*self.inputs, *self.outputs)}

    def parameters(self) -> list[tuple[str, str]]:
        """C99 cannot pass a matrix as const, nor `ko_near` a page, so those are declared as if written."""
        written = {
            argument.name
            for argument in (*self.inputs, *self.outputs)
            if argument in self.outputs or argument.is_matrix or argument.is_paged
        }
        return [
            (f"{'const ' * (name not in written)}ko_real {name}[restrict]{'[KO_STATES]' * argument.is_matrix}", name)
            for name, argument in self.arguments().items()
        ]


@dataclass(frozen=True, eq=False)
class Kernel:
    """Stages that are called in order. Each value is computed in the first stage that has all that it needs.

    A later stage can then be called many times, and never repeats the work of those before it.
    """

    name: str
    stages: Sequence[Stage]
    function: ca.Function | None = None
    """Its body, if that is a function which CasADi will not inline."""


def one_stage(name: str, purpose: str, inputs: list[Argument], outputs: list[Argument], inline: bool = True) -> Kernel:
    return Kernel(name, [Stage(name, purpose, inputs, outputs, inline=inline)])

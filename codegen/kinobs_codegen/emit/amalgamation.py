"""Joins the runtime's headers into a bundle's few files, and leaves out the branches that its constants rule out."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping

from kinobs_codegen.shipped import RUNTIME

PORT = "port/ko_port.h"
_INCLUDE = re.compile(r'#include "(\w+/ko_\w+\.h|ko_config\.h|ko_model\.h)"')
_GUARD = re.compile(r"#ifndef (KO_\w+_H)\n#define \1\n\n?(.*)#endif\n", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"#define (KO_\w+) (\d+)U?$")
_COMPARISONS: dict[type, Callable[[float, float], bool]] = {
    ast.Eq: operator.eq,
    ast.Gt: operator.gt,
    ast.LtE: operator.le,
}


class Amalgamation:
    """Each header appears once, where it is first included. Ask for the files in the order in which C reads them."""

    def __init__(self, constants: Mapping[str, float], generated: Mapping[str, str]) -> None:
        """`generated` has the headers that the runtime includes but does not hold."""
        self._constants, self._generated, self._included = dict(constants), generated, {PORT}

    def expand(self, source: str) -> str:
        return re.sub(r"\n{3,}", "\n\n", "".join(f"{line}\n" for line in self._lines(source)))

    def _lines(self, source: str) -> Iterator[str]:
        for line in self._live_lines(source):
            if include := _INCLUDE.match(line):
                yield from self._header(include[1])
            else:
                if number := _WHOLE_NUMBER.match(line):
                    self._constants[number[1]] = int(number[2])
                yield line

    def _header(self, name: str) -> Iterator[str]:
        """What it includes comes before its heading, so that each part can be read in one piece."""
        if name not in self._included:
            self._included.add(name)
            text = self._generated.get(name) or (RUNTIME / name).read_text(encoding="utf-8")
            guarded = _GUARD.search(text)
            assert guarded, name
            for line in self._live_lines(guarded[2]):
                if include := _INCLUDE.match(line):
                    yield from self._header(include[1])
                elif line and not line.startswith("#include"):
                    break
            yield from ("", f"/* ---- {name} ".ljust(117, "-") + " */", *text[: guarded.start()].splitlines(), "")
            yield from self._lines(guarded[2])

    def _live_lines(self, source: str) -> Iterator[str]:
        """An `#if` on the constants is decided here. Any other conditional is left to the compiler."""
        taken: list[list[bool] | None] = []
        for line in source.splitlines():
            directive, _, condition = line.partition("/*")[0].strip().partition(" ")
            if directive in ("#if", "#ifdef", "#ifndef"):
                taken.append([] if directive == "#if" and "defined" not in condition else None)
            branches = taken[-1] if taken else None
            is_live = all(each[-1] for each in taken[:-1] if each)
            if branches is not None and directive in ("#if", "#elif", "#else"):
                branches.append(is_live and not any(branches) and (directive == "#else" or self._holds(condition)))
            elif is_live and (branches is None or (branches[-1] and directive != "#endif")):
                yield line
            if directive == "#endif":
                taken.pop()

    def _holds(self, condition: str) -> bool:
        spelt = re.sub(r"!(?!=)", " not ", condition).replace("&&", " and ").replace("||", " or ")
        return bool(self._value(ast.parse(spelt.strip(), mode="eval").body))

    def _value(self, node: ast.expr) -> float:
        match node:
            case ast.Name(name):
                return self._constants[name]
            case ast.UnaryOp(ast.Not(), operand):
                return not self._value(operand)
            case ast.BoolOp(joint, operands):
                return (all if isinstance(joint, ast.And) else any)(map(self._value, operands))
            case ast.Compare(left, [comparison], [right]):
                return _COMPARISONS[type(comparison)](self._value(left), self._value(right))
        return int(ast.literal_eval(node))


def port_file() -> dict[str, str]:
    return {"ko_port.h": (RUNTIME / PORT).read_text(encoding="utf-8")}

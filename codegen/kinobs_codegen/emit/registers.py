"""Spills the values of a printed function that do not fit the registers.

GCC keeps a value in memory for all its life or for none of it, and then moves it about half as often again as need be.
It leaves volatile accesses alone, so these decide instead.
"""

import re

from kinobs_codegen.symbolic.scheduling import evictions

FEWEST_SPILLS = 8
"""With fewer, a compiler does as well."""

_VALUE = re.compile(r"\bv\d+\b")
_DECLARATION = re.compile(r"const ko_real (v\d+) = (.*);")
_KEPT = re.compile(r"cache\S*\]|c->\S+|(?:in|common)\[\d+\]")
_CACHING = re.compile(r"(cache\S*\]) = (v\d+);")


def with_spills(lines: list[str]) -> list[str]:
    """A value that the cache or the context holds is read from there again."""
    statements = ["" if line.startswith(" *") else line.partition("/*")[0].strip() for line in lines]
    declarations = [_DECLARATION.fullmatch(statement) for statement in statements]
    steps: list[tuple[list[str], str | None]] = [
        (list(dict.fromkeys(_VALUE.findall(found[2] if found else statement))), found[1] if found else None)
        for statement, found in zip(statements, declarations, strict=True)
    ]
    moves = list(evictions(steps))
    again = {name for _, fetched in moves for name in fetched}
    if len(again) < FEWEST_SPILLS:
        return lines
    last = {name: number for number, (reads, _) in enumerate(steps) for name in reads}
    places, slots, free, count, result = dict[str, str](), dict[str, int](), list[int](), 0, list[str]()
    for number, (line, (evicted, fetched), (reads, made)) in enumerate(zip(lines, moves, steps, strict=True)):
        for name in (name for name in evicted if name not in places):
            slots[name] = free.pop() if free else count
            places[name], count = f"spilled[{slots[name]}]", max(count, slots[name] + 1)
            result.append(f"{places[name]} = {name};")
        result += [f"{name} = {places[name]};" for name in fetched]
        result.append(line.removeprefix("const ") if made in again else line)
        free += [slots[name] for name in reads if name in slots and last[name] == number]
        if (found := declarations[number]) and _KEPT.fullmatch(found[2]):
            places[found[1]] = f"ko_read_again(&{found[2]})"
        elif found := _CACHING.fullmatch(statements[number]):
            places.setdefault(found[2], f"ko_read_again(&{found[1]})")
    return [f"volatile ko_real spilled[{count}];"] * bool(count) + result

"""Changes to the text of a TOML file that keep its comments, its layout and its line ends."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Item, Table

Key = tuple[str, ...]
Change = Callable[[tomlkit.TOMLDocument], None]


def rewritten(text: str, *changes: Change) -> str:
    tree = tomlkit.parse(text)
    for change in changes:
        change(tree)
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    return re.sub(r"\r?\n", "\r\n", tree.as_string()) if is_crlf else tree.as_string()


def rebased(base: str, ours: str, theirs: str) -> tuple[str, dict[Key, Any]]:
    """A three-way merge by key. Where both changed a value, theirs stays, and ours is given back."""
    lost: dict[Key, Any] = {}

    def merge(table: Any, before: Mapping[str, Any], after: Mapping[str, Any], within: Key) -> None:
        values = table.unwrap()
        wanted = dict(values)
        for name in (name for name in {**before, **after} if before.get(name) != after.get(name)):
            old, new, other = before.get(name), after.get(name), values.get(name)
            if all(isinstance(each, dict) for each in (old, new, other)):
                merge(table[name], before[name], after[name], (*within, name))
                wanted[name] = table[name].unwrap()
            elif other == old:
                wanted[name] = new
            elif other != new and new is not None:
                lost[(*within, name)] = new
        refill(table, {name: value for name, value in wanted.items() if value is not None})

    if base == theirs:
        return ours, lost
    return rewritten(theirs, lambda tree: merge(tree, tomllib.loads(base), tomllib.loads(ours), ())), lost


def leaves(table: Mapping[str, Any], within: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        yield from leaves(value, (*within, name)) if isinstance(value, dict) else [((*within, name), value)]


def table_at(tree: Any, key: Key) -> Any:
    for name in key:
        tree = tree[name if name in tree else next(each for each in tree if each.lower() == name)]
    return tree


def assign(parent: Any, at: str | int, value: Any) -> None:
    """Only the entries that differ are written, so that the others keep their spelling and their comments."""
    old, plain = parent[at], _plain(value)
    if isinstance(old, list) and isinstance(value, list):
        for index, entry in enumerate(value[: len(old)]):
            assign(old, index, entry)
        while len(old) > len(value):
            del old[len(old) - 1]
        old.extend(map(inline, value[len(old) :]))
    elif isinstance(old, InlineTable) and isinstance(value, dict) and old.keys() != value.keys():
        parent[at] = inline(value)  # it holds no comments, and removing keys from it leaves stray spaces
    elif isinstance(old, dict) and isinstance(value, dict):
        refill(old, value)
    elif _plain(old) != plain or isinstance(_plain(old), bool) != isinstance(plain, bool):
        parent[at] = inline(plain)


def refill(table: Any, values: Mapping[str, Any]) -> None:
    """In place, so that comments stay. Those at its foot belong to the next heading, and stay at the foot."""
    body, foot = table.value.body if isinstance(table, Table) else [], list[Any]()
    while body and body[-1][0] is None:
        foot.insert(0, body.pop())
    for name in [name for name in table if name not in values]:
        del table[name]
    for name, value in values.items():
        if name in table:
            assign(table, name, value)
        else:
            table[name] = inline(value)
    body.extend(foot)


def inline(value: Any) -> Any:
    """As it is written on one line."""
    if isinstance(value, Item) and not isinstance(value, Table):
        return value
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(inline, value))
        return array
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({name: inline(entry) for name, entry in _plain(value).items()})
        return table
    return tomlkit.item(value)


def _plain(value: Any) -> Any:
    return value.unwrap() if hasattr(value, "unwrap") else value

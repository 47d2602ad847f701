"""A column by its name, in any of a log's tables."""

from collections.abc import Sequence
from pathlib import Path

from kinobs.logs import names
from kinobs.logs.source import LogSource
from kinobs_codegen.errors import KinobsError, unknown

Place = tuple[LogSource, int]


def find_column(sources: Sequence[LogSource], name: str) -> list[Place]:
    """By its label, or by that after its message, group or file, as in `WHEEL_SPEEDS.front_left`."""
    places = [(source, index) for source in sources for index in range(len(source.columns))]
    for spell in (label_of, in_group, in_file):
        if found := names.matches(name, [spell(place) for place in places]):
            return _defaults([places[each] for each in found])
    aliased = [(place, alias) for place in places for alias in place[0].columns[place[1]].aliases]
    return list({aliased[each][0]: None for each in names.matches(name, [alias for _, alias in aliased])})


def _defaults(places: list[Place]) -> list[Place]:
    return [(source, index) for source, index in places if source.columns[index].is_default] or places


def label_of(place: Place) -> str:
    return place[0].columns[place[1]].label


def in_group(place: Place) -> str:
    return f"{place[0].columns[place[1]].group}.{label_of(place)}"


def in_file(place: Place) -> str:
    return f"{Path(place[0].file).stem}.{label_of(place)}"


def require_column(sources: Sequence[LogSource], name: str) -> list[Place]:
    """At most one column in each file."""
    found = find_column(sources, name)
    if not found:
        labels = [column.label for source in sources for column in source.columns if column.label]
        hint = unknown("column", name, labels).cause.removeprefix(f"unknown column '{name}'")
        hint = next((f"; {source.hint}" for source in sources if source.hint), hint)
        raise KinobsError(f"there is no column '{name}', which the model reads{hint}")
    for source, _ in found:
        if len(rivals := [place for place in found if place[0].file == source.file]) > 1:
            raise _ambiguous(name, rivals)
    return found


def _ambiguous(name: str, rivals: list[Place]) -> KinobsError:
    file, full_names = rivals[0][0].file, {in_group(place): None for place in rivals}
    if len(full_names) == len(rivals) and all(source.columns[index].group for source, index in rivals):
        return KinobsError(f"'{name}' could be {' or '.join(list(full_names)[:6])}; map one of those names", file=file)
    numbers = " and ".join(str(index + 1) for _, index in rivals)
    return KinobsError(f"columns {numbers} are each named '{name}'; rename all but one", file=file)

"""Reads XML with its line numbers. Prefixes such as `drake:` stay part of a tag, as few files declare them."""

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

MAX_BYTES = 32_000_000


class Element(ElementTree.Element):
    place = ""
    """For messages."""

    def child(self, tag: str) -> "Element":
        """An empty one if there is none, so that its attributes take their defaults."""
        if found := self.children(tag):
            return found[0]
        empty = Element(tag)
        empty.place = self.place
        return empty

    def children(self, tag: str) -> list["Element"]:
        return [each for each in self if each.tag == tag and isinstance(each, Element)]

    def required(self, key: str) -> str:
        if not (text := self.get(key)):
            raise KinobsError(f"<{self.tag}> needs '{key}'", self.place)
        return text

    def numbers(self, key: str | None, *default: float) -> Floats:
        """From an attribute, or from the element's text. There must be as many as in `default`."""
        text = (self.get(key) if key else self.text) or ""
        try:
            values = [float(word) for word in text.split()] or list(default)
        except ValueError:
            values = []
        if len(values) != len(default) or not all(map(math.isfinite, values)):
            count = "a finite number" if len(default) == 1 else f"{len(default)} finite numbers"
            raise KinobsError(
                f"<{self.tag}> needs {count}{f' as {key}' * bool(key)}, but has {text[:80]!r}", self.place
            )
        return np.array(values, dtype=float)

    def number(self, key: str | None, default: float = 0.0) -> float:
        return float(self.numbers(key, default)[0])


def read(path: Path) -> Element:
    if path.stat().st_size > MAX_BYTES:
        raise KinobsError(f"an imported file may have {MAX_BYTES:,} bytes")
    return parse(path.read_bytes())


def parse(content: bytes | str, *, is_generated: bool = False) -> Element:
    """The lines of generated text mean nothing to the user, so there a place is the nearest element with a name."""
    builder, parser, places = ElementTree.TreeBuilder(element_factory=Element), expat.ParserCreate(), [""]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = builder.start(tag, attributes)
        assert isinstance(element, Element)
        named = f"{tag} {attributes['name']!r}" if "name" in attributes else places[-1]
        element.place = named if is_generated else f"line {parser.CurrentLineNumber}"
        places.append(named)

    def end(tag: str) -> None:
        builder.end(tag)
        places.pop()

    def refuse_entity(name: str, *_: object) -> None:
        raise KinobsError(
            f"declares the XML entity {name!r}; write its text in place", f"line {parser.CurrentLineNumber}"
        )

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise KinobsError(f"is not valid XML: {error}") from None
    root = builder.close()
    assert isinstance(root, Element)
    return root

"""The HTML representation of results, which Jupyter shows."""

from collections.abc import Callable
from typing import ClassVar


class HtmlRepresentation:
    render_html: ClassVar[Callable[[object], str]]
    """Set by `kinobs/__init__.py`: the pages are built on the results, so a result cannot import its own."""

    def _repr_html_(self) -> str:
        return HtmlRepresentation.render_html(self)

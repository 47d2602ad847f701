"""The templates, and the filters that keep a user's text mere text in each language."""

import re
import textwrap
from collections.abc import Callable
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from kinobs_codegen.emit.names import comment_text


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#~$])", r"\\\1", _one_line(text))


def _a2l_string(text: str) -> str:
    """Parsers disagree on escapes, so there are none."""
    return '"' + comment_text(text).replace('"', "'")[:255] + '"'


def _index_type(indices: ArrayLike) -> str:
    """The narrowest C type that holds them all."""
    return next(f"int{bits}_t" for bits in (8, 16, 32) if np.max(indices) < 2 ** (bits - 1))


def _extents(values: ArrayLike) -> str:
    return "".join(f"[{extent}]" for extent in np.shape(values))


def _initialiser(values: ArrayLike, real: Callable[[float], str]) -> str:
    if (array := np.asarray(values)).ndim:
        return "{" + ", ".join(_initialiser(each, real) for each in array) + "}"
    return real(array.item()) if array.dtype.kind == "f" else str(array.item()).lower()


def _within_120_columns(code: str) -> str:
    """Breaks long lines of C after their commas. Directives and lines with a string are left whole."""
    return re.sub(r'(?m)^(?=.{121})( *)([^#"\n]*)$', lambda line: _wrapped(line[1], line[2]), code)


def _wrapped(indent: str, code: str) -> str:
    wrapper = textwrap.TextWrapper(120, indent, indent + "    ", break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(code.replace(" ", "\0").replace(",\0", ", ")).replace("\0", " ")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    autoescape=jinja2.select_autoescape(["xml.jinja"]),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"comment": comment_text, "line": _one_line, "markdown": _markdown_text, "a2l": _a2l_string}
_TEMPLATES.filters |= {"index_type": _index_type, "extents": _extents, "initialiser": _initialiser}


def render(template: str, prefix: str, /, **view: Any) -> str:
    """Every template knows the prefix as `m`, and in capitals as `M`."""
    text = _TEMPLATES.get_template(f"{template}.jinja").render(view, m=prefix, M=prefix.upper())
    return _within_120_columns(text) if template.endswith((".c", ".h")) else text

"""The templates, and the filters that keep a user's text mere text in each language."""

import re
from typing import Any

import jinja2

from kinobs_codegen.emit.names import comment_text


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#~$])", r"\\\1", _one_line(text))


def _a2l_string(text: str) -> str:
    """Parsers disagree on escapes, so there are none."""
    return '"' + comment_text(text).replace('"', "'")[:255] + '"'


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    autoescape=jinja2.select_autoescape(["xml.jinja"]),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"comment": comment_text, "line": _one_line, "markdown": _markdown_text, "a2l": _a2l_string}


def render(template: str, prefix: str, /, **view: Any) -> str:
    """Every template knows the prefix as `m`, and in capitals as `M`."""
    return _TEMPLATES.get_template(f"{template}.jinja").render(view, m=prefix, M=prefix.upper())

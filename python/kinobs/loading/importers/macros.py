"""Expands xacro with its own library, which is kept from running anything but arithmetic."""

import ast
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from kinobs.loading.importers.packages import is_remote, package_folder
from kinobs.logs.formats.libraries import optional
from kinobs_codegen.errors import KinobsError

# xacro hands ${...} to Python's eval. These are the ways from a value to the interpreter behind it.
_REFUSED_NODES = (ast.Lambda, ast.GeneratorExp, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)
_REFUSED_FUNCTIONS = ("type", "vars")


def expand_macros(path: Path, arguments: Mapping[str, str]) -> tuple[str, list[Path]]:
    """The XML that the file stands for, and the files that it includes."""
    xacro = optional("xacro", "xacro", path)
    symbols = xacro.create_global_symbols()
    for name in _REFUSED_FUNCTIONS:
        dict.pop(symbols["python"], name)
    with patch.multiple(
        xacro,
        _global_symbols=symbols,
        safe_eval=partial(_arithmetic, xacro.safe_eval),
        eval_extension=partial(_substitution, xacro.eval_extension, path.parent),
        abs_filename_spec=partial(_local, xacro.abs_filename_spec),
    ):
        try:
            document = xacro.process_file(str(path), mappings=dict(arguments))
        except Exception as error:  # xacro lets through whatever an expression or the XML parser raises
            cause = " ".join(str(error).split())[:400]
            hint = "; give it with: kinobs new --arg NAME=VALUE" * cause.startswith("Undefined substitution argument")
            inner = Path(xacro.filestack[-1]) if xacro.filestack else path
            raise KinobsError(f"xacro cannot expand it: {cause}{hint}", "" if inner == path else str(inner)) from None
    return document.toxml(), [Path(name).resolve() for name in xacro.all_includes]


def _arithmetic(evaluate: Any, text: str, *scopes: Any) -> Any:
    for node in ast.walk(ast.parse(text.strip(), mode="eval")):
        if isinstance(node, _REFUSED_NODES) or (isinstance(node, ast.Attribute) and node.attr.startswith("_")):
            raise KinobsError("an expression may compute values, but not define functions or use private attributes")
    return evaluate(text, *scopes)


def _substitution(substitute: Any, near: Path, text: str) -> str:
    command, *words = text[2:-1].split() or [""]
    if command == "eval":
        raise KinobsError("$(eval ...) would run Python; write it as ${...}")
    if command != "find" or len(words) != 1:
        return str(substitute(text))
    if folder := package_folder(words[0], near):
        return folder.as_posix()
    raise KinobsError(f"the package {words[0]!r} is not above or beside this file, nor in ROS_PACKAGE_PATH")


def _local(absolute: Any, name: str) -> str:
    if is_remote(name):
        raise KinobsError(f"{name!r} is not on this computer, and nothing is fetched")
    return str(absolute(name))

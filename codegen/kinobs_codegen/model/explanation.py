"""Puts pydantic's complaints in a user's words."""

from typing import Any

from pydantic import ValidationError

from kinobs_codegen.errors import KinobsError, unknown

_CAUSES = {
    "missing": "this is needed, but missing",
    "union_tag_not_found": "the key 'type' is missing",
    "tuple_type": "needs a list in [ ]",
    "dict_type": "needs a table",
    "model_type": "needs a table",
    "model_attributes_type": "needs a table",
    "string_type": "needs text in quotes",
    "bool_type": "needs true or false",
    "bool_parsing": "needs true or false",
}
_TYPED_TABLES = ("joints", "forces", "sensors")


def explain(error: ValidationError, file: str = "", within: str = "") -> KinobsError:
    """The first problem. `within` is the place of the table that was validated."""
    problem: Any = error.errors()[0]
    path = [str(key) for key in problem["loc"] if not str(key).startswith(("<", "["))]
    if not within and len(path) > 2 and path[0] in _TYPED_TABLES:
        del path[2]  # pydantic names the type that it tried
    cause = _cause(problem)
    if problem["type"] == "missing" and path[-1].isdigit():
        path, cause = path[:-1], "has too few items"
    elif path == ["format"]:
        cause = "this version of kinobs reads format 1; the file may need a newer kinobs"
    elif path == ["gravity"] and problem["type"] == "missing":
        cause += "; write it above the first [heading], as in gravity = [0, -9.81]"
    return KinobsError(cause, ".".join([within, *path]).strip("."), file)


def _cause(problem: Any) -> str:
    context = problem.get("ctx", {})
    match problem["type"]:
        case "union_tag_invalid":
            return unknown("type", context["tag"], _words(context["expected_tags"])).cause
        case "literal_error":
            return unknown("choice", str(problem["input"]), _words(context["expected"])).cause
        case "too_long":
            return f"has {context['actual_length']} items, but may have only {context['max_length']}"
        case "dict_type" if isinstance(problem["input"], list):
            return "needs a table of named entries, and not a list or [[double brackets]]"
    return _CAUSES.get(problem["type"], problem["msg"].removeprefix("Value error, "))


def _words(listed: str) -> list[str]:
    return listed.replace("'", "").replace(" or ", ", ").split(", ")

"""Imports run one way, wherever in a file they stand."""

import ast
from functools import cache

from support import ROOT


def statements(node):
    """All that runs: what is only there for the type checker is left out."""
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield child
            yield from statements(child)


@cache
def imports():
    """Pairs of an importing module and an imported one, within the two packages."""
    files = {
        ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__"): path
        for folder in (ROOT / "python", ROOT / "codegen")
        for path in folder.rglob("*.py")
    }
    pairs = set()
    for module, path in files.items():
        for node in statements(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                pairs |= {(module, alias.name) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                wholes = (f"{node.module}.{alias.name}" for alias in node.names)
                pairs |= {(module, whole if whole in files else node.module) for whole in wholes}
    return {(user, used) for user, used in pairs if used in files}


def used_by(package):
    return {used for user, used in imports() if f"{user}.".startswith(f"{package}.")}


def test_the_reference_takes_nothing_from_the_generator_s_derivation():
    derivation = ("kinobs_codegen.mechanics", "kinobs_codegen.filters", "kinobs_codegen.emit")
    assert used_by("kinobs.reference")
    assert not [name for name in used_by("kinobs.reference") if name.startswith(derivation)]

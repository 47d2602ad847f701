"""A mesh that is shown on a body."""

from typing import Any, Literal

from kinobs.assemblies.base import Assembly, Parts, Site
from kinobs_codegen.model.base import Value, Vector


class Mesh(Assembly):
    """It adds nothing to the physics, so a model still builds where the file is missing."""

    type: Literal["mesh"] = "mesh"
    body: str
    file: str
    """Relative to the model file."""
    at: Vector = (0.0, 0.0, 0.0)
    axes: tuple[Vector, Vector] = ("x", "y")
    """Where the file's origin and its x and y axes lie as drawn."""
    scale: tuple[Value, Value, Value] = (1.0, 1.0, 1.0)
    """Along the file's own axes."""
    frame: Any = None

    def parts(self, site: Site) -> Parts:
        site.scope.vector(self.at, "m", place="at")
        for axis in self.axes:
            site.scope.axis(axis, place="axes")
        return {}

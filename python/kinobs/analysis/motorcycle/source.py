"""A model file's motorcycle, which a ride, the rig and the geometry each assemble in their own way."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinobs.assemblies.base import Assembly, Parts
from kinobs.assemblies.expansion import validated
from kinobs.assemblies.vehicles.motorcycle.motorcycle import Motorcycle
from kinobs.loading.catalog import model_path
from kinobs.loading.modelfile import assemble, read_tables
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.model import Model

MachineSource = str | Path | Mapping[str, Any]
"""A model file, the name of an example, or a file's tables."""
_STRUCTURAL = ("parameters", "points", "tables", "bodies", "joints", "forces", "variables", "states", "inputs")


@dataclass(frozen=True)
class MotorcycleFile:
    tables: dict[str, Any]
    file: str
    folder: Path
    model: Model
    """As the file has it."""
    assemblies: dict[str, Assembly]
    name: str
    machine: Motorcycle

    def rebuilt(self, assemblies: Mapping[str, Assembly], **sections: Parts) -> Model:
        """The file's own parts around other assemblies. Its sensors, outputs and settings are left to `sections`."""
        kept = {key: value for key, value in self.tables.items() if key in _STRUCTURAL}
        return assemble(kept | sections | {"assemblies": dict(assemblies)}, self.file, self.folder)


def open_source(model: MachineSource) -> MotorcycleFile:
    if isinstance(model, Mapping):
        tables, file, folder = dict(model), "", Path()
    else:
        tables, file, folder = read_tables(model), str(model), model_path(model).parent
    tables = {key.lower(): value for key, value in tables.items()}
    whole = assemble(tables, file, folder)
    with located("assemblies", file):
        assemblies = validated(tables.get("assemblies", {}))
        machines = {name: each for name, each in assemblies.items() if isinstance(each, Motorcycle)}
        if not machines:
            raise KinobsError('this needs a model with an assembly of type "motorcycle"')
    return MotorcycleFile(tables, file, folder, whole, assemblies, *next(iter(machines.items())))

"""The model file that is being edited: its tables, and the vehicle in them."""

from contextlib import AbstractContextManager, chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from kinobs.assemblies.base import Assembly, merged
from kinobs.assemblies.expansion import validated
from kinobs.assemblies.vehicles.car.car import Car
from kinobs.assemblies.vehicles.motorcycle.motorcycle import Motorcycle
from kinobs.loading.modelfile import assemble
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import DEFAULTS, Options


class Vehicle(NamedTuple):
    name: str
    assembly: Car | Motorcycle


@dataclass(frozen=True)
class Draft:
    """Plain data, so that it can go to another process."""

    tables: dict[str, Any]
    file: str
    folder: Path
    options: Options = DEFAULTS

    def model(self) -> Model:
        return with_options(assemble(self.tables, self.file, self.folder), self.options)

    def with_values(self, model: Model) -> Model:
        """For a model made from a part of the file, to which the observer's options do not apply."""
        return with_options(model, Options(values=self.options.values))

    def but(self, **sections: Any) -> "Draft":
        return replace(self, tables=merged(self.tables, sections))

    def assemblies(self) -> dict[str, Assembly]:
        return validated(self.tables.get("assemblies", {}))

    def vehicle(self) -> Vehicle | None:
        found = (Vehicle(name, each) for name, each in self.assemblies().items() if isinstance(each, Car | Motorcycle))
        return next(found, None)

    def in_its_folder(self) -> AbstractContextManager[None]:
        """For functions that take bare tables, and seek their files in the working folder."""
        return chdir(self.folder)

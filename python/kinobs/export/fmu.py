"""An observer or a plant as an FMI 2.0 co-simulation FMU."""

import uuid
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kinobs.export.fmu_binaries import binaries, compilers_for, host_platform
from kinobs.export.fmu_variables import variables_of
from kinobs.host.generation import generate_code, generate_plant
from kinobs.loading.modelfile import ModelSource, load
from kinobs.support.files import FilePath, replacing
from kinobs_codegen.emit.amalgamation import Amalgamation
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.emit.sources import spelling
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle
from kinobs_codegen.options import DEFAULTS, Options


class Written(NamedTuple):
    path: Path
    platforms: tuple[str, ...]
    """Those of its binaries, such as "win64". With no compiler it has the sources alone."""

    @property
    def platform(self) -> str | None:
        """This computer's, if it is among them."""
        return host_platform() if host_platform() in self.platforms else None


def write_fmu(
    model: ModelSource,
    out: FilePath,
    options: Options = DEFAULTS,
    *,
    plant: bool = False,
    keep: Iterable[object] = (),
    platforms: Iterable[str] | None = None,
) -> Written:
    """`out` is a file that ends in .fmu, or else a folder. `keep` lists files that it must not be.

    `platforms` names the binaries to build. By default they are those for Windows, Linux and macOS, as far as the
    installed compilers allow.
    """
    loaded, path, compilers = load(model), Path(out), compilers_for(platforms)
    bundle = (generate_plant if plant else generate_code)(loaded, options)
    texts = _texts(bundle, loaded.description, plant)
    members = texts | binaries(bundle.interface.prefix, texts, compilers)
    if path.suffix != ".fmu":
        if path.is_file():
            raise KinobsError("is a file; give the name of a folder, or one that ends in .fmu", file=str(path))
        path.mkdir(parents=True, exist_ok=True)
        path /= f"{bundle.interface.prefix}.fmu"
    with replacing(path, [model, *keep]) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date, so that the same model gives the same file
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return Written(path, tuple(compilers))


def _texts(bundle: Bundle, description: str, is_plant: bool) -> dict[str, bytes]:
    interface, m = bundle.interface, bundle.interface.prefix
    view = {
        "interface": interface,
        "description": description,
        "is_plant": is_plant,
        "guid": f"{{{uuid.UUID(interface.model_hash[:32])}}}",
        "variables": variables_of(interface, is_plant),
        **spelling(interface),
    }
    sources = {name: text for name, text in bundle.files.items() if name.endswith(".h") or name == f"{m}.c"}
    sources[f"{m}_fmu.c"] = Amalgamation({}, {}).expand(render("fmu.c", m, **view))
    texts = {f"sources/{name}": text.encode() for name, text in sources.items()}
    return {"modelDescription.xml": render("modelDescription.xml", m, **view).encode(), **texts}

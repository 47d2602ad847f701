"""An observer or a plant as an FMI 2.0 co-simulation FMU."""

import platform
import sys
import tempfile
import uuid
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kinobs.export.fmu_variables import variables_of
from kinobs.host.generation import generate_code, generate_plant
from kinobs.loading.modelfile import ModelSource, load
from kinobs.support.files import FilePath, replacing
from kinobs.support.tools import LIBRARY_FLAGS, find_host_compiler, run_tool
from kinobs_codegen.emit.amalgamation import Amalgamation
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.emit.sources import spelling
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle
from kinobs_codegen.options import DEFAULTS, Options

_PLATFORMS = {"Linux": ("linux", ".so"), "Darwin": ("darwin", ".dylib"), "Windows": ("win", ".dll")}


class Written(NamedTuple):
    path: Path
    platform: str | None
    """Of its binary, such as "linux64". None where there was no compiler, and it has the sources alone."""


def write_fmu(
    model: ModelSource, out: FilePath, options: Options = DEFAULTS, *, plant: bool = False, keep: Iterable[object] = ()
) -> Written:
    """`out` is a file that ends in .fmu, or else a folder. `keep` lists files that it must not be."""
    loaded, path = load(model), Path(out)
    bundle = (generate_plant if plant else generate_code)(loaded, options)
    texts = _texts(bundle, loaded.description, plant)
    binaries = _binary(bundle.interface.prefix, texts)
    if path.suffix != ".fmu":
        if path.is_file():
            raise KinobsError("is a file; give the name of a folder, or one that ends in .fmu", file=str(path))
        path.mkdir(parents=True, exist_ok=True)
        path /= f"{bundle.interface.prefix}.fmu"
    with replacing(path, [model, *keep]) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in (texts | binaries).items():
            entry = zipfile.ZipInfo(name)  # with a fixed date, so that the same model gives the same file
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return Written(path, next((name.split("/")[1] for name in binaries), None))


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


def _binary(prefix: str, texts: dict[str, bytes]) -> dict[str, bytes]:
    try:
        system, suffix = _PLATFORMS[platform.system()]
        # It must also run on other computers than this one.
        compiler = [word for word in find_host_compiler() if word != "-march=native"]
    except (KeyError, KinobsError):
        return {}
    with tempfile.TemporaryDirectory(prefix="kinobs-") as name:
        folder = Path(name)
        for member, text in texts.items():
            (folder / Path(member).name).write_bytes(text)
        library, sources = folder / f"{prefix}{suffix}", sorted(folder.glob("*.c"))
        run_tool([*compiler, *LIBRARY_FLAGS, "-DKO_OWN_FMI_TYPES", *sources, "-lm", "-o", library])
        return {f"binaries/{system}{64 if sys.maxsize > 2**32 else 32}/{library.name}": library.read_bytes()}

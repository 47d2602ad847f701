"""From a model to a running observer, by way of the cache."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from kinobs.host.cache import BINDING, entry, fingerprints
from kinobs.host.mapping import mapping_library
from kinobs.host.observer import Observer
from kinobs.loading.catalog import model_path
from kinobs.loading.remarks import tell, told_of
from kinobs.support.cache import LIBRARY_SUFFIX, compile_into, read_intact, seal
from kinobs.support.files import replacing
from kinobs_codegen.interface import Bundle, Interface
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.loading.modelfile import ModelSource
    from kinobs_codegen.model.model import Model

Notes = TypeVar("Notes")


def build(model: "ModelSource", options: Options = DEFAULTS) -> Observer:
    """A new observer. Once a model file has been built with these options, that needs neither CasADi nor a compiler."""
    return build_with(_plain, BINDING, model, options)[0]


def _plain(model: "Model", options: Options) -> tuple[Bundle, None]:
    from kinobs.host.generation import generate_code

    return generate_code(model, options), None


def build_with(
    make: Callable[["Model", Options], tuple[Bundle, Notes]], binding: Path, model: "ModelSource", options: Options
) -> tuple[Observer, Notes]:
    """`make` gives the bundle for this binding, and notes that JSON can hold. It runs only if they are not cached."""
    index = None
    if isinstance(model, str | os.PathLike):
        path = model_path(model)
        index = entry([str(path.resolve()), path.read_bytes(), repr(options), binding.read_bytes()], ".json")
        if content := read_intact(index):
            record = json.loads(content)
            interface, library = Interface.from_json(record["interface"]), index.with_name(record["library"])
            libraries = [library, mapping_library(interface.mapping)] if interface.mapping else [library]
            if all(map(read_intact, libraries)) and fingerprints(record["data_files"]) == record["data_files"]:
                tell(record["remarks"])
                return Observer(interface, library), record["notes"]
    from kinobs.loading.modelfile import load

    loaded = load(model)
    data_files = fingerprints(loaded.data_files)
    bundle, notes = make(loaded, options)
    observer = load_bundle(bundle, binding)
    if index:
        record = {"library": observer.library.name, "interface": observer.interface.to_json(), "data_files": data_files}
        content = json.dumps(record | {"notes": notes, "remarks": told_of([path, *loaded.data_files])}).encode()
        seal(index, content)
        with replacing(index) as file:
            file.write(content)
    return observer, notes


def load_bundle(bundle: Bundle, binding: Path = BINDING) -> Observer:
    return Observer(ready_for_logs(bundle).interface, compiled_library(bundle, binding))


def compiled_library(bundle: Bundle, binding: Path) -> Path:
    library: Path = entry([*bundle.files.values(), binding.read_bytes()], LIBRARY_SUFFIX)
    _compile_once(bundle, binding, library)
    return library


def ready_for_logs(bundle: Bundle) -> Bundle:
    """Compiles its channel mapping, if it has one: logs pass through that on this computer."""
    if bundle.interface.mapping:
        _compile_once(bundle, BINDING.with_name("mapping.c"), mapping_library(bundle.interface.mapping))
    return bundle


def _compile_once(bundle: Bundle, binding: Path, library: Path) -> None:
    if not read_intact(library):
        compile_into(library, bundle.files, binding, f"-DKO_MODEL={bundle.interface.prefix}")

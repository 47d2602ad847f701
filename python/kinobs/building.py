"""From a model to a running observer, by way of the cache."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from kinobs.cache import BINDING, entry, fingerprints
from kinobs.catalog import model_path
from kinobs.files import replacing
from kinobs.logs.mapping import mapping_library
from kinobs.observer import Observer
from kinobs_codegen.interface import Bundle, Interface
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.modelfile import ModelSource


def build(model: "ModelSource", options: Options = DEFAULTS) -> Observer:
    """A new observer. Once a model file has been built with these options, that needs neither CasADi nor a compiler."""
    index = None
    if isinstance(model, str | os.PathLike):
        path = model_path(model)
        index = entry([str(path.resolve()), path.read_bytes(), repr(options)], ".json")
        if index.exists():
            record = json.loads(index.read_bytes())
            library = index.with_name(record["library"])
            if library.exists() and fingerprints(record["data_files"]) == record["data_files"]:
                return Observer(Interface.from_json(record["interface"]), library)
    from kinobs.generation import generate_code
    from kinobs.modelfile import load

    loaded = load(model)
    data_files = fingerprints(loaded.data_files)
    observer = load_bundle(generate_code(loaded, options))
    if index:
        record = {"library": observer.library.name, "interface": observer.interface.to_json(), "data_files": data_files}
        with replacing(index) as file:
            file.write(json.dumps(record).encode())
    return observer


def load_bundle(bundle: Bundle, binding: Path = BINDING) -> Observer:
    library: Path = entry([*bundle.files.values(), binding.read_bytes()], ".dll" if os.name == "nt" else ".so")
    _compile_once(bundle, binding, library)
    return Observer(ready_for_logs(bundle).interface, library)


def ready_for_logs(bundle: Bundle) -> Bundle:
    """Compiles its channel mapping, if it has one: logs pass through that on this computer."""
    if bundle.interface.mapping:
        _compile_once(bundle, BINDING.with_name("mapping.c"), mapping_library(bundle.interface.mapping))
    return bundle


def _compile_once(bundle: Bundle, binding: Path, library: Path) -> None:
    if not library.exists():
        from kinobs.compiler import compile_library

        compile_library(bundle, binding, library)

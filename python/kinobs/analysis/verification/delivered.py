"""A bundle as it lies in a folder, with whatever has been done to it since `generate` wrote it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from cffi import FFI

from kinobs.analysis.verification.checks import Check
from kinobs.host.cache import BINDING
from kinobs.support import structs
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle, Interface

DELIVERED = BINDING.with_name("delivered.c")
CHOICES = ("version", "prefix", "filter", "integrator", "formulation", "precision", "step", "covariance_steps")
SIGNALS = ("inputs", "sensors", "estimates", "states", "parameters")


def read_bundle(folder: Path, expected: Interface) -> Bundle:
    """The folder's C, with the interface that the model gives."""
    manifest = folder / "manifest.json"
    try:
        found = Interface.from_json(manifest.read_text(encoding="utf-8"))
        files = {path.name: path.read_text("utf-8", "replace") for path in sorted(folder.glob("*.[ch]"))}
    except OSError as error:
        cause = f"cannot be read ({error.strerror}); give a folder that `kinobs generate` wrote"
        raise KinobsError(cause, file=str(error.filename)) from error
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise KinobsError("is not the manifest of a bundle", file=str(manifest)) from error
    theirs, ours = _traits(found), _traits(expected)
    for key in (key for key in ours if theirs[key] != ours[key]):
        advice = "use the kinobs, the model and the options that generated it"
        raise KinobsError(f"is {theirs[key]}, but {ours[key]} was expected; {advice}", key, str(manifest))
    return Bundle(replace(expected, model_hash=found.model_hash), files)


def defaults_check(interface: Interface, library: Path) -> Check:
    """Of the default parameters that are written in the C. `library` was compiled with DELIVERED."""
    ffi = FFI()
    ffi.cdef("void kb_struct_sizes(size_t *); void kb_default_parameters(void *);")
    c, sizes = ffi.dlopen(str(library)), ffi.new("size_t[3]")
    stated = np.array([signal.value for signal in interface.parameters], structs.real_type(interface))
    c.kb_struct_sizes(sizes)
    if list(sizes) != [
        structs.input_record(interface).itemsize,
        structs.output_record(interface).itemsize,
        stated.nbytes,
    ]:
        raise KinobsError(f"the structs of the inputs, outputs or parameters in {interface.prefix}.h have been changed")
    found = np.empty_like(stated)
    c.kb_default_parameters(ffi.from_buffer(found))
    differing = [interface.parameters[index].name for index in np.flatnonzero(found != stated)]
    name = "default parameters that differ from the model's" + (f": {', '.join(differing)}" if differing else "")
    return Check("bundle", name, float(len(differing)), 0)


def _traits(interface: Interface) -> dict[str, object]:
    names = {key: [signal.name for signal in getattr(interface, key)] for key in SIGNALS}
    return {key: getattr(interface, key) for key in CHOICES} | names

"""From a model to its bundle of C. No compiler is needed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kinobs.loading.modelfile import ModelSource, load
from kinobs_codegen.emit.bundle import bundle
from kinobs_codegen.emit.saved_blocks import Layout
from kinobs_codegen.errors import located
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.interface import Attitude, Bundle
from kinobs_codegen.mapping.attachment import with_mapping
from kinobs_codegen.options import DEFAULTS, Options


def generate_code(model: ModelSource, options: Options = DEFAULTS) -> Bundle:
    """The observer alone, which is quicker than `kinobs.generate` with its guide and self-test."""
    model = load(model)
    with located(file=model.file):
        designed = design(model, options)
        return with_mapping(observer_bundle(designed), designed.system, options.mapping)


def observer_bundle(designed: Design, earlier: Sequence[Layout] = ()) -> Bundle:
    """The C, with an interface that also says which estimates make up an attitude.

    `earlier` has the layouts of other bundles' saved blocks, which this observer also takes.
    """
    code = bundle(designed, earlier)
    interface = replace(code.interface, attitudes=tuple(_attitudes(designed)))
    return Bundle(interface, code.files | {"manifest.json": interface.to_json()})


def _attitudes(designed: Design) -> Iterator[Attitude]:
    headings = designed.reduced.parametrisation.freedoms.headings
    for joint in designed.system.mechanism.joints.values():
        turns = [coordinate for coordinate in joint.coordinates if coordinate.kind != "translation"]
        if len(turns) != 3:
            continue
        (first, middle, last), names = turns, tuple(coordinate.name for coordinate in turns)
        if first.kind == "attitude":
            yield Attitude(names)
        else:
            mirror = 2 * middle.drawn + (0.0 if first.axis @ last.axis else math.pi)
            yield Attitude(names, mirror, tuple(f"{name}_speed" for name in headings.get(first.name, ())))


def generate_plant(model: ModelSource, options: Options = DEFAULTS) -> Bundle:
    """The motion and sensors of the model's `[simulation]`, with no filter, for hardware-in-the-loop."""
    from kinobs_codegen.emit.plant import plant_bundle

    model = load(model)
    with located(file=model.file):
        return plant_bundle(model, options)

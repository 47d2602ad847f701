"""From a model to its bundle of C. No compiler is needed."""

from kinobs.modelfile import ModelSource, load
from kinobs_codegen.emit.bundle import bundle
from kinobs_codegen.errors import located
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.interface import Bundle
from kinobs_codegen.mapping.attachment import with_mapping
from kinobs_codegen.options import DEFAULTS, Options


def generate_code(model: ModelSource, options: Options = DEFAULTS) -> Bundle:
    """The observer alone, which is quicker than `kinobs.generate` with its guide and self-test."""
    model = load(model)
    with located(file=model.file):
        designed = design(model, options)
        return with_mapping(bundle(designed), designed.system, options.mapping)


def generate_plant(model: ModelSource, options: Options = DEFAULTS) -> Bundle:
    """The motion and sensors of the model's `[simulation]`, with no filter, for hardware-in-the-loop."""
    from kinobs_codegen.emit.plant import plant_bundle

    model = load(model)
    with located(file=model.file):
        return plant_bundle(model, options)

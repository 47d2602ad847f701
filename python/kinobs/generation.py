"""From a model to its bundle of C. No compiler is needed."""

from kinobs.modelfile import ModelSource, load
from kinobs_codegen.emit.bundle import bundle
from kinobs_codegen.errors import located
from kinobs_codegen.filters.design import design
from kinobs_codegen.interface import Bundle
from kinobs_codegen.mapping.attachment import with_mapping
from kinobs_codegen.options import DEFAULTS, Options


def generate(model: ModelSource, options: Options = DEFAULTS, *, self_test: bool = True) -> Bundle:
    """The observer with all that an integrator needs: its guide, its A2L file and its self-test."""
    from kinobs.delivery.a2l import a2l_text
    from kinobs.delivery.guide import guide_text
    from kinobs.delivery.self_test import self_test_files

    model = load(model)
    with located(file=model.file):
        designed = design(model, options)
        code = bundle(designed)
        files = code.files | (self_test_files(designed, code) if self_test else {})
        files["GUIDE.md"] = guide_text(designed, code, self_test)
        files[f"{code.interface.prefix}.a2l"] = a2l_text(code.interface)
        return with_mapping(Bundle(code.interface, files), designed.system, options.mapping)


def generate_code(model: ModelSource, options: Options = DEFAULTS) -> Bundle:
    """The same observer with nothing beside it, which is quicker."""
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

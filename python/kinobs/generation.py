"""From a model to its bundle of C. No compiler is needed."""

from kinobs.modelfile import ModelSource, load
from kinobs_codegen.emit.bundle import bundle
from kinobs_codegen.errors import located
from kinobs_codegen.filters.design import design
from kinobs_codegen.interface import Bundle
from kinobs_codegen.options import DEFAULTS, Options


def generate(model: ModelSource, options: Options = DEFAULTS) -> Bundle:
    model = load(model)
    with located(file=model.file):
        return bundle(design(model, options))

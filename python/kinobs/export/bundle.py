"""The bundle that a user is given. No compiler is needed."""

from kinobs.export.a2l import a2l_text
from kinobs.export.guide import guide_text
from kinobs.export.self_test import self_test_files
from kinobs.host.generation import observer_bundle
from kinobs.loading.modelfile import ModelSource, load
from kinobs_codegen.errors import located
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.interface import Bundle
from kinobs_codegen.mapping.attachment import with_mapping
from kinobs_codegen.options import DEFAULTS, Options


def generate(model: ModelSource, options: Options = DEFAULTS, *, self_test: bool = True) -> Bundle:
    """The observer with all that an integrator needs: its guide, its A2L file and its self-test."""
    model = load(model)
    with located(file=model.file):
        designed = design(model, options)
        code = observer_bundle(designed)
        files = code.files | (self_test_files(designed, code) if self_test else {})
        files["GUIDE.md"] = guide_text(designed, code, self_test)
        files[f"{code.interface.prefix}.a2l"] = a2l_text(code.interface)
        return with_mapping(Bundle(code.interface, files), designed.system, options.mapping)

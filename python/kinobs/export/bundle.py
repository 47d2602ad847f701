"""The bundle that a user is given. No compiler is needed."""

import warnings
from collections.abc import Iterable

from kinobs.export import migration
from kinobs.export.a2l import a2l_text
from kinobs.export.guide import guide_text
from kinobs.export.self_test import self_test_files
from kinobs.host.generation import observer_bundle
from kinobs.loading.modelfile import ModelSource, load
from kinobs.support.files import FilePath
from kinobs_codegen.errors import located
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.interface import Bundle
from kinobs_codegen.mapping.attachment import with_mapping
from kinobs_codegen.options import DEFAULTS, Options


def generate(
    model: ModelSource, options: Options = DEFAULTS, *, self_test: bool = True, previous: Iterable[FilePath] = ()
) -> Bundle:
    """The observer with all that an integrator needs: its guide, its A2L file and its self-test.

    It also takes the blocks that the bundles in `previous` saved. Give a list of their folders or their manifests.
    """
    found, losses = generate_update(model, options, self_test, previous)
    for loss in losses:
        warnings.warn(loss, stacklevel=2)
    return found


def generate_update(
    model: ModelSource, options: Options, self_test: bool, previous: Iterable[FilePath], out: FilePath | None = None
) -> tuple[Bundle, list[str]]:
    """The bundle that is to be written to `out`, and a warning for each earlier one whose blocks it takes in part."""
    model = load(model)
    with located(file=model.file):
        designed = design(model, options)
        earlier, losses = migration.earlier_layouts(designed, previous, out)
        code = observer_bundle(designed, earlier)
        files = code.files | (self_test_files(designed, code) if self_test else {})
        files["GUIDE.md"] = guide_text(designed, code, self_test, bool(earlier))
        files[f"{code.interface.prefix}.a2l"] = a2l_text(code.interface)
        files[migration.RECORD] = migration.record_text(designed, earlier)
        return with_mapping(Bundle(code.interface, files), designed.system, options.mapping), losses

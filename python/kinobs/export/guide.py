"""The integration guide, written for one observer."""

from kinobs.export import vectors
from kinobs.export.a2l import parameter_meanings
from kinobs.export.sizes import struct_sizes
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.filters import timeouts
from kinobs_codegen.filters.design import Design
from kinobs_codegen.interface import STATUS_MEANINGS, Bundle


def guide_text(design: Design, bundle: Bundle, has_self_test: bool, takes_earlier_blocks: bool) -> str:
    interface, m = bundle.interface, bundle.interface.prefix
    return render(
        "guide.md",
        m,
        design=design,
        interface=interface,
        statuses=STATUS_MEANINGS,
        meanings=parameter_meanings(interface),
        learned=[each.name for each in design.learned if each.is_saved],
        settle_steps=design.steps_in(timeouts.SETTLE),
        sizes=struct_sizes(bundle.files[f"{m}.h"], m),
        has_self_test=has_self_test,
        earlier=takes_earlier_blocks,
        vectors=vectors,
    )

"""What commands share to write their `--report`."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from kinobs_codegen.options import Options


def report_file(report: Path | None, keep: Iterable[object]) -> AbstractContextManager[BinaryIO | None]:
    """Opened before the work, so that a name that will not do is refused at once."""
    from kinobs.files import replacing

    return replacing(report, keep) if report else nullcontext()


def facts(model: str, options: Options, **more: object) -> dict[str, str]:
    """What a page was made from."""
    changed = ", ".join(f"{name} = {value}" for name, value in options.values.items())
    given = {"model": model, "changed_values": changed, "step": options.step, **more}
    return {name.replace("_", " ").capitalize(): str(fact) for name, fact in given.items() if fact not in (None, "")}


def logged_units(model: str, options: Options) -> dict[str, str]:
    """Of a model's sensors and inputs by column, and of its freedoms and outputs by name."""
    from kinobs.modelfile import load
    from kinobs_codegen.mechanics.choice import choose_freedoms
    from kinobs_codegen.model.variants import plant, with_options
    from kinobs_codegen.physics.system import resolve

    system = resolve(plant(with_options(load(model), options)))
    units = {name: system.mechanism.coordinates[name].unit for name in choose_freedoms(system).positions}
    units |= {name: output.unit for name, output in system.model.outputs.items()}
    units |= {each.column: each.unit for each in system.channels}
    return units | {each.column: each.unit for each in system.inputs.values()}

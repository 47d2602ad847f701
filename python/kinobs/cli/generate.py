import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinobs.cli.output import print_json, say, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, split_names, with_options
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.options import Options

if TYPE_CHECKING:
    from kinobs_codegen.model.model import Model


@with_options
def command(
    model: ModelArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the bundle; for an FMU, also FILE.fmu.")],
    options: Options,
    inputs: list[object],
    fmu: Annotated[bool, typer.Option("--fmu", help="Write an FMI 2.0 co-simulation FMU.")] = False,
    platform: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The FMU's binaries, such as win64 or aarch64-linux.")
    ] = None,
    plant: Annotated[bool, typer.Option("--plant", help="The motion and sensors alone, with no filter.")] = False,
    self_test: Annotated[bool, typer.Option(help="Record a self-test for the observer's bundle.")] = True,
    previous: Annotated[
        list[Path] | None,
        typer.Option(metavar="MANIFEST", help="An earlier bundle, whose saved blocks the observer is to take."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files in DIR even if they were edited.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the observer as C, or as an FMU. Only an FMU's binaries need a compiler."""
    fmu = fmu or out.suffix == ".fmu"
    if previous and (fmu or plant):
        raise KinobsError("only an observer's C bundle restores saved blocks", "--previous")
    if platform and not fmu:
        raise KinobsError("only an FMU has binaries; add --fmu", "--platform")
    if fmu:
        _write_fmu(model, out, options, plant, split_names(platform) if platform else None, inputs, as_json)
        return
    with showing_progress("Generating"):
        from kinobs.export.bundle import generate_update
        from kinobs.host.generation import generate_plant
        from kinobs.support.files import write_bundle

        loaded, warnings = _loaded(model, options)
        if plant:
            bundle = generate_plant(loaded, options)
        else:
            bundle, losses = generate_update(loaded, options, self_test, previous or (), out)
            warnings += losses
        paths = write_bundle(bundle, out, force=force)
    _warn(warnings)
    if as_json:
        print_json({"files": [str(path) for path in paths], "warnings": warnings, **asdict(bundle.interface)})
    else:
        first = f"{bundle.interface.prefix}.h and main.c" if plant else "GUIDE.md"
        say(f"Wrote {len(paths)} files to {out}. Start with {first}.")


def _write_fmu(
    model: str,
    out: Path,
    options: Options,
    plant: bool,
    platforms: tuple[str, ...] | None,
    keep: list[object],
    as_json: bool,
) -> None:
    with showing_progress("Generating"):
        from kinobs.export.fmu import write_fmu
        from kinobs.support.tools import ZIG_ADVICE

        loaded, warnings = _loaded(model, options)
        written = write_fmu(loaded, out, options, plant=plant, keep=[model, *keep], platforms=platforms)
    _warn(warnings)
    if as_json:
        binaries = {"binary": written.platform, "binaries": written.platforms}
        print_json({"files": [str(written.path)], **binaries, "warnings": warnings})
        return
    holds = f"binaries for {', '.join(written.platforms)}" if written.platforms else "no binary"
    say(f"Wrote {written.path}, with the sources and {holds}.")
    if platforms is None and len(written.platforms) < 2:
        say(f"For binaries that run on Windows, Linux and macOS, {ZIG_ADVICE}")


def _loaded(model: str, options: Options) -> tuple["Model", list[str]]:
    """The model, and the warnings about it."""
    from kinobs.loading.modelfile import load
    from kinobs_codegen.model import variants
    from kinobs_codegen.physics.inertias import impossible_inertias
    from kinobs_codegen.physics.resolution import resolve

    loaded = load(model)
    with located(file=loaded.file):
        return loaded, list(impossible_inertias(resolve(variants.with_options(loaded, options))))


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)

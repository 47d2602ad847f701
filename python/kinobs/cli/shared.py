"""Arguments and options that mean the same in every command."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from kinobs.cli.log_options import gather_logs, log_options
from kinobs.report.provenance import described, stating
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import DEFAULTS, Filter, Formulation, Integrator, Options, Precision

_NOT_BEHIND_A_VERDICT = ("inputs", "report", "as_json")

ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or the name of a bundled example.")]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="Seed of the simulated noise.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Report = Annotated[Path | None, typer.Option("--report", metavar="FILE.html", help="Also write a page of results.")]


TargetName = Annotated[
    str,
    typer.Option(
        "--target",
        metavar="NAME",
        help="host, cortex-m4f, cortex-m7, cortex-m33, cortex-r5f, powerpc, rv32imafc, stm32f405, or a folder.",
    ),
]
Port = Annotated[
    str | None, typer.Option("--port", metavar="DEVICE", help="A board's serial port, in place of the emulator.")
]


def _choice(kind: Any, text: str) -> Any:
    return typer.Option(metavar="NAME", help=f"{text}: {', '.join(get_args(kind))}.")


def _options(
    filter: Annotated[str | None, _choice(Filter, "Kalman filter")] = None,
    integrator: Annotated[str | None, _choice(Integrator, "Integrator")] = None,
    precision: Annotated[str, _choice(Precision, "Floating-point precision")] = DEFAULTS.precision,
    formulation: Annotated[str | None, _choice(Formulation, "Form of the dynamics")] = None,
    step: Annotated[str | None, typer.Option(metavar="TIME", help='Time step, in seconds or as "2 ms".')] = None,
    covariance_step: Annotated[
        str | None, typer.Option(metavar="TIME", help="How often an EKF advances its covariance; 0 for every step.")
    ] = None,
    sensors: Annotated[list[str] | None, typer.Option(metavar="A,B", help="The sensors to use.")] = None,
    coordinates: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The filter's coordinates, or a body for its pose.")
    ] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a parameter or a noise setting.")
    ] = None,
    estimate: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Make a parameter a state.")] = None,
    unknown_forces: Annotated[bool, typer.Option("--unknown-forces", help="Estimate unmodelled forces.")] = False,
    adaptive: Annotated[bool, typer.Option("--adaptive", help="Adapt the noise settings while running.")] = False,
    exact_model: Annotated[bool, typer.Option("--exact-model", help="Drop all tolerances.")] = False,
    unfused: Annotated[bool, typer.Option("--unfused", help="For an FPU without fused multiply-add.")] = False,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of [options] and [values]; flags override it.")
    ] = None,
    mapping: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="A TOML file that maps the log's channels.")
    ] = None,
) -> Options:
    from kinobs.loading.settings import CHOICES, read_mapping, read_options

    stored = read_options(settings) if settings else DEFAULTS
    choices: dict[str, Any] = {
        "filter": filter,
        "integrator": integrator,
        "precision": precision,
        "formulation": formulation,
    }
    given = Options(
        **{name: choice.lower() for name, choice in choices.items() if choice is not None},
        step=None if step is None else number_or_text(step),
        covariance_step=None if covariance_step is None else number_or_text(covariance_step),
        sensors=split_names(sensors) if sensors else None,
        coordinates=split_names(coordinates) if coordinates else None,
        values=dict(stored.values) | dict(map(_assignment, assignments or ())),
        estimate=split_names(estimate or []),
        unknown_forces=unknown_forces,
        adaptive=adaptive,
        exact_model=exact_model,
        unfused=unfused,
        mapping=read_mapping(mapping) if mapping else None,
        from_settings=stored.from_settings,
    )
    return replace(given, **{name: getattr(stored, name) for name in CHOICES if getattr(given, name) is None})


def split_names(lists: list[str]) -> tuple[str, ...]:
    return tuple(name.strip() for names in lists for name in names.split(",") if name.strip())


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip()


def _assignment(text: str) -> tuple[str, float | str]:
    name, _, value = text.partition("=")
    if not name.strip() or not value.strip():
        raise KinobsError(f"expected NAME=VALUE, not '{text}'", "--set")
    return name.strip(), number_or_text(value)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the shared options in place of a command's `options` parameter.

    A command that writes files also takes `inputs`: the files that it must not write over.
    One that takes `log` or `logs` gets `--dbc` and `--shift`, and is given `LogFiles`.
    """
    own, shared = inspect.signature(command).parameters, inspect.signature(_options).parameters
    for_logs = dict(inspect.signature(log_options).parameters) if own.keys() & {"log", "logs"} else {}

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        read = gather_logs(given) if for_logs else []
        if "inputs" in own:
            given["inputs"] = [given.get("model"), given["settings"], given["mapping"], *read]
        settings, options = given["settings"], _options(**{name: given.pop(name) for name in shared})
        arguments = {name: given[name] for name in own if name in given and name not in _NOT_BEHIND_A_VERDICT}
        with stating(described(options, **arguments, settings_file=settings)):
            command(**given, options=options)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in {**own, **for_logs, **shared}.items()
        if name not in ("options", "inputs")
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper

"""What `kinobs check` refuses, in two parts: one that is always quick, and one that derives the observer."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from kinobs.simulation import true_motion
from kinobs.studio.scene.draft import Draft
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.model.model import Model
from kinobs_codegen.options import Options
from kinobs_codegen.physics.resolution import resolve


@contextmanager
def explained() -> Iterator[None]:
    """Whatever goes wrong in the block becomes a `KinobsError`. A fault of our own is also printed in full."""
    try:
        yield
    except KinobsError:
        raise
    except OSError as error:
        raise KinobsError(error.strerror or str(error), file=str(error.filename or "")) from error
    except Exception as error:
        traceback.print_exc()
        raise KinobsError(f"unexpected {type(error).__name__}: {error}; the terminal has the details") from error


def require_model(model: Model, options: Options) -> None:
    """One step of the simulation evaluates every force, sensor, output and signal."""
    system = resolve(model)
    system.scope.positive(model.simulation.duration, "s", place="simulation.duration")
    true_motion(model, options, duration=system.step)


def observer_refusal(draft: Draft) -> KinobsError | None:
    """Why no observer can be generated. This takes seconds for a vehicle."""
    try:
        with explained():
            design(draft.model(), draft.options)
    except KinobsError as error:
        return error
    return None

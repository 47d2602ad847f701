"""A draft's sketch, with what only its assemblies know of its shape."""

from dataclasses import replace

import numpy as np

from kinobs.assemblies.vehicles.car.body import CHASSIS
from kinobs.assemblies.vehicles.car.planar import PlanarCar
from kinobs.studio.scene.draft import Draft
from kinobs.studio.scene.sketch import Sketch, Spot, WheelOutline, sketch
from kinobs_codegen.model.model import Model

_RADIUS_PER_WHEELBASE = 0.13


def outline(draft: Draft, model: Model) -> Sketch:
    """A planar car is one body with no wheels, so it is drawn with four of a usual size."""
    drawn = sketch(model)
    car = next((each for each in draft.assemblies().values() if isinstance(each, PlanarCar)), None)
    if car is None:
        return drawn
    front, wheelbase, track = (
        drawn.system.scope.number(each, "m") for each in (car.centre[0], car.wheelbase, car.track)
    )
    radius, axis = _RADIUS_PER_WHEELBASE * wheelbase, np.array([0.0, 1.0, 0.0])
    wheels = {
        f"{end}_{side}": WheelOutline(Spot(CHASSIS, np.array([x, y, radius])), axis, radius)
        for end, x in (("front", front), ("rear", front - wheelbase))
        for side, y in (("left", track / 2), ("right", -track / 2))
    }
    return replace(drawn, wheels=wheels)

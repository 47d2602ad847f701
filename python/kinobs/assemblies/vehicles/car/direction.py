"""The direction of wheel speeds that have no sign.

A car that is pushed backward from rest, or that sets off in reverse gear, is taken to reverse until it stops.
"""

from collections.abc import Iterable, Mapping

from kinobs.assemblies.base import Parts, Site, entry_keys
from kinobs.assemblies.vehicles.sensors import declared_sensors
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.sensors import Tachometer

AT_REST = 0.2
"""In m/s. A sensor's rectified noise must not be able to hold the estimate beyond this."""
FASTEST = 12.0
"""In m/s. A car that seems to reverse faster has been mistaken, and the sensors may then correct that."""
SLOW = 0.35
"""In m/s. Only below this is a wrong direction put right. Above it, wheels that grip again can seem as fast."""
LEAST_PUSH = 0.3
"""In m/s²."""
NOISE = 0.001
"""In m/s/√Hz."""
CRAWL, CRAWLING = 1.0, 120.0
"""Below this speed in m/s, the factor on it is this. Passive sensors read zero up to about 0.7 m/s, and then jump."""
STOPPING = 150.0
"""What that factor gains where a reverse move ends, since the change of sign must not pass for a sensor's fault."""


def direction(
    push: str, gear: Value, treads: Mapping[str, str], slipping: str, mistaken: str = "0", braked: str = "0"
) -> Parts:
    """The variables NAME_reverses and `wheel_noise_factor`, from the forward acceleration and the treads' speeds.

    `slipping` adds to that factor, since the speed of a wheel that locks and grips again jumps too. `mistaken` is 1
    while the car is taken to go forward and cannot be. `braked` is 1 while it brakes, and so does not crawl on.
    """
    speed = "chassis_x_speed"
    sets_off = f"({push}) < where(car_gear < 0, {LEAST_PUSH}, -{LEAST_PUSH})"
    is_backward = f"({speed} < where({sets_off}, {0.75 * AT_REST}, -{AT_REST})) * ({speed} > -{FASTEST})"
    doubt = f"{CRAWLING} * (1 - 0.9 * {braked}) * car_crawls"
    doubt += f" + {STOPPING} * (abs({speed} + {1.25 * AT_REST}) < {0.6 * AT_REST}) + {slipping}"
    # A wheel that is driven forward can spin that way while the car slides backward.
    variables = {
        f"{name}_reverses": f"max({is_backward} * max({tread} < {2 * AT_REST}, ({push}) < -{LEAST_PUSH}), {mistaken})"
        for name, tread in treads.items()
    }
    variables["car_crawls"] = f"abs({speed}) < {CRAWL}"
    return {"variables": {"car_gear": gear, "wheel_noise_factor": doubt, **variables}}


def outrun(thrust: str, treads: Iterable[str]) -> str:
    """Tyres that push backward cannot all turn forward faster than the car goes, so such treads turn backward."""
    faster = " * ".join(f"(abs({tread}) > abs(chassis_x_speed) + {AT_REST})" for tread in treads)
    return f"(abs(chassis_x_speed) < {SLOW}) * ({thrust} < -{LEAST_PUSH}) * {faster}"


def of_tachometers(site: Site, radii: Mapping[str, float]) -> Parts:
    wheels = {
        name: wheel
        for name, sensor in declared_sensors(site)
        for wheel in radii
        if isinstance(sensor, Tachometer) and sensor.joint == f"{wheel}_spin"
    }
    own = entry_keys(site.tables.get("observer")).get("model_noise", {})
    noises = {name: NOISE / radii[wheel] for name, wheel in wheels.items() if name not in own}
    conditions = {name: f"{wheel}_reverses" for name, wheel in wheels.items()}
    factors = dict.fromkeys(noises, "wheel_noise_factor")
    return {"observer": {"negative_while": conditions, "model_noise": noises, "noise_factors": factors}}

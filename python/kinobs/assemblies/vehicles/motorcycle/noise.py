"""The noise settings of a motorcycle's observer, for an IMU on the frame and wheel speeds. They are in SI units."""

from collections.abc import Collection, Iterator, Mapping

from kinobs.assemblies.base import Parts, Site, entry_keys, merged
from kinobs.assemblies.tyres.law import TyreLaw
from kinobs.assemblies.vehicles.motorcycle.machine import ENDS
from kinobs.assemblies.vehicles.sensors import inertial_sensors
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.model import GivenAllowance
from kinobs_codegen.model.sensors import Gyro, Imu
from kinobs_codegen.physics.scope import Scope

# Of each coordinate: its spread at the start, that of its rate, and the rate's noise without bumps and with them.
# An accelerometer does not feel that noise, so it is small unless it has to stand for the bumps.
_FRAME = {
    "x": (None, 1.0, 0.02, 0.003),
    "y": (None, 0.3, 0.008, 0.003),
    "yaw": (None, 0.5, 0.045, 0.003),
    "heave": (0.005, 0.1, 0.33, 0.005),
    "lean": (0.4, 0.5, 0.045, 0.005),
    "pitch": (0.005, 0.2, 0.14, 0.004),
    "front_spin": (None, 1.0, 2.2, 2.5),
    "rear_spin": (None, 1.0, 2.2, 1.3),
}
_OTHERS = {
    "steer": (0.02, 0.5, 3.0, 3.0),
    "fork_length": (0.01, 0.1, 2.0, 0.5),
    "front_arm_angle": (0.02, 0.2, 3.0, 0.35),
    "rear_arm_angle": (0.02, 0.2, 3.0, 0.35),
    "torso_lean": (0.1, 0.2, 0.5, 0.5),
}
# Per √Hz, on top of the sensors' own: without bumps, with them, and then what it gains at walking pace.
_MODEL_NOISE = {"accelerometer": (0.08, 0.015, 4.0), "gyro": (0.0018, 0.0002, 10.0), "tachometer": (0.08, 0.055, 1.0)}
_IMU_CHANNELS, _SPINS = Imu.model_fields["channels"].default, ("front_spin", "rear_spin")
SOFT_START = 1.6

_WITH_BUMPS = {"slope": 3e-4, "bank": 0.01, "wheel_torque": 280.0, "support_torque": 700.0}
_WITH_BUMPS |= {"front_tyre_angle_lag": 0.035, "rear_tyre_angle_lag": 0.02}
_FIRST_STDS = {"pitch": 0.03, "bank": 0.15}
"""With a narrower pitch, a start on a hill would be taken for a tilted IMU."""
_SLOW = "min(max((12 - abs(x_speed)) / 4, 0), 1)"
"""Kerbs, potholes, feet and tight turns belong to low speeds, where a gyro's bias also does little harm."""
_JOLTS = "(1 + 1.5 * abs(pitch_rate))"
ROLL_GYRO = 20.0
"""What it gains beyond the other gyros. With less, a pothole passes for its fault, and the roll is lost without it."""
_BUMPS = "sqrt(0.05 + abs(x_speed) / 20) * (1 + 0.5 * abs(lean))"
"""They grow with the distance, and are as given at 19 m/s."""
_FACTORS = {"front_bump": _BUMPS, "rear_bump": _BUMPS, "slope": f"1 + 8 * {_SLOW}"}
_FACTORS |= {"rear_tyre_angle_lag": "1 + 4 * abs(lean_rate)"}
"""The error of the camber thrust changes with the lean. Without this the loss of the roll gyro would mislead."""

GRIPPING_SLIP, SLIDING_SLIP = 0.02, 0.2
"""Up to the first a tyre's law is trusted, and at the second its noise has grown by `_SLIDING` times."""
_SLIDING = {"spin": 60.0, "friction_error": 200.0, "traction_error": 6.0}

MOUNTING = 0.008
"""In radians. No sensor tells an IMU that is rolled from a machine that leans."""
SPEED = GivenAllowance(floor=0.1, share=0.01)
"""The front tyre's radius is taken as given. The floor is for a wheelspin at walking pace."""
_ALLOWANCES = {"roll": MOUNTING, "lean": MOUNTING, "speed": SPEED, "x_speed": SPEED, "sideslip": 0.005, "steer": 0.003}
_ALLOWANCES |= {"heave_rate": 0.025}
_BY_LOAD = {"pitch": 0.008, "fork_length": 0.003, "front_arm_angle": 0.007, "rear_arm_angle": 0.012}
"""What a rider who is 15 kg off does, like `TRAVEL` and, as a share of the machine's weight, `LOAD`."""
TRAVEL, LOAD = {"front": 0.003, "rear": 0.006}, 0.05


def without_bumps(coordinates: Collection[str], site: Site) -> Parts:
    """With these coordinates beside the frame's. The fast part of the readings is not trusted."""
    rows = _rows(coordinates)
    stds = {name: row[0] for name, row in rows.items() if row[0]}
    stds |= {name + ("_speed" if name in ("x", "y") else "_rate"): row[1] for name, row in rows.items()}
    noises = {name: row[2] for name, row in rows.items()}
    added = {name: _MODEL_NOISE[kind][0] for name, kind in _channels(site)}
    return {"observer": {"initial_std": stds, "process_noise": noises, "model_noise": added, "soft_start": SOFT_START}}


def with_bumps(coordinates: Collection[str], states: Collection[str], site: Site, weight: float) -> Parts:
    """The model explains the fast part of the readings, so the IMU is trusted, and lasting errors need allowances."""
    rows, channels = _rows(coordinates), dict(_channels(site))
    noises = {name: row[3] for name, row in rows.items()} | _among(states, _WITH_BUMPS)
    gains = {name: _MODEL_NOISE[kind][2] for name, kind in channels.items()}
    for name, sensor in inertial_sensors(site, "frame").items():
        if isinstance(sensor, Gyro) and name in gains:
            gains[name] += ROLL_GYRO * abs(site.scope.axis(sensor.axis)[0])
    factors: dict[str, Value] = {name: f"1 + {gain:g} * {_SLOW} * {_JOLTS}" for name, gain in gains.items()}
    factors |= _among(states, _FACTORS)
    allowances = _ALLOWANCES | _among(rows, _BY_LOAD)
    for end in ENDS:
        allowances |= {f"{end}_travel": TRAVEL[end], f"{end}_load": LOAD * weight}
    observer = {
        "initial_std": _among({*rows, *states}, _FIRST_STDS),
        "process_noise": noises,
        "model_noise": {name: _MODEL_NOISE[kind][1] for name, kind in channels.items()},
        "noise_factors": factors,
        "allowances": allowances,
    }
    return merged(without_bumps(coordinates, site), {"observer": observer})


def of_sliding(laws: Mapping[str, TyreLaw], states: Collection[str], scope: Scope) -> Parts:
    """A wheel that slips has another friction and another torque than the model's, so the IMU must carry the speed."""

    def excess(end: str) -> str:
        crown = laws[end].nominal_radii(scope)[1]
        radius = f"({end}_axle.z - {crown} * (1 - cos(lean)))"
        radius += f" * (1 + {end}_radius_error)" * (f"{end}_radius_error" in states)
        return f"max(abs({radius} * {end}_spin_rate - x_speed) / (abs(x_speed) + 5) - {GRIPPING_SLIP}, 0)"

    def factor(name: str, *ends: str) -> str:
        return f"1 + {_SLIDING[name]} * min(({' + '.join(map(excess, ends))}) / {SLIDING_SLIP}, 1)"

    factors = {f"{end}_spin": factor("spin", end) for end in ENDS}
    return {"observer": {"noise_factors": factors | {name: factor(name, *ENDS) for name in _among(states, _SLIDING)}}}


def _rows(coordinates: Collection[str]) -> dict[str, tuple[float | None, float, float, float]]:
    return _FRAME | {name: _OTHERS[name] for name in coordinates}


def _among(names: Collection[str], table: Mapping[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in table.items() if name in names}


def _channels(site: Site) -> Iterator[tuple[str, str]]:
    """The names and kinds of the inertial ones and the wheel speeds. The model's validation comes later."""
    for name, entry in site.declared("sensors").items():
        keys = entry_keys(entry)
        kind, given = keys.get("type", ""), keys.get("channels", _IMU_CHANNELS)
        if kind == "imu" and isinstance(given, list | tuple):
            own = (each for each in _IMU_CHANNELS if each in given)
            yield from ((f"{name}_{each}", "gyro" if each[0] == "g" else "accelerometer") for each in own)
        elif kind in ("accelerometer", "gyro") or (kind == "tachometer" and keys.get("joint") in _SPINS):
            yield name, kind

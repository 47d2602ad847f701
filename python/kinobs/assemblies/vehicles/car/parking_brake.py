"""What an observer allows a parking brake or the gearbox to hold, since no input tells of either."""

from collections.abc import Mapping

from kinobs.assemblies.base import Parts

STANDS = "abs(chassis_x_speed) + abs(chassis_y_speed) < 0.5"
DRAGGED = "(car_braking < 1) * 0.8 * (abs(chassis_x_speed) - 0.5)"
"""A tread that is slower than this without the service brake is being held."""


def parking_brake(radii: Mapping[str, float]) -> Parts:
    """Without it, a car at rest would seem to stand level, and a wheel that is held would seem to have no grip.

    At rest the wheels share the torque, since nothing tells which of them are held.
    """
    shared = f"({STANDS}) * ({' + '.join(f'{name}_turning' for name in radii)}) / {len(radii)}"
    torques = {
        f"{name}_parking_torque": f"{shared} + (abs({name}_spin_rate) < ({DRAGGED}) / {radius}) * {name}_turning"
        for name, radius in radii.items()
    }
    return {"variables": torques, "simulation": {"variables": dict.fromkeys(torques, 0.0)}}

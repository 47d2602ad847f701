"""The process noise of the planar car, in SI units per √s."""

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.vehicles.car.tyre_errors import FrictionNoise, SlipNoise
from kinobs.assemblies.vehicles.car.unknowns import process_noise
from kinobs_codegen.model.model import State

NOISE = {"chassis_x_speed": 0.06, "chassis_y_speed": 0.012, "yaw_rate": 0.2}
NOISE |= {"front_slip": 0.002, "rear_slip": 0.002, "bank": 0.0085, "slope": 0.001, "thrust": 5.0}
IN_BENDS = {"chassis_y": 0.65, "bank": 5.0}
"""What one g of lateral acceleration adds to a noise, as a share of it."""
BANK_PACE = "sqrt(0.1 + abs(chassis_x_speed) / 20)"
"""No gyro tells the bank, and a road changes its crossfall from bend to bend. That grows with the distance."""
SLIPS = SlipNoise(noise=0.0018, time=6.5, at_limit=1.7, growth=0.03)
FRICTION = FrictionNoise(noise=2.5, idle=0.22, growth=0.87, time=0.052, fall=0.52, in_a_skid=16.0)
SKIDS = "clip((abs(rear_slip) - 0.12) / 0.35, 0, 1)"
"""From 0 to 1, between 7° and 25° of slip at the rear axle."""
IN_A_SKID = {"yaw": 500, "front_slip": 2000, "rear_slip": 2000, "thrust": 20, "chassis_y": 5, "bank": -0.87}
"""What a skid adds to a noise, as a share of it. The tyres' law then tells nothing, and the IMU carries the speeds."""
OUTRUN = 100.0
"""The factor on the speed's process noise while its direction is being put right."""
NOSE_RISE = State(rate="-5 * nose_rise", unit="rad/s", std=0.03, noise=0.027)
NOSE_RISE_FACTOR = "1 + min(abs(nose_rise) / 0.005, 10) + min(thrust / 3, 0)^2"
"""The body pitches quickly too, most of all in hard braking, and a gyro shows that. Without one, the slope wanders
no more than a road's."""
ACCELEROMETERS = (0.035, 0.035, 0.0)
"""In m/s²/√Hz, for each m/s² of the factors below."""
FORCE_STEPS = {
    "ax_noise_factor": "hypot(thrust, 2) * (1 - 0.45 * car_skids)",
    "ay_noise_factor": "0.6 * hypot(hypot(0.75 * cornering, 2.5), 32 * (front_slip + rear_slip))"
    " * (1 - 0.7 * car_skids)",
}
"""How far the tyres' force over the mass may jump. It vanishes at a stop or on ice, and returns to sliding tyres."""
SOFT_START = 0.2
"""In seconds. Without it the first wheel speeds would seem to tell the rolling radius."""


def of_chassis() -> Parts:
    factors = {name: f"(1 + {gain} * car_cornering)" for name, gain in IN_BENDS.items()}
    factors |= {name: f"{factors.get(name, 1)} * (1 + {gain} * car_skids)" for name, gain in IN_A_SKID.items()}
    factors |= {"bank": f"{BANK_PACE} * {factors['bank']}", "chassis_x": f"1 + {OUTRUN} * car_is_outrun"}
    return merged(process_noise(NOISE, factors), {"observer": {"soft_start": SOFT_START}})

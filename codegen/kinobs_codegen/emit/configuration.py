"""The constants through which the runtime learns a model's sizes and features."""

from kinobs_codegen.emit.printer import Printer
from kinobs_codegen.emit.statements import literal
from kinobs_codegen.filters import bands, housekeeping
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.excitation import SPEED_BANDS

SMALL_WORK = 1300
"""The covariance algebra is unrolled whole up to this many multiply-adds, roughly counted."""


def configuration(design: Design, printer: Printer) -> dict[str, object]:
    system, transition, points, rounds = design.system, design.transition, design.points, design.rounds
    states, sensors, outputs = transition.size, len(system.channels), len(design.outputs)
    is_small = states**2 * (2 * states + 2 * sensors + outputs / 2) <= SMALL_WORK and sensors + outputs <= 32
    inlined = {function.name for function in printer.functions if function.inline}

    def real(number: float) -> str:
        return f"({literal(number, design.precision)})"

    found: dict[str, object] = {
        "DOUBLE": design.precision == "double",
        "STEP": real(system.step),
        "STATES": states,
        "POSITIONS": transition.positions,
        "SPEEDS": len(design.reduced.parametrisation.freedoms.speeds),
        "SENSORS": sensors,
        "LINEAR": len(design.linear_sensors),
        "INPUTS": len(system.inputs),
        "OUTPUTS": outputs,
        "ESTIMATES": states + outputs,
        "MEMORY": len(transition.slots),
        "DELAY": f"{max(channel.delay for channel in system.channels)}U",
        "SETTLE_STEPS": f"{design.steps_in(housekeeping.SETTLE)}U",
        "LOST_STEPS": f"{design.steps_in(housekeeping.LOST)}U",
        "STUCK_STEPS": f"{design.steps_in(housekeeping.STUCK)}U",
        "OFFSET_STEPS": f"{design.steps_in(housekeeping.OFFSET)}U",
        "MEAN_STEPS": f"{design.steps_in(housekeeping.MEAN)}U",
        "TRIAL_STEPS": f"{design.steps_in(housekeeping.TRIAL)}U",
        "SOFT_STEPS": f"{design.soft_steps}U",
        "LIMITED_ANGLES": len(design.monitor.limited_angles),
        "SEARCHED": len(design.searched),
        "LEARNED": len(design.learned),
        "SPEED_BANDS": len(SPEED_BANDS),
        "SAVED": sum(each.is_saved for each in design.learned),
        "ROUND": rounds.steps if rounds else 1,
        "SMALL": is_small and not rounds,
        "LIGHT_ROWS": bool(design.equations.light_rows),
        "SIGMA": points is not None,
        "DRAWS_ONCE": design.draws_once,
        "ADAPTIVE": system.model.observer.adaptive,
        "ATTITUDES": bool(housekeeping.attitudes(transition)),
        "TIMED": transition.reads_time,
        "LOOP_MEMORY": design.has_loop_memory,
        **design.initialisation.constants(),
    }
    if rounds:
        found |= {
            "HEIGHT": bands.height(states),
            "WIDTH": min(bands.WIDTH, states),
            "RATE_BANDS": len(rounds.bands[0]),
            "SENSOR_BANDS": len(rounds.bands[1]),
            "BANDS": sum(map(len, rounds.bands)),
            "KICKED": rounds.kicked,
            "DRIFTING": len(rounds.drifts),
            "SLOPES": rounds.slopes.numel(),
            "LINEARISED": rounds.schedule.linearised,
        }
    if points:
        found |= {
            "SAMPLED": len(design.sampled_sensors),
            "SIMPLEX": bool(points.simplex_scales),
            "DRIFTS": transition.drift is not None,
            "UNROLL_POINTS": is_small and {"ko_model_pose", "ko_model_advance", "ko_model_sense"} <= inlined,
            "POINT_WEIGHT": real(points.weight),
            "SPREAD": real(points.spread),
            "BEND_SCALE": real(points.bend_scale),
            "BEND_SHIFT": real(points.bend_shift),
        }
    return {name: int(value) if isinstance(value, bool) else value for name, value in found.items()}

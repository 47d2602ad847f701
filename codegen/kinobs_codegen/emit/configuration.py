"""The constants through which the runtime learns a model's sizes and features."""

from kinobs_codegen.emit.printer import Printer
from kinobs_codegen.emit.statements import literal
from kinobs_codegen.filters import attitudes, timeouts
from kinobs_codegen.filters.base import SHARP, Constants, Unsigned
from kinobs_codegen.filters.block_rows import BLOCK
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.excitation import SPEED_BANDS

MOST_UNROLLED = 36
"""A pass over a triangle of P is unrolled whole up to this many states."""


def configuration(design: Design, printer: Printer) -> Constants:
    system, transition, own = design.system, design.transition, design.filter
    states, sensors, outputs = transition.size, len(system.channels), len(design.outputs)
    inlined = {function.name for function in printer.functions if function.inline}
    found: Constants = {
        "DOUBLE": design.precision == "double",
        "STEP": float(system.step),
        "STATES": states,
        "POSITIONS": transition.positions,
        "SPEEDS": len(design.reduced.parametrisation.freedoms.speeds),
        "SENSORS": sensors,
        "LINEAR": len(own.linear_sensors),
        "INPUTS": len(system.inputs),
        "OUTPUTS": outputs,
        "ESTIMATES": states + outputs,
        "MEMORY": len(transition.slots),
        "SETTLE_STEPS": Unsigned(design.steps_in(timeouts.SETTLE)),
        "LOST_STEPS": Unsigned(design.steps_in(timeouts.LOST)),
        "STUCK_STEPS": Unsigned(design.steps_in(timeouts.STUCK)),
        "OFFSET_STEPS": Unsigned(design.steps_in(timeouts.OFFSET)),
        "MEAN_STEPS": Unsigned(design.steps_in(timeouts.MEAN)),
        "TRIAL_STEPS": Unsigned(design.steps_in(timeouts.TRIAL)),
        "SOFT_STEPS": Unsigned(design.soft_steps),
        "LIMITED_ANGLES": len(design.monitor.limited_angles),
        "AWAITS": design.awaits,
        "SEARCHED": len(design.searched),
        "LEARNED": len(design.learned),
        "CONDITIONS": design.has_conditions,
        "SPEED_BANDS": len(SPEED_BANDS),
        "SAVED": sum(each.is_saved for each in design.learned),
        "COVARIANCE_STEPS": own.covariance_steps,
        "SMALL": own.is_small,
        "MOST_UNROLLED": MOST_UNROLLED,
        "BLOCK": BLOCK,
        "SHARP": SHARP,
        "KNOWS_PATTERNS": False,
        "PREDICTS_IN_PLACE": False,
        "READS_PRIOR": False,
        "DRIFTS": False,
        "LEARNS_NOISE": design.learns_noise,
        "RAISES_PROCESS_NOISE": bool(design.raised_states),
        "ADAPTIVE": system.model.observer.adaptive,
        "ATTITUDES": bool(attitudes.attitudes(transition)),
        "TIMED": transition.reads_time,
        "LOOP_MEMORY": design.has_loop_memory,
        **design.initialisation.constants(),
        **own.constants(own.is_small, inlined),
    }
    return {name: int(value) if isinstance(value, bool) else value for name, value in found.items()}


def macro_text(value: float, precision: str) -> str:
    if isinstance(value, float):
        return f"({literal(value, precision)})"
    return f"{value}U" if isinstance(value, Unsigned) else str(value)

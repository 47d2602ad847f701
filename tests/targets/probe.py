"""Hand-written bundles whose results and costs are known without the generator."""

import hashlib
import shutil

import numpy as np
import pytest

from kinobs.support.samples import Samples
from kinobs.targets import find_target
from kinobs_codegen.emit.amalgamation import Amalgamation, port_file
from kinobs_codegen.interface import Bundle, Interface, Signal

ESTIMATES = 5
MICROCONTROLLERS = ["cortex-m4f", "cortex-m7", "cortex-m33", "cortex-r5f", "powerpc", "rv32imafc", "stm32f405"]

_HEADER = """
#include <stdbool.h>
#include <stdint.h>
#define PROBE_MODEL_HASH "{hash}"
typedef struct {{ {real} sum; }} probe_observer, probe_parameters, probe_state;
typedef struct {{ {real} u, y; bool y_fresh; }} probe_inputs;
typedef struct {{ {real} out[2 * {estimates}]; bool valid[{estimates}], faults[2]; }} probe_outputs;
extern const probe_parameters probe_default_parameters;
void probe_init(probe_observer *observer, const probe_parameters *parameters);
void probe_reset(probe_observer *observer, const probe_state *state);
uint32_t probe_step(probe_observer *observer, const probe_inputs *in, probe_outputs *out);
"""
_SOURCE = """
#define KO_DOUBLE {double}
#include "ko_port.h"
#include "math/ko_math.h"
#include "probe.h"
#ifndef KO_PHASE
#define KO_PHASE(n)
#endif
const probe_parameters probe_default_parameters = {{0}};
void probe_init(probe_observer *observer, const probe_parameters *parameters) {{ *observer = *parameters; }}
void probe_reset(probe_observer *observer, const probe_state *state) {{ *observer = *state; }}
{helpers}
uint32_t probe_step(probe_observer *observer, const probe_inputs *in, probe_outputs *out) {{ {body} }}
"""
SUM = """
observer->sum += in->y;
out->out[0] = observer->sum, out->out[1] = in->u, out->valid[0] = in->y_fresh, out->faults[1] = !in->y_fresh;
return in->y_fresh ? 0u : 8u;
"""
MATHS = """
ko_sincos(in->y, &out->out[0], &out->out[2]);
out->out[4] = ko_atan2(in->u, in->y), out->out[6] = ko_exp(in->y), out->out[8] = ko_tanh(in->y);
out->out[1] = ko_log(ko_abs(in->y)), out->out[3] = ko_pow(ko_abs(in->y), in->u), out->out[5] = ko_atan(in->y);
out->out[7] = ko_sqrt(ko_abs(in->y)) + ko_floor(in->u), out->out[9] = in->u * in->y + observer->sum;
observer->sum = in->u;
return 0u;
"""


def probe(body=SUM, helpers="", precision="single"):
    source = _SOURCE.format(double=int(precision == "double"), helpers=helpers, body=body)
    digest = hashlib.sha256(source.encode()).hexdigest()
    header = _HEADER.format(hash=digest, real="double" if precision == "double" else "float", estimates=ESTIMATES)
    interface = Interface(
        name="probe",
        prefix="probe",
        version="0",
        model_hash=digest,
        filter="ekf",
        integrator="euler",
        formulation="matrix-r",
        precision=precision,
        step=0.01,
        time_column="",
        inputs=(Signal("u", "u"),),
        sensors=(Signal("y", "y"),),
        estimates=tuple(Signal(f"x{index}", f"x{index}") for index in range(ESTIMATES)),
        parameters=(),
        states=(),
        map_error=None,
    )
    source = Amalgamation({}, {}).expand(source)
    return Bundle(interface, {"probe.h": header, "probe.c": source, **port_file()})


def samples_of(y, u=0.0, fresh=True):
    y, u, fresh = (column[:, None] for column in np.broadcast_arrays(np.asarray(y, float), u, fresh))
    return Samples(0.01 * np.arange(len(y)), u, y, fresh)


def needs(name):
    """Skip the test where the target's tools are not installed."""
    target = find_target(name)
    tools = [] if target.is_host else [f"{target.toolchain}gcc", target.emulator[0]]
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"{missing[0]} is not installed")
    return name

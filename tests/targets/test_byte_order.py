"""A saved block moves, as bytes, between the little-endian host and a big-endian PowerPC."""

from dataclasses import replace

import numpy as np

from export import rigs
from export.ecu import RESTORED, Ecu
from kinobs.simulation import true_motion
from kinobs.targets import replay_on
from targets.probe import needs, probe, samples_of

# Each step gives one byte of the block that the PowerPC writes after it has restored the host's.
THERE_AND_BACK = """
static {m}_observer own;
static {m}_saved block;
static const uint8_t given[] = {{{given}}};
uint8_t *const bytes = (uint8_t *)&block;
for (uint32_t i = 0; i < sizeof given; i++) {{ bytes[i] = given[i]; }}
(void){m}_init(&own, &{m}_default_parameters);
out->out[0] = (float){m}_restore(&own, &block);
out->out[2] = own.core.belief.x[{M}_X_drag];
own.core.unsettled = own.core.distrust = 0; /* as if it had settled */
out->out[4] = {m}_save(&own, &block);
return bytes[(uint32_t)in->y];
"""


def test_each_takes_the_other_s_block(tmp_path):
    bundle = rigs.bundle("rich", "cekf", "single")
    ecu, m = Ecu.of(bundle, tmp_path), bundle.interface.prefix
    ecu.switch_on()
    ecu.drive(true_motion(rigs.model("rich")).samples())
    block = ecu.save()
    body = THERE_AND_BACK.format(m=m, M=m.upper(), given=", ".join(map(str, block.astype("<u4").tobytes())))
    caller = probe(body, f'#include "{m}.h"')
    found = replay_on(
        needs("powerpc"), replace(caller, files=bundle.files | caller.files), samples_of(range(block.nbytes))
    )
    assert (found["x0"][0], found["x1"][0], found["x2"][0]) == (RESTORED, block[2:3].view(np.float32)[0], 1)
    returned = found.status.astype(np.uint8).tobytes()
    assert returned == block.astype(">u4").tobytes()
    assert ecu.restore(np.frombuffer(returned, np.uint32).copy()) == RESTORED
    assert ecu.first_estimates()["drag"][0] == found["x1"][0]

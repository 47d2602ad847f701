"""A bundle's own functions, called as an ECU calls them."""

import numpy as np
from cffi import FFI

import kinobs
from kinobs.support import structs
from kinobs_codegen.interface import Interface
from toolchain import STRICT, succeed

RESTORED, FOREIGN, DAMAGED = 0, 1, 2
ROOM = 4096
DECLARATIONS = """
extern char M_default_parameters[];
void M_init(void *, void *);
uint32_t M_step(void *, void *, void *);
bool M_save(void *, void *);
uint32_t M_restore(void *, void *);
"""


class Ecu:
    def __init__(self, folder):
        self.interface, self._ffi = Interface.from_json((folder / "manifest.json").read_text()), FFI()
        source = folder / f"{self.interface.prefix}.c"
        succeed("gcc", *STRICT, "-shared", "-fPIC", source, "-lm", "-o", folder / "ecu.so")
        self._ffi.cdef(DECLARATIONS.replace("M_", f"{self.interface.prefix}_"))
        self._library, self.memory = self._ffi.dlopen(str(folder / "ecu.so")), np.zeros(ROOM, np.uint64)

    @classmethod
    def of(cls, bundle, folder):
        kinobs.write_bundle(bundle, folder)
        return cls(folder)

    def call(self, name, *arrays):
        function = getattr(self._library, f"{self.interface.prefix}_{name}")
        return function(*(self._ffi.from_buffer(each) for each in (self.memory, *arrays)))

    def switch_on(self):
        self.memory[:] = 0
        self.call("init", self._ffi.buffer(getattr(self._library, f"{self.interface.prefix}_default_parameters"), 1))

    def drive(self, samples):
        inputs, outputs = (
            structs.pack(self.interface, samples),
            np.zeros(len(samples), structs.output_record(self.interface)),
        )
        status = [self.call("step", inputs[k : k + 1], outputs[k : k + 1]) for k in range(len(samples))]
        return structs.unpack(self.interface, samples.time, np.array(status), outputs)

    def save(self):
        block = np.zeros(ROOM, np.uint32)
        return np.trim_zeros(block, "b") if self.call("save", block) else None

    def restore(self, block):
        """After a key cycle, from memory that is blank beyond the block."""
        self.switch_on()
        return self.call("restore", np.pad(np.asarray(block, np.uint32), (0, ROOM), constant_values=0xFFFFFFFF))

    def first_estimates(self):
        """Those of a step without samples."""
        inputs, sensors = (np.zeros((1, len(each))) for each in (self.interface.inputs, self.interface.sensors))
        return self.drive(kinobs.Samples(np.zeros(1), inputs, sensors, sensors.astype(bool)))

"""Motors, amplifiers, gearboxes, friction and pedal actuators, as assemblies of ordinary model parts."""

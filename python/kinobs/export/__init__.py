"""What an integrator needs beside the C: the guide, the self-test, the A2L file and the FMU."""

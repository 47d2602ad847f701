from pathlib import Path

import numpy as np

from kinobs import sweep_modes

# Capsize, weave and wobble by speed, from the paper's linear equations.
EIGENVALUES = {
    10: (-0.0189, -3.9889 + 5.0686j, -6.2794 + 55.0102j),
    20: (0.0929, -4.8404 + 16.1287j, -5.7589 + 53.9896j),
    30: (0.0725, -1.9684 + 19.1000j, -4.0555 + 54.2135j),
    40: (0.0572, -1.1077 + 20.4441j, -2.3516 + 55.5746j),
    50: (0.0467, -0.8982 + 21.2766j, -0.9364 + 57.7135j),
}


def test_capsize_weave_and_wobble_are_the_papers():
    points = sweep_modes(Path(__file__).with_name("sharp_1971.toml"), "speed", list(EIGENVALUES))
    for (speed, expected), point in zip(EIGENVALUES.items(), points, strict=True):
        found = np.array([mode.eigenvalue for mode in point.modes if mode.eigenvalue])
        capsize, weave, wobble = (np.abs(found - value).min() for value in expected)
        shares = weave / abs(expected[1]), wobble / abs(expected[2])
        print(f"{speed} m/s: capsize {capsize:.4f} 1/s, weave {shares[0]:.2%}, wobble {shares[1]:.2%}")
        assert capsize < 0.05
        assert max(shares) < 0.02

"""Four-bars and five-bars of other proportions, drawn at random."""

import numpy as np

from kinobs import load
from kinobs_codegen.model.geometry import Intersection, Polar


def random_linkage(kind, seed):
    """Every crank can turn right round, as the benchmark's do, with the transmission angle between 25° and 155°."""
    random, model = np.random.default_rng(seed), load(kind)
    while True:
        span, first, second = random.uniform(0.2, 10) * np.array([1, *random.uniform(0.5, 1.1, 2)])
        cranks = span * random.uniform(0.08, 0.25, 1 if kind == "four_bar" else 2)
        gaps = span + np.array([-1, 1]) * cranks.sum()
        if np.abs((first**2 + second**2 - gaps**2) / (2 * first * second)).max() < np.cos(np.radians(25)):
            break
    points = {"A": (0.0, 0.0), "C": Intersection(between=("B", "D"), lengths=(first, second))}
    if kind == "four_bar":
        points |= {"B": Polar(origin="A", length=cranks[0], angle="60 deg"), "D": (span, 0.0)}
    else:
        points |= {"B": (cranks[0], 0.0), "D": (span - cranks[1], 0.0), "E": (span, 0.0)}
    bodies = {name: body.but(mass=random.uniform(0.5, 8)) for name, body in model.bodies.items()}
    return model.but(points=points, bodies=bodies)

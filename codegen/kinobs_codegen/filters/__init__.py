"""Integrators, and the equations that each filter takes from a model."""

"""Textbook filters in float64, on the reference dynamics: the twin of the generated C."""

"""Textbook filters in float64, on the reference dynamics. `verify` compares the generated C with them."""

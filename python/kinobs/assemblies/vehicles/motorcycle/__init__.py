"""Motorcycles from hard points, a rider for them, and a rig to shake them on."""

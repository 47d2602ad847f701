"""Turns URDF, xacro and MJCF files into the tables of a model file."""

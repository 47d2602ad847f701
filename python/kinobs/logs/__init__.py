"""Logs in, tables out.

A format is a `source.Source`. `reading` finds a model's channels in it, in SI units, and `steps` aligns them to steps.
"""

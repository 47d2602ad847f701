"""Logs in, tables out.

`opening` turns files into `source.Source`s. `reading` finds a model's channels in them, `merging` puts their rows
in order of time, and `steps` aligns those to steps.
"""

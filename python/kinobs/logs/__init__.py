"""Logs in, tables out.

`opening` turns files into `source.LogSource`s. `reading` finds a model's channels in them, `timebase` gives their
times in seconds, `merging` puts their rows in order of time, and `clock` places those on a model's steps.
"""

"""Observers side by side, on the same runs.

`variants` lists them, or `search` picks them in turn. `sources` gives the runs, `scoring` and `outcome` measure, and
`workers` spreads the work.
"""

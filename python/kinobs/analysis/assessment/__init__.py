"""The compiled observer against compiled plants that are drawn from the model's tolerances.

`population` builds one plant for all the machines, and `machines` draws and runs them. `faults` spoils their samples.
`trials` and `budget` measure, `outcome` sums up, and `requirements` sets limits on that.
"""

"""Settings and parameters from logs, by the likelihood of the filter's innovations. No truth is read.

`unknowns` says what may change, `likelihood` scores a choice, `search` finds the best, `uncertainty` judges it.
"""

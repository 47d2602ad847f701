"""From a model description to the C source of its observer."""

__version__ = "0.1.0"

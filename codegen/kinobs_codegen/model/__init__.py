"""The immutable description of a mechanism, its sensors and its observer."""

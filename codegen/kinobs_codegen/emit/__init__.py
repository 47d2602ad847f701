"""From expression graphs to a bundle of C."""

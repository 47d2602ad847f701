"""What is in a log, and how it fits a model: the work of `kinobs log`."""

"""How a log fits a model, and a proposal for mapping its channels: the work of `kinobs log`."""

"""The types of assembly that a model file may name. Each is imported only when a model uses it."""

TYPES: dict[str, str] = {
    # "type": "module:Class",
}

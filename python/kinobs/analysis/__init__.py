"""Questions about a model or its observer: checks, modes, verification, validation, comparison and fits."""

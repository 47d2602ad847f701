"""How to get an optional part of kinobs."""


def install_hint(extra: str) -> str:
    """From the clone, since the name on the package index is not ours."""
    return f'in the clone of kinobs, run: python -m pip install ".[{extra}]"'

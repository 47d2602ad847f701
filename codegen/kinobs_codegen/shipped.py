"""Where the C that ships with kinobs lies: inside the package in a wheel, at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent.parent

RUNTIME = _ROOT / "runtime_c"
TARGETS = _ROOT / "targets"

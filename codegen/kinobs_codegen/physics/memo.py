"""Memoises definitions that use one another, in any order and in chains of any length."""

import traceback
from collections.abc import Callable
from typing import Any

from kinobs_codegen.errors import KinobsError

MAX_FRAMES = 300
"""The rest of Python's 1,000 stack frames is left for the deepest expression."""
NAMES_SHOWN = 12


class _TooDeep(BaseException):
    """Unwinds the stack. It is no Exception, so that handlers of a user's mistakes let it pass."""


class Memo:
    def __init__(self) -> None:
        self.known: dict[str, Any] = {}
        self._pending: dict[str, Callable[[], Any]] = {}
        """Each waits for the next."""

    def get(self, key: str, compute: Callable[[], Any]) -> Any:
        if key in self.known:
            return self.known[key]
        if key in self._pending:
            raise KinobsError(f"defined in a circle: {self._circle(key)}")
        self._pending[key] = compute
        if len(self._pending) == 1:
            self._finish_all()
        elif sum(1 for _ in traceback.walk_stack(None)) > MAX_FRAMES:
            raise _TooDeep
        else:
            self._finish_last()
        return self.known[key]

    def _finish_all(self) -> None:
        """A definition that was interrupted starts again, once the one that it waited for is known."""
        try:
            while self._pending:
                try:
                    self._finish_last()
                except _TooDeep:
                    continue
        finally:
            self._pending.clear()

    def _finish_last(self) -> None:
        key = next(reversed(self._pending))
        try:
            self.known[key] = self._pending[key]()
        except Exception:
            del self._pending[key]
            raise
        del self._pending[key]

    def _circle(self, key: str) -> str:
        names = list(self._pending)
        names = [*names[names.index(key) :], key]
        if len(names) > NAMES_SHOWN:
            names[NAMES_SHOWN // 2 : -NAMES_SHOWN // 2] = ["..."]
        return " → ".join(names)

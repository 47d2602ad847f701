"""Runs tasks on this computer's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import joblib

from kinobs.support.extras import install_hint
from kinobs.support.progress import Progress
from kinobs_codegen.errors import KinobsError

Result = TypeVar("Result")
Task = Callable[[], Any]
_TIMEOUT_S = 15


class Workers:
    def __init__(self, results_of: Callable[[Sequence[Task]], Iterable[Any]], progress: Progress) -> None:
        self._results_of, self._progress = results_of, progress

    def run(self, stage: str, tasks: Sequence[Callable[[], Result]]) -> list[Result | KinobsError]:
        """In the order of the tasks. One that fails in a way that the user can mend does not stop the others."""
        self._progress(stage, 0.0)
        results = []
        for result in self._results_of([partial(_attempt, task) for task in tasks]):
            results.append(result)
            self._progress(stage, len(results) / len(tasks))
        return results


@contextmanager
def open_workers(jobs: int | None, scheduler: str | None, progress: Progress) -> Iterator[Workers]:
    if scheduler:
        with _client(scheduler) as client:
            yield Workers(partial(_on_cluster, client), progress)
    else:
        with joblib.Parallel(jobs or -1, return_as="generator", batch_size=1, max_nbytes=None) as parallel:
            yield Workers(lambda tasks: parallel(joblib.delayed(task)() for task in tasks), progress)


def _attempt(task: Callable[[], Result]) -> Result | KinobsError:
    try:
        return task()
    except KinobsError as error:
        return error


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise KinobsError(f"a cluster needs Dask; {install_hint('cluster')}", "--scheduler") from None
    try:
        return Client(scheduler, timeout=_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KinobsError(f"no Dask scheduler answers at '{scheduler}': {error}", "--scheduler") from None


def _on_cluster(client: Any, tasks: Sequence[Task]) -> Iterator[Any]:
    futures = [client.submit(task, pure=False) for task in tasks]
    return (future.result() for future in futures)

"""Letting requests that arrive together share one piece of work."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class _Waiting(NamedTuple, Generic[Job, Result]):
    job: Job
    size: int
    result: asyncio.Future[Result]


class Queue(Generic[Job, Result]):
    """Does, in a thread, all the jobs that came while it was busy. It never waits for more.

    `work` gives a result or an error for each job. A round holds up to `most` in size.
    """

    def __init__(
        self, work: Callable[[list[Job]], Sequence[Result | Exception]], most: int
    ) -> None:
        self._work, self._most = work, most
        self._waiting: deque[_Waiting[Job, Result]] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, job: Job, size: int) -> Result:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(job, size, result))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await result

    async def _drain(self) -> None:
        while self._waiting:
            taken = [self._waiting.popleft()]
            room = self._most - taken[0].size
            while self._waiting and (room := room - self._waiting[0].size) >= 0:
                taken.append(self._waiting.popleft())
            try:
                outcomes = await asyncio.to_thread(self._work, [each.job for each in taken])
            except BaseException as error:  # A panic in polars is not an `Exception`.
                if isinstance(error, asyncio.CancelledError):
                    raise
                failure = error if isinstance(error, Exception) else RuntimeError(error)
                outcomes = [failure] * len(taken)
            for each, outcome in zip(taken, outcomes, strict=True):
                if each.result.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    each.result.set_exception(outcome)
                else:
                    each.result.set_result(outcome)

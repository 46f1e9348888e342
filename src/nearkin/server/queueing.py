"""Letting requests that arrive together share one piece of work."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_BRIEF_SECONDS = 0.02
_TURNS_TO_ARRIVE = 3


class _Waiting(NamedTuple, Generic[Job, Result]):
    job: Job
    size: int
    result: asyncio.Future[Result]


class Queue(Generic[Job, Result]):
    """Does together all the jobs that came while it was busy. It never waits for more.

    `work` gives a result or an error for each job. A round holds up to `most` in size, and runs in
    a thread. While rounds are brief, one of up to `few` runs on the event loop instead: passing the
    GIL back and forth would take longer than the work.
    """

    def __init__(
        self, work: Callable[[list[Job]], Sequence[Result | Exception]], most: int, few: int = -1
    ) -> None:
        self._work, self._most, self._few = work, most, few
        self._was_brief = False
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
            await self._let_in_arrivals()
            taken = [self._waiting.popleft()]
            room = self._most - taken[0].size
            while self._waiting and (room := room - self._waiting[0].size) >= 0:
                taken.append(self._waiting.popleft())
            try:
                outcomes = await self._round(taken)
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

    async def _let_in_arrivals(self) -> None:
        """A request that has reached its socket needs a few turns of the loop to get here."""
        count = 0
        while count < (count := len(self._waiting)) <= self._few:
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)

    async def _round(self, taken: list[_Waiting[Job, Result]]) -> Sequence[Result | Exception]:
        jobs = [each.job for each in taken]
        if self._was_brief and sum(each.size for each in taken) <= self._few:
            return self._timed(jobs)
        return await asyncio.to_thread(self._timed, jobs)

    def _timed(self, jobs: list[Job]) -> Sequence[Result | Exception]:
        began = time.perf_counter()
        outcomes = self._work(jobs)
        self._was_brief = time.perf_counter() - began < _BRIEF_SECONDS
        return outcomes

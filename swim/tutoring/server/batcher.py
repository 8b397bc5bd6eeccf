"""Requests that wait together are answered together, by the one thread that uses the model."""

import secrets
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice

from swim.core.agent import turn_seed
from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.tutoring.classroom import Classroom, Conversation
from swim.tutoring.server.replies import Completion
from swim.tutoring.server.request import ChatRequest

GATHERING_SECONDS = 0.01
"""Or the first of a burst of requests would be answered alone, while all the others wait."""


@dataclass(eq=False)
class Job:
    request: ChatRequest
    conversation: Conversation
    answer: Future[Completion] = field(default_factory=Future)
    episodes: list[Episode] = field(default_factory=list)
    """One for each reply that is asked for."""


class Batcher:
    """Answers the oldest request first, with those that can share its batch.

    A batch's shape changes how sums are rounded, and so now and then a token. A request with a seed is therefore
    answered alone, unless `batch_seeded`.
    """

    def __init__(self, classroom: Classroom, size: int = 32, batch_seeded: bool = False) -> None:
        self.classroom = classroom
        self.size = size
        self.batch_seeded = batch_seeded
        self._waiting = deque[Job]()
        self._worker = ThreadPoolExecutor(1, "simulator")

    def submit(self, request: ChatRequest) -> Future[Completion]:
        """What can be refused without the model is refused at once. Cancelling drops a request that still waits."""
        self.classroom.require(request.model)
        self._waiting.append(job := Job(request, request.conversation()))
        self._worker.submit(self._answer_next)
        return job.answer

    def _answer_next(self) -> None:
        started = [job for job in self._next_batch() if job.answer.set_running_or_notify_cancel()]
        if posed := [job for job in started if self._pose(job)]:
            self._answer(posed)

    def _next_batch(self) -> list[Job]:
        if not self._waiting:
            return []
        batch = [first := self._waiting[0]]
        if self._can_share(first):
            time.sleep(GATHERING_SECONDS)
            alike = (job for job in self._waiting.copy() if job.request.temperature == first.request.temperature)
            batch = list(islice(filter(self._can_share, alike), self.size))
        for job in batch:
            self._waiting.remove(job)
        return batch

    def _can_share(self, job: Job) -> bool:
        return self.batch_seeded or job.request.seed is None

    def _pose(self, job: Job) -> bool:
        try:
            episode = self.classroom.episode(job.conversation)
        except Exception as error:
            job.answer.set_exception(error)
            return False
        seed = secrets.randbits(63) if job.request.seed is None else job.request.seed
        job.episodes = [replace(episode, seed=derive_seed(seed, i) if i else seed) for i in range(job.request.n)]
        return True

    def _answer(self, jobs: list[Job]) -> None:
        """If the batch fails, each is tried alone, so that only the one at fault gets the error."""
        try:
            completions = self._complete(jobs)
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].answer.set_exception(error)
                return
        else:
            for job, completion in zip(jobs, completions, strict=True):
                job.answer.set_result(completion)
            return
        for job in jobs:  # outside the handler, whose traceback holds on to the batch's memory
            self._answer([job])

    def _complete(self, jobs: list[Job]) -> list[Completion]:
        simulator, episodes = self.classroom.simulator, [episode for job in jobs for episode in job.episodes]
        turns = iter(simulator.draw(episodes, list(map(turn_seed, episodes)), jobs[0].request.temperature))
        return [
            Completion.of(job.request, job.episodes[0], list(islice(turns, job.request.n)), simulator.writer)
            for job in jobs
        ]

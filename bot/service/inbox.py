"""Stores the deliveries that arrive together in one transaction, and so one wait for the disk."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

from bot.service.job import Job

PATIENCE = 5.0  # Half of GitHub's.

log = logging.getLogger(__name__)


class Inbox:
    def __init__(self, store: Callable[[list[Job]], None]) -> None:
        self._store = store
        self._waiting: SimpleQueue[tuple[Job, Future[bool]]] = SimpleQueue()
        threading.Thread(target=self._run, name="inbox", daemon=True).start()

    def accept(self, job: Job) -> bool:
        """Whether the job is safe. One that is stored too late does no harm."""
        stored: Future[bool] = Future()
        self._waiting.put((job, stored))
        try:
            return stored.result(PATIENCE)
        except TimeoutError:
            return False

    def _run(self) -> None:
        while True:
            batch = [self._waiting.get()]
            batch += [self._waiting.get() for _ in range(self._waiting.qsize())]
            is_stored = self._try_to_store([job for job, _ in batch])
            for _, stored in batch:
                stored.set_result(is_stored)

    def _try_to_store(self, jobs: list[Job]) -> bool:
        try:
            self._store(jobs)
        except Exception as error:
            log.error("Cannot store %d deliveries: %s", len(jobs), str(error).partition("\n")[0])
            return False
        return True

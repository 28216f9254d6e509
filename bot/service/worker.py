"""Runs a job once, with its look-ups, and decides whether and when it runs again."""

import logging
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from threading import Lock, Semaphore, Thread
from weakref import WeakValueDictionary

from cachetools import TTLCache

from bot.config import ConfigError
from bot.github.app import App
from bot.github.client import (
    GitHubError,
    NotFoundError,
    RateLimitedError,
    RetiredVersionError,
    UnauthorizedError,
    UnavailableError,
)
from bot.github.update import update_thread
from bot.package_index import SECONDS, IndexAccess, LookedUp
from bot.service import metrics
from bot.service.budget import HOUR, Budget, BudgetFor
from bot.service.job import Job, NotNowError
from classifier.values.project import Project
from classifier.values.report import Report

# Each look-up has a child process, so this bounds the memory. A repository gets one at a time.
AT_ONCE = 2
MEMORY_OF_EACH = 140 * 2**20
MAX_ISSUES = 32
MAX_FOR_ONE_ISSUE = 3
POLL_SECONDS = 1

_Work = Callable[[float], LookedUp]


# The pauses double from a second up to an hour, so these add up to three days and to a minute.
MAX_FAILURES = 84
MAX_MISSES = 6

log = logging.getLogger(__name__)


class BackgroundLookUps:
    """Runs look-ups beside the jobs, since an installation's jobs wait for one another."""

    def __init__(self) -> None:
        self._lock, self._slots = Lock(), Semaphore(AT_ONCE)
        self._turns: WeakValueDictionary[str, Semaphore] = WeakValueDictionary()
        self._started: TTLCache[str, dict[Hashable, Future[LookedUp]]] = TTLCache(MAX_ISSUES, 300)

    def is_running(self, job: Job) -> bool:
        with self._lock:
            return not all(one.done() for one in self._started.get(job.issue, {}).values())

    def forget(self, job: Job) -> None:
        with self._lock:
            self._started.pop(job.issue, None)

    def result(self, job: Job, key: Hashable, work: _Work) -> LookedUp:
        """Raises NotNowError while it takes long. Past a limit, it makes do with the cache."""
        with self._lock:
            has_room = job.issue in self._started or len(self._started) < MAX_ISSUES
            started = self._started.setdefault(job.issue, {}) if has_room else {}
            turn = self._turns.setdefault(job.address.repository, Semaphore())
        if key not in started:
            cached = work(0)
            is_spent = len(started) >= MAX_FOR_ONE_ISSUE or not has_room
            if (
                is_spent
                or not cached.problems
                or any(f.result().problems for f in started.values())
            ):
                return cached
            started[key] = Future()
            # An executor's threads would hold up the service's exit.
            Thread(target=self._run, args=(started[key], turn, work), daemon=True).start()
        if wait([started[key]], POLL_SECONDS).not_done:
            raise NotNowError(POLL_SECONDS)
        return started[key].result()

    def _run(self, future: Future[LookedUp], turn: Semaphore, work: _Work) -> None:
        """The wait for a turn counts towards the time limit."""
        deadline = time.monotonic() + SECONDS
        with ExitStack() as held:
            for semaphore in (turn, self._slots):
                if semaphore.acquire(timeout=max(deadline - time.monotonic(), 0)):
                    held.callback(semaphore.release)
            try:
                future.set_result(work(deadline - time.monotonic()))
            except Exception as error:
                future.set_exception(error)


@dataclass(kw_only=True)
class JobsIndexAccess(IndexAccess):
    job: Job
    background: BackgroundLookUps

    def look_up(self, report: Report, project: Project) -> LookedUp:
        work = partial(self.within, report=report, project=project, max_memory=MEMORY_OF_EACH)
        return self.background.result(self.job, (report, project.pins, len(project.builds)), work)


@dataclass(frozen=True)
class Worker:
    app: App
    budget_for: BudgetFor
    index: IndexAccess | None = None
    background: BackgroundLookUps = field(default_factory=BackgroundLookUps)

    def run(self, job: Job, is_still_mine: Callable[[], bool]) -> Job | None:
        """Returns the job that must follow, if one must."""
        if self.background.is_running(job):
            return job.later(POLL_SECONDS)
        with metrics.job_seconds.time():
            try:
                result, successor = self._attempt(job, is_still_mine)
            except Exception:
                # The database has failed, or there is a bug. Neither may lose the job.
                log.exception("Job %s crashed", job.id)
                result, successor = _retry(job)
        if result != "deferred":
            self.background.forget(job)
        metrics.jobs.labels(result).inc()
        return successor

    def _attempt(self, job: Job, is_still_mine: Callable[[], bool]) -> tuple[str, Job | None]:
        budget = self.budget_for(job, is_still_mine)
        index = self.index and JobsIndexAccess(self.index.url, job=job, background=self.background)
        try:
            budget.before_start()
            me = self.app.login
            with self.app.client_for(job.installation) as client:
                update_thread(client, job.address, me, budget, index=index)
        except NotNowError as not_now:
            log.info("%s: put off for %.0f s, for a limit or a look-up", job.address, not_now.wait)
            return "deferred", job.later(not_now.wait)
        except ConfigError as error:
            log.warning("%s: nothing is posted under this config: %r", job.address, str(error))
            return "bad_config", None
        except RetiredVersionError as error:
            log.error("%s: %s", job.address, error)
            return "api_retired", _retry(job)[1]
        except GitHubError as error:
            log.warning("%s: %s", job.address, error)
            return self._after(job, error, budget)
        return "done", None

    def _after(self, job: Job, error: GitHubError, budget: Budget) -> tuple[str, Job | None]:
        if isinstance(error, RateLimitedError):
            budget.pause(max(error.wait, _pause_after(job)))
            return _retry(job, error.wait)
        if isinstance(error, UnauthorizedError):
            self.app.forget_token(job.installation)
        if isinstance(error, NotFoundError) and job.misses < MAX_MISSES:
            return "retried", job.later(2.0**job.misses, missed=True)
        if isinstance(error, UnauthorizedError | UnavailableError):
            return _retry(job)
        return "refused", None


def _retry(job: Job, at_least: float = 0.0) -> tuple[str, Job | None]:
    if job.failures >= MAX_FAILURES:
        log.error("Job %s is given up after three days of failures", job.id)
        return "given_up", None
    return "retried", job.later(max(at_least, _pause_after(job)), failed=True)


def _pause_after(job: Job) -> float:
    return min(2.0**job.failures, HOUR)

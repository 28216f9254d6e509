"""Runs a job once, and decides whether and when it runs again."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bot.config import ConfigError
from bot.conversation.actions import Action
from bot.github.app import App
from bot.github.errors import GitHubError, RateLimitedError, UnauthorizedError, UnavailableError
from bot.github.update import update_thread
from bot.service import metrics
from bot.service.budget import BURST_SECONDS, HOUR, Budget
from bot.service.job import Job

MAX_FAILURES = 84  # Three days: pauses double up to an hour.

log = logging.getLogger(__name__)


class _NotNowError(Exception):
    def __init__(self, wait: float) -> None:
        self.wait = wait


@dataclass(frozen=True)
class Worker:
    app: App
    budget: Budget

    def run(self, job: Job, is_still_mine: Callable[[], bool]) -> Job | None:
        """Gives the job that must follow, if one must."""
        with metrics.job_seconds.time():
            try:
                result, successor = self._attempt(job, is_still_mine)
            except Exception:
                # The database, or a bug that the next release mends. Neither may lose the job.
                log.exception("%s: job %s crashed", job.address, job.id)
                result, successor = _retry(job)
        metrics.jobs.labels(result).inc()
        return successor

    def _attempt(self, job: Job, is_still_mine: Callable[[], bool]) -> tuple[str, Job | None]:
        try:
            self._await_budget(job)
            me = self.app.login
            with self.app.client_for(job.installation) as client:
                before_write = partial(self._before_write, job, is_still_mine)
                update_thread(client, job.address, me, before_write)
        except _NotNowError as not_now:
            return "deferred", job.later(not_now.wait, failed=False)
        except ConfigError as error:
            log.warning("%s: nothing is posted under this config: %r", job.address, str(error))
            return "bad_config", None
        except GitHubError as error:
            log.warning("%s: %s", job.address, error)
            return self._after(job, error)
        return "done", None

    def _after(self, job: Job, error: GitHubError) -> tuple[str, Job | None]:
        if isinstance(error, RateLimitedError):
            self.budget.pause(job.installation, max(error.wait, _pause_after(job)))
            return _retry(job, error.wait)
        if isinstance(error, UnauthorizedError):
            self.app.forget_token(job.installation)
        if isinstance(error, UnauthorizedError | UnavailableError):
            return _retry(job)
        return "refused", None

    def _before_write(self, job: Job, is_still_mine: Callable[[], bool], action: Action) -> None:
        self._await_budget(job)
        self.budget.spend(job.installation)
        if not is_still_mine():  # This machine stalled for so long that another took over.
            raise _NotNowError(0)
        metrics.writes.labels(type(action).__name__).inc()

    def _await_budget(self, job: Job) -> None:
        wait = self.budget.wait_for(job.installation)
        if wait > BURST_SECONDS:
            raise _NotNowError(wait)
        time.sleep(wait)


def _retry(job: Job, at_least: float = 0.0) -> tuple[str, Job | None]:
    if job.failures >= MAX_FAILURES:
        log.error("%s: job %s is given up after three days of failures", job.address, job.id)
        return "given_up", None
    return "retried", job.later(max(at_least, _pause_after(job)), failed=True)


def _pause_after(job: Job) -> float:
    return min(2.0**job.failures, HOUR)

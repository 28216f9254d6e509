"""Keeps each installation within GitHub's limits, and each issue within its share of them.

The counts are in the database, so they hold across restarts and machines. The queue runs one job
at a time for an installation, so nothing here has to be atomic.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import sqlalchemy as sa

from bot.conversation.actions import Action
from bot.github.update import Throttle
from bot.service import metrics
from bot.service.database import execute, read_fact, readings, scalar, write_fact, writes
from bot.service.job import Job, NotNowError

HOUR = 3600
# GitHub wants a second between writes when there are many. One issue's few go out together.
BURST_SECONDS = 10
# An issue may have a share of the writes that the hour has left, but always a whole diagnosis.
ISSUE_SHARE = 1 / 20
ISSUE_MINIMUM_WRITES = 3
# A long or busy thread rests between readings, and the events that come meanwhile merge.
COMMENTS_PER_SECOND_OF_REST = 100
FREE_READINGS_PER_HOUR = 60


@dataclass(frozen=True)
class Budget(Throttle):
    """One job's. It raises NotNowError for a long wait, so that the installation's others go on."""

    engine: sa.Engine
    per_minute: int
    per_hour: int
    job: Job
    is_still_mine: Callable[[], bool]

    def before_start(self) -> None:
        rest = sa.select(sa.func.max(readings.c.rests_until)).filter_by(issue=self.job.issue)
        self._wait(scalar(self.engine, rest))

    def before_read(self, comments: int) -> None:
        """Each reading past the free ones makes the next rest a second longer."""
        now, issue = time.time(), self.job.issue
        earlier = self._count(readings.c.issue == issue, readings.c.at > now - HOUR)
        rest = comments // COMMENTS_PER_SECOND_OF_REST + max(earlier - FREE_READINGS_PER_HOUR, 0)
        execute(self.engine, readings.insert().values(issue=issue, at=now, rests_until=now + rest))

    def before_write(self, action: Action) -> None:
        job = self.job
        spent = self._count(self._own_writes, writes.c.at > time.time() - HOUR)
        allowed = max(int((self.per_hour - spent) * ISSUE_SHARE), ISSUE_MINIMUM_WRITES)
        self._wait(self._next_slot(allowed, HOUR, writes.c.issue == job.issue))
        row = {"installation": job.installation, "issue": job.issue, "at": time.time()}
        execute(self.engine, writes.insert().values(row))
        if not self.is_still_mine():  # This machine stalled for so long that another took over.
            raise NotNowError(0)
        metrics.writes.labels(type(action).__name__).inc()

    def pause(self, seconds: float) -> None:
        """Holds back every job of the same installation."""
        write_fact(self.engine, f"paused {self.job.installation}", time.time() + seconds)

    @property
    def _own_writes(self) -> sa.ColumnElement[bool]:
        return writes.c.installation == self.job.installation

    def _wait(self, issue_is_free: float) -> None:
        burst = ceil(self.per_minute * BURST_SECONDS / 60)
        installation_is_free = max(
            read_fact(self.engine, f"paused {self.job.installation}"),
            self._next_slot(burst, burst * 60 / self.per_minute),
            self._next_slot(self.per_hour, HOUR),
        )
        now = time.time()
        if issue_is_free > now or installation_is_free > now + BURST_SECONDS:
            raise NotNowError(max(issue_is_free, installation_is_free) - now)
        time.sleep(max(installation_is_free - now, 0))

    def _next_slot(self, count: int, seconds: float, *only: sa.ColumnElement[bool]) -> float:
        """The time from which one more write fits, if `count` may fall within any `seconds`."""
        times = sa.select(writes.c.at).where(self._own_writes, *only).order_by(sa.desc("at"))
        oldest = scalar(self.engine, times.offset(count - 1).limit(1))
        return oldest and oldest + seconds

    def _count(self, *conditions: sa.ColumnElement[bool]) -> float:
        return scalar(self.engine, sa.select(sa.func.count()).where(*conditions))


BudgetFor = Callable[[Job, Callable[[], bool]], Budget]


def purge_counts(engine: sa.Engine) -> None:
    for table in (writes, readings):
        execute(engine, table.delete().where(table.c.at < time.time() - HOUR))

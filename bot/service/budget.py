"""Keeps each installation within GitHub's limits, across restarts and machines.

The queue runs one job at a time for an installation, so nothing here has to be atomic.
"""

import time
from math import ceil

import sqlalchemy as sa

from bot.service.database import read_fact, write_fact, writes

HOUR = 3600
# GitHub wants a second between writes when there are many. One issue's few go out together.
BURST_SECONDS = 10


class Budget:
    def __init__(self, engine: sa.Engine, per_minute: int, per_hour: int) -> None:
        self._engine = engine
        burst = ceil(per_minute * BURST_SECONDS / 60)
        self._limits = ((burst, burst * 60 / per_minute), (per_hour, HOUR))

    def wait_for(self, installation: int) -> float:
        """Seconds until the installation may write again."""
        free_at = [read_fact(self._engine, f"paused {installation}") or 0.0]
        newest_first = (
            sa.select(writes.c.at).filter_by(installation=installation).order_by(writes.c.at.desc())
        )
        with self._engine.connect() as connection:
            for count, seconds in self._limits:
                if oldest := connection.scalar(newest_first.offset(count - 1).limit(1)):
                    free_at.append(oldest + seconds)
        return max(max(free_at) - time.time(), 0.0)

    def spend(self, installation: int) -> None:
        with self._engine.begin() as connection:
            connection.execute(writes.insert().values(installation=installation, at=time.time()))

    def pause(self, installation: int, seconds: float) -> None:
        write_fact(self._engine, f"paused {installation}", time.time() + seconds)

    def purge(self) -> None:
        with self._engine.begin() as connection:
            connection.execute(writes.delete().where(writes.c.at < time.time() - HOUR))

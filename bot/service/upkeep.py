"""The chores that run beside the jobs, each on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from bot.github.app import App
from bot.github.client import (
    Client,
    GitHubError,
    GoneError,
    RateLimitedError,
    UnauthorizedError,
    UnavailableError,
)
from bot.service import metrics
from bot.service.budget import HOUR, purge_counts
from bot.service.database import Machines, read_fact, write_fact
from bot.service.queue import Queue
from bot.service.settings import Settings
from bot.threads.events import ACTIONS

WINDOW = 7 * 24 * 3600  # Enterprise Server keeps deliveries this long, github.com three days.
OVERLAP = 15 * 60  # A delivery can reach GitHub's log minutes after its time.
NOT_WORTH_REPEATING = (400, 413)
# A finished job records that its delivery was seen, so it is kept while that can come again.
KEEP_JOBS = timedelta(seconds=WINDOW, days=1)
STRANDED_CHECK_SECONDS = 2

log = logging.getLogger(__name__)


def ask_for_redelivery(app: App, engine: sa.Engine, pause: float) -> None:
    """Asks GitHub for the deliveries that failed, since it never sends one again by itself."""
    started = time.time()
    if started < read_fact(engine, "redelivery paused"):
        return
    since = max(read_fact(engine, "redelivered until") - OVERLAP, started - WINDOW)
    try:
        with app.client() as client:
            for attempt in reversed(_failed_since(client, since)):
                _redeliver(client, attempt)
                time.sleep(pause)
    except RateLimitedError as error:
        write_fact(engine, "redelivery paused", time.time() + error.wait)
        raise
    # A redelivery that fails too is a new entry in the log, which the next round finds.
    write_fact(engine, "redelivered until", started)


def _failed_since(client: Client, since: float) -> list[int]:
    """GitHub's own filter, `status=failure`, leaves out the deliveries that got no answer."""
    settled, failed = set(), dict[str, int]()
    for attempt in client.items("/app/hook/deliveries"):  # Newest first.
        if datetime.fromisoformat(attempt["delivered_at"]).timestamp() < since:
            break
        if attempt["status"] == "OK" or attempt["status_code"] in NOT_WORTH_REPEATING:
            settled.add(attempt["guid"])
        elif attempt["action"] in ACTIONS.get(attempt["event"], ()):
            failed.setdefault(attempt["guid"], attempt["id"])
    return [attempt for guid, attempt in failed.items() if guid not in settled]


def _redeliver(client: Client, attempt: int) -> None:
    try:
        client.write("POST", f"/app/hook/deliveries/{attempt}/attempts")
    except (UnavailableError, UnauthorizedError):
        raise
    except GitHubError as error:
        log.warning("Delivery %d cannot be had again. %s", attempt, error)
    else:
        metrics.redeliveries.inc()


@dataclass(frozen=True)
class Upkeep:
    settings: Settings
    engine: sa.Engine
    app: App
    queue: Queue
    machines: Machines

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        for chore, seconds in (
            (self.take_over, self.settings.takeover_seconds / 6),
            (self.restart_stranded, STRANDED_CHECK_SECONDS),
            (self.redeliver, self.settings.redelivery_seconds),
            (self.purge, HOUR),
        ):
            threading.Thread(target=_repeat, args=(chore, seconds, stop), daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def take_over(self) -> None:
        self.machines.check_in()
        # In the other order, a machine that starts between the two reads would look dead.
        busy = self.queue.busy_machines()
        if dead := busy - self.machines.alive():
            count = self.queue.take_over(dead)
            metrics.takeovers.inc(count)
            log.warning("Took over %d jobs from the silent machines %s", count, sorted(dead))

    def restart_stranded(self) -> None:
        if count := self.queue.restart_stranded():
            metrics.restarts.inc(count)
            log.warning("Started %d jobs again that a database failure had stopped", count)

    def redeliver(self) -> None:
        if self.machines.me != min(self.machines.alive()):
            return
        try:
            ask_for_redelivery(self.app, self.engine, 60 / self.settings.writes_per_minute)
        except (UnauthorizedError, GoneError) as error:
            advice = "Check that TRIAGE_APP_ID and TRIAGE_PRIVATE_KEY (or its _FILE) are one App's"
            raise GitHubError(f"{error}. {advice}") from error

    def purge(self) -> None:
        self.queue.purge(datetime.now(UTC) - KEEP_JOBS)
        purge_counts(self.engine)
        self.machines.purge()


def _repeat(chore: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            chore()
        except (GitHubError, sa.exc.SQLAlchemyError) as error:
            log.warning("The chore %s failed: %s", chore.__name__, str(error).partition("\n")[0])
        except Exception:
            log.exception("The chore %s crashed", chore.__name__)
        stop.wait(seconds)

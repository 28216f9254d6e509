"""Puts the service together, and runs it until it is told to stop."""

import logging
import re
import signal
import socket
import sys
import traceback
from contextlib import suppress
from functools import partial
from typing import Any

import sqlalchemy as sa
from waitress.server import create_server

from bot.github.app import App
from bot.service import metrics
from bot.service.budget import Budget
from bot.service.database import Machines, open_database
from bot.service.queue import Queue
from bot.service.settings import Settings
from bot.service.upkeep import Upkeep
from bot.service.web import Inbox, create_app
from bot.service.worker import Worker
from knowledge_base.errors import InputError

MAX_PAYLOAD_BYTES = 25 * 1024 * 1024  # GitHub sends nothing larger.
WAITRESS_OPTIONS: dict[str, Any] = {
    "threads": 32,
    "connection_limit": 900,  # Under the usual limit of 1,024 open files.
    "asyncore_use_poll": True,
    "recv_bytes": 128 * 1024,  # Each read costs a poll of all sockets, so there should be few.
    "channel_timeout": 15,
    "cleanup_interval": 5,
    "max_request_body_size": MAX_PAYLOAD_BYTES,
    "ident": "symtriage",
}

log = logging.getLogger(__name__)

_SECRET = re.compile(r"\b(?:gh[pousr]_|github_pat_|eyJ)[\w.-]{20,}|(?<=://)[^/\s:@]*:[^/\s]*(?=@)")


def serve(settings: Settings, host: str, port: int) -> None:
    start_logging()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    app = App(settings.api_url, settings.app_id, settings.private_key)
    with open_database(settings.database_url) as engine, _bind(host, port) as listener:
        budget = partial(Budget, engine, settings.writes_per_minute, settings.writes_per_hour)
        machines = Machines(engine, settings.takeover_seconds)
        machines.check_in()
        with Queue(engine, machines.me, Worker(app, budget, settings.index).run) as queue:
            metrics.jobs_unfinished.set_function(partial(_count_unfinished, queue))
            web = create_app(settings.webhook_secret, Inbox(queue.add, queue.probe))
            server = create_server(web, sockets=[listener], **WAITRESS_OPTIONS)
            log.info("Listening on http://%s:%d", *listener.getsockname()[:2])
            with Upkeep(settings, engine, app, queue, machines).running():
                server.run()


def _bind(host: str, port: int) -> socket.socket:
    """This comes before the queue starts, so that a port that is taken interrupts no job."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(f"{host}:{port}: {error.strerror}. Change --host or --port.") from error
    return listener


def _count_unfinished(queue: Queue) -> float:
    """The other metrics matter most when the database is down."""
    with suppress(sa.exc.SQLAlchemyError):
        return queue.count_unfinished()
    return float("nan")


class SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _SECRET.sub("[secret]", super().format(record))

    def formatException(self, ei: Any) -> str:  # noqa: N802
        """Leaves out the exception's message, which can quote a private issue."""
        return "".join(traceback.format_tb(ei[2])) + str(ei[0].__name__)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(SafeFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    # These two libraries would otherwise log through handlers of their own.
    for name in ("dbos", "github"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
    # It warns of every request that has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)

"""The HTTP side: checks a delivery, stores it if it matters, and answers."""

import hashlib
import hmac
import json
import logging
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

import msgspec
from flask import Flask, Response, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot.github.update import Address
from bot.service import metrics
from bot.service.job import Job
from bot.threads.events import ACTIONS, is_relevant
from classifier.reading.search import passes_screen

TIMEOUT_SECONDS = 5.0  # GitHub waits ten seconds for an answer.
MAX_BATCH = 100


ANSWERS = {
    "stored": (202, "Stored."),
    "ignored": (200, ""),  # This is the usual answer, and a body would cost a second write.
    "malformed": (400, "This is not the JSON that GitHub sends an App for this event."),
    "bad_signature": (401, "The signature does not match TRIAGE_WEBHOOK_SECRET."),
    "not_stored": (503, "It cannot be stored now. The service will ask for this again."),
}
WARNING_SECONDS = 60  # Anyone can send a bad signature, and must not fill the log with it.

log = logging.getLogger(__name__)


class Inbox:
    """Stores the deliveries that arrive together in one transaction, with one wait for the disk."""

    def __init__(self, store: Callable[[list[Job]], None], probe: Callable[[], None]) -> None:
        self._store, self._probe = store, probe
        self._waiting: SimpleQueue[tuple[Job | None, Future[bool]]] = SimpleQueue()
        threading.Thread(target=self._run, name="inbox", daemon=True).start()

    def accept(self, job: Job | None) -> bool:
        """Whether the job is safe on disk. One that is stored too late does no harm."""
        stored: Future[bool] = Future()
        self._waiting.put((job, stored))
        try:
            return stored.result(TIMEOUT_SECONDS)
        except TimeoutError:
            return False

    def is_healthy(self) -> bool:
        """Takes the same way as a delivery, so that it fails whenever one would."""
        return self.accept(None)

    def _run(self) -> None:
        while True:
            batch = [self._waiting.get()]
            batch += [self._waiting.get() for _ in range(min(self._waiting.qsize(), MAX_BATCH))]
            is_stored = self._try_to_store([job for job, _ in batch])
            for _, stored in batch:
                stored.set_result(is_stored)

    def _try_to_store(self, batch: list[Job | None]) -> bool:
        try:
            if jobs := [job for job in batch if job]:
                self._store(jobs)
            if None in batch:
                self._probe()
        except Exception as error:
            log.error("Cannot store deliveries: %s", str(error).partition("\n")[0])
            return False
        return True


def create_app(secret: bytes, inbox: Inbox) -> Flask:
    """The server limits a body's size. With a limit of its own, Flask would copy it in pieces."""
    app = Flask(__name__, static_folder=None)
    counters = {result: metrics.deliveries.labels(result) for result in ANSWERS}
    quiet_until = 0.0

    @app.post("/webhook")
    def webhook() -> Response:
        nonlocal quiet_until
        result = _receive(secret, inbox)
        if result == "bad_signature" and time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + WARNING_SECONDS
            log.warning("A delivery was refused. %s", ANSWERS[result][1])
        counters[result].inc()
        return _text(*ANSWERS[result])

    @app.get("/healthz")
    def healthz() -> Response:
        return (
            _text(200, "ok") if inbox.is_healthy() else _text(503, "Deliveries cannot be stored.")
        )

    @app.get("/metrics")
    def show_metrics() -> Response:
        return Response(generate_latest(), content_type=CONTENT_TYPE_LATEST)

    return app


def _receive(secret: bytes, inbox: Inbox) -> str:
    body, headers = request.get_data(), request.headers
    signature = hmac.digest(secret, body, "sha256").hex()
    claimed = headers.get("X-Hub-Signature-256", "").encode()
    if not hmac.compare_digest(claimed, f"sha256={signature}".encode()):
        return "bad_signature"
    event = headers.get("X-GitHub-Event", "")
    try:
        if event not in ACTIONS or not is_relevant(event, payload := _parse(body), passes_screen):
            return "ignored"
        # The header is not signed, so alone it could make one delivery pass for another.
        guid = re.sub(r"[^\w-]", "", headers.get("X-GitHub-Delivery", "")[:64])
        fields = {
            "delivery": f"{guid}.{hashlib.sha256(body).hexdigest()[:12]}",
            "installation": payload["installation"]["id"],
            "address": Address.of(payload),
        }
        job = msgspec.convert(fields, Job)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return "malformed"
    return "stored" if inbox.accept(job) else "not_stored"


def _parse(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except msgspec.DecodeError:
        # msgspec is several times as fast, but refuses a text that holds half a surrogate pair.
        return json.loads(body)


def _text(status: int, text: str) -> Response:
    return Response(text, status, content_type="text/plain; charset=utf-8")

"""Puts threads back together from webhook payloads and GH Archive's events."""

from collections.abc import Iterable
from contextlib import closing
from typing import Any

import msgspec
from msgspec import Struct

from bot.sources.records import Fields, Problem, Record, Records
from bot.sources.store import Part, Store


class Repository(Struct, frozen=True):
    name: str = ""
    full_name: str = ""


class Payload(Struct):
    action: str | None = None
    issue: Fields | None = None
    comment: Fields | None = None
    label: Fields | None = None
    sender: Fields | None = None
    repository: Repository = Repository()


class Archived(Struct):
    payload: Payload
    actor: Fields | None = None
    repo: Repository = Repository()


def threads_from_events(records: Iterable[Record | Problem]) -> Records:
    with closing(Store()) as store:
        for record in records:
            if isinstance(record, Problem):
                yield record
                continue
            try:
                _keep(record, store)
            except msgspec.ValidationError as error:
                yield Problem(record.place, f"not an event as GitHub writes it: {error}")
        yield from store.threads()


def _keep(record: Record, store: Store) -> None:
    event, repository = _open(record.fields)
    if event.issue is None:
        return
    issue = {"repository_url": f"/repos/{repository}"} | event.issue
    number = issue.get("number")
    thread = f"{repository or issue['repository_url']}#{number}" if number else record.place
    store.put(thread, Part.ISSUE, issue, record.place)
    if event.comment:
        store.put(thread, Part.COMMENT, event.comment)
    elif event.label:
        change: dict[str, Any] = {"event": event.action, "label": event.label}
        store.put(thread, Part.EVENT, change | {"actor": event.sender})


def _open(fields: Fields) -> tuple[Payload, str]:
    if "payload" not in fields:
        event = msgspec.convert(fields, Payload)
        return event, event.repository.full_name
    archived = msgspec.convert(fields, Archived)
    archived.payload.sender = archived.payload.sender or archived.actor
    return archived.payload, archived.payload.repository.full_name or archived.repo.name

"""Gathers the parts of threads in SQLite, so that a history of any length needs little memory."""

import sqlite3
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from bot.sources.records import Fields, Record
from knowledge_base.errors import InputError

VERSION = 1

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS parts (
    thread TEXT, kind TEXT, id INTEGER, updated_at TEXT, place TEXT, json BLOB,
    UNIQUE (thread, kind, id)
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
PRAGMA user_version = {VERSION};
"""
_KEEP_NEWEST = """
INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET updated_at = excluded.updated_at, json = excluded.json
WHERE excluded.updated_at >= updated_at
"""


class Part(StrEnum):
    ISSUE = "issue"
    COMMENT = "comments"
    EVENT = "events"


class _Stamp(Struct):
    id: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None
    updated_at: str | None = None


class Store:
    def __init__(self, path: Path | None = None) -> None:
        """Without a path, SQLite uses a temporary file that goes when the store is closed."""
        self._db = sqlite3.connect(path or "")
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version not in (0, VERSION):
            self._db.close()
            raise InputError(
                f"{path} is a cache of version {version}, and this symtriage reads version "
                f"{VERSION}. Upgrade symtriage, or delete the file to fetch everything again."
            )
        self._db.executescript(_SCHEMA)

    def put(self, thread: str, kind: Part, fields: Fields, place: str = "") -> None:
        """Keeps the newest copy of each part, whatever the order in which they come."""
        stamp = msgspec.convert(fields, _Stamp)
        part_id = 0 if kind is Part.ISSUE else stamp.id
        json = msgspec.json.encode(fields)
        self._db.execute(_KEEP_NEWEST, (thread, kind, part_id, stamp.updated_at or "", place, json))

    def threads(self, *, by_number: bool = False) -> Iterator[Record]:
        """Each issue with its comments and events, in the order first seen or by number."""
        order = "length(thread), thread" if by_number else "rowid"
        names = f"SELECT thread, place FROM parts WHERE kind = 'issue' ORDER BY {order}"
        for thread, place in self._db.execute(names):
            (issue,) = self._parts(thread, Part.ISSUE)
            issue["comment_count"] = issue.get("comments")
            issue["comments"] = self._parts(thread, Part.COMMENT)
            issue["events"] = self._parts(thread, Part.EVENT)
            yield Record(place or thread, issue)

    def _parts(self, thread: str, kind: Part) -> list[Fields]:
        query = "SELECT json FROM parts WHERE thread = ? AND kind = ? ORDER BY id, rowid"
        return [msgspec.json.decode(json) for (json,) in self._db.execute(query, (thread, kind))]

    def note(self, name: str) -> bytes | None:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_note(self, name: str, value: bytes | None) -> None:
        """Saves the note together with every part put before it."""
        with self._db:
            self._db.execute("REPLACE INTO notes VALUES (?, ?)", (name, value))

    def close(self) -> None:
        self._db.close()

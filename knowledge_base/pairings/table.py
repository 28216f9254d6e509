"""The pairing table's format, as `triage index pairings` writes it."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from knowledge_base.errors import InputError

SHIPPED_TABLE = Path(__file__).with_name("pairings.json")
FORMAT = 1


class Wheel(Struct, frozen=True, omit_defaults=True):
    """What one release's Linux x86-64 wheels say of themselves."""

    package: str
    version: str
    pythons: tuple[str, ...]
    requires: dict[str, str] = {}
    """Version specifiers: a companion's for its host, a host's for its CUDA libraries."""
    linkable: tuple[str, ...] | None = None
    """Where the host is not pinned: its indexed releases that export all that the wheel imports."""


class Table(Struct, frozen=True):
    format: int
    hosts: dict[str, str]
    """The host of each companion package."""
    wheels: tuple[Wheel, ...]
    """In version order."""


class _Stamp(Struct):
    format: int


def load_table(path: Path) -> Table:
    try:
        data = path.read_bytes()
        if (found := msgspec.json.decode(data, type=_Stamp).format) != FORMAT:
            raise InputError(f"{path} has format {found}, not {FORMAT}. Upgrade symtriage.")
        return msgspec.json.decode(data, type=Table)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"Cannot use {path}: {error}. Delete it and make it again.") from error


@cache
def shipped_table() -> Table:
    return load_table(SHIPPED_TABLE)


def encode_table(table: Table) -> bytes:
    """One release a line, so that a new one is a one-line change."""
    head = msgspec.json.encode({"format": table.format, "hosts": table.hosts})
    wheels = b",\n".join(map(msgspec.json.encode, table.wheels))
    return head.removesuffix(b"}") + b',"wheels":[\n' + wheels + b"\n]}\n"

"""What a distribution's metadata says. A damaged file says nothing."""

import re
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote

import msgspec

_TOP_OF_RECORD = re.compile(r"\n([^/,\n]+)")


class _Folder(msgspec.Struct):
    editable: bool = False


class _Origin(msgspec.Struct):
    """direct_url.json, as PEP 610 defines it."""

    url: str
    dir_info: _Folder


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def text_of(distribution: Distribution, file: str) -> str:
    try:
        return distribution.read_text(file) or ""
    except UnicodeError:
        return ""


def header(distribution: Distribution, field: str) -> str:
    """One field, without the cost of parsing the description that follows it."""
    text = text_of(distribution, "METADATA") or text_of(distribution, "PKG-INFO")
    match = re.search(rf"^{field}: *(\S+)", text, re.MULTILINE)
    return match[1] if match else ""


def home_of(distribution: Distribution) -> Path:
    return Path(str(distribution.locate_file("")))


def recorded_tops(distribution: Distribution) -> set[str]:
    """The first part of each path that it installed."""
    return set(_TOP_OF_RECORD.findall("\n" + text_of(distribution, "RECORD")))


def declared_modules(distribution: Distribution) -> list[str]:
    guess = normalised(header(distribution, "Name")).replace("-", "_")
    return text_of(distribution, "top_level.txt").split() or [guess]


def editable_project(distribution: Distribution) -> Path | None:
    try:
        origin = msgspec.json.decode(text_of(distribution, "direct_url.json"), type=_Origin)
    except (msgspec.DecodeError, RecursionError):
        return None
    return Path(unquote(origin.url.removeprefix("file://"))) if origin.dir_info.editable else None

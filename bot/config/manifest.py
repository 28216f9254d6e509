"""Reads which package a repository publishes and what it pins, from its packaging files."""

import json
import posixpath
import re
from collections.abc import Iterator

import msgspec
import tomli
from msgspec import Struct
from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bot.config import ReadFile
from classifier.values.pins import DeclaredPins, UnreadPin
from classifier.values.project import Distribution, Project
from knowledge_base.errors import InputError

PYPROJECT = "pyproject.toml"
MAX_BYTES = 512 * 1024
MAX_REQUIREMENT_FILES = 8

_INCLUDE = re.compile(r"(?:-[rc]|--requirement|--constraint)[\s=]*[\"']?([^\s\"']+)")
_COMMENT_OR_OPTION = re.compile(r"(?:^|\s)[#-].*")
# Other lines name a path, an address, or a package in any release.
_PIN = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[[^]]*\][\s(]*|\(\s*)?[<>=!~^]")
_POETRY_CLAUSE = re.compile(r"([<>=!~^]*)\s*([^\s,<>=!~^]+)")


class _PoetryDependency(Struct, frozen=True):
    version: str = "*"
    python: str = "*"
    platform: str = ""
    markers: str = ""
    optional: bool = False


class _Poetry(Struct, frozen=True, rename="kebab"):
    name: Distribution | None = None
    package_mode: bool = True
    dependencies: dict[str, str | _PoetryDependency | list[_PoetryDependency]] = {}


class _Uv(Struct, frozen=True):
    package: bool = True


class _Tools(Struct, frozen=True):
    poetry: _Poetry = _Poetry()
    uv: _Uv = _Uv()


class _Metadata(Struct, frozen=True):
    name: Distribution | None = None
    dependencies: tuple[str, ...] = ()
    classifiers: tuple[str, ...] = ()


class _Pyproject(Struct):
    project: _Metadata = _Metadata()
    tool: _Tools = _Tools()


def with_manifest(project: Project, read: ReadFile) -> Project:
    """Adds `publishes` and `requires`. What cannot be read is no error, but an unread pin.

    `requirements.txt` counts only where `pyproject.toml` lists no dependencies, since beside such
    a list it is a developer's lock file.
    """
    try:
        found = msgspec.convert(tomli.loads(_text(read, PYPROJECT)), _Pyproject)
    except (InputError, ValueError, RecursionError) as error:
        return replace(project, requires=DeclaredPins(unread=(UnreadPin(PYPROJECT, str(error)),)))
    metadata, poetry = found.project, found.tool.poetry
    name = metadata.name or poetry.name
    is_private = any(one.startswith("Private ::") for one in metadata.classifiers)
    is_published = poetry.package_mode and found.tool.uv.package and not is_private
    listed = [*(metadata.dependencies or _poetry_requirements(poetry))]
    entries = [(PYPROJECT, line) for line in listed] or _requirement_files(read)
    pins = [one if isinstance(one, UnreadPin) else _pin(*one) for one in entries]
    return replace(
        project,
        publishes=(canonicalize_name(name),) if name and is_published else (),
        requires=DeclaredPins(
            tuple(one for one in pins if isinstance(one, str)),
            tuple(one for one in pins if isinstance(one, UnreadPin)),
        ),
    )


def _text(read: ReadFile, path: str) -> str:
    data = read(path, MAX_BYTES) or b""
    return data.decode(json.detect_encoding(data), "replace")


def _pin(file: str, line: str) -> str | UnreadPin | None:
    if not (named := _PIN.match(line := line.strip())):
        return None
    try:
        requirement = Requirement(line)
        if requirement.marker:
            requirement.marker.evaluate()  # It may be well formed, and yet compare nothing.
    except (ValueError, LookupError, RecursionError):
        return UnreadPin(file, line, canonicalize_name(named[1]))
    return str(requirement)


def _requirement_files(read: ReadFile) -> Iterator[tuple[str, str] | UnreadPin]:
    """Each line with its file, from `requirements.txt` and the files that it includes."""
    paths = ["requirements.txt"]
    for path in paths:  # The list grows.
        try:
            lines = re.sub(r"\\(?:\r\n?|\n)", "", _text(read, path)).splitlines()
        except InputError as error:
            yield UnreadPin(path, str(error))
            continue
        for line in map(str.strip, lines):
            if not (include := _INCLUDE.match(line)):
                yield path, _COMMENT_OR_OPTION.sub("", line)
                continue
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), include[1]))
            is_inside = re.fullmatch(r"(?!\.\.|/)[\w./-]{1,255}", other)
            if other in paths:
                continue
            if is_inside and len(paths) < MAX_REQUIREMENT_FILES:
                paths.append(other)
            else:
                yield UnreadPin(path, include[0])


def _poetry_requirements(poetry: _Poetry) -> Iterator[str]:
    """Poetry's own table in the syntax of PEP 508, which has no `||` between releases."""
    for name, given in poetry.dependencies.items():
        table = _PoetryDependency(given) if isinstance(given, str) else given
        for one in table if isinstance(table, list) else [table]:
            pythons = " or ".join(map(_python_marker, re.split(r"\|\|?", one.python)))
            conditions = (one.markers, pythons, one.platform and f"sys_platform=='{one.platform}'")
            marker = " and ".join(f"({each})" for each in conditions if each)
            if name != "python" and not one.optional:
                line = name + ",".join(map("".join, _clauses(one.version)))
                yield f"{line}; {marker}" if marker else line


def _python_marker(constraint: str) -> str:
    return " and ".join(
        f"python{'_full' * (version.count('.') > 1)}_version{operator}'{version}'"
        for operator, version in _clauses(constraint)
    )


def _clauses(constraint: str) -> Iterator[tuple[str, str]]:
    """https://python-poetry.org/docs/dependency-specification/#version-constraints"""
    for operator, version in _POETRY_CLAUSE.findall(constraint):
        if operator in ("^", "~") and (release := re.match(r"\d{1,9}(?:\.\d{1,9}){0,2}", version)):
            parts = list(map(int, release[0].split(".")))
            # `^` keeps the numbers up to the first that is not zero, and `~` the first two.
            first = next((at for at, part in enumerate(parts) if part), len(parts))
            *kept, last = parts[: first + 1 if operator == "^" else 2]
            yield ">=", version
            yield "<", ".".join(map(str, (*kept, last + 1)))
        elif version != "*":
            yield "==" if operator in ("", "=") else operator, version

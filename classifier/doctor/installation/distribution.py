"""What the metadata of an installed distribution or conda package says.

A damaged file says nothing. importlib.metadata would parse each file as an e-mail, which takes
longer than all else here.
"""

import csv
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import msgspec
from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from classifier.doctor.installation.package import read_text
from classifier.doctor.loader.search import located

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_TOP_OF_RECORD = re.compile(r"\n([^/,\n]+)")
_CONDA_SPEC = re.compile(r"([\w.-]+) ?([^\s\[]*)")
_CONDA_CLAUSE = re.compile(r"([<>!=~]*)(.*?)(\.?\*)?")
_COMPILED = re.compile(r"\.(?:so(?:\.\d+)*|pyd|dll|dylib)(?:,|$)")
_METADATA_FILES = {".dist-info": "METADATA", ".egg-info": "PKG-INFO"}
_PROJECT_FILES = ("setup.py", "pyproject.toml")


class _DirInfo(msgspec.Struct):
    editable: bool = False


class _DirectUrl(msgspec.Struct):
    """direct_url.json, as PEP 610 defines it."""

    url: str
    dir_info: _DirInfo | None = None


class InstalledDistribution(Struct, frozen=True, dict=True):
    folder: Path
    """Its `.dist-info` or `.egg-info`."""

    @cached_property
    def name(self) -> str:
        return canonicalize_name(self.folder.stem.partition("-")[0])

    @cached_property
    def version(self) -> str:
        return next(iter(self._field("Version")), "")

    @cached_property
    def home(self) -> Path:
        return self.folder.parent

    @cached_property
    def own_file(self) -> str:
        """The path of one that differs with each installer."""
        name = "RECORD" if self.folder.suffix == ".dist-info" else "PKG-INFO"
        return f"{self.folder.as_posix()}/{name}"

    @property
    def installer(self) -> str:
        return self._text("INSTALLER").strip()

    @property
    def is_pips(self) -> bool:
        """Or uv's. Some of conda's recipes leave that mark too."""
        return self.installer in ("pip", "uv")

    @property
    def tags(self) -> list[str]:
        return re.findall(r"(?m)^Tag: *(\S+)", self._text("WHEEL"))

    @property
    def address(self) -> str | None:
        """The file, address or folder that it was installed from, in place of an index."""
        return self._direct_url.url if self._direct_url else None

    @property
    def project(self) -> Path | None:
        """The local folder that it was built from."""
        if (origin := self._direct_url) and origin.dir_info:
            return Path(unquote(re.sub(r"^file://(?:/(?=\w:))?", "", origin.url)))
        # `setup.py develop` leaves the metadata in the checkout, and records nothing else.
        if self.folder.suffix != ".egg-info":
            return None
        checkout = self.home.parent if self.home.name == "src" else self.home
        return checkout if any(map(Path.is_file, map(checkout.joinpath, _PROJECT_FILES))) else None

    @cached_property
    def editable_project(self) -> Path | None:
        origin = self._direct_url
        return None if origin and origin.dir_info and not origin.dir_info.editable else self.project

    @cached_property
    def files(self) -> set[Path]:
        recorded = {located(self.home / row[0]) for row in self._rows}
        return recorded | {path for path in self.folder.rglob("*") if path.is_file()}

    @property
    def digests(self) -> set[tuple[str, str]]:
        """Each path and hash of the files that every installer takes from the wheel unchanged."""
        added = rf"\.\./|{re.escape(self.folder.name)}/(?!METADATA)|.*\.pyc$"
        return {(row[0], row[1]) for row in self._rows if row[1] and not re.match(added, row[0])}

    @property
    def top_level_entries(self) -> set[str]:
        """The first part of each path that it installed."""
        return set(_TOP_OF_RECORD.findall(self._record))

    @property
    def is_compiled(self) -> bool:
        return bool(_COMPILED.search(self._record))

    @property
    def libraries(self) -> Iterator[Path]:
        """Those that it installed, whether or not they are still there."""
        for found in _COMPILED.finditer(self._record):
            start = self._record.rfind("\n", 0, found.start()) + 1
            yield self.home / self._record[start : found.end()].rstrip(",")

    @property
    def declared_modules(self) -> list[str]:
        return self._text("top_level.txt").split() or [self.name.replace("-", "_")]

    def recorded_size(self, path: Path) -> int | None:
        """The size that the file had when it was installed, 0 if unstated, or None if not its."""
        inside = path.as_posix().removeprefix(f"{self.home.as_posix()}/")
        start = self._record.find(f"\n{inside},") + 1
        if not start:
            return None
        size = self._record[start : self._record.find("\n", start)].rpartition(",")[2]
        return int(size) if size.isdecimal() else 0

    def recorded_files_named(self, name: str) -> list[Path]:
        paths = re.findall(rf"\n((?:[^\n,]*/)?{re.escape(name)}),", self._record, re.IGNORECASE)
        return [self.home / path for path in paths]

    def requirements(
        self, markers: Mapping[str, str], extras: Collection[str] = (), *, strictly: bool = False
    ) -> Iterator["Requirement"]:
        """Those that apply with these extras. A malformed one raises ValueError only `strictly`."""
        from packaging.requirements import Requirement  # It is slow to import.

        for line in self._field("Requires-Dist"):
            if extras or not re.search(r"\bextra *==", line):
                with nullcontext() if strictly else suppress(ValueError):
                    marker = (requirement := Requirement(line)).marker
                    settings = ({**markers, "extra": extra} for extra in extras or [""])
                    if not marker or any(map(marker.evaluate, settings)):
                        yield requirement

    def _field(self, name: str) -> list[str]:
        """As in an e-mail, a name has any letter case, and an indented line continues a value."""
        headers = self._text(_METADATA_FILES[self.folder.suffix]).partition("\n\n")[0]
        values = re.findall(rf"\n(?i:{name}):(.*(?:\n[ \t].*)*)", f"\n{headers}")
        return [value.replace("\n", "").strip() for value in values]

    def _text(self, file: str) -> str:
        return read_text(f"{self.folder}/{file}")

    @cached_property
    def _record(self) -> str:
        return "\n" + self._text("RECORD") + "\n"

    @property
    def _rows(self) -> list[list[str]]:
        return [row for row in csv.reader(self._record.splitlines()) if len(row) == 3]

    @cached_property
    def _direct_url(self) -> _DirectUrl | None:
        try:
            return msgspec.json.decode(self._text("direct_url.json"), type=_DirectUrl)
        except (msgspec.DecodeError, RecursionError):
            return None


def distributions_in(folder: Path) -> Iterator[InstalledDistribution]:
    """An interrupted uninstall leaves a folder without metadata, which does not count."""
    for name in sorted(os.listdir(folder)):  # noqa: PTH208 - Most entries need no Path.
        metadata = _METADATA_FILES.get(name[name.rfind(".") :])
        if metadata and os.access(f"{folder}/{name}/{metadata}", os.R_OK):
            yield InstalledDistribution(folder / name)


class _CondaFile(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    size_in_bytes: int = 0


class _CondaFiles(msgspec.Struct):
    paths: list[_CondaFile] = []


class CondaPackage(msgspec.Struct, dict=True):
    """One file of `conda-meta`."""

    name: str
    version: str
    build: str = ""
    url: str | None = None
    subdir: str | None = None
    depends: list[str] = []
    constrains: list[str] = []
    files: list[str] = []
    paths_data: _CondaFiles = msgspec.field(default_factory=_CondaFiles)
    prefix: str = ""

    @property
    def full_name(self) -> str:
        return f"{self.name}-{self.version}-{self.build}"

    @property
    def origin(self) -> str:
        """The address of its channel. Empty for a package that was installed from a file."""
        return (self.url or "").rpartition(f"/{self.subdir}/")[0]

    @property
    def is_compiled(self) -> bool:
        return any(map(_COMPILED.search, self.files))

    @property
    def paths(self) -> Iterator[Path]:
        return map(Path, self._sizes)

    @property
    def distributions(self) -> Iterator[str]:
        """The names of those whose metadata it installed."""
        for file in self.files:
            if file.endswith(("-info/METADATA", "-info/PKG-INFO")):
                folder = Path(file).parent
                if folder.parent.name.endswith("-packages"):
                    yield InstalledDistribution(folder).name

    def has_installed(self, distribution: InstalledDistribution) -> bool:
        if (size := self._sizes.get(distribution.own_file)) is None:
            return False
        # pip writes the same folder when it installs the same release again.
        path = Path(distribution.own_file)
        return not distribution.is_pips or (path.is_file() and size in (path.stat().st_size, 0))

    def recorded_size(self, path: Path) -> int | None:
        return self._sizes.get(path.as_posix())

    def recorded_files_named(self, name: str) -> list[Path]:
        return [Path(file) for file in self._sizes if file.endswith(f"/{name}")]

    def ranges(self, installed: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each package that it depends on, or constrains if installed, with a PEP 440 specifier."""
        for spec in filter(None, map(_CONDA_SPEC.match, (*self.depends, *self.constrains))):
            # A name such as `__glibc` stands for the machine.
            if spec[1] in installed or (spec.string in self.depends and spec[1][:2] != "__"):
                yield spec[1], _as_specifier(spec[2])

    @cached_property
    def _sizes(self) -> dict[str, int]:
        stated = {file.path: file.size_in_bytes for file in self.paths_data.paths}
        return {f"{self.prefix}/{file}": stated.get(file, 0) for file in (*self.files, *stated)}


def conda_packages_in(prefix: Path) -> Iterator[CondaPackage]:
    for file in sorted(prefix.glob("conda-meta/*.json")):
        with suppress(msgspec.DecodeError, RecursionError):
            package = msgspec.json.decode(file.read_text("utf-8-sig", "replace"), type=CondaPackage)
            package.prefix = prefix.as_posix()
            yield package


def _as_specifier(versions: str) -> str:
    """conda's `1.2`, `=1.2` and `>=1.2.*` in PEP 440, which has no form for its `|`."""
    clauses = []
    for clause in filter(None, map(_CONDA_CLAUSE.fullmatch, versions.split(","))):
        sign, version, star = clause.groups()
        is_series = sign == "=" or (star and sign in ("", "==", "!="))
        if version:
            clauses.append(f"{sign if sign.strip('=') else '=='}{version}{'.*' * bool(is_series)}")
    with suppress(ValueError):
        SpecifierSet(specifier := ",".join(clauses))
        return specifier
    return ""

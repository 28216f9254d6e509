"""One build of one release of a distribution: what it needs, and what it offers."""

from collections.abc import Iterable, Iterator
from enum import IntEnum, StrEnum
from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from knowledge_base.values.need import (
    Imports,
    Interface,
    Level,
    LibraryNeed,
    Requires,
    SymbolNeed,
    Use,
    Word,
)
from knowledge_base.values.platform import LINUX_X86_64, Platform
from knowledge_base.values.variant import GpuSupport, Variant
from knowledge_base.values.versions import version_key

RelativePath = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_][A-Za-z0-9_.+/-]{0,254}\Z")]
BuildNeed = Imports | Requires | Level | LibraryNeed | SymbolNeed | GpuSupport
"""A build with `GpuSupport` needs a card that it has code for."""


class CxxAbi(StrEnum):
    OLD = "old"
    CXX11 = "cxx11"


class Origin(StrEnum):
    """Who built it, which decides whether an installer can give it back."""

    INDEX = "index"
    """A released wheel, from the default index or from PyTorch's."""
    NIGHTLY = "nightly"
    NGC = "ngc"
    SOURCE = "source"
    CONDA = "conda"
    VENDOR = "vendor"
    """A hardware vendor's own build, such as AMD's `+rocm6.4.1.git1ded221d`."""


class Answer(StrEnum):
    """Whether a need is met. What was not read is unknown."""

    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, truth: object) -> "Answer":
        return cls.UNKNOWN if truth is None else cls.YES if truth else cls.NO

    @classmethod
    def of_all(cls, answers: Iterable["Answer"]) -> "Answer":
        """No if any is, and yes only if each is."""
        given = set(answers)
        return next((worst for worst in (cls.NO, cls.UNKNOWN) if worst in given), cls.YES)

    @classmethod
    def of_any(cls, answers: Iterable["Answer"]) -> "Answer":
        """Yes if any is, and no only if there are some and each is."""
        given = set(answers)
        return cls.YES if cls.YES in given else cls.NO if given == {cls.NO} else cls.UNKNOWN


class Depth(IntEnum):
    """How much of a build was read. Each depth includes those before it."""

    NAME = 0
    METADATA = 1
    FILE_NAMES = 2
    BINARIES = 3


class Needs(Struct, frozen=True, omit_defaults=True):
    imports: tuple[Imports, ...] = ()
    requires: tuple[Requires, ...] = ()
    levels: tuple[Level, ...] = ()
    libraries: tuple[LibraryNeed, ...] = ()
    """Those from outside its own files, but for what every system of its kind has."""
    gpu_code: GpuSupport | None = None
    """None where it was not read."""


class Offers(Struct, frozen=True, omit_defaults=True):
    """Besides these, a build offers its release as the level of its name, and its exports."""

    libraries: tuple[RelativePath, ...] = ()
    """Where it installs the libraries that others can link to, inside site-packages."""
    levels: dict[Word, Word] = {}
    modules: tuple[Word, ...] = ()
    """The top-level names that it lets Python import."""


class Build(Struct, frozen=True, omit_defaults=True):
    distribution: Word
    """Its canonical name."""
    version: Word
    """The public version, without a local part such as `+cu126`. Empty where it is not known."""
    platform: Platform = LINUX_X86_64
    pythons: tuple[Word, ...] = ()
    """Each version, such as `3.10`, that it has a wheel for."""
    variant: Variant | None = None
    cxx_abi: CxxAbi | None = None
    origin: Origin = Origin.INDEX
    local_version: Word | None = None
    """What follows `+` in its wheel's name, by which a project tells its builds apart."""
    url: Annotated[str, Meta(max_length=0)] | None = None
    """Where its one file is, if it is on no index. A symbol file may not give one."""
    depth: Depth = Depth.NAME
    files: tuple[Word, ...] = ()
    """The names of its compiled files without Python's tags, such as `_C.so`."""
    needs: Needs = Needs()
    offers: Offers = Offers()

    @property
    def full_version(self) -> str:
        return f"{self.version}+{self.local_version}" if self.local_version else self.version

    @property
    def host(self) -> str | None:
        """The package that it extends: the first whose symbols it imports."""
        return self.needs.imports[0].package if self.needs.imports else None

    @property
    def built_for(self) -> str | None:
        return self.needs.imports[0].built_for if self.needs.imports else None

    @property
    def loads_with(self) -> tuple[str, ...] | None:
        """Its host's releases that export all that it imports. None where that was not read."""
        return self.needs.imports[0].exported_by.get(self.host) if self.host else None

    def needing(self, **needs: object) -> "Build":
        """With these fields of its `Needs` replaced."""
        return replace(self, needs=replace(self.needs, **needs))

    def needs_on(self, python: str | None) -> Iterator[BuildNeed]:
        """All that it needs in order to work on that Python, the likeliest to be unmet first."""
        needs = self.needs
        yield from needs.imports
        yield from self.ranges_on(python)
        yield from (library for library in needs.libraries if library.use is not Use.BACK_END)
        if needs.gpu_code and needs.gpu_code.machine_code:
            yield needs.gpu_code
        if self.variant and (major := self.variant.cuda_major):
            # A driver runs every CUDA of its own major, but no PTX that is newer than itself.
            yield Level(Interface.DRIVER, f">={major}")
            yield Level(Interface.PTX, f">={self.variant.release}")
            yield Level(Interface.NVCC, f"=={major}.*")

    def requires_on(self, python: str | None) -> Iterator[Requires]:
        """Its declared requirements on that Python, or on its newest where that is not known.

        An extra's range of one of its own parts holds whenever that part is there."""
        for need in self.needs.requires:
            if need.pythons and python not in self.pythons:
                python = max(self.pythons, key=version_key, default=None)
            holds = not need.extra or need.package.startswith(f"{self.distribution}-")
            if holds and (not need.pythons or python in need.pythons):
                yield need

    def ranges_on(self, python: str | None) -> Iterator[Requires | Level]:
        """The ranges that it needs of other packages and of the machine, declared or not."""
        yield from self.requires_on(python)
        # The linker's version allows an older Visual C++ runtime to fail, and does not prove it.
        yield from (need for need in self.needs.levels if need.key != Interface.MSVC)

    def pin_on(self, package: str | None, python: str | None = None) -> str | None:
        """The specifier that it declares for that distribution. None where it declares none."""
        pins = [need.specifier for need in self.requires_on(python) if need.package == package]
        return ",".join(filter(None, pins)) if pins else None

    def level(self, key: str) -> str | None:
        """The specifier of the level that it needs of that interface, where it needs one."""
        specifiers = [need.specifier for need in self.needs.levels if need.key == key]
        return ",".join(specifiers) if specifiers else None

    def folder_of(self, library: str) -> str | None:
        """The folder inside site-packages in which it installs a library of that file name."""
        is_a_dll = library.lower().endswith(".dll")
        return _folders(self.offers.libraries).get(library.lower() if is_a_dll else library)


@lru_cache(maxsize=1024)
def _folders(paths: tuple[str, ...]) -> dict[str, str]:
    parts = (path.rpartition("/") for path in reversed(paths))
    return {name.lower() if name.lower().endswith(".dll") else name: at for at, _, name in parts}


def build_order(build: Build) -> tuple[object, ...]:
    return version_key(build.version), build.local_version or ""

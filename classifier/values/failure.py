"""One thing that a binary needed and did not get."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from knowledge_base.binaries.symbols import parse_symbol
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import FailureKind, LibraryNeed, Need, SymbolNeed
from knowledge_base.values.platform import Platform


def file_name(path: str) -> str:
    return re.split(r"[\\/]", path)[-1]


class Stage(StrEnum):
    LOAD = "load"
    LINK = "link"


class Route(StrEnum):
    """How the loader came by a library."""

    PATH = "loaded_first"
    PRELOAD = "LD_PRELOAD"
    RPATH = "RPATH"
    LIBRARY_PATH = "LD_LIBRARY_PATH"
    RUNPATH = "RUNPATH"
    CACHE = "ld.so.cache"
    FOLDER = "folder"  # Windows looks beside the module and the program.
    DEFAULT = "default"


class Clue(StrEnum):
    """What the files show, the most telling first. The comments say what `other` then holds."""

    OTHER_PROCESSOR = "other_processor"  # the processor or system that the file is for
    OVERWRITTEN = "overwritten"  # the distribution whose file is there now
    LOST_FILE = "lost_file"
    OUT_OF_RANGE = "out_of_range"  # the release that is installed
    OTHER_NODE = "other_node"  # the NODE_MODULE_VERSION of the Node.js on PATH
    OTHER_PYTHON = "other_python"  # the version of the Python that runs
    OTHER_LIBC = "other_libc"
    OTHER_FLAVOUR = "other_flavour"
    HOST_NOT_FIRST = "host_not_first"
    LOADED_EARLIER = "loaded_earlier"  # the copy that loads in a fresh process
    HIDDEN_COPY = "hidden_copy"  # the copy that would have worked
    VERSION_ABSENT = "version_absent"  # the newest version of that series which is there
    CHANGED_SIGNATURE = "changed_signature"  # the function of that name which is there
    OTHER_RELEASE = "other_release"
    NO_BUILD = "no_build"
    ABI_TWIN = "abi_twin"  # the same function under the other ABI
    OTHER_BUILD = "other_build"
    NO_RTTI = "no_rtti"
    NOT_GLOBAL = "not_global"
    NOT_LINKED = "not_linked"
    SYMBOL_ABSENT = "symbol_absent"
    UNBOUND_NAME = "unbound_name"
    UNLIKE_COPIES = "unlike_copies"
    NEVER_DEFINED = "never_defined"
    OTHER_SONAME = "other_soname"  # the library of another major version
    OFF_THE_PATH = "off_the_path"  # the copy that the loader does not look at
    NOWHERE = "nowhere"
    NO_DLOPEN = "no_dlopen"
    EXECUTABLE_STACK = "executable_stack"
    OLD_NUMPY = "old_numpy"  # the NumPy that is installed
    OLD_DRIVER = "old_driver"  # the CUDA major that the file needs
    NO_GPU_CODE = "no_gpu_code"
    NOT_AS_DECLARED = "not_as_declared"  # a release that a wheel accepts; only in format 1


class Proof(Struct, frozen=True, omit_defaults=True):
    """What the doctor saw in the files. A pasted block holds it under these very names."""

    cause: Cause
    clue: Clue
    other: str | None = None
    route: Route | None = None
    host: str | None = None
    built_for: tuple[str, ...] = ()
    """The host's releases that export all that the failing package imports."""
    lazy: bool = False
    """The program starts, and stops when it first calls the function."""
    provider_distribution: str | None = None
    """The installed distribution that owns, or should own, the library at fault."""
    imported_first: str | None = None
    """The target whose import has loaded that library."""
    is_certain: bool = True
    """False where the import may never load the file, or may work outside a declared range."""

    @property
    def working_copy(self) -> str | None:
        """The path of a copy of the library with which the file would load."""
        names_copy = self.clue in (Clue.HIDDEN_COPY, Clue.LOADED_EARLIER, Clue.OFF_THE_PATH)
        return self.other if names_copy and "/" in (self.other or "") else None


class FailedImport(Struct, frozen=True):
    """An import that died with no known message. Only a broken requirement makes it a failure."""

    packages: tuple[str, ...]
    """As in `Failure`, and never empty."""
    needed_by: str | None
    exception: str
    """The name of its class, such as `AttributeError`."""


class Failure(Struct, frozen=True):
    need: Need
    needed_by: str | None = None
    """The path of the file that has the need. Where the message names none, it is the innermost
    Python file of the traceback that is not a loader's, or the module which that file imports.
    An extension that Windows names is `package/module.pyd`, without its real file's tag."""
    provider: str | None = None
    """The path of the file that was expected to meet it."""
    stage: Stage = Stage.LOAD
    platform: Platform = field(default_factory=Platform)
    """What the message itself shows of the process that failed."""
    shape: str = "loader"
    """Which message showed it: a name from `classifier.reading.failures.shapes`."""
    proof: Proof | None = None
    distribution: str | None = None
    """The distribution that has the need, where the message names it. It is a stranger's word."""
    packages: tuple[str, ...] = ()
    """The top-level import names in its traceback, innermost first. They are a stranger's words."""
    versions: tuple[tuple[str, str], ...] = ()
    """The distributions that the message says are installed, each with its version."""
    built_for_macos: str | None = None
    """The macOS for which the loader says that the file was built, such as `13.3`."""

    def proved(self, cause: Cause, clue: Clue, other: str | None = None) -> "Failure":
        return replace(self, proof=Proof(cause, clue, other))

    def with_facts(self, **fields: Any) -> "Failure":
        """With these fields of its proof changed, if it has one."""
        return replace(self, proof=self.proof and replace(self.proof, **fields))

    def with_paths(self, change: Callable[[str], str]) -> "Failure":
        texts = (self.needed_by, self.provider, self.proof.other if self.proof else None)
        needed_by, provider, other = (text and change(text) for text in texts)
        return replace(self, needed_by=needed_by, provider=provider).with_facts(other=other)

    @property
    def is_certain(self) -> bool:
        return not self.proof or self.proof.is_certain

    @property
    def clue(self) -> Clue | None:
        return self.proof.clue if self.proof else None

    @property
    def kind(self) -> FailureKind:
        return self.need.kind

    @property
    def symbol(self) -> str | None:
        return self.need.name if isinstance(self.need, SymbolNeed) else None

    @property
    def demangled(self) -> str | None:
        return parse_symbol(self.symbol).readable if self.symbol else None

    @property
    def version_tag(self) -> str | None:
        return self.need.version_tag if isinstance(self.need, SymbolNeed) else None

    @property
    def library(self) -> str | None:
        return self.need.name if isinstance(self.need, LibraryNeed) else None

    @property
    def object(self) -> str | None:
        """The name of the binary that the message is about, without its folder."""
        path = self.provider if self.is_known_by_frame else self.needed_by or self.provider
        return file_name(path) if path else None

    @property
    def is_known_by_frame(self) -> bool:
        """Whether `needed_by` is the Python file that loaded the binary, and not the binary."""
        return (self.needed_by or "").endswith((".py", ".pyx"))

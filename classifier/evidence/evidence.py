"""Everything that is known about the failure that matters."""

from msgspec import Struct

from classifier.evidence.binaries import Binaries
from classifier.evidence.libraries import MissingLibrary
from classifier.evidence.subject import Location, Subject, location_of, resolved
from classifier.values.environment import Environment, Installed
from classifier.values.failure import Failure
from knowledge_base.binaries.symbols import Symbol
from knowledge_base.catalogue.builds import Catalogue
from knowledge_base.catalogue.builds.source import BuildSource
from knowledge_base.records.families import Family
from knowledge_base.records.packages import PackageRecord
from knowledge_base.values.build import Build, BuildNeed, CxxAbi
from knowledge_base.values.need import LibraryNeed, SymbolNeed
from knowledge_base.values.platform import Platform


class Inspection(Struct, frozen=True):
    """What the published builds show of a failure."""

    needer: Build | None = None
    """The build that holds the failing file or declares the broken range. It may be named."""
    builds: tuple[Build, ...] = ()
    """All that are installed, as far as each was read."""
    file: str | None = None
    hidden: LibraryNeed | SymbolNeed | None = None
    """What is missing, where the message names only the file."""
    need: BuildNeed | None = None
    """The need to solve for, where the builds show more of it than the message does."""
    old_runtime: Build | None = None
    """A package that brings an older Visual C++ runtime than the failing file was linked for."""
    parts: tuple[Build, ...] = ()
    """Builds of the failing project that each have what is missing: a library, or this platform."""
    is_too_new: bool = False
    """The published build needs more of the system than the reported release of that has."""
    source: BuildSource | None = None
    """Set where the catalogue was not enough, and more may be looked up."""
    unread: tuple[str, ...] = ()
    """The names that a look-up would have begun with. They are a stranger's words."""


class Evidence(Struct, frozen=True):
    failure: Failure
    environment: Environment
    subject: Subject
    host: str | None
    """The framework that the failing file extends, or is a part of."""
    symbol: Symbol | None
    family: Family
    """Whose symbol it is. For the other kinds of need it is the family `unknown`."""
    binaries: Binaries
    library: MissingLibrary | None
    """Set where the need is a library whose name is known."""
    catalogue: Catalogue
    """The shipped builds, and the repository's own."""
    lowered: str
    """The report in lower case, less its boilerplate; empty when the doctor looked at files."""
    whole_text: str = ""
    """With the boilerplate, where a repository's own rules may look for their form's answers."""
    has_replied: bool = False
    others: tuple[Symbol, ...] = ()
    """The other symbols that are reported missing."""
    other_libraries: tuple[str, ...] = ()
    inspection: Inspection = Inspection()

    @property
    def source(self) -> BuildSource:
        return self.inspection.source or self.catalogue

    @property
    def package(self) -> PackageRecord | None:
        return self.subject.package

    @property
    def shows_error(self) -> bool:
        """False where the report only speaks of a failure, and names nothing that is missing."""
        failure = self.failure
        return failure.shape != "prose" or bool(self.symbol or failure.version_tag or self.library)

    @property
    def platform(self) -> Platform:
        """With Linux on x86-64 in place of what the report does not show."""
        return self.environment.platform.assumed()

    @property
    def installed_package(self) -> Installed | None:
        return self.environment.installed.get(self.package.name) if self.package else None

    @property
    def installed_host(self) -> Installed | None:
        return self.environment.installed.get(self.host or "")

    @property
    def is_in_conda(self) -> bool:
        """Whether the file that has the need, or the one that fails it, is a conda package's."""
        paths = (self.failure.needed_by or "", self.failure.provider or "")
        is_a_library = Location.CONDA in map(location_of, paths) or self.is_asked_in_its_prefix
        return is_a_library or self.fact("installer") == "conda"

    @property
    def is_asked_in_its_prefix(self) -> bool:
        """Whether a module of a Python that is not the system's got that installation's library."""
        provider = resolved(self.failure.provider or "")
        folder = provider.rpartition("/")[0]
        is_beside = folder and resolved(self.failure.needed_by or "").startswith(f"{folder}/python")
        return bool(is_beside) and location_of(provider) is not Location.SYSTEM

    @property
    def needed_abi(self) -> CxxAbi | None:
        """Set where the symbol's name depends on libstdc++'s ABI."""
        abi = self.binaries.string_abi or (self.symbol and self.symbol.string_abi)
        return CxxAbi(abi) if abi in ("old", "cxx11") else None

    def fact(self, key: str) -> str | None:
        facts = self.environment.facts
        return facts[key].value if key in facts else None

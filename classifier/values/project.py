"""What a repository adds to the shipped knowledge."""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct
from packaging.utils import canonicalize_name

from classifier.values.pins import DeclaredPins
from knowledge_base.values.build import Build
from knowledge_base.values.causes import Cause
from knowledge_base.values.platform import System

if TYPE_CHECKING:
    from classifier.ranking.model import Model
    from knowledge_base.catalogue.exports import ExportIndex

Words = Annotated[str, Meta(min_length=1, max_length=2000)]
Distribution = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$(?!\n)", max_length=100)]
Release = Annotated[str, Meta(pattern=r"^[0-9][A-Za-z0-9.+!]*$(?!\n)", max_length=100)]
Specifier = Annotated[str, Meta(min_length=1, max_length=200)]

# Neither a shell's `${name}` nor a template's `{{name}}` is a placeholder.
BRACED_WORD = re.compile(r"(?<![${])\{([a-z][a-z0-9_]*)\}")


class Placeholder(StrEnum):
    """What a project's fix may name in braces."""

    PACKAGE = "package"
    """The distribution that fails to load."""
    PACKAGE_VERSION = "package_version"
    TORCH = "torch"
    """The installed release without its local part, such as `2.6.0`."""
    TORCH_MINOR = "torch_minor"
    """Such as `2.6`."""
    FLAVOUR = "flavour"
    """That of the installed PyTorch, such as `cu126` or `cpu`."""
    TENSORFLOW = "tensorflow"
    PYTHON = "python"
    """Such as `3.12`."""


class ProjectRule(Struct, frozen=True, forbid_unknown_fields=True):
    """Names the cause of a failure that meets every condition given."""

    cause: Cause
    reason: Words
    symbol: Words | None = None
    """A shell-style pattern for the mangled or demangled name."""
    object: Words | None = None
    """A shell-style pattern for the name of the failing file."""
    text: Words | None = None
    """Words that the report contains, in any letter case."""


class ProjectFix(Struct, frozen=True, forbid_unknown_fields=True):
    """Comes before the shipped fixes for its cause, where every condition given is met."""

    cause: Cause
    text: Words
    command: Words | None = None
    package: Distribution | None = None
    """The distribution that fails to load."""
    symbol: Words | None = None
    """A shell-style pattern for the mangled or demangled name."""
    versions: dict[Distribution, Specifier] = {}
    """For each distribution, a version specifier that the installed release must meet."""
    system: System | None = None
    """The system that the report shows."""

    def applies_to(
        self,
        package: str | None,
        symbol_names: Iterable[str],
        version_of: Callable[[str], str | None],
    ) -> bool:
        """A condition on something that is not known is not met."""
        return (
            (
                not self.package
                or canonicalize_name(self.package) == canonicalize_name(package or "")
            )
            and (not self.symbol or any(fnmatchcase(name, self.symbol) for name in symbol_names))
            and all(
                _meets(version_of(canonicalize_name(name)), specifier)
                for name, specifier in self.versions.items()
            )
        )

    def filled(self, values: Mapping[Placeholder, str | None]) -> tuple[str, str | None] | None:
        """The text and the command, or None where a placeholder in them has no value."""
        text, command = self.text, self.command or ""
        used = {*BRACED_WORD.findall(text), *BRACED_WORD.findall(command)}
        known = {name.value: values.get(name) for name in Placeholder if name in used}
        if not all(known.values()):
            return None
        text, command = (
            BRACED_WORD.sub(lambda word: known.get(word[1]) or word[0], template)
            for template in (text, command)
        )
        return text, command or None


class BadRelease(Struct, frozen=True, forbid_unknown_fields=True):
    """Releases that are never advised, and what to install instead of them."""

    package: Distribution
    versions: Specifier
    replacement: Release
    reason: Words | None = None

    def covers(self, distribution: str, version: str | None) -> bool:
        is_same_package = canonicalize_name(distribution) == canonicalize_name(self.package)
        return is_same_package and _meets(version, self.versions)


class ConfirmedPin(Struct, frozen=True):
    """A release that a maintainer advised for the same failure, and that then worked."""

    distribution: str
    """One that the knowledge base or the project knows, as `canonicalize_name` spells it."""
    version: str
    """A valid public version, which is safe in a command."""
    url: str
    """The address of the maintainer's answer."""


class ProjectQuestion(Struct, frozen=True, forbid_unknown_fields=True):
    """Asked while the verdict is open, unless the report contains `answered_by`."""

    text: Words
    command: Words | None = None
    cause: Cause | None = None
    answered_by: Words | None = None


class Project(Struct, frozen=True):
    rules: tuple[ProjectRule, ...] = ()
    fixes: tuple[ProjectFix, ...] = ()
    questions: tuple[ProjectQuestion, ...] = ()
    bad_releases: tuple[BadRelease, ...] = ()
    pins: tuple[ConfirmedPin, ...] = ()
    """For the failure that is being diagnosed, the most often confirmed first."""
    model: "Model | None" = None
    indexes: tuple["ExportIndex", ...] = ()
    builds: tuple[Build, ...] = ()
    """Wheels that were found on GitHub releases, each with its address."""
    builds_are_partial: bool = False
    """The listing of `builds` was cut short, so it cannot show that no wheel fits."""
    publishes: tuple[str, ...] = ()
    """The canonical name in its `pyproject.toml`. On an index, that name may be a stranger's."""
    requires: DeclaredPins = DeclaredPins()
    doctor_source: str | None = None
    """Where reporters can install symtriage from, such as a `git+https://` URL."""

    @property
    def messages(self) -> list[str]:
        """The words of the rules that have only a `text` of several words, in lower case."""
        texts = (rule.text or "" for rule in self.rules if not (rule.symbol or rule.object))
        return [text.lower() for text in texts if len(text.split()) > 1]

    @property
    def own_packages(self) -> list[str]:
        """The packages that its indexes and its config name, whose versions are worth reading."""
        indexed = (package.id for index in self.indexes for package in index.packages())
        named = [release.package for release in self.bad_releases]
        for fix in self.fixes:
            named += filter(None, (fix.package, *fix.versions))
        return list(dict.fromkeys([*indexed, *map(canonicalize_name, named)]))


def _meets(version: str | None, specifier: str) -> bool:
    from packaging.specifiers import SpecifierSet  # It is slow to import, and seldom needed.
    from packaging.version import InvalidVersion, Version

    try:
        return SpecifierSet(specifier).contains(Version(version or ""), prereleases=True)
    except InvalidVersion:
        return False

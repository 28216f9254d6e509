"""The releases that a repository's packaging files allow, which a fix must keep within."""

from collections.abc import Collection
from functools import lru_cache

from msgspec import Struct

from classifier.values.wording import code
from knowledge_base.values.build import Build
from knowledge_base.values.need import Requires
from knowledge_base.values.platform import Platform

_ANY_PYTHON = tuple(f"3.{minor}" for minor in range(8, 17))


class UnreadPin(Struct, frozen=True):
    file: str
    problem: str
    package: str | None = None
    """None where the whole file is unread, so that it may pin anything."""

    def __str__(self) -> str:
        what = f"the pin on {code(self.package)}" if self.package else "the pins"
        return f"{what} in {code(self.file)} cannot be read ({code(self.problem.rstrip('.'))})"


class DeclaredPins(Struct, frozen=True):
    """Those of the default branch. An earlier release of the project may have had others."""

    requirements: tuple[str, ...] = ()
    """Each is valid by PEP 508, and may have a marker."""
    unread: tuple[UnreadPin, ...] = ()

    def on(self, platform: Platform, python: str | None) -> tuple[Requires, ...]:
        """Those that hold there. Where the Python is not known, all that may hold."""
        return _holding(self.requirements, platform, python) if self.requirements else ()

    def may_forbid(self, package: str) -> bool:
        """Whether a pin that was not read may rule out any release of it."""
        return any(one.package in (None, package) for one in self.unread)

    def caveat(self, packages: Collection[str | None]) -> str:
        """Tells the reader why no other release of these packages is advised, or is empty."""
        unread = next((one for one in self.unread if one.package in (None, *packages)), None)
        return f"No release is advised that may break a pin, since {unread}." if unread else ""


@lru_cache(maxsize=64)
def _holding(
    lines: tuple[str, ...], platform: Platform, python: str | None
) -> tuple[Requires, ...]:
    from knowledge_base.catalogue.builder.requirements import declared_requirements

    metadata = "".join(f"Requires-Dist: {line}\n" for line in lines)
    project = Build("", "", platform, (python,) if python else _ANY_PYTHON)
    declared = declared_requirements(metadata, project, lambda name, platform: ())
    return tuple(Requires(one.package, one.specifier) for one in declared if not one.extra)

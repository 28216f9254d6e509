"""Where builds come from: all that `fit` and the search ask of the world."""

from collections.abc import Sequence
from typing import Protocol

from knowledge_base.values.build import Answer, Build, Depth, Origin
from knowledge_base.values.need import SymbolNeed
from knowledge_base.values.platform import Platform


class BuildSource(Protocol):
    """Every platform that it is given must be complete, as `Platform.assumed` makes one."""

    @property
    def problems(self) -> Sequence[str]:
        """Why some of what it was asked for stayed unknown."""

    def for_python(self, python: str | None) -> "BuildSource":
        """Has it read the wheels for this Python, such as `3.12`, where a release has several."""

    def builds(
        self, distribution: str, platform: Platform, origin: Origin = Origin.INDEX
    ) -> Sequence[Build]:
        """The published builds that can replace one of that origin, in version order."""

    def variants(self, build: Build, beside: Build | None = None) -> Sequence[Build]:
        """The same release's builds for other hardware; with `beside`, those made to go with it."""

    def read(self, builds: Sequence[Build], depth: Depth, file: str | None = None) -> list[Build]:
        """The same builds, read to that depth where they can be, and otherwise as they were.

        `file` is the name of the compiled file that matters. Others may then be left unread.
        """

    def imports(self, build: Build, symbol: str) -> Answer:
        """Whether the build needs that symbol from outside its own files."""

    def exports(self, build: Build, need: SymbolNeed) -> Answer:
        """Whether the build has that symbol, or that version of symbols."""

    def binds(self, build: Build, provider: Build) -> Answer:
        """Whether the provider exports all that the build takes from it."""

    def missing(self, build: Build, provider: Build) -> Sequence[str]:
        """The symbols for which `binds` is no, as far as they are known."""

    def providers(self, library: str, platform: Platform) -> Sequence[Build]:
        """The builds that ship a library of this file name, in version order."""

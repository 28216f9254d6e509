"""The copy of a library that would have worked, had the search reached it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from classifier.doctor.loader.library import Library
from classifier.doctor.loader.process import Process, Unmet, unbound
from classifier.doctor.loader.search import Loaded


@dataclass(frozen=True, slots=True)
class HiddenCopy:
    winner: Loaded
    path: Path
    library: Library

    def meets(self, unmet: Unmet) -> bool:
        if unmet.symbol:
            return self.library.provides(unmet.symbol)
        versions = self.library.elf.versions_defined
        return unmet.library == self.winner.name and unmet.version in versions


def hidden_copies(needer: Loaded, process: Process, also_in: Sequence[Path]) -> list[HiddenCopy]:
    """Other copies of the libraries in the scope, with which the file would lack nothing new."""
    lacking = set(unbound(needer.library, (each.library for each in process.scope)))
    return [
        copy
        for winner in process.scope
        if winner not in (needer, process.program)
        for copy in _other_copies(winner, needer, process, also_in)
        if _lacking_with(copy, needer, process) <= lacking
    ]


def _other_copies(
    winner: Loaded, needer: Loaded, process: Process, also_in: Sequence[Path]
) -> Iterator[HiddenCopy]:
    searches = (
        process.search.copies(winner.name, each) for each in (needer, winner.parent) if each
    )
    paths = [path for search in searches for path, _ in search]
    paths += [folder / winner.name for folder in also_in]
    seen = {winner.library}
    for path, library in process.shelf.readable(paths):
        if library not in seen and library.runs_with(winner.library):
            seen.add(library)
            yield HiddenCopy(winner, path, library)


def _lacking_with(copy: HiddenCopy, needer: Loaded, process: Process) -> set[object]:
    scope = (copy.library if each is copy.winner else each.library for each in process.scope)
    return set(unbound(needer.library, scope))

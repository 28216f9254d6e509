"""What an interpreter can import, worked out from folders and metadata."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib.metadata import Distribution, distributions
from itertools import chain
from pathlib import Path

from classifier.doctor.installation.interpreter import Interpreter
from classifier.doctor.installation.metadata import (
    declared_modules,
    editable_project,
    header,
    home_of,
    normalised,
    recorded_tops,
)
from classifier.doctor.installation.package import Package, is_library_name, stem


class Site:
    def __init__(
        self, interpreter: Interpreter, variables: Mapping[str, str], first: Sequence[Path] = ()
    ) -> None:
        """`first` are folders of packages that come before the interpreter's own."""
        self.interpreter = interpreter
        self.folders = _existing([*first, *interpreter.site_folders])
        python_path = filter(None, variables.get("PYTHONPATH", "").split(os.pathsep))
        added = (line for folder in self.folders for line in _added_by_pth_files(folder))
        self.import_path = _existing(
            [*first, *python_path, *interpreter.standard_folders, *self.folders, *added]
        )
        self._packages: dict[Path, Package] = {}

    def package(self, root: Path) -> Package:
        return self._packages.setdefault(root, Package(root))

    def locate(self, module: str) -> Path | None:
        """The folder or file of a module. As in Python, a bare folder is the last resort."""
        parts = module.split(".")
        if not all(part.isidentifier() for part in parts):
            return None
        places = [folder.joinpath(*parts) for folder in self.import_path]
        return self._first_module(places) or self._locate_loosely(parts, places)

    def locate_here(self, module: str) -> Path | None:
        """In the current folder, which `python -c`, `-m` and a prompt search first."""
        parts = module.split(".")
        is_name = all(part.isidentifier() for part in parts)
        return self._first_module([Path.cwd().joinpath(*parts)]) if is_name else None

    def package_of(self, path: Path) -> Package:
        """The top-level package that a file or folder is part of."""
        root = path
        for parent in path.parents:
            if parent in self.folders:
                return self.package(parent / path.relative_to(parent).parts[0])
            if (parent / "__init__.py").is_file():
                root = parent
        return self.package(root)

    @cached_property
    def packages(self) -> list[Package]:
        installed = [
            entry
            for folder in self.folders
            for entry in sorted(folder.iterdir())
            if _is_importable(entry.name) and (entry.is_dir() or is_library_name(entry.name))
        ]
        editable = (
            root
            for distribution in self.distributions.values()
            if editable_project(distribution) or home_of(distribution) not in self.folders
            for root in self.roots(distribution)
        )
        return [self.package(root) for root in dict.fromkeys([*installed, *editable])]

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        """By normalised name. Where one is installed twice, the first on the path counts."""
        found = reversed(list(distributions(path=list(map(str, self.import_path)))))
        return {normalised(name): each for each in found if (name := header(each, "Name"))}

    def roots(self, distribution: Distribution) -> list[Path]:
        """Its top-level folders and modules."""
        tops = sorted(filter(_is_importable, recorded_tops(distribution)))
        if tops and not editable_project(distribution):
            return list(filter(os.path.exists, (home_of(distribution) / top for top in tops)))
        return list(filter(None, map(self.locate, declared_modules(distribution))))

    def shipped_with(self, root: Path) -> list[Path]:
        """The root, and whatever else its distribution installed."""
        together = (roots for roots in self._roots_by_distribution if root in roots)
        return list(dict.fromkeys([root, *chain.from_iterable(together)]))

    @cached_property
    def _roots_by_distribution(self) -> list[list[Path]]:
        return [self.roots(distribution) for distribution in self.distributions.values()]

    def _first_module(self, places: Sequence[Path]) -> Path | None:
        for place in places:
            if (place / "__init__.py").is_file():
                return place
            for suffix in (*self.interpreter.extension_suffixes, ".py"):
                if (file := place.with_name(place.name + suffix)).is_file():
                    return file
        return None

    def _locate_loosely(self, parts: Sequence[str], places: Sequence[Path]) -> Path | None:
        """In an editable project, as a namespace package, or built for another Python."""
        projects = filter(None, map(editable_project, self.distributions.values()))
        editable = [project.joinpath(sub, *parts) for project in projects for sub in ("", "src")]
        folders = (place for place in places if place.is_dir())
        foreign = (
            file
            for place in (*places, *editable)
            for file in sorted(place.parent.glob(f"{place.name}.*.so"))
        )
        return self._first_module(editable) or next(folders, None) or next(foreign, None)

    def libraries_like(self, name: str) -> list[tuple[Package, Path]]:
        """The installed libraries of this name, whatever their version."""
        return self._libraries_by_stem.get(stem(name), [])

    @cached_property
    def _libraries_by_stem(self) -> dict[str, list[tuple[Package, Path]]]:
        found: dict[str, list[tuple[Package, Path]]] = {}
        for package in self.packages:
            for path in package.libraries:
                found.setdefault(stem(path.name), []).append((package, path))
        return found


def _is_importable(entry: str) -> bool:
    """Not metadata, and not the libraries that auditwheel puts beside a package."""
    return entry.isidentifier() or is_library_name(entry) or entry.endswith((".py", ".egg"))


def _added_by_pth_files(folder: Path) -> Iterator[Path]:
    """Lines that are code are not run; they name no folder, so they drop out."""
    for file in sorted(folder.glob("*.pth")):
        if file.is_file():
            lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            yield from (folder / line.rstrip() for line in lines if line.strip())


def _existing(folders: Sequence[Path | str]) -> list[Path]:
    # Path.is_dir raises for a line of code that is too long to be a name.
    return list(dict.fromkeys(Path(each).resolve() for each in folders if os.path.isdir(each)))  # noqa: PTH112

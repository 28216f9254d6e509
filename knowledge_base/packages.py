"""The distributions that a comment may name, and how to tell them by their files."""

from functools import cache

from msgspec import Struct

from knowledge_base.datafiles import read_toml


class Package(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    files: tuple[str, ...] = ()
    """Its folders and the beginnings of its top-level modules' names, where they differ from it."""
    also_written: tuple[str, ...] = ()
    host: str | None = None
    tags: tuple[str, ...] = ()
    """Each is the signal `package:TAG`, by which fixes apply to a group of packages."""
    source: str | None = None
    """What to give pip to build it, where that is not its name."""
    build_variables: str = ""
    wheels: str | None = None
    """The page that lists its ready wheels, where they are on no index."""

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.name, self.name.replace("-", "_"), *self.also_written)))


class _File(Struct, forbid_unknown_fields=True):
    package: tuple[Package, ...]


@cache
def packages() -> tuple[Package, ...]:
    return read_toml("packages.toml", _File).package


def package_named(name: str) -> Package | None:
    return next((package for package in packages() if package.name == name), None)


@cache
def _by_file() -> dict[str, Package]:
    return {
        file.lower(): package
        for package in packages()
        for file in (package.name.replace("-", "_"), *package.files)
    }


def package_of(path: str) -> Package | None:
    """The package that installed a file. A folder of the reporter's own naming says nothing."""
    lowered = path.lower().replace("\\", "/")
    _, installed, inside = lowered.rpartition("-packages/")
    parts = inside.split("/")
    # NVIDIA's wheels are there for whichever package leads to them.
    if ".." in parts and "/../nvidia/" not in inside:
        parts = parts[len(parts) - parts[::-1].index("..") :]
    # Outside site-packages only the file and the two folders above it belong to the package.
    for part in (parts[0], parts[-1]) if installed else reversed(parts[-3:]):
        if package := _by_file().get(part.partition(".")[0].partition("-")[0]):
            return package
    return None

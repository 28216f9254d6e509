"""Who provides a missing library, and what the report shows of other copies of it."""

import re
from collections.abc import Sequence

from msgspec import Struct

from classifier.values.environment import Environment
from classifier.values.failure import file_name
from knowledge_base.records.libraries import LibraryFile, LibraryRole, library_named
from knowledge_base.values.library_name import LibraryName, library_name

_STORED_AWAY = re.compile(
    r"[Cc]aches?/|/tmp/pip-|/pkgs/|/var/lib/(?:docker|containerd)/|/Trash/|/stubs/"
)


class MissingLibrary(Struct, frozen=True):
    stem: str
    """Its name in lower case without `lib`, its number and its ending, such as `cudart`."""
    major: str | None
    """The first part of its number, such as `11` for `libcudart.so.11.0`."""
    file: LibraryFile | None
    """What the knowledge base has on it."""
    copies: tuple[str, ...] = ()
    """Where the report shows this very name to exist. They are a stranger's text."""
    other_versions: tuple[str, ...] = ()
    """The names of the same library that the report shows with another version."""

    @property
    def title(self) -> str | None:
        """What it is part of, such as `cuDNN`, where the knowledge base has it."""
        return self.file.record.title if self.file else None


def describe_library(name: str, environment: Environment, needed_by: str | None) -> MissingLibrary:
    wanted, file = library_name(name), library_named(name)
    copies, others = [], []
    for path in _installed_here(environment.library_files, needed_by or ""):
        shown = file_name(path)
        if shown.lower() == name.lower():
            copies.append(path)
        elif _is_other_version(library_name(shown), wanted, file):
            others.append(shown)
    return MissingLibrary(
        wanted.family, wanted.major, file, tuple(copies), tuple(dict.fromkeys(others))
    )


def _is_other_version(shown: LibraryName, wanted: LibraryName, file: LibraryFile | None) -> bool:
    """All of CUDA 11 shares its sonames: `libcudart.so.11.0` links to `libcudart.so.11.8.89`."""
    is_cuda = file and file.record.role in (LibraryRole.CUDA_RUNTIME, LibraryRole.CUDA_LIBRARY)
    is_cuda_11 = is_cuda and shown.major == wanted.major == "11"
    return shown.is_other_version_of(wanted) and not is_cuda_11


def _installed_here(paths: Sequence[str], needed_by: str) -> list[str]:
    """Those above the failing file first, without installers' caches, stubs and other sites."""
    usable = [path for path in paths if not _STORED_AWAY.search(path)]
    sites = {_site_of(needed_by)} - {None} or set(map(_site_of, usable)) - {None}
    own_site = sites.pop() if len(sites) == 1 else None
    here = (path for path in usable if _site_of(path) in (None, own_site))
    return sorted(here, key=lambda path: not needed_by.startswith(path.rpartition("/")[0] + "/"))


def _site_of(path: str) -> str | None:
    site, is_in_one, _ = path.partition("-packages/")
    return site if is_in_one else None

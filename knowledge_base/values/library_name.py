"""What the file name of a shared library says, in the spelling of any system."""

import re
from functools import lru_cache

from msgspec import Struct

MAX_NAME_LENGTH = 255

# auditwheel and delvewheel add a hash to the name of each library that they copy into a wheel.
_SPELLINGS = {
    "so": r"(?P<stem>.+?)(?P<hash>-[0-9a-f]{8})?\.so(?:\.(?P<abi>\d\w*(?:\.\w+)*))?",
    "dylib": r"(?P<stem>.+?(?:-\d\.\d|(?<=python)\d\.\d+)?)(?:\.(?P<abi>\d[\d.]*|[A-Z]))?\.dylib",
    "dll": r"(?P<stem>.+?)(?:(?:64_|[-_])(?P<abi>\d[\d_]{0,11}))?(?:[-._](?:x64|x86_64|arm64))?"
    r"(?P<hash>-[0-9a-f]{32})?\.(?:dll|pyd)",
}
_FRAMEWORK = re.compile(r"([^/]+)\.framework/(?:Versions/([^/]+)/)?\1\Z")
_RELEASE = re.compile(r"(?:[-_.]\d+)+\Z|(?<=^python)\d[\d.]*[a-z]?\Z")


class LibraryName(Struct, frozen=True):
    stem: str
    """Without `lib`, the number and the suffix: `GL`, `glib-2.0`. A DLL's is in lower case."""
    abi: str | None = None
    """The whole number: `1.1` of `libssl.so.1.1`, `libssl.1.1.dylib` and `libssl-1_1-x64.dll`."""
    suffix: str | None = None
    """`so`, `dylib`, `framework` or `dll`. None where the name is not a library's."""
    copy_hash: str = ""
    """What marks a wheel's private copy, such as `-a34b3233`."""

    @property
    def major(self) -> str | None:
        return self.abi and self.abi.partition(".")[0]

    @property
    def unnumbered(self) -> str:
        """What the numbered files of one library share, and a wheel's private copy does not."""
        return self.stem + self.copy_hash

    @property
    def family(self) -> str:
        """The stem in lower case and without a release: `llvm` of `libLLVM-15.so.1`."""
        return _family(self.stem)

    def is_other_version_of(self, other: "LibraryName") -> bool:
        """Whether both name one library, with numbers that cannot stand for each other.

        `libz.so.1` is usually a link to `libz.so.1.3.1`, so a longer number is not another."""
        if self.family != other.family:
            return False
        if self.stem.lower() != other.stem.lower():
            return self.family not in (self.stem.lower(), other.stem.lower())
        ours, theirs = (name.abi.split(".") if name.abi else [] for name in (self, other))
        return any(one != another for one, another in zip(ours, theirs, strict=False))


@lru_cache(maxsize=4096)
def _family(stem: str) -> str:
    return _RELEASE.sub("", stem.lower())


@lru_cache(maxsize=4096)
def library_name(path: str) -> LibraryName:
    """Parses a file name, or a path in either notation. Any other name is all stem."""
    path = path[-2 * MAX_NAME_LENGTH :].replace("\\", "/")
    if framework := _FRAMEWORK.search(path):
        return LibraryName(framework[1], framework[2], "framework")
    name = path.rpartition("/")[2][-MAX_NAME_LENGTH:]
    for suffix, spelling in _SPELLINGS.items():
        if found := re.fullmatch(spelling, name.lower() if suffix == "dll" else name):
            stem, abi = found["stem"].removeprefix("lib"), found["abi"]
            copy_hash = found.groupdict().get("hash") or ""
            return LibraryName(stem, abi and abi.replace("_", "."), suffix, copy_hash)
    return LibraryName(name.removeprefix("lib"))

"""Any index answers or raises InputError: python benchmarks/fuzz/index.py DIR

Mutations would never get past the checksum and zstd, so the input is what those enclose: the
contents, then the blocks and tables, split at a marker. An empty DIR is seeded with a valid index.
"""

import sys
import zlib
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import atheris
import msgspec
import zstandard

with atheris.instrument_imports(include=["knowledge_base"]):
    from knowledge_base.catalogue.builds import shipped_catalogue
    from knowledge_base.catalogue.exports import ExportIndex, layout
    from knowledge_base.catalogue.exports.layout import (
        Contents,
        IndexedPackage,
        Place,
        Release,
        Source,
        TableEntry,
    )
    from knowledge_base.catalogue.tables import packages_table
    from knowledge_base.errors import InputError
    from knowledge_base.values.build import Build, Needs, Offers
    from knowledge_base.values.need import Requires
    from knowledge_base.values.platform import LINUX_X86_64

MARKER = b"\xff\xff"
NAMES = ("_ZN1a1fEi", "_ZN1a1fEl", "open", "a::f(int)", "_ZN1a1")
FRAME_BYTES = 512


def seed() -> bytes:
    releases = tuple(Release(one, (Source("a.whl", "0" * 64),), one) for one in ("1.0", "1.1"))
    package = IndexedPackage("a", "A", releases=releases, version_tags={"A_1": "3"})
    ends = tuple(accumulate([FRAME_BYTES] * 2))
    table = TableEntry("b", LINUX_X86_64, *(FRAME_BYTES * n for n in (2, 3, 4)), ("libb.so",))
    contents = Contents((package,), (Place("a", "liba.so", "A_1"),), ("", "o"), ends, (table,))
    blocks = (b"_ZN1a1fEi\t0:1\n_ZN1a1fEl\t0:2", b"open\t0:3")
    build = Build(
        "b",
        "1.0",
        files=("b.so",),
        needs=Needs(requires=(Requires("a", ">=1"),)),
        offers=Offers(("b/libb.so",)),
    )
    frames = map(msgspec.msgpack.encode, ([build], {"open": "1"}))
    return MARKER.join((msgspec.msgpack.encode(contents), *blocks, *frames))


def read(data: bytes) -> None:
    head, *blocks = map(zstandard.compress, data.split(MARKER))
    rest = head + b"".join(block.ljust(FRAME_BYTES, b"\0") for block in blocks)
    preamble = layout.PREAMBLE.pack(layout.MAGIC, layout.FORMAT, len(head), zlib.crc32(rest))
    for file in (preamble + rest, layout.MAGIC + data):
        with suppress(InputError):
            ask(ExportIndex.from_bytes(file))


def ask(index: ExportIndex) -> None:
    packages_table(index)
    index.tag_exporters("A_1")
    for name in NAMES:
        index.exporters(name)
        index.presence("a", "1.0", name)
        index.siblings(name)
        index.complete(name)
    catalogue = shipped_catalogue().including(index)
    catalogue.releases_importing("b", "open", LINUX_X86_64)
    for build in catalogue.providers("libb.so", LINUX_X86_64):
        catalogue.binds(build, Build("a", "1.0"))


if __name__ == "__main__":
    Path(sys.argv[1], "seed").write_bytes(seed())
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()

import zlib
from pathlib import Path

import msgspec
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from knowledge_base.catalogue.builder import draft
from knowledge_base.catalogue.builder.contents import CompiledFile
from knowledge_base.catalogue.exports import ExportIndex, layout
from knowledge_base.catalogue.exports.file import IndexFile
from knowledge_base.catalogue.exports.layout import IndexedPackage, Release
from knowledge_base.errors import InputError


def forge(blocks=(b"f\t0:1",), version=layout.FORMAT, **changes):
    frames = [zstandard.compress(block) for block in blocks]
    contents = {
        "packages": [{"id": "a", "title": "A", "releases": [["1.0", [], "1.0"]]}],
        "places": [["a", "liba.so", ""]],
        "block_keys": [""],
        "block_ends": [len(b"".join(frames[: end + 1])) for end in range(len(frames))],
    }
    head = zstandard.compress(msgspec.msgpack.encode(contents | changes))
    rest = head + b"".join(frames)
    return layout.PREAMBLE.pack(layout.MAGIC, version, len(head), zlib.crc32(rest)) + rest


def test_a_file_written_to_the_documented_layout_is_read():
    assert ExportIndex.from_bytes(forge()).exporters("f")[0].releases == ("1.0",)


BAD_FILES = {
    "empty": (b"", "not a symbol file"),
    "a Git LFS pointer": (b"version https://git-lfs.github.com/spec/v1\n", "not a symbol file"),
    "newer": (forge(version=4), "of format 4.*Upgrade"),
    "cut short": (forge()[:-3], "checksum"),
    "too large": (forge() + bytes(layout.MAX_FILE_BYTES), "over 32 MiB"),
    "contents bomb": (forge(padding=bytes(layout.MAX_CONTENTS_BYTES)), "unpacks to more"),
    "block bomb": (forge([bytes(layout.MAX_BLOCK_BYTES + 1)]), "unpacks to more"),
    "markup in a title": (forge(packages=[{"id": "a", "title": "@all [x](y)"}]), "title"),
    "a command in a library": (forge(places=[["a", "$(id)", ""]]), "places"),
    "unknown package": (forge(places=[["b", "libb.so", ""]]), "does not list"),
    "a table twice": (forge(tables=[["a", [], 0, 0, 0, []]] * 2), "a table twice"),
    "keys without blocks": (forge(block_keys=["", "x"]), "do not match"),
    "unknown place": (forge([b"f\t7:1"]), "malformed"),
    "a costly line": (forge([b"f\t0:1" + b" 0:1" * 9000]), "too many places"),
    "no text": (forge([b"f\t\xff"]), "damaged"),
    "unsorted": (forge([b"_ZN1aA\t0:1", b"A\t0:1"], block_keys=["", "_ZN1aB"]), "out of order"),
}


@pytest.mark.parametrize(("data", "reason"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_with_the_reason(data, reason):
    def use():
        index = ExportIndex.from_bytes(data)
        index.exporters("f")
        index.complete("_ZN1a")

    with pytest.raises(InputError, match=reason):
        use()


def test_a_missing_or_empty_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot read the symbol file"):
        ExportIndex.open(tmp_path / "absent")
    (tmp_path / "empty").touch()
    with pytest.raises(InputError, match="not a symbol file"):
        ExportIndex.open(tmp_path / "empty")


NAMES = st.text("ab_ é", min_size=1, max_size=5)


@given(st.sets(NAMES), NAMES)
def test_look_ups_agree_with_a_set_across_block_boundaries(names, probe):
    contents = draft.IndexDraft(Path("absent"))
    contents.describe(IndexedPackage("a", "A"))
    exports = dict.fromkeys(names, ())
    library = CompiledFile(format="ELF", platform=None, path="liba.so", exports=exports)
    contents.add("a", Release("1", (), "1"), [library])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(draft, "BLOCK_BYTES", 20)
        file = IndexFile(contents.to_bytes(), "test")
    assert all(file.entries(name) for name in names)
    assert bool(file.entries(probe)) == bool(list(file.names(probe + "\t"))) == (probe in names)
    assert list(file.names(probe)) == sorted(name for name in names if name.startswith(probe))


@pytest.mark.parametrize(
    ("name", "is_own"),
    [
        ("_ZNK2at6Tensor3dimEv", True),
        ("_ZN2atlsERSoi", True),
        ("_ZGVZN2at4initEvE4once", True),
        ("_ZTv0_n24_N2at6StreamD1Ev", True),
        ("_ZTIPFRN2at6TensorElE", True),
        ("_Z7THError2atv", True),
        ("THError", True),
        ("_ZN4atom3runEv", False),
        ("_ZNSt6vectorIN2at6TensorEE5clearEv", False),
        ("_Z3runN2at6TensorE", False),
        ("_Znwm", False),
    ],
)
def test_a_name_belongs_to_its_outermost_scope(name, is_own):
    assert (name in layout.Scope(keep=("at::", "TH"))) is is_own

import pytest

from knowledge_base.elf import lazy_symbols, read_elf
from tests.toolchain import compile_library

USER = """
extern "C" { int called(); int taken(); extern int counter; }
int (*pointer)() = taken;
int use() { return called() + taken() + counter; }
"""


def test_only_functions_that_are_merely_called_bind_lazily(tmp_path):
    lazy = lazy_symbols(compile_library(tmp_path / "libuser.so", USER, "-Wl,-z,lazy"))
    assert lazy & {"called", "taken", "counter"} == {"called"}


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_nothing_binds_lazily_in_a_file_linked_with_z_now(tmp_path, tags):
    assert not lazy_symbols(compile_library(tmp_path / "libuser.so", USER, f"-Wl,-z,now,{tags}"))


def test_exports_are_looked_up_by_name_with_every_version(tmp_path):
    source = """extern "C" {
        __attribute__((symver("area@V1"))) int area_old() { return 1; }
        __attribute__((symver("area@@V2"))) int area_new() { return 2; }
        int größe() { return 3; }
    }"""
    script = "V1 { global: area; gr*; local: *; }; V2 { global: area; } V1;"
    exports = read_elf(compile_library(tmp_path / "lib.so", source, version_script=script)).exports
    assert set(exports.names) == {"area", "größe"}
    assert {(each.version, each.hidden) for each in exports.named("area")} == {
        ("V1", True),
        ("V2", False),
    }
    assert [each.version for each in exports.named("größe")] == ["V1"]
    assert exports.named("volume") == []

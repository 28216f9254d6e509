import io
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowledge_base.binaries.elf import DynamicSymbol, parse_elf, read_elf
from knowledge_base.binaries.elf.structure import VersionNeed
from knowledge_base.errors import InputError
from knowledge_base.values.platform import Processor
from tests.toolchain import compile_library, compile_program

PROVIDER = """
extern "C" {
int old_area() { return 1; }
int new_area() { return 2; }
__attribute__((visibility("hidden"))) int secret() { return 3; }
}
__asm__(".symver old_area,area@SHAPES_1");
__asm__(".symver new_area,area@@SHAPES_2");
"""
VERSIONS = "SHAPES_1 { global: area; local: *; }; SHAPES_2 { global: area; } SHAPES_1;"
USER = """
extern "C" int area();
extern "C" int optional() __attribute__((weak));
int measure() { return area() + (optional ? optional() : 0); }
"""
SECTION_COUNT = slice(0x3C, 0x3E)


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    path = tmp_path_factory.mktemp("elf") / "libshapes.so"
    return compile_library(path, PROVIDER, soname="libshapes.so.2", version_script=VERSIONS)


@pytest.fixture(scope="module")
def user(provider):
    flags = "-Wl,--enable-new-dtags,-rpath,$ORIGIN:/opt/lib"
    return compile_library(provider.with_name("libuser.so"), USER, flags, links=[provider])


def test_definitions_carry_their_versions(provider):
    elf = read_elf(provider)
    assert set(elf.symbols.defined()) == {
        DynamicSymbol("area", "SHAPES_1", hidden=True),
        DynamicSymbol("area", "SHAPES_2"),
    }
    assert elf.versions_defined == ("SHAPES_1", "SHAPES_2")
    assert (elf.soname, elf.bits) == ("libshapes.so.2", 64)


def test_imports_name_the_version_and_the_file_that_they_need(user):
    elf = read_elf(user)
    assert DynamicSymbol("area", "SHAPES_2", "libshapes.so.2") in elf.undefined
    assert DynamicSymbol("optional", weak=True) in elf.undefined
    assert VersionNeed("libshapes.so.2", "SHAPES_2") in elf.versions_needed
    assert elf.needed[0] == "libshapes.so.2"
    assert (elf.runpath, elf.rpath) == (("$ORIGIN", "/opt/lib"), ())


def test_a_program_has_an_interpreter_and_may_have_an_rpath(tmp_path):
    flags = "-Wl,--disable-new-dtags,-rpath,/old,-z,nodefaultlib"
    elf = read_elf(compile_program(tmp_path / "main", "int main() {}", flags))
    assert "ld-" in elf.interpreter
    assert (elf.rpath, elf.runpath, elf.no_default_paths) == (("/old",), (), True)


def test_a_32_bit_file_gives_its_processor_symbols_and_sections(tmp_path):
    flags = ("-m32", "-nostdlib", "-Wl,-z,execstack")
    elf = read_elf(compile_library(tmp_path / "liba.so", USER, *flags))
    assert (elf.bits, elf.processor, elf.executable_stack) == (32, Processor.X86, True)
    assert elf.symbols.defines("_Z7measurev")
    assert DynamicSymbol("area") in elf.undefined
    assert elf.sections[".text"].size


def test_an_object_file_has_nothing_dynamic(tmp_path):
    subprocess.run(["g++", "-c", "-xc++", "-", "-o", tmp_path / "a.o"], input=b"int a;", check=True)
    elf = read_elf(tmp_path / "a.o")
    assert (list(elf.symbols.defined()), elf.undefined, elf.needed) == ([], (), ())


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_section_headers_are_not_needed(tmp_path, style):
    path = compile_library(tmp_path / "liba.so", USER, f"-Wl,--hash-style={style}")
    stripped = bytearray(path.read_bytes())
    stripped[SECTION_COUNT] = b"\0\0"
    bare, whole = parse_elf(io.BytesIO(stripped), "liba.so"), read_elf(path)
    assert vars(bare) | {"symbols": whole.symbols, "sections": whole.sections} == vars(whole)
    assert list(bare.symbols.defined()) == list(whole.symbols.defined())


def test_what_is_no_library_is_refused_with_the_reason(tmp_path, provider):
    (tmp_path / "script.so").write_text("GROUP ( libc.so.6 )")
    (tmp_path / "short.so").write_bytes(provider.read_bytes()[:2000])
    os.mkfifo(tmp_path / "pipe.so")
    reasons = {
        "script.so": "not an ELF file",
        "short.so": "damaged or cut short",
        "pipe.so": "not a regular file",
        "absent.so": "Cannot read",
    }
    for name, reason in reasons.items():
        with pytest.raises(InputError, match=reason):
            read_elf(tmp_path / name)


@given(st.dictionaries(st.integers(4, 1500), st.integers(0, 255), min_size=1, max_size=8))
def test_a_damaged_file_is_read_or_refused(user, changes):
    data = bytearray(user.read_bytes())
    for position, byte in changes.items():
        data[position] = byte
    try:
        outcome = [
            symbol.name for symbol in parse_elf(io.BytesIO(data), "libuser.so").symbols.defined()
        ]
    except InputError as error:
        outcome = [str(error)]
    assert all(isinstance(text, str) for text in outcome)

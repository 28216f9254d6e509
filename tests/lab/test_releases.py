"""The gate on release archives and bare programs."""

import json
import os
import shutil
import subprocess

import pytest

from tests.toolchain import compile_library, compile_macho, compile_pe, compile_program

AREA = 'extern "C" int area() { return 0; }'
MAIN = 'extern "C" int area(); extern "C" int main() { return area(); }'


@pytest.fixture
def gate(triage):
    def run(*arguments):
        result = triage("doctor", *arguments, "--format", "json")
        record = json.loads(result.stdout)
        (row,) = record["wheels"]
        assert result.exit_code == (row["verdict"] == "fails")
        reasons = {problem["cause"]: problem["reason"] for problem in row["problems"]}
        return row | {"problems": reasons, "unchecked": record["unchecked"]}

    return run


def release(folder, *flags, library="libzap.so.1", source=MAIN, links=()):
    """A program with its library, which it names by a link."""
    real = compile_library(folder / "lib" / f"{library}.0", AREA, soname=library)
    real.with_name(library).symlink_to(real.name)
    compile_program(folder / "bin/zap", source, *flags, links=[real, *links])
    return folder


def packed(folder, kind="gztar"):
    return shutil.make_archive(str(folder), kind, folder.parent, folder.name)


def runs(folder):
    return subprocess.run([folder / "bin/zap"], env={}, capture_output=True).returncode == 0


RELATIVE = "-Wl,-rpath,$ORIGIN/../lib"


@pytest.mark.parametrize("kind", ["gztar", "xztar", "zip"])
def test_a_sound_archive_passes_and_says_where_it_runs(gate, triage, tmp_path, kind):
    folder = release(tmp_path / "zap-1.0", RELATIVE)
    row = gate(path := packed(folder, kind))
    assert (runs(folder), row["verdict"]) == (True, "passes")
    assert row["runs_on"][0]["levels"] == {"glibc": "2.34"}
    assert "glibc 2.34 (from Ubuntu 22.04, Debian 12, RHEL 9" in triage("doctor", path).stdout


@pytest.mark.parametrize("library", ["libzap.so.1", "libzap_core.so.1"])
def test_an_archive_without_its_own_library(gate, tmp_path, library):
    folder = release(tmp_path / "zap-1.0", RELATIVE, library=library)
    shutil.rmtree(folder / "lib")
    assert not runs(folder)
    assert f"needs `{library}`" in gate(packed(folder))["problems"]["missing_library"]


def test_an_archive_without_the_link_to_its_library(gate, tmp_path):
    folder = release(tmp_path / "zap-1.0", RELATIVE, library="libcore.so.1")
    (folder / "lib/libcore.so.1").unlink()
    assert (runs(folder), gate(packed(folder))["verdict"]) == (False, "fails")


def test_the_builders_search_path_fails_unless_a_script_sets_another(gate, tmp_path):
    folder = release(tmp_path / "zap-1.0", "-Wl,-rpath,/home/runner/build/lib")
    assert not runs(folder)
    assert "/build/lib`" in gate(packed(folder))["problems"]["library_path"]
    (folder / "zap").write_text("#!/bin/sh\nLD_LIBRARY_PATH=lib exec bin/zap\n")
    assert gate(packed(folder))["verdict"] == "passes"


def test_a_program_beside_an_older_library(gate, tmp_path):
    folder = release(tmp_path / "zap-1.0", RELATIVE)
    compile_library(folder / "lib/libzap.so.1.0", "int size;", soname="libzap.so.1")
    assert not runs(folder)
    assert "imports `area`" in gate(packed(folder))["problems"]["missing_link"]


def test_what_may_be_installed_is_not_checked_and_a_plug_in_is_optional(gate, tmp_path):
    ssl = compile_library(tmp_path / "libssl.so.3", "")
    folder = release(tmp_path / "zap-1.0", links=[ssl])
    absent = compile_library(tmp_path / "libzap.so.2", "")
    compile_library(folder / "lib/libplugin.so", "", "-Wl,-z,x86-64-v4", links=[absent])
    row = gate(packed(folder))
    assert (row["verdict"], row["runs_on"][0]["libraries"]) == ("partly checked", ["libssl.so.3"])
    assert "x86-64" not in row["runs_on"][0]["levels"]
    assert "a search path that it does not set" in row["unchecked"][1]


def test_windows_archives(gate, tmp_path):
    folder = tmp_path / "zap-1.0-win"
    library = compile_pe(folder / "Zap.dll", AREA, "/export:area")
    compile_pe(folder / "zap.exe", MAIN, links=[library])
    (folder / "MZ.txt").write_text("MZ is not always a program.")
    library = library.rename(folder / "ZAP.DLL")
    assert gate(packed(folder, "zip"))["verdict"] == "passes"
    compile_pe(library, 'extern "C" void size() {}', "/export:size")
    assert gate(packed(folder, "zip"))["problems"].keys() == {"missing_link"}
    library.unlink()
    assert gate(packed(folder, "zip"))["problems"].keys() == {"missing_library"}
    assert gate(folder / "zap.exe")["runs_on"][0]["system"] == "windows"


@pytest.mark.parametrize(
    ("install_name", "rpath", "verdict"),
    [
        ("@rpath/libcore.dylib", "@executable_path/lib", "passes"),
        ("@loader_path/lib/libcore.dylib", "/Users/runner/build", "passes"),
        ("@rpath/libcore.dylib", "/Users/runner/build", "fails"),
        ("/Users/runner/build/libcore.dylib", "@loader_path/lib", "fails"),
        ("/Users/runner/build/libother.dylib", "@loader_path/lib", "fails"),
        ("/opt/homebrew/lib/libomp.dylib", "@loader_path/lib", "partly checked"),
    ],
)
def test_macos_archives(gate, tmp_path, install_name, rpath, verdict):
    folder = tmp_path / "zap-1.0-macos"
    library = compile_macho(folder / "lib/libcore.dylib", AREA, name=install_name)
    compile_macho(folder / "zap", MAIN, "-rpath", rpath, links=[library], macos="13.3")
    row = gate(packed(folder))
    assert (row["verdict"], row["runs_on"][0]["levels"]) == (verdict, {"macos": "13.3"})


def test_what_the_previous_release_did_not_need(gate, tmp_path):
    old = release(tmp_path / "old/zap-1.0-linux", RELATIVE)
    compile_macho(tmp_path / "old/zap-macos", "int main() {}")
    same = packed(release(tmp_path / "zap-1.1-linux", RELATIVE))
    packed(old)
    assert gate(same, "--previous", old.parent)["verdict"] == "passes"
    source = 'extern "C" int arc4random();' + MAIN + "int random_area() { return arc4random(); }"
    ssl = compile_library(tmp_path / "libssl.so.3", "")
    new = packed(release(tmp_path / "zap-2.0-linux", RELATIVE, source=source, links=[ssl]))
    assert gate(new, "--previous", old.parent)["problems"] == {
        "system_runtime": "It needs glibc 2.36, and `zap-1.0-linux.tar.gz` needed glibc 2.34.",
        "missing_library": "It needs `libssl.so.3` from outside, and `zap-1.0-linux.tar.gz` did not.",
    }
    assert "has none like it" in gate(same, "--previous", old.parent / "zap-macos")["unchecked"][0]


def test_a_bare_program_says_where_it_runs(gate, triage, tmp_path):
    static = compile_program(tmp_path / "zap-1", "int main() {}", "-static")
    dynamic = compile_program(tmp_path / "zap-2", "int main() {}")
    assert "`zap-1` is for Linux x86_64, any C library." in triage("doctor", static).stdout
    assert (
        "ran with any C library"
        in gate(dynamic, "--previous", static)["problems"]["system_runtime"]
    )
    assert gate(static, "--previous", dynamic)["verdict"] == "passes"


def test_what_cannot_be_checked_does_not_pass(triage, tmp_path):
    sound = packed(folder := release(tmp_path / "zap-1.0", RELATIVE))
    (tmp_path / "docs").mkdir()
    docs = packed(tmp_path / "docs")
    assert triage("doctor", docs).exit_code == 2
    assert "| not checked |" in triage("doctor", docs, sound).stdout
    os.truncate(folder / "lib/libzap.so.1.0", 2000)
    result = triage("doctor", packed(folder))
    assert (result.exit_code, "libzap.so.1.0 is damaged" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("before", "now", "reason"),
    [
        (None, 3, "It needs x86-64-v3, and `zap-1.0.tar.gz` needed x86-64-v1."),
        (2, 3, "It needs x86-64-v3, and `zap-1.0.tar.gz` needed x86-64-v2."),
        (3, 3, None),
        (3, None, None),
    ],
)
def test_a_release_may_not_raise_the_x86_64_level(gate, tmp_path, before, now, reason):
    old, new = (
        packed(release(tmp_path / name, RELATIVE, *[f"-Wl,-z,x86-64-v{level}"] * bool(level)))
        for name, level in (("zap-1.0", before), ("zap-1.1", now))
    )
    assert gate(new, "--previous", old)["problems"].get("cpu_architecture") == reason

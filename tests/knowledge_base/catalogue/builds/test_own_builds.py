"""A project's own wheels, from `triage index add` to the catalogue's answers."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from knowledge_base.catalogue.builder.draft import pack
from knowledge_base.catalogue.builder.local import read_build
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.catalogue.builds.fit import Surroundings
from knowledge_base.catalogue.exports import ExportIndex
from knowledge_base.catalogue.exports.layout import BuildTable
from knowledge_base.errors import InputError
from knowledge_base.values.build import Answer, Build, CxxAbi, Needs, Offers
from knowledge_base.values.need import LibraryNeed, Requires, Use
from knowledge_base.values.platform import LINUX_X86_64, Platform, Processor, System
from knowledge_base.values.variant import GpuSupport
from tests.packages import fatbin_source, make_wheel, symbol_source
from tests.toolchain import compile_library

OLD_INDEX = Path(__file__).parents[3] / "data/05cb730/shapes.symidx"
SET_DEVICE = "_ZN3c104cuda9SetDeviceE"
NEW_ABI_FAIL = (
    "_ZN3c106detail14torchCheckFailEPKcS2_jRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
)


@pytest.fixture
def wheel(tmp_path):
    def make(name, version, *imports, exports=(), **options):
        library = compile_library(tmp_path / "_C.so", symbol_source(exports, imports))
        return make_wheel(tmp_path, name, version, {f"{name}/_C.abi3.so": library}, **options)

    return make


@pytest.fixture
def add(triage, tmp_path):
    def run(*sources):
        result = triage("index", "add", tmp_path / "own.symidx", *sources)
        assert result.exit_code == 0, result.output
        return shipped_catalogue().including(ExportIndex.open(tmp_path / "own.symidx"))

    return run


def test_each_release_gets_the_torch_releases_that_it_loads_with(wheel, add):
    add(wheel("kernels", "1.10", SET_DEVICE + "a"))
    catalogue = add(wheel("kernels", "1.9", SET_DEVICE + "i", requires=["torch>=2"]))
    old, new = catalogue.builds("kernels", LINUX_X86_64)
    assert (old.host, old.pin_on("torch"), old.files) == ("torch", ">=2", ("_C.so",))
    assert (old.loads_with[0], old.loads_with[-1], new.loads_with[0]) == ("2.1.0", "2.2.2", "2.3.0")
    assert catalogue.releases_importing("kernels", SET_DEVICE + "a", LINUX_X86_64) == ("1.10",)


def test_builds_are_listed_from_the_configs_indexes(wheel, add, triage, tmp_path, monkeypatch):
    add(wheel("kernels", "1.9", SET_DEVICE + "i"))
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/symtriage.yml").write_text("indexes: [own.symidx]")
    monkeypatch.chdir(tmp_path)
    assert "torch 2.1.0 to 2.2.2" in triage("index", "builds", "kernels").stdout


def test_a_host_may_be_in_the_same_file_and_come_later(wheel, add):
    add(wheel("plugin", "1.0", "engine_run", "engine_stop", "not_the_engines"))
    add(wheel("engine", "1.0", exports=["engine_run"]))
    catalogue = add(wheel("engine", "2.0", exports=["engine_run", "engine_stop"]))
    [plugin], engines = (catalogue.builds(name, LINUX_X86_64) for name in ("plugin", "engine"))
    assert (plugin.host, plugin.loads_with, engines[0].host) == ("engine", ("2.0",), None)
    assert [catalogue.binds(plugin, one) for one in engines] == [Answer.NO, Answer.YES]


def test_wheels_join_by_python_and_stay_apart_by_local_version_and_platform(wheel, add, tmp_path):
    catalogue = add(
        wheel("kernels", "1.0+torch2.2", SET_DEVICE + "i", python="cp39", requires=["numpy<2"]),
        wheel("kernels", "1.0+torch2.2", SET_DEVICE + "i", python="cp312", requires=["numpy"]),
        wheel("kernels", "1.0+torch2.4", SET_DEVICE + "a"),
        make_wheel(tmp_path, "kernels", "1.0", {}, platform="win_amd64", requires=["torch==2.4.0"]),
    )
    first, second = catalogue.builds("kernels", LINUX_X86_64)
    assert (first.pythons, first.built_for, second.built_for) == (("3.9", "3.12"), "2.2", "2.4")
    assert [first.pin_on("numpy", one) for one in first.pythons] == ["<2", ""]
    assert catalogue.build("kernels", "1.0+torch2.4", LINUX_X86_64) == second
    assert catalogue.build("kernels", "1.0", LINUX_X86_64) is None
    [windows] = catalogue.builds("kernels", Platform(System.WINDOWS).assumed())
    assert (windows.pin_on("torch"), windows.loads_with) == ("==2.4.0", None)


def test_the_same_wheels_give_the_same_bytes_in_any_order(wheel, add, tmp_path):
    wheels = [wheel("kernels", "1.0", SET_DEVICE + "i"), wheel("kernels", "2.0", SET_DEVICE + "a")]
    add(*wheels)
    together = (tmp_path / "own.symidx").read_bytes()
    (tmp_path / "own.symidx").unlink()
    for one in (wheels[1], wheels[0], wheels[1]):
        add(one)
    assert (tmp_path / "own.symidx").read_bytes() == together


def test_an_own_build_replaces_the_shipped_one(wheel, add):
    catalogue = add(wheel("torchvision", "0.16.0", SET_DEVICE + "ab"))
    assert catalogue.build("torchvision", "0.16.0", LINUX_X86_64).loads_with[0] == "2.8.0"
    assert catalogue.build("torchvision", "0.17.0", LINUX_X86_64).loads_with[0] == "2.2.0"


def test_a_file_of_format_1_opens_and_takes_builds(wheel, add, tmp_path):
    before = ExportIndex.open(OLD_INDEX).exporters("_ZN6shapes4turnEv")
    assert before[0].releases == ("1.0",)
    shutil.copy(OLD_INDEX, tmp_path / "own.symidx")
    catalogue = add(wheel("plugin", "1.0", "_ZN6shapes4turnEv"))
    assert catalogue.stored.exports.exporters("_ZN6shapes4turnEv") == before
    assert catalogue.builds("plugin", LINUX_X86_64)[0].loads_with == ("1.0",)


def test_a_new_abi_wheel_for_an_old_torch_is_not_judged_by_the_default_build(wheel):
    catalogue = shipped_catalogue()
    build = read_build(wheel("kernels", "1.0", NEW_ABI_FAIL), catalogue)
    torch = catalogue.build("torch", "2.6.0", LINUX_X86_64)
    around = Surroundings.of(catalogue)
    assert around.goes_with(build, torch) is Answer.NO
    assert around.goes_with(build, replace(torch, cxx_abi=CxxAbi.CXX11)) is Answer.UNKNOWN


def test_what_a_wheel_needs_is_read_from_its_files(tmp_path):
    def library(name, source="", *needed, flags=()):
        links = [compile_library(tmp_path / "system" / one, "") for one in needed]
        return compile_library(tmp_path / name, source, *flags, links=links)

    source = fatbin_source("sm_80 sm_90a") + 'const char *opened = "libnccl.so.2";'
    files = {
        "k/_C.so": library("_C.so", source, "libcudart.so.12", "libk.so", flags=["-zexecstack"]),
        "k/lib/libk.so": library("libk.so", "#include <string>\nstd::string s(9, 'x');"),
        "k/video6.so": library("video6.so", "", "libavcodec.so.60"),
        "k/video7.so": library("video7.so", "", "libavcodec.so.61"),
    }
    path = make_wheel(tmp_path, "k", "1.0", files, platform="any")
    build = read_build(path, shipped_catalogue())
    assert {need.name: need.use for need in build.needs.libraries} == {
        "libcudart.so.12": Use.LOAD,
        "libnccl.so.2": Use.RUN,
        "libavcodec.so.60": Use.BACK_END,
        "libavcodec.so.61": Use.BACK_END,
    }
    assert (str(build.variant), build.needs.gpu_code) == ("cu12", GpuSupport((80, 90), (), (90,)))
    assert (build.platform, build.folder_of("libk.so")) == (LINUX_X86_64, "k/lib")
    assert (build.level("glibcxx"), build.level("glibc").endswith("<2.41")) == (">=3.4.21", True)
    with pytest.raises(InputError, match="not named as a wheel"):
        read_build(path.rename(tmp_path / "k.whl"), shipped_catalogue())


@pytest.mark.parametrize(
    "changes",
    [
        {"version": "1.0; id"},
        {"local_version": "$(id)"},
        {"url": "https://example.com/a.whl"},
        {"needs": Needs(requires=(Requires("torch", "==1 --index-url x"),))},
        {"needs": Needs(requires=(Requires("--pre"),))},
        {"needs": Needs(libraries=(LibraryNeed("$(id)"),))},
        {"offers": Offers(("/etc/liba.so",))},
        {"distribution": "torch"},
    ],
)
def test_a_forged_build_is_refused(changes):
    builds = (Build("a", "0.1"), replace(Build("a", "1.0"), **changes))
    index = ExportIndex.from_bytes(pack((), (), {}, [BuildTable(builds, {})]))
    with pytest.raises(InputError, match="damaged"):
        shipped_catalogue().including(index).builds("a", LINUX_X86_64)


def test_another_processor_is_not_judged_by_the_exports_for_x86_64():
    build = Build("a", "1.0", Platform(processor=Processor.OTHER).assumed(), files=("a.so",))
    [linked] = shipped_catalogue().stored.linked(BuildTable((build,), {SET_DEVICE + "i": 1}))
    assert (linked.host, linked.loads_with) == ("torch", None)

"""The shipped catalogue, against facts that the projects' own notes and real imports confirm."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from knowledge_base.catalogue.builds import linking, shipped_catalogue
from knowledge_base.catalogue.builds.fit import Surroundings
from knowledge_base.catalogue.builds.stored import BUILDS_FILE, HOSTS_FILE, SHIPPED_FOLDER
from knowledge_base.catalogue.exports import ExportIndex, shipped_index
from knowledge_base.catalogue.exports.file import IndexFile
from knowledge_base.records.packages import distributions_of, packages
from knowledge_base.values.build import Answer, Build, CxxAbi
from knowledge_base.values.need import LibraryNeed, SymbolNeed, Use
from knowledge_base.values.platform import LINUX_X86_64, Platform, Processor, System
from knowledge_base.values.specifiers import admits
from knowledge_base.values.variant import Variant

YES, NO, UNKNOWN = Answer
AARCH64 = Platform(processor=Processor.AARCH64).assumed()
WINDOWS, MACOS = Platform(System.WINDOWS).assumed(), Platform(System.MACOS).assumed()
SET_DEVICE = "_ZN3c104cuda9SetDeviceEi"
CATALOGUE = shipped_catalogue()


def build(release, platform=LINUX_X86_64, flavour=None, **changes):
    found = CATALOGUE.build(*release.split(), platform)
    return replace(
        CATALOGUE.in_variant(found, Variant.parse(flavour)) if flavour else found, **changes
    )


def loads_with(extension, host):
    """By the binaries alone, whatever the extension declares."""
    bare = extension.needing(requires=(), levels=())
    return NO if Surroundings.of(CATALOGUE, host).fit(bare).unmet else CATALOGUE.binds(bare, host)


def test_it_has_what_the_records_name():
    named = {name for record in packages() for name in record.catalogued_distributions}
    assert CATALOGUE.distributions() == named


def test_it_was_linked_with_the_exports_that_ship():
    file = IndexFile.open(SHIPPED_FOLDER / BUILDS_FILE)
    exports = shipped_index().including(ExportIndex.open(SHIPPED_FOLDER / HOSTS_FILE))
    for entry in file.contents.tables:
        table = file.table(entry)
        if entry.distribution in ("torchvision", "tensorflow-text"):
            hosts = distributions_of(table.builds[0].host)
            assert linking.link(table, hosts, exports) == table.builds, "triage index catalogue"


def test_every_build_loads_with_a_host_release_that_it_admits():
    """The pins and the symbols come from different files, so each checks the other."""
    checked = 0
    for distribution in CATALOGUE.distributions():
        for one in CATALOGUE.builds(distribution, LINUX_X86_64):
            pin = one.pin_on(one.host) or ""
            admitted = [
                host
                for host in CATALOGUE.builds(one.host or "", LINUX_X86_64)
                if admits(pin, host.version)
            ]
            if one.loads_with is not None and admitted:
                assert any(host.version in one.loads_with for host in admitted), one
                checked += 1
    assert checked > 500


@pytest.mark.parametrize(
    ("asked", "version"),
    [("2.1", "2.1.0"), ("2.1.0+cu118", "2.1.0"), ("2", None), ("2.1.7", None), ("2.1.0a0+4136153", None), ("2.6.0.dev20241112+cu121", None), ("2.6.0+rocm6.4.1.git1ded221d", None)],
)  # fmt: skip
def test_only_a_release_is_found(asked, version):
    found = CATALOGUE.build("Torch", asked, LINUX_X86_64)
    assert (found and found.version) == version


@pytest.mark.parametrize(
    ("release", "platform", "flavour", "abi"),
    [
        ("torch 2.6.0", LINUX_X86_64, "cu124", CxxAbi.OLD),
        ("torch 2.7.0", LINUX_X86_64, "cu126", CxxAbi.CXX11),
        ("torch 2.6.0", AARCH64, "cpu", CxxAbi.CXX11),
        ("torch 2.6.0", WINDOWS, "cpu", None),
        ("tensorflow 2.15.0", LINUX_X86_64, "cu122", CxxAbi.CXX11),
        ("tensorflow-cpu 2.8.0", LINUX_X86_64, "cpu", CxxAbi.OLD),
    ],
)
def test_a_hosts_default_flavour(release, platform, flavour, abi):
    assert (str(build(release, platform).variant), build(release, platform).cxx_abi) == (
        flavour,
        abi,
    )


@pytest.mark.parametrize(
    ("extension", "host", "changes", "answer"),
    [
        ("torchvision 0.16.0", "torch 2.1.2", {}, YES),
        ("torchvision 0.16.0", "torch 2.2.0", {}, NO),
        ("torchvision 0.16.0", "torch 2.1.2", {"flavour": "cpu"}, NO),
        ("torchvision 0.16.0", "torch 2.1.2", {"flavour": "cu118"}, NO),
        ("torchvision 0.21.0", "torch 2.6.0", {"flavour": "cu126", "cxx_abi": CxxAbi.CXX11}, NO),
        ("torchtext 0.18.0", "torch 2.3.0", {"flavour": "cpu"}, YES),
        ("torchtext 0.18.0", "torch 2.3.0", {"flavour": "rocm6.0"}, UNKNOWN),
        ("torchtext 0.18.0", "torch 2.3.0", {"version": "9.0.0"}, UNKNOWN),
        ("torchaudio 2.10.0", "torch 2.11.0", {}, NO),  # It needs libcudart.so.12.
        ("torchaudio 2.10.0", "torch 2.11.0", {"flavour": "cu128"}, YES),
        ("tensorflow-text 2.19.0", "tensorflow 2.19.0", {}, YES),
        ("tensorflow-text 2.19.0", "tensorflow-cpu 2.19.0", {}, NO),
    ],
)
def test_what_loads_with_what(extension, host, changes, answer):
    assert loads_with(build(extension), build(host, **changes)) is answer


def test_fit_differs_by_platform():
    def answers(extension, host, *platforms):
        return [loads_with(build(extension, one), build(host, one)) for one in platforms]

    assert answers("torchaudio 2.2.0", "torch 2.3.0", LINUX_X86_64, AARCH64) == [NO, YES]
    assert answers("torchaudio 2.6.0", "torch 2.8.0", WINDOWS, MACOS) == [NO, YES]


def test_the_dll_that_windows_does_not_name_is_known():
    def needing(library):
        builds = CATALOGUE.builds("torch", WINDOWS)
        needs = ((one.version, need) for one in builds for need in one.needs.libraries)
        return [(version, need.file) for version, need in needs if need.name == library]

    assert needing("libomp140.x86_64.dll") == [("2.4.0", "fbgemm.dll")]
    assert [version for version, _ in needing("mkl_intel_thread.1.dll")] == ["2.3.0", "2.3.1"]
    assert needing("KERNEL32.dll") == needing("c10.dll") == []


@pytest.mark.parametrize(
    ("provider", "need", "answer"),
    [
        (build("torch 2.1.0"), SymbolNeed(SET_DEVICE), YES),
        (build("torch 2.3.0"), SymbolNeed(SET_DEVICE), NO),
        (build("torch 2.1.0", flavour="cpu"), SymbolNeed(SET_DEVICE), NO),
        (build("torch 2.1.0", cxx_abi=CxxAbi.CXX11), SymbolNeed(SET_DEVICE), UNKNOWN),
        (build("torch 2.1.0", AARCH64), SymbolNeed(SET_DEVICE), NO),
        (build("torch 2.1.0", WINDOWS), SymbolNeed(SET_DEVICE), UNKNOWN),
        (build("torch 2.1.0"), SymbolNeed("cudaMalloc"), UNKNOWN),
        (build("nvidia-nvjitlink-cu12 12.1.105"), SymbolNeed("__nvJitLinkComplete_12_4"), NO),
        (build("torch 2.0.0"), LibraryNeed("libtorch_cuda_cu.so"), NO),
        (build("torch 2.1.0"), LibraryNeed("libtorch_cuda.so"), YES),
        (build("torch 2.1.0"), LibraryNeed("libcudnn.so.9"), NO),
        (build("torch 2.1.0"), LibraryNeed("libcudnn.so.9", ("libcudnn.so.8",)), YES),
        (build("torch 2.11.0"), LibraryNeed("libcudart.so.13"), YES),
        (build("torch 2.7.1"), 120, NO),
        (build("torch 2.8.0"), 120, YES),
        (build("torch 2.8.0"), 61, NO),
        (build("vllm 0.9.1"), 120, NO),
        (build("vllm 0.9.2"), 120, YES),
    ],
)
def test_what_a_build_provides(provider, need, answer):
    if isinstance(need, SymbolNeed):
        assert CATALOGUE.exports(provider, need) is answer
    elif isinstance(need, LibraryNeed):
        assert Surroundings.of(CATALOGUE, provider).meets(need, build("torchtext 0.18.0")) is answer
    else:
        assert Answer.of(provider.needs.gpu_code.runs_on(need)) is answer


@pytest.mark.parametrize(
    ("release", "works", "fails"),
    [
        ("onnxruntime-gpu 1.17.0", "libcublasLt.so.11", "libcublasLt.so.12"),
        ("onnxruntime-gpu 1.20.0", "libcudnn.so.9", "libcudnn.so.8"),
        ("ctranslate2 4.4.0", "libcudnn.so.8", "libcudnn.so.9"),
        ("ctranslate2 4.5.0", "libcudnn.so.9", "libcudnn.so.8"),
        ("torchcodec 0.2.0", "libavutil.so.59", "libavutil.so.60"),
        ("bitsandbytes 0.45.0", "libcudart.so.12", "libcudart.so.13"),
        ("tensorflow 2.18.0", "libcudnn.so.9", "libcudnn.so.8"),
    ],
)
def test_the_majors_that_a_release_works_with(release, works, fails):
    names = {need.name for need in build(release).needs.libraries}
    assert (works in names, fails in names) == (True, False)


def test_an_optional_back_end_is_no_need():
    libraries = build("torchaudio 2.5.1").needs.libraries
    assert {need.use for need in libraries if "libav" in str(need.name)} == {Use.BACK_END}


@pytest.mark.parametrize(
    ("distribution", "first"),
    [("pandas", "2.2.2"), ("scipy", "1.13.0"), ("pyarrow", "16.0.0"), ("torch", "2.3.0"), ("opencv-python", "4.10.0.84")],
)  # fmt: skip
def test_the_first_release_for_numpy_2(distribution, first):
    builds = CATALOGUE.builds(distribution, LINUX_X86_64)
    assert next(one.version for one in builds if one.level("numpy") == "<3") == first


def test_requirements_follow_the_python():
    pandas = build("pandas 2.1.4")
    pins = [pandas.pin_on("numpy", python) for python in ("3.10", "3.11", None)]
    assert pins == ["<2,>=1.22.4", "<2,>=1.23.2", "<2,>=1.26.0"]


def test_a_symbol_tells_the_release():
    def importing(symbol, platform=LINUX_X86_64):
        return CATALOGUE.releases_importing("autoawq-kernels", symbol, platform)

    assert importing(SET_DEVICE) == ("0.0.1", "0.0.2", "0.0.3", "0.0.4", "0.0.5", "0.0.6")
    assert importing("_ZN3c104cuda9SetDeviceEab") == ()
    assert (importing("no_symbol_of_torch"), importing(SET_DEVICE, WINDOWS)) == (None, None)


def test_who_provides_a_library():
    providers = CATALOGUE.providers("libcudart.so.11.0", LINUX_X86_64)
    assert {(one.distribution, one.folder_of("libcudart.so.11.0")) for one in providers} == {
        ("nvidia-cuda-runtime-cu11", "nvidia/cuda_runtime/lib")
    }


def test_builds_found_elsewhere_join_in_version_order():
    found = [Build("kernels", version, Platform(System.LINUX)) for version in ("1.10", "1.9")]
    wider = CATALOGUE.with_builds(found)
    assert [one.version for one in wider.builds("kernels", LINUX_X86_64)] == ["1.9", "1.10"]
    assert "kernels" in wider.distributions() - CATALOGUE.distributions()
    assert wider.builds("kernels", WINDOWS) == ()


def test_a_query_imports_nothing_that_only_building_needs():
    script = (
        "import sys; from knowledge_base.catalogue.builds import shipped_catalogue as c\n"
        "from knowledge_base.values.platform import LINUX_X86_64 as p\n"
        "c().binds(c().build('vllm', '0.9.2', p), c().build('torch', '2.7', p))\n"
        "print(*{'requests', 'cxxfilt'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_the_example_on_the_page_runs(triage):
    page = (Path(__file__).parents[4] / "docs/catalogue.md").read_text()
    [(command, output)] = re.findall(r"```console\n\$ triage (.*?)\n(.*?)```", page, re.S)
    assert triage(*command.split()).stdout == output
    assert (
        "no build of torch for linux_armv7l"
        in triage("index", "builds", "torch", "--platform=linux_armv7l").stderr
    )

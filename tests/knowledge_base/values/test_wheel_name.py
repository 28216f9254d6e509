import pytest

from knowledge_base.values.platform import LINUX_X86_64, Platform, Processor, System
from knowledge_base.values.wheel_name import build_named


@pytest.mark.parametrize(
    ("local", "built_for"),
    [
        ("cu12torch2.6cxx11abiFALSE", "2.6"),
        ("cu128torch2.10", "2.10"),
        ("torch2.4.1cu121", "2.4.1"),
        ("pt24cu121", "2.4"),
        ("pt113cpu", "1.13"),
        ("torch260cu126", "2.6.0"),
        ("torch2100cu128", "2.10.0"),
        ("torch113", "1.13"),
        ("torch24", "2.4"),
        ("torch211cu121", None),
        ("cu13torch26.02cxx11abiTRUE", None),
    ],
)
def test_the_torch_that_a_name_states(local, built_for):
    build = build_named(f"a-1.0+{local}-cp311-cp311-linux_x86_64.whl")
    assert (build.built_for, build.full_version) == (built_for, f"1.0+{local.lower()}")


@pytest.mark.parametrize(
    ("tag", "platform", "glibc"),
    [
        ("manylinux_2_28_x86_64.manylinux2014_x86_64", LINUX_X86_64, "2.17"),
        ("manylinux1_x86_64", LINUX_X86_64, "2.5"),
        ("linux_x86_64", LINUX_X86_64, None),
        ("macosx_11_0_universal2", Platform(System.MACOS), None),
        ("any", Platform(), None),
        ("pyodide_2024_0_wasm32", Platform(processor=Processor.OTHER), None),
    ],
)
def test_the_platform_that_a_name_states(tag, platform, glibc):
    build = build_named(f"a-1.0-py3-none-{tag}.whl")
    assert (build.platform, build.level("glibc")) == (platform, glibc and f">={glibc}")


def test_a_wheel_for_both_stable_abis_serves_both_builds_of_python():
    assert {"3.15", "3.15t", "3.16"} < set(build_named("a-1.0-cp315-abi3.abi3t-any.whl").pythons)


def test_a_build_tag_may_have_dots():
    assert build_named("PySide2-5.15.2.1-5.15.2-cp39.cp310-none-win_amd64.whl").pythons == (
        "3.9",
        "3.10",
    )

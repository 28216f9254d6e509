"""What the name of a wheel says of its build."""

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from knowledge_base.values.build import Build, CxxAbi, Needs, Origin
from knowledge_base.values.need import Imports, Interface, Level
from knowledge_base.values.platform import Libc, Platform, Processor, System
from knowledge_base.values.variant import Variant
from knowledge_base.values.versions import version_key

NEWEST_PYTHON_MINOR = 16

_NAME = re.compile(
    r"(?P<name>\w[\w.]{0,79})-(?P<version>\d{1,9}(?:\.\d{1,9}){0,7}(?:\.?(?:a|b|rc|post|dev)\d{0,20}){0,3})"
    r"(?:\+(?P<local>[\w.]{1,80}))?"
    r"(?:-\d[\w.]{0,19})?-(?P<python>[\w.]{1,40})-(?P<abi>[\w.]{1,20})-(?P<platform>[\w.]{1,200})\.whl",
    re.ASCII,
)
# Most write `torch2.4`. PyG writes `pt24`, and NATTEN `torch240` or `torch2100`. `torch211` could
# mean 2.1.1 or 2.11, so it says nothing. `torch26.02` is the tag of an NGC image.
_TORCH = re.compile(
    r"(?:torch(\d)\.(\d\d?)(?:\.(\d))?|pt(\d)(\d\d?)|torch(\d)(\d\d)(\d)"
    r"|torch(1)(1[0-3])|torch(\d)([02-9])(\d)|torch(\d)(\d)(?!\.\d))(?!\d)"
)
_NGC_TAG = re.compile(r"torch(\d\d\.\d\d)(?!\d)")
_SYSTEMS = {"linux": System.LINUX, "macosx": System.MACOS, "win": System.WINDOWS}
_MANYLINUX_ALIASES = {"1": "2.5", "2010": "2.12", "2014": "2.17"}
_PROCESSORS = {
    "x86_64": Processor.X86_64,
    "amd64": Processor.X86_64,
    "aarch64": Processor.AARCH64,
    "arm64": Processor.AARCH64,
    "i686": Processor.X86,
    "win32": Processor.X86,
    "armv7l": Processor.ARM,
}


def build_named(file_name: str, url: str | None = None) -> Build | None:
    """None where the name is not a wheel's."""
    if not (name := _NAME.fullmatch(file_name)):
        return None
    local = (name["local"] or "").lower()
    torch = _TORCH.search(local)
    abi = re.search(r"cxx11\.?abi(true|false)", local)
    image = _NGC_TAG.search(local)
    built_for = ".".join(filter(None, torch.groups())) if torch else None
    return Build(
        canonicalize_name(name["name"]),
        name["version"],
        platform_tagged(name["platform"]),
        pythons_tagged(name["python"], name["abi"]),
        variant=Variant.parse(local),
        cxx_abi=(CxxAbi.CXX11 if abi[1] == "true" else CxxAbi.OLD) if abi else None,
        origin=Origin.NGC if image else Origin.INDEX,
        local_version=local or None,
        url=url,
        needs=Needs(
            imports=(Imports("torch", built_for),) if torch or image else (),
            levels=tuple(levels_tagged(name["platform"])),
        ),
    )


def platform_tagged(tag: str) -> Platform:
    system = next((system for word, system in _SYSTEMS.items() if word in tag), None)
    if tag == "any" or tag.endswith("universal2"):
        return Platform(system)
    if system is None:
        return Platform(processor=Processor.OTHER)
    processors = (processor for word, processor in _PROCESSORS.items() if tag.endswith(word))
    libc = Libc.MUSL if "musllinux" in tag else Libc.GLIBC
    return Platform(
        system, next(processors, Processor.OTHER), libc if system is System.LINUX else None
    )


def pythons_tagged(python_tag: str, abi_tag: str) -> tuple[str, ...]:
    """`3.13t` stands for the free-threaded build, which takes only the wheels that are for it."""
    minors = [int(minor) for minor in re.findall(r"(?:cp|py)3(\d+)", python_tag)]
    later = range(min(minors, default=6), NEWEST_PYTHON_MINOR + 1)
    pythons = (
        f"3.{minor}{'t' * abi.endswith('t')}"
        for abi in abi_tag.split(".")
        for is_open_ended in [abi.startswith("abi3") or (abi == "none" and "py3" in python_tag)]
        for minor in (later if is_open_ended else minors)
    )
    return tuple(sorted(set(pythons), key=version_key))


def levels_tagged(tag: str) -> Iterator[Level]:
    """The oldest glibc or macOS that any of a wheel's platform tags admits."""
    glibcs = [
        _MANYLINUX_ALIASES.get(alias) or f"2.{minor}"
        for alias, minor in re.findall(r"manylinux(?:(1|2010|2014)|_2_(\d{1,3}))_", tag)
    ]
    macs = list(map(".".join, re.findall(r"macosx_(\d{1,3})_(\d{1,3})_", tag)))
    for key, versions in ((Interface.GLIBC, glibcs), (Interface.MACOS, macs)):
        if versions:
            yield Level(key, f">={min(versions, key=version_key)}")

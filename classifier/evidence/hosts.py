"""What follows from the reported build of PyTorch or TensorFlow."""

import re

from classifier.evidence.situation import Situation
from knowledge_base import pairings
from knowledge_base.index.versions import release_numbers

# The first release whose default Linux wheel uses the new C++ ABI.
_NEW_ABI_SINCE = {"torch": (2, 7), "tensorflow": (2, 9)}
# The build of torch that pip installs by default, from each release on.
_DEFAULT_FLAVOUR_SINCE = {
    (1, 3): "cu101", (1, 5): "cu102", (1, 13): "cu117", (2, 1): "cu121", (2, 5): "cu124",
    (2, 7): "cu126", (2, 8): "cu128", (2, 11): "cu130",
}  # fmt: skip
_FLAVOUR = re.compile(r"\+(cpu|cu\d{2,3}|rocm\d\.\d(?:\.\d)?)$")
_NEW_ABI_BUILDS = ("ngc", "conda-forge")
_SNAPSHOT_BUILDS = ("ngc", "nightly", "source")


def host_version(situation: Situation) -> str | None:
    return situation.fact(situation.host or "")


def host_abi(situation: Situation) -> str | None:
    """`old` or `cxx11`, where the report settles it."""
    host, version = situation.host, host_version(situation) or ""
    if host == "torch" and (stated := situation.fact("torch_abi")):
        return "cxx11" if stated == "true" else "old"
    if host == "torch" and situation.fact("torch_build") in _NEW_ABI_BUILDS:
        return "cxx11"
    if not version or host not in _NEW_ABI_SINCE:
        return None
    if release_numbers(version)[:2] >= _NEW_ABI_SINCE[host]:
        return "cxx11"
    if host == "torch" and "+cu" in version:
        return "cxx11" if version.startswith("2.6") and "+cu126" in version else "old"
    return None


def default_flavour(situation: Situation) -> str | None:
    release = release_numbers(situation.fact("torch") or "")
    earlier = [flavour for since, flavour in _DEFAULT_FLAVOUR_SINCE.items() if since <= release]
    return earlier[-1] if earlier else None


def other_flavour(situation: Situation) -> str | None:
    """`cpu` or `cu118`, where torch is not the default build. That one shows a tag too."""
    if tag := _FLAVOUR.search(situation.fact("torch") or ""):
        return tag[1] if tag[1] != default_flavour(situation) else None
    return "cpu" if situation.fact("torch_build") == "cpu" else None


def is_snapshot(situation: Situation) -> bool:
    return situation.host == "torch" and situation.fact("torch_build") in _SNAPSHOT_BUILDS


def is_from_conda(situation: Situation) -> bool:
    return "conda" in (situation.fact("torch_build") or situation.fact("installer") or "")


def paired_host(situation: Situation) -> str | None:
    """The release of the host that the reported release of the package was built for."""
    package = situation.package
    version = situation.fact(package.name) if package else None
    return pairings.host_for(package.name, version) if package and version else None


def pair_fits(situation: Situation) -> bool | None:
    """None where either version is unknown."""
    built_for = paired_host(situation) or situation.fact("wheel_torch")
    installed = host_version(situation)
    if not built_for or not installed:
        return None
    return release_numbers(built_for)[:2] == release_numbers(installed)[:2]


def matching_release(situation: Situation) -> str | None:
    """The release of the package that was built for the reported host."""
    package, installed = situation.package, host_version(situation)
    if not package or not installed:
        return None
    return pairings.release_for(package.name, installed, situation.fact("python"))


def has_no_match(situation: Situation) -> bool:
    """Only of a host release that is known: a newer one may have a match that is not."""
    is_known = pairings.pythons(situation.host or "", host_version(situation) or "")
    return bool(is_known) and not matching_release(situation)


def flavours_differ(situation: Situation) -> bool:
    """As a `+cpu` torchvision does from the default torch, and the default one from `+cpu`."""
    version = situation.fact(situation.package.name) if situation.package else None
    default = default_flavour(situation)
    if not version or not default or situation.host != "torch":
        return False
    tag = _FLAVOUR.search(version)
    theirs, torchs = tag[1] if tag else default, other_flavour(situation) or default
    return theirs[:2] != torchs[:2] or bool(tag and other_flavour(situation) and theirs != torchs)
